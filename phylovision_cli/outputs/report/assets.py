"""The page's code, style and words, ready to be written into it."""

import base64
import hashlib
import json
import re
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.environment import TemplateModule

from phylovision_cli.model.analysis import Analysis
from phylovision_cli.model.results import Results
from phylovision_cli.outputs.report.blobs import deflate
from phylovision_cli.outputs.report.filters import FILTERS

_PACKAGE = "phylovision_cli.templates"
_TYPE_COMMENT = re.compile(rb"^ */\*\*.*?\*/", re.DOTALL | re.MULTILINE)
"""JSDoc is a fifth of the code, and of no use to a browser."""


def template_folder() -> Path:
    return Path(str(resources.files(_PACKAGE)))


@cache
def environment() -> Environment:
    loader = FileSystemLoader(template_folder())
    env = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    env.filters |= FILTERS
    return env


def words_of(results: Results) -> dict[Analysis[Any], TemplateModule]:
    """For each analysis that ran, its `words.html.j2`: macros for its claims and `methods`, `terms` and `citations`."""
    findings = results.findings
    context = {
        "results": results,
        "on_tree": results.tree is not None,
        "options": results.record.options,
        "facts": findings.facts,
        "matrices": findings.matrices,
        "shown": {variable.family for variable in findings.variables},
    }
    templates = {one: environment().get_template(f"analyses/{one.folder}/words.html.j2") for one in findings.ran}
    return {analysis: template.make_module(context) for analysis, template in templates.items()}


def panel_modules(results: Results) -> list[str]:
    """The browser's names for the panels of the analyses that ran."""
    names = (f"analyses/{analysis.folder}/panel.js" for analysis in results.findings.ran)
    return [f"pv/{name}" for name in names if (template_folder() / name).exists()]


@cache
def page_code() -> dict[str, str]:
    """Modules go in an import map of data: URLs, since a page opened from a file cannot import by relative path."""
    folder = template_folder()
    imports = {
        f"pv/{file.relative_to(folder).as_posix().removeprefix('js/')}": "data:text/javascript;base64,"
        + base64.b64encode(_TYPE_COMMENT.sub(b"", file.read_bytes())).decode()
        for file in sorted([*(folder / "js").rglob("*.js"), *(folder / "analyses").rglob("*.js")])
    }
    import_map = json.dumps({"imports": imports})
    return {
        "import_map": import_map,
        "import_map_hash": base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode(),
        "css": "\n".join(file.read_text(encoding="utf-8") for file in sorted((folder / "css").glob("*.css"))),
        "plotly": deflate(resources.files("plotly").joinpath("package_data/plotly.min.js").read_bytes()),
    }
