"""The package works when installed outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import EXAMPLE, EXAMPLE_DATA, FAST, ROOT, summary_of


def call(*command, **options):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_example(tmp_path, source):
    copy, target = tmp_path / "copy", tmp_path / "installed"
    for name in ("phylovision", "phylovision_cli", "templates"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("node_modules", "__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    if source == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", copy)  # by way of the sdist
        (requirement,) = (copy / "dist").glob("*.whl")
    else:
        for step in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "copy"]):
            call("git", *step, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    call(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", target, requirement)
    for folder, installed in (("phylovision_cli", "."), ("templates", "templates")):
        files = [file for file in (copy / folder).rglob("*") if file.suffix in (".py", ".js", ".css", ".j2", ".gz")]
        assert all(
            (target / "phylovision_cli" / installed / file.relative_to(copy / folder)).exists() for file in files
        )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}}
    where = "import phylovision_cli.templates as templates; print(templates.__file__)"
    assert call(sys.executable, "-c", where, **options).startswith(str(target))
    call(target / "bin" / "phylovision", "run", *EXAMPLE, *FAST, **options)
    summary = summary_of(tmp_path / "report.html")
    assert summary.count(" genes) follows the tree") == 4 and "Three gene programs are inherited" in summary
    assert all((target / package / "py.typed").exists() for package in ("phylovision", "phylovision_cli"))
    script = "import sys, phylovision as pv; print(pv.__file__, len(pv.run(tree=sys.argv[1]).cells))"
    said = call(sys.executable, "-c", script, EXAMPLE_DATA / "tree.nwk", **options)
    assert said.startswith(str(target)) and said.endswith(" 500\n")
