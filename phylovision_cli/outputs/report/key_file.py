"""The file that leads from a report's neutral cell names back to the cells' own. It stays with the sender."""

from pathlib import Path

import pandas as pd

from phylovision_cli.model.errors import UserError
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.outputs.destination import is_our_page
from phylovision_cli.outputs.ownership import own, real_path
from phylovision_cli.outputs.report.cell_names import cell_key, telling_columns
from phylovision_cli.outputs.tables import write_table

KEY_FILE = "cell_key.tsv"
_COLUMNS = ("name_in_report", "cell")


def write_key(results: Results, options: ReportOptions, path: Path, place: str, *, force: bool = False) -> list[str]:
    """Write the key if the report needs one, and return what to tell the sender, who will find it at `place`.

    Another report's key is replaced only with `force`, since that report may have been renamed and sent.
    """
    key = cell_key(results, options)
    if key is None:
        return []
    with own(path) as scratch:
        if path.exists() and not _is_key(path):
            raise UserError(
                f"{path}: is needed for the key to the cells' names, and phylovision did not write it. Move it."
            )
        write_table(pd.DataFrame(zip(key, key.index, strict=True), columns=list(_COLUMNS)), scratch / KEY_FILE)
        if path.exists() and not force and path.read_bytes() != (scratch / KEY_FILE).read_bytes():
            raise UserError(
                f"{path}: is the key to the cells' names in another report. Move it, or replace it with --force."
            )
        (scratch / KEY_FILE).replace(real_path(path))
    telling = telling_columns(results, options)
    verb = "may give" if results.record.options.get("in_batch") else "give"
    cause = f", as their own {verb} away {', '.join(telling)}" if telling else ""
    return [f"The cells have neutral names in the report{cause}. The key is {place}: do not send it along."]


def key_beside(page: Path) -> Path:
    """Where a report with no results folder of its own has its key: never inside a batch's site, which is published."""
    sites = (
        folder for folder in page.resolve().parents if folder.name == "site" and is_our_page(folder / "index.html")
    )
    return next(sites, page).with_name(f"{page.stem}_{KEY_FILE}")


def _is_key(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.readline(100).rstrip() == "\t".join(_COLUMNS).encode()
