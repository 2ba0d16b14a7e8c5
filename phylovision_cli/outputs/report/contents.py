"""Sentences on what a report holds and lacks, for its sender and its reader."""

from phylovision_cli.model.dataset import GIVEN
from phylovision_cli.model.declarations import Scores
from phylovision_cli.model.errors import counted
from phylovision_cli.model.notes import Note
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.outputs.report.payload import Payload


def describe_contents(results: Results, options: ReportOptions, payload: Payload, *, renamed: bool) -> list[Note]:
    nouns = {"matrix": "figure"} | {family.name: family.noun for family in results.findings.every(Scores)}
    lines = [Note(f"The report contains {'; '.join(_held(results, payload, renamed=renamed))}.")]
    if payload.withheld:
        lines.append(
            Note(
                "So that its scores cannot be solved for each cell's expression, it leaves out the per-cell values of "
                f"{_listed(payload.withheld, payload, nouns)}. Their statistics are still listed."
            )
        )
    if payload.cut:
        lines.append(
            Note(
                f"To stay within {options.size_limit(len(results.cells)):g} MB, it leaves out the per-cell values of "
                f"{_listed(payload.cut, payload, nouns)}, the least informative first. "
                "Their statistics are still listed.",
                advice="To get them, run phylovision render on the results folder with a larger --max-size.",
            )
        )
    return lines


def _held(results: Results, payload: Payload, *, renamed: bool) -> list[str]:
    in_report = set(payload.held.get("column", ()))
    columns = [one.name for one in results.findings.variables if one.is_users and one.name in in_report]
    held = ["neutral names for the cells" if renamed else "cell names"]
    held.append("the metadata columns " + ", ".join(columns) if columns else "no metadata")
    if embeddings := [name.removesuffix(GIVEN) for name in payload.held.get("embedding", ()) if name.endswith(GIVEN)]:
        held.append("your coordinates " + ", ".join(embeddings))
    if results.expression is not None:
        genes = len(payload.held.get("gene", ()))
        held.append(f"each cell's expression of {counted(genes, 'gene')}" if genes else "no gene's expression")
    return held


def _listed(lacking: dict[str, list[str]], payload: Payload, nouns: dict[str, str]) -> str:
    """Such as `3 of 52 columns, 1,200 of 9,000 genes`."""
    parts = []
    for family, names in lacking.items():
        total = sum(len(part.get(family, ())) for part in (payload.held, payload.cut, payload.withheld))
        parts.append(f"{len(names):,} of {counted(total, nouns.get(family, family))}")
    return ", ".join(parts)
