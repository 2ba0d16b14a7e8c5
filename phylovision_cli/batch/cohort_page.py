"""Writes the page and the tables that compare the clones."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from phylovision_cli import __version__
from phylovision_cli.batch.cohort import Tables, compare_clones
from phylovision_cli.batch.cohort_claims import cohort_sentences
from phylovision_cli.batch.replicates import repeated_clones
from phylovision_cli.batch.sheet import Clone
from phylovision_cli.batch.task import Outcome
from phylovision_cli.model.settings import SIGNIFICANT_FDR, ReportOptions, Settings
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.report.assets import environment, page_code
from phylovision_cli.outputs.report.blobs import json_blob
from phylovision_cli.outputs.report.packs import as_columns
from phylovision_cli.outputs.report.visible import UNNAMED
from phylovision_cli.outputs.run_file import read_run_file, write_run_file
from phylovision_cli.outputs.stored import FORMAT_VERSION, read_depths, read_tables
from phylovision_cli.outputs.summary.sentences import findings_table
from phylovision_cli.outputs.tables import write_table

COMPARED = ("signatures", "genes", "modules", "module_genes", "enrichment", "plasticity")
_FEWEST_SIGNATURES = 15
_SIGNATURES_SHOWN = 60
_GENES_SHOWN = 2000
_FOLDERS = re.compile(r"(?<![^\s'\"(])[^\s'\"(<]*/(?=[^\s/])")


def write_cohort(clones: list[tuple[Clone, Outcome, Destination]], report: ReportOptions, index: Destination) -> None:
    done = {clone.name: to.folder for clone, outcome, to in clones if outcome.status == "done" and to.folder}
    found = {name: read_tables(folder, COMPARED) for name, folder in done.items()}
    runs = {name: read_run_file(folder) for name, folder in done.items()}
    listing = pd.DataFrame(
        [_row(clone, outcome, found.get(clone.name), runs.get(clone.name)) for clone, outcome, _ in clones]
    )
    # Without a tree, a clone's statistics are not about inheritance.
    on_trees = {name: tables for name, tables in found.items() if "plasticity" in tables}
    repeats = repeated_clones({name: read_depths(done[name]) for name in on_trees})
    listing["shares_cells_with"] = listing["sample"].map(repeats).astype(object)
    options = next((run["options"] for run in runs.values()), asdict(Settings()))
    tables = {"clones": listing.convert_dtypes()} | compare_clones(on_trees, options["gene_fdr"], repeats)
    n_tested = sum("genes" in one or "signatures" in one for name, one in on_trees.items() if name not in repeats)
    shown = _shown(tables, report)
    # Hotspot's own p-values are too small on a tree, and the same genes pass them by chance in every clone.
    withheld = {name: shown[name][:0] for name in ("genes", "programs") if options["gene_test"] == "hotspot"}
    sentences = cohort_sentences(shown | withheld)
    with index.staged() as draft:
        assert draft.page and draft.folder
        for name, table in (tables | {"findings": findings_table(sentences)}).items():
            write_table(table, draft.folder / f"{name}.tsv")
        write_run_file(draft.folder, {"format_version": FORMAT_VERSION, "versions": {"phylovision": __version__}})
        payload = json_blob(
            {"fdr": SIGNIFICANT_FDR, "tables": [(name, as_columns(table)) for name, table in shown.items()]}
        )
        page = environment().get_template("cohort.html.j2")
        context = {"title": report.title or "Clones compared", "version": __version__, "code": page_code()}
        clone_rows = shown["clones"].to_dict("records")
        text = page.render(**context, clones=clone_rows, sentences=sentences, payload=payload, n_tested=n_tested)
        draft.page.write_bytes(text.encode())


def _row(clone: Clone, outcome: Outcome, tables: Tables | None, run: dict[str, Any] | None) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(
        ["n_cells", "n_heritable_genes", "n_modules", "n_signatures", "top_signature", "page"]
    )
    cause = without_paths(outcome.cause, clone.sources.files())
    if tables is not None and run is not None:
        row |= {"n_cells": run["n_cells"], "page": f"{clone.stem}.html"}
        if "plasticity" not in tables:
            cause = "Not compared, as it has no tree or its tree has no inner structure."
        if "plasticity" in tables and "genes" in tables:
            row |= {
                "n_heritable_genes": (tables["genes"]["fdr"] <= run["options"]["gene_fdr"]).sum(),
                "n_modules": len(tables.get("modules", ())),
            }
        if "plasticity" in tables and "signatures" in tables:
            significant = tables["signatures"]["signature"][tables["signatures"]["fdr"] < SIGNIFICANT_FDR]
            row |= {"n_signatures": len(significant), "top_signature": next(iter(significant), None)}
    return {"sample": clone.name, "status": outcome.status, **row, "cause": cause}


def without_paths(message: str, files: list[Path]) -> str:
    """Each file by its name alone. Known folders go first, since they may hold blanks."""
    folders = {folder for file in files for folder in (file.parent, file.resolve().parent)} | {Path.cwd(), Path.home()}
    for folder in sorted(map(str, folders - {Path(), Path("/")}), key=len, reverse=True):
        message = message.replace(f"{folder}/", "")
    return _FOLDERS.sub("", message)


def _is_hidden(name: str, report: ReportOptions) -> bool:
    """`patient_2` is what a second column called `patient` becomes."""
    return name in report.hide or re.sub(r"_\d+$", "", name) in report.hide


def _shown(tables: Tables, report: ReportOptions) -> Tables:
    signatures, by_clone, plasticity = tables["signatures"], tables["signatures_by_clone"], tables["plasticity"]
    clones = tables["clones"]
    # A cause may quote a hidden column's values.
    causes = clones["cause"].mask(
        bool(report.hide) & (clones["status"] != "done"), "The cause is in cohort/clones.tsv."
    )
    n_shown = min(max((signatures["n_heritable"] > 0).sum(), _FEWEST_SIGNATURES), _SIGNATURES_SHOWN)
    rivals = tables["rivals"]
    rivals = rivals[(rivals["kind"] != "gene") | rivals["name"].isin(tables["genes"]["gene"].head(_GENES_SHOWN))]
    rivals = rivals.assign(rival=[UNNAMED if _is_hidden(name, report) else name for name in rivals["rival"]])
    by_clone = by_clone.drop(columns="rival")
    return tables | {
        "rivals": rivals.groupby(["kind", "name", "rival"], sort=False).sum().reset_index(),
        "modules_by_clone": tables["modules_by_clone"].drop(columns="rival"),
        "clones": clones.assign(cause=causes),
        "signatures": signatures.head(n_shown),
        "signatures_by_clone": by_clone[by_clone["signature"].isin(signatures["signature"].head(n_shown))],
        "genes": tables["genes"].head(_GENES_SHOWN),
        "plasticity": plasticity[[not _is_hidden(name, report) for name in plasticity["variable"]]]
        if len(plasticity)
        else plasticity,
    }
