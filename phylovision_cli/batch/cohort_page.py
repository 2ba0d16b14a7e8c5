"""Writes the page and the tables that compare the clones."""

import re
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from phylovision_cli import __version__
from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.batch.cohort import (
    clone_list,
    compare_clones,
    compared_tables,
    n_tested,
    overview,
    summarise_cohort,
)
from phylovision_cli.batch.replicates import repeated_clones
from phylovision_cli.batch.sheet import Clone
from phylovision_cli.batch.task import Outcome
from phylovision_cli.model.analysis import Cohort, Options, Tables
from phylovision_cli.model.settings import SIGNIFICANT_FDR, ReportOptions, Settings
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.report.assets import browser_modules, environment, page_code
from phylovision_cli.outputs.report.blobs import json_blob
from phylovision_cli.outputs.report.json_tables import as_columns
from phylovision_cli.outputs.report.visible import for_the_page, without_hidden
from phylovision_cli.outputs.restore import Excerpt, read_excerpt
from phylovision_cli.outputs.run_file import read_run_file, write_run_file
from phylovision_cli.outputs.stored import FORMAT_VERSION
from phylovision_cli.outputs.summary import Summary
from phylovision_cli.outputs.tables import write_table

_FOLDERS = re.compile(r"(?<![^\s'\"(])[^\s'\"(<]*/(?=[^\s/])")


def write_cohort(clones: list[tuple[Clone, Outcome, Destination]], report: ReportOptions, index: Destination) -> None:
    done = {clone.name: to.folder for clone, outcome, to in clones if outcome.status == "done" and to.folder}
    excerpts = {name: read_excerpt(folder, compared_tables()) for name, folder in done.items()}
    options = next((read_run_file(folder)["options"] for folder in done.values()), asdict(Settings()))
    # Without a tree, a clone's statistics are not about inheritance.
    on_trees = {name: excerpt for name, excerpt in excerpts.items() if excerpt.has_relatives}
    repeats = repeated_clones({name: excerpt.cell_totals for name, excerpt in on_trees.items()})
    cohort = Cohort({name: excerpt.tables for name, excerpt in on_trees.items()}, options, repeats)
    rows = [
        _row(clone, outcome, excerpts.get(clone.name), options) | {"shares_cells_with": repeats.get(clone.name)}
        for clone, outcome, _ in clones
    ]
    listing = clone_list()
    listed = listing.checked(pd.DataFrame(rows, columns=list(listing.columns), dtype=object), 0)
    compared = compare_clones(cohort)
    visible = without_hidden(compared, partial(_is_hidden, report=report))
    summary = summarise_cohort(visible, options)
    with index.staged() as draft:
        assert draft.page and draft.folder
        for table, its_rows in {listing: listed, **compared}.items():
            write_table(its_rows, draft.folder / f"{table.name}.tsv")
        write_table(summary.as_table(), draft.folder / "findings.tsv")
        write_run_file(draft.folder, {"format_version": FORMAT_VERSION, "versions": {"phylovision": __version__}})
        if report.hide:  # a cause may quote a hidden column's values
            listed["cause"] = listed["cause"].mask(listed["status"] != "done", "The cause is in cohort/clones.tsv.")
        draft.page.write_bytes(_page(listed, visible, summary, n_tested(cohort), report).encode())


def _page(clones: pd.DataFrame, tables: Tables, summary: Summary, n_counted: int, report: ReportOptions) -> str:
    named = {"clones": clones} | {table.name: rows for table, rows in for_the_page(tables).items()}
    sizes = {table.name: len(rows) for table, rows in tables.items()}
    columns = [(name, as_columns(rows)) for name, rows in named.items()]
    modules = browser_modules(ANALYSES, "cohort.js")
    payload = json_blob({"fdr": SIGNIFICANT_FDR, "tables": columns, "sizes": sizes, "modules": modules})
    template = environment().get_template("cohort.html.j2")
    return template.render(
        title=report.title or "Clones compared",
        version=__version__,
        code=page_code(ANALYSES),
        clones=clones.to_dict("records"),
        sentences=summary.at("FINDING"),
        payload=payload,
        n_tested=n_counted,
    )


def _row(clone: Clone, outcome: Outcome, excerpt: Excerpt | None, options: Options) -> dict[str, Any]:
    row = {"sample": clone.name, "status": outcome.status, "cause": without_paths(outcome.cause, clone.sources.files())}
    if excerpt is None:
        return row
    not_compared = {"cause": "Not compared, as it has no tree or its tree has no inner structure."}
    details = overview(excerpt.tables, options) if excerpt.has_relatives else not_compared
    return {**row, "n_cells": len(excerpt.cell_totals), "page": f"{clone.stem}.html", **details}


def without_paths(message: str, files: list[Path]) -> str:
    """Each file by its name alone. Known folders go first, since they may hold blanks."""
    folders = {folder for file in files for folder in (file.parent, file.resolve().parent)} | {Path.cwd(), Path.home()}
    for folder in sorted(map(str, folders - {Path(), Path("/")}), key=len, reverse=True):
        message = message.replace(f"{folder}/", "")
    return _FOLDERS.sub("", message)


def _is_hidden(name: str, report: ReportOptions) -> bool:
    """`patient_2` is what a second column called `patient` becomes."""
    return name in report.hide or re.sub(r"_\d+$", "", name) in report.hide
