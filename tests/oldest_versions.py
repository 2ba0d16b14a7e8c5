"""Prints pip constraints that pin each dependency of the product to its lower bound."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["cluster"], *extras["figure"]):
    print(requirement.replace(">=", "=="))
