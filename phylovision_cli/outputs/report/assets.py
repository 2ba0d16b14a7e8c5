"""The page's code and style, ready to be written into it."""

import base64
import hashlib
import json
import re
from functools import cache
from importlib import resources
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from phylovision_cli.outputs.report.blobs import deflate
from phylovision_cli.outputs.report.filters import FILTERS

_PACKAGE = "phylovision_cli.templates"
_TYPE_COMMENT = re.compile(rb"^ */\*\*.*?\*/", re.DOTALL | re.MULTILINE)
"""JSDoc is a fifth of the code, and of no use to a browser."""


def template_folder() -> Path:
    return Path(str(resources.files(_PACKAGE)))


def environment() -> Environment:
    loader = PackageLoader(_PACKAGE, ".")
    env = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    env.filters |= FILTERS
    return env


@cache
def page_code() -> dict[str, str]:
    """Modules go in an import map of data: URLs, since a page opened from a file cannot import by relative path."""
    folder = template_folder()
    imports = {
        f"pv/{file.relative_to(folder / 'js').as_posix()}": "data:text/javascript;base64,"
        + base64.b64encode(_TYPE_COMMENT.sub(b"", file.read_bytes())).decode()
        for file in sorted((folder / "js").rglob("*.js"))
    }
    import_map = json.dumps({"imports": imports})
    return {
        "import_map": import_map,
        "import_map_hash": base64.b64encode(hashlib.sha256(import_map.encode()).digest()).decode(),
        "css": "\n".join(file.read_text(encoding="utf-8") for file in sorted((folder / "css").glob("*.css"))),
        "plotly": deflate(resources.files("plotly").joinpath("package_data/plotly.min.js").read_bytes()),
    }
