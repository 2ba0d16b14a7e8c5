"""Gathers the report's scripts, styles and Jinja templates, ready to be written into the page."""

import base64
import hashlib
import json
import re
import string
from collections.abc import Callable, Iterable
from functools import cache
from importlib import resources
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.environment import TemplateModule

from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.declarations import CellValues, Fact, Matrix, Scores, Table
from phylovision_cli.model.results import Results
from phylovision_cli.report.encoding import deflate
from phylovision_cli.report.names import shown_names


def _about(count: float) -> str:
    """Word an expected count as "about 12", or as "fewer than 1"."""
    return "fewer than 1" if count < 0.95 else f"about {round(count):,}"


def _mean_count(count: float) -> str:
    """Format a mean or expected count as a whole number, or as "<1" if that would pass for none."""
    return "<1" if 0 < count <= 0.5 else f"{count:,.0f}"


def _rough_percent(share: float) -> str:
    """Format a fraction as a percentage, rounded to the nearest 5%."""
    return f"{5 * round(20 * share)}%"


def _spelled(count: int) -> str:
    """Write a count under ten as a word, with "no" for zero, and any other in figures."""
    words = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
    return words[count] if count < len(words) else f"{count:,}"


def _constant(name: str) -> Any:
    """Return a constant of the package by its dotted name, so that the words state the threshold that the code uses."""
    module, _, attribute = name.rpartition(".")
    return resolve_name(f"phylovision_cli.{module}:{attribute}")


FILTERS: dict[str, Callable[..., Any]] = {
    "thousands": "{:,}".format,
    "percent": "{:.0%}".format,
    "rough_percent": _rough_percent,
    "about": _about,
    "mean_count": _mean_count,
    "whole": "{:,.0f}".format,
    "two_decimals": lambda number: f"{number:.2f}".replace("-", "−"),
    "signed": lambda number: f"{number:+.1f}".replace("-", "−"),
    "fold": "{:.1f}×".format,
    "spelled": _spelled,
}


_PACKAGE = "phylovision_cli.templates"
_FOR_READERS = re.compile(rb"^ */\*\*.*?\*/|^ +", re.DOTALL | re.MULTILINE)
"""This matches JSDoc comments and indentation, which are much of the code and of no use to a browser."""
_PLAIN_IN_URL = " " + string.punctuation.replace("%", "").replace("#", "")
"""These characters need no escape in a data: URL. Code that stays legible deflates much better than its base64."""


def template_folder() -> Path:
    """Return the installed folder that holds the report's templates, scripts and styles."""
    return Path(str(resources.files(_PACKAGE)))


@cache
def environment() -> Environment:
    """Return the Jinja environment for the report's templates, which escapes HTML and rejects undefined names."""
    loader = FileSystemLoader(template_folder())
    # A template runs only a few times, so optimising it takes longer than it saves.
    env = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, optimized=False, auto_reload=False)
    env.filters |= FILTERS
    env.globals["constant"] = _constant
    return env


def words_context(results: Results, labels: Iterable[str] = ()) -> dict[str, Any]:
    """Return the variables, by name, that every template which words these results can use.

    They include the results, their options, facts and matrices, and the function `has_values`.

    `name` takes the id of a variable, such as `column:module_1`, to its name for people. `labels` are those of --label.
    """
    findings, names = results.findings, shown_names(results, labels)

    def has_values(column: str, table: str | None = None) -> bool:
        """Return whether a column has any value in the named table, or else in any table, and so was computed."""
        tables = (rows for name, rows in findings.tables.items() if table in (None, name))
        return any(column in rows and rows[column].notna().any() for rows in tables)

    return {
        "results": results,
        "on_tree": results.tree is not None,
        "the_tree": "the clones" if results.tree and results.tree.is_forest else "the tree",
        "options": results.record.options,
        "facts": findings.facts,
        "matrices": findings.matrices,
        "has_values": has_values,
        "shown": {variable.family for variable in findings.variables},
        "name": lambda variable_id: names.get(variable_id, variable_id.partition(":")[2]),
    }


def words_of(results: Results, context: dict[str, Any]) -> dict[Analysis[Any], TemplateModule]:
    """Load the `words.html.j2` template of each analysis that ran, with the `words_context` of these results.

    Each gives the macros that word the analysis's claims and methods, and its `terms` and `citations`.
    """
    templates = {
        one: environment().get_template(f"analyses/{one.folder}/words.html.j2") for one in results.findings.ran
    }
    return {analysis: template.make_module(context) for analysis, template in templates.items()}


def browser_modules(analyses: Iterable[Analysis[Any]], file: str) -> list[str]:
    """Return the import names of the script called `file`, such as `panel.js`, of each analysis that has one."""
    names = (f"analyses/{analysis.folder}/{file}" for analysis in analyses)
    return [f"pv/{name}" for name in names if (template_folder() / name).exists()]


def declared_names(analyses: Iterable[Analysis[Any]]) -> dict[str, list[str]]:
    """List, by kind, the names of all results that the browser may ask for, whether or not a report has them.

    The kinds are `tables`, `facts`, `families`, `scores` and `matrices`.
    """
    made = [output for analysis in analyses for output in analysis.makes]
    return {
        "tables": [one.name for one in made if isinstance(one, Table) and one.in_report],
        "facts": [one.name for one in made if isinstance(one, Fact)],
        "families": ["metadata", "protein", *(one.name for one in made if isinstance(one, CellValues))],
        "scores": [one.name for one in made if isinstance(one, Scores)],
        "matrices": [one.name for one in made if isinstance(one, Matrix) and one.in_report],
    }


@cache
def page_code(analyses: tuple[Analysis[Any], ...]) -> dict[str, str]:
    """Return the code that every report embeds: the boot script, the import map and its hash, the CSS and Plotly.

    Modules go in an import map of data: URLs, since a page opened from a file cannot import by relative path. The map
    is deflated, and `boot.js` unpacks it. The page's security policy allows it by its hash.
    """
    folder = template_folder()
    sources = {
        file.relative_to(folder).as_posix().removeprefix("js/"): _FOR_READERS.sub(b"", file.read_bytes())
        for file in sorted([*(folder / "js").rglob("*.js"), *(folder / "analyses").rglob("*.js")])
    }
    sources["declared.js"] = f"export const DECLARED = {json.dumps(declared_names(analyses))};".encode()
    boot = sources.pop("boot.js")
    urls = {f"pv/{name}": "data:text/javascript," + quote(source, _PLAIN_IN_URL) for name, source in sources.items()}
    import_map = json.dumps({"imports": urls}).encode()
    return {
        "boot": "data:text/javascript;base64," + base64.b64encode(boot).decode(),
        "import_map": deflate(import_map),
        "import_map_hash": base64.b64encode(hashlib.sha256(import_map).digest()).decode(),
        "css": "\n".join(file.read_text(encoding="utf-8") for file in sorted((folder / "css").glob("*.css"))),
        "plotly": deflate(resources.files("plotly").joinpath("package_data/plotly.min.js").read_bytes()),
    }
