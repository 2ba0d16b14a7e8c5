"""Writes the report."""

from collections import Counter
from pathlib import Path

from phylovision_cli import __version__
from phylovision_cli.model.errors import counted
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR, ReportOptions
from phylovision_cli.outputs.report.assets import environment, page_code
from phylovision_cli.outputs.report.payload import Payload, build_payload
from phylovision_cli.outputs.report.visible import given_embeddings, revealed_by_cell_names, visible_results

MEGABYTE = 1_000_000
_ROOM_FOR_REMARKS = 2000
_NOUNS = {"overlap": "overlap signature", "matrix": "figure", "variability": "local variability track"}


def write_report(results: Results, options: ReportOptions, title: str, path: Path) -> list[str]:
    """Returns what the sender should know of its contents."""
    revealed, results = revealed_by_cell_names(results, options), visible_results(results, options)
    template, findings = environment().get_template("report.html.j2"), results.findings

    def page(payload: Payload, contents: list[str]) -> bytes:
        return template.render(
            title=title,
            version=__version__,
            code=page_code(),
            blobs=payload.blobs,
            contents=contents,
            results=results,
            findings=findings,
            tables=findings.tables,
            facts=findings.facts,
            options=results.record.options,
            users_columns=[one.name for one in findings.variables if one.is_users],
            significant_fdr=SIGNIFICANT_FDR,
        ).encode()

    limit, empty = int(options.max_size * MEGABYTE), Payload([], Counter(), Counter())
    budget = limit - len(page(empty, _contents(results, options, empty))) - _ROOM_FOR_REMARKS
    payload = build_payload(results, options, title, budget)
    contents = _contents(results, options, payload)
    size = path.write_bytes(page(payload, contents))
    if size > limit:
        contents.append(
            f"It is over the limit even so: the code, cells and tables alone take {size / MEGABYTE:.1f} MB."
        )
    return contents + [
        f"{name} is hidden, but the cells' names give it away. Rename the cells to hide it." for name in revealed
    ]


def _contents(results: Results, options: ReportOptions, payload: Payload) -> list[str]:
    columns = [one.name for one in results.findings.variables if one.is_users]
    held = ["cell names", "the metadata columns " + ", ".join(columns) if columns else "no metadata"]
    if embeddings := given_embeddings(results.findings.embeddings):
        held.append("your coordinates " + ", ".join(embeddings))
    if results.expression is not None:
        genes = payload.held["gene"]
        held.append(f"each cell's expression of {counted(genes, 'gene')}" if genes else "no gene's expression")
    lines = [f"The report contains {'; '.join(held)}."]
    if payload.missing:
        left_out = ", ".join(
            f"{count:,} of {counted(payload.wanted[family], _NOUNS.get(family, family))}"
            for family, count in payload.missing.items()
        )
        lines.append(
            f"To stay within {options.max_size:g} MB, it leaves out the per-cell values of {left_out}, the least "
            "informative first. Their statistics are still listed. To get them, run phylovision render on the "
            "results folder with a larger --max-size."
        )
    return lines
