"""Writes a batch's index, which is the page that compares its clones, and the tables behind it in `cohort/`."""

import re
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli import __version__
from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.batch.cohort import (
    PLACED,
    clone_list,
    compare_clones,
    compared_tables,
    comparisons,
    overview,
    plain_name,
    repeated_clones,
    tables_of_conditions,
    tested_clones,
)
from phylovision_cli.batch.conditions import BatchDesign
from phylovision_cli.batch.findings import Axis, summarise_index
from phylovision_cli.batch.shown_design import ShownDesign, placed_clones, shown_animals, shown_design
from phylovision_cli.batch.task import Outcome
from phylovision_cli.inputs.sheet import Clone
from phylovision_cli.model.analysis import Cohort, Conditions, Options, Tables
from phylovision_cli.model.declarations import Scores, Table
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.settings import SIGNIFICANT_FDR, Collection, ReportOptions, Settings
from phylovision_cli.outputs.destination import Destination
from phylovision_cli.outputs.restore import Excerpt, read_excerpt
from phylovision_cli.outputs.run_file import read_run_file, write_run_file
from phylovision_cli.outputs.stored import FORMAT_VERSION
from phylovision_cli.outputs.tables import write_table
from phylovision_cli.report.assets import browser_modules, environment, page_code
from phylovision_cli.report.encoding import as_columns, json_blob
from phylovision_cli.report.findings.summary import Summary
from phylovision_cli.report.names import set_names, split_label
from phylovision_cli.report.visible import for_the_page, without_hidden

_FOLDERS = re.compile(r"(?<![^\s'\"(])[^\s'\"(<]*/(?=[^\s/])")
"""This pattern matches the folders of a path within a message, up to the name of the file."""
_ELSEWHERE = "The cause is in cohort/clones.tsv."
_EARLIER = "Its report is that of an earlier run, and is not compared."


def write_cohort(
    clones: list[tuple[Clone, Outcome, Destination]],
    design: BatchDesign | None,
    report: ReportOptions,
    index: Destination,
    notes: Notes,
) -> dict[str, pd.DataFrame]:
    """Compare the finished clones from their stored results, and write the index page and the tables of `cohort/`.

    `clones` has every clone of the batch, with its outcome and the place of its results. Those that failed or were
    skipped are only listed. The tables on disk are whole, while the page leaves out what `report` hides. Return
    those tables by name.
    """
    done = {clone.name: to.folder for clone, outcome, to in clones if outcome.status == "done" and to.folder}
    has_conditions = design is not None and design.compared is not None
    wanted = compared_tables(with_conditions=has_conditions)
    brought = {clone.name: outcome.tables for clone, outcome, _ in clones}
    excerpts = {name: _excerpt(folder, wanted, brought[name]) for name, folder in done.items()}
    options = next((read_run_file(folder)["options"] for folder in done.values()), asdict(Settings()))
    # Without a tree, a clone's statistics are not about inheritance.
    on_trees = {name: excerpt for name, excerpt in excerpts.items() if excerpt.has_relatives}
    repeats = _repeats(excerpts if has_conditions else on_trees)
    conditions = _conditions(design, {name: one for name, one in excerpts.items() if name not in repeats})
    replicates = design.replicate.labels if design and design.replicate else None
    of_clones = {name: one.tables for name, one in on_trees.items()}
    cohort = Cohort(of_clones, options, repeats, conditions, replicates)
    rows = [
        _row(clone, outcome, excerpts.get(clone.name), options) | {"shares_cells_with": repeats.get(clone.name)}
        for clone, outcome, _ in clones
    ]
    listing = clone_list()
    listed = listing.checked(pd.DataFrame(rows, columns=list(listing.columns), dtype=object), 0)
    compared = compare_clones(cohort)
    on_index = {*listed["sample"], *(conditions.levels.values() if conditions else ())}
    visible = without_hidden(compared, partial(_is_hidden, report=report), other_words=on_index)
    shown = shown_design(design, conditions, [name for name in done if name not in repeats], report)
    if shown is None:
        visible = {table: rows for table, rows in visible.items() if table not in tables_of_conditions()}
        if conditions:
            notes.add("The compared column is hidden, so the comparison is in cohort/ alone, and not on the index.")
    tested = tested_clones(cohort)
    of_batch = options | {
        "compare": shown and shown.column,
        "replicate": replicates is not None,
        "n_tested": len(tested),
    }
    context = _words_context(listed, visible, shown, tested, report)
    context |= {"options": of_batch, "animals": shown_animals(design, report)}
    summary = summarise_index(visible, of_batch, context, [side.level for side in shown.sides] if shown else [])
    for line in summary.advice():
        notes.add(line)
    described = _with_descriptions(listed, [clone for clone, _, _ in clones], design)
    written = {table.name: its_rows for table, its_rows in {listing: described, **compared}.items() if table.as_file}
    written["findings"] = summary.as_table()
    with index.staged() as draft:
        assert draft.page and draft.folder
        for name, its_rows in written.items():
            write_table(its_rows, draft.folder / f"{name}.tsv")
        write_run_file(draft.folder, {"format_version": FORMAT_VERSION, "versions": {"phylovision": __version__}})
        draft.page.write_bytes(_page(_for_readers(listed, report), visible, summary, context, report).encode())
    return written


def _excerpt(folder: Path, wanted: list[Table], brought: dict[str, pd.DataFrame]) -> Excerpt:
    """Return a clone's excerpt, reading from its folder only those `wanted` tables that its outcome has not brought."""
    stored = read_excerpt(folder, [table for table in wanted if table.name not in brought])
    at_hand = {table: brought[table.name] for table in wanted if table.name in brought}
    return replace(stored, tables={**stored.tables, **at_hand})


def _for_readers(clones: pd.DataFrame, report: ReportOptions) -> pd.DataFrame:
    """Return the list of clones for the page. Under `--hide` it gives no causes, which may quote a hidden column."""
    if not report.hide:
        return clones
    causes = np.where(clones["page"].isna(), _ELSEWHERE, f"{_ELSEWHERE} {_EARLIER}")
    return clones.assign(cause=clones["cause"].where(clones["status"] == "done", causes))


def _repeats(excerpts: dict[str, Excerpt]) -> dict[str, str]:
    """Map each clone that repeats another's cells to the clone that is counted instead, preferring one with a tree."""
    totals = {name: excerpt.cell_totals for name, excerpt in excerpts.items()}
    return repeated_clones(totals, last=[name for name, excerpt in excerpts.items() if not excerpt.has_relatives])


def _conditions(design: BatchDesign | None, counted: dict[str, Excerpt]) -> Conditions | None:
    """Gather the tables, conditions and animals of the clones to compare, or return None if there are none."""
    if design is None or design.compared is None:
        return None
    if not (clones := {name: one.tables for name, one in counted.items() if design.places(name)}):
        return None
    levels = {name: level for name, level in design.compared.labels.items() if design.places(name)}
    return Conditions(clones, levels, design.replicate.labels if design.replicate else {})


def _with_descriptions(listed: pd.DataFrame, clones: list[Clone], design: BatchDesign | None) -> pd.DataFrame:
    """Return the list of clones with the sheet's descriptive columns added.

    The columns of `--compare` and `--replicate` are given as they were understood, with one spelling for each level.
    """
    columns = {name: {clone.name: clone.described[name] for clone in clones} for name in clones[0].described}
    columns |= {grouping.name: grouping.labels for grouping in (design.groupings if design else ())}
    described = listed.copy()
    for name, labels in columns.items():
        described[unused_name(name, list(described))] = listed["sample"].map(labels)
    return described


def _words_context(
    clones: pd.DataFrame, tables: Tables, design: ShownDesign | None, tested: list[str], report: ReportOptions
) -> dict[str, Any]:
    """Return what every template of the index can use. `tested` names the clones among which recurrence is counted."""
    names = dict(_shown_names({"clones": clones} | {table.name: rows for table, rows in tables.items()}, report))
    listed = _for_readers(clones, report).astype(object)
    return {
        "clones": listed.where(listed.notna(), None).to_dict("records"),
        "pages": dict(zip(clones["sample"], clones["page"], strict=True)),
        "design": design,
        "tested": tested,
        "name": lambda variable_id: names.get(variable_id) or plain_name(variable_id),
        "axis_around": Axis.around,
    }


def _page(
    clones: pd.DataFrame, tables: Tables, summary: Summary, context: dict[str, Any], report: ReportOptions
) -> str:
    """Render the HTML of the index from the list of clones, the visible tables and the summary."""
    design, animals = context["design"], context["animals"]
    in_page = {PLACED: design.placed if design else placed_clones({}, animals), **for_the_page(tables)}
    named = {"clones": clones} | {table.name: rows for table, rows in in_page.items()}
    sizes = {table.name: len(rows) for table, rows in tables.items() if table.in_report}
    columns = [(name, as_columns(rows)) for name, rows in named.items()]
    modules = browser_modules((analysis for analysis, one in comparisons() if one.makes[0] in tables), "cohort.js")
    headings = {"level": design and design.column, "replicate": animals and animals.name}
    shown_names = [(one, context["name"](one)) for one, _ in _shown_names(named, report)]
    facts = {"fdr": SIGNIFICANT_FDR, "sizes": sizes, "headings": headings, "shownNames": shown_names}
    template = environment().get_template("cohort.html.j2")
    return template.render(
        context,
        title=report.title or (f"Clones compared by {design.column}" if design else "Clones compared"),
        version=__version__,
        code=page_code(ANALYSES),
        summary=summary,
        payload=json_blob({"tables": columns, "modules": modules, **facts}),
        uses_msigdb=not set(context["options"].get("signatures", ())).isdisjoint(Collection),
    )


def _shown_names(tables: dict[str, pd.DataFrame], report: ReportOptions) -> list[tuple[str, str]]:
    """List the id and the name for people of each gene set and labelled column that these tables mention."""

    def values(*columns: str) -> set[str]:
        found = (rows[name].dropna() for rows in tables.values() for name in columns if name in rows)
        return {text for column in found for text in column if isinstance(text, str)}

    # Only names in MSigDB's style have another for people, so every text can be tried.
    texts = values(*{name for rows in tables.values() for name in rows.select_dtypes(exclude=["number", "bool"])})
    sets, columns = set_names(sorted(texts)), values("variable", "rival")
    families = [one.name for analysis in ANALYSES for one in analysis.makes if isinstance(one, Scores) and one.members]
    labels = {"total_expression": "sequencing depth", "copy_number_change": "copy number"}
    labels |= dict(split_label(label, columns) for label in report.label)
    return [
        *((f"{family}:{name}", words) for family in families for name, words in sets.items()),
        *((f"column:{name}", text) for name, text in labels.items() if name in columns and text),
    ]


def _row(clone: Clone, outcome: Outcome, excerpt: Excerpt | None, options: Options) -> dict[str, Any]:
    """Return one clone's row in the list of clones: its status, the cause of any failure, its page and its overview."""
    row = {"sample": clone.name, "status": outcome.status, "cause": without_paths(outcome.cause, clone.sources.files())}
    if outcome.keeps_earlier_report:
        return row | {"page": f"{clone.stem}.html", "cause": f"{row['cause']} {_EARLIER}"}
    if excerpt is None:
        return row
    not_compared = {"cause": "Not compared, as it has no tree or its tree has no inner structure."}
    details = overview(excerpt.tables, options) if excerpt.has_relatives else not_compared
    return {**row, "n_cells": len(excerpt.cell_totals), "page": f"{clone.stem}.html", **details}


def without_paths(message: str, files: list[Path]) -> str:
    """Return the message with each path cut down to its file name, so that a published page reveals no folders.

    The folders of `files`, the working folder and the home folder are removed first, since they may hold blanks.
    """
    folders = {folder for file in files for folder in (file.parent, file.resolve().parent)} | {Path.cwd(), Path.home()}
    for folder in sorted(map(str, folders - {Path(), Path("/")}), key=len, reverse=True):
        message = message.replace(f"{folder}/", "")
    return _FOLDERS.sub("", message)


def _is_hidden(name: str, report: ReportOptions) -> bool:
    """Return whether `--hide` names this column, or the one that it duplicates, as `patient_2` does `patient`."""
    return name in report.hide or re.sub(r"_\d+$", "", name) in report.hide
