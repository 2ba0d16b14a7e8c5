"""Prints pip constraints that pin each dependency of the product to its lower bound."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
for requirement in (*project["dependencies"], *project["optional-dependencies"]["cluster"]):
    print(requirement.replace(">=", "=="))
