"""Sentences on what a report holds and lacks, for its sender and its reader."""

from phylovision_cli.model.dataset import GIVEN
from phylovision_cli.model.declarations import Scores
from phylovision_cli.model.errors import counted
from phylovision_cli.model.notes import Note
from phylovision_cli.model.results import Results
from phylovision_cli.outputs.report.packs import SCALING
from phylovision_cli.outputs.report.payload import Payload
from phylovision_cli.outputs.side_files import FOLDER_SUFFIX


def describe_contents(results: Results, payload: Payload, megabytes: float, *, renamed: bool) -> list[Note]:
    nouns = {"matrix": "figure"} | {family.name: family.noun for family in results.findings.every(Scores)}
    lines = [Note(f"The report contains {'; '.join(_held(results, payload, renamed=renamed))}.")]
    if payload.withheld:
        lines.append(
            Note(
                "So that its scores cannot be solved for each cell's expression, it leaves out the per-cell values of "
                f"{_listed(payload.withheld, payload, nouns)}. Their statistics are still listed."
            )
        )
    if payload.cut or payload.is_rounded:
        lines.append(_what_did_not_fit(payload, megabytes, nouns))
    return lines


def _what_did_not_fit(payload: Payload, megabytes: float, nouns: dict[str, str]) -> Note:
    savings = ["rounds numeric columns and scores"] * payload.is_rounded
    if payload.cut:
        cut = {family: names for family, names in payload.cut.items() if family != SCALING}
        lacking = _listed(cut, payload, nouns) or "what pasted lists are scored with"
        savings.append(f"leaves out the per-cell values of {lacking}, the least informative first")
    text = f"To stay within {megabytes:g} MB, the page {' and '.join(savings)}. Its tables are whole."
    advice = "For a page that holds more by itself, run phylovision render on the results with a larger --max-size."
    if payload.has_side_files:
        text += f" It loads all of those values from its side files, in the folder ending in {FOLDER_SUFFIX} beside it."
        advice = f"Send or publish that folder with the page: it holds nothing that is hidden. {advice}"
    return Note(text, advice=advice)


def _held(results: Results, payload: Payload, *, renamed: bool) -> list[str]:
    """With what is in its side files, since they are sent along."""

    def names_of(family: str) -> list[str]:
        return payload.held.get(family, []) + (payload.cut.get(family, []) if payload.has_side_files else [])

    in_report = set(names_of("column"))
    columns = [one.name for one in results.findings.variables if one.is_users and one.name in in_report]
    held = ["neutral names for the cells" if renamed else "cell names"]
    held.append("the metadata columns " + ", ".join(columns) if columns else "no metadata")
    if embeddings := [name.removesuffix(GIVEN) for name in names_of("embedding") if name.endswith(GIVEN)]:
        held.append("your coordinates " + ", ".join(embeddings))
    if results.expression is not None:
        genes, in_page = len(names_of("gene")), len(payload.held.get("gene", ()))
        share = f", {in_page:,} of them in the page itself" if in_page < genes else ""
        held.append(f"each cell's expression of {counted(genes, 'gene')}{share}" if genes else "no gene's expression")
    return held


def _listed(lacking: dict[str, list[str]], payload: Payload, nouns: dict[str, str]) -> str:
    """Such as `3 of 52 columns, 1,200 of 9,000 genes`."""
    parts = []
    for family, names in lacking.items():
        total = sum(len(part.get(family, ())) for part in (payload.held, payload.cut, payload.withheld))
        parts.append(f"{len(names):,} of {counted(total, nouns.get(family, family))}")
    return ", ".join(parts)
