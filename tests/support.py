"""What many tests share: running the command, and small data."""

import contextlib
import html
import io
import os
import re
import shutil
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.analysis.plan import ANALYSES
from phylovision_cli.cli.main import run_command
from phylovision_cli.inputs.own_results import OwnColumns
from phylovision_cli.inputs.reader import read_dataset
from phylovision_cli.model.dataset import Dataset, Variable
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.messages import Notes, Progress
from phylovision_cli.model.settings import ReportOptions, Request, Settings, Sources
from phylovision_cli.pipeline import compute, read_results
from phylovision_cli.report.findings.summary import summarise

ROOT = Path(__file__).resolve().parent.parent
SHARED = Path(os.environ.get("PHYLOVISION_SHARED", ROOT.parent / "shared"))
DATA, EXAMPLE_DATA = SHARED / "data", ROOT / "example_data"
HALLMARK = DATA / "signatures" / "h.all.v5.2.symbols.gmt"
PROGRAM = [sys.executable, "-m", "phylovision_cli"]
FAST = ["--skip", "density", "--skip", "dynamics"]
HOSTILE = ["</script><b>x</b>", "{{7*7}}", "__proto__", "=1+1", "<img src=x onerror=alert(1)>", "a&amp;b 'q' \"d\""]


def inputs(expression, tree, metadata, signatures):
    return ["-e", expression, "-t", tree, "-m", metadata, "-s", signatures]


def simulated_inputs(folder, expression="expression.h5ad", tree="tree.nwk"):
    return inputs(folder / expression, folder / tree, folder / "metadata.tsv", folder / "signatures.gmt")


def kp_tracer(tumour):
    return inputs(*(DATA / "kp_tracer" / f"{tumour}.{end}" for end in ("lognorm.tsv.gz", "nwk", "meta.tsv")), HALLMARK)


EXAMPLE = simulated_inputs(EXAMPLE_DATA, "expression.tsv.gz")
CP007 = inputs(*(DATA / "cp007" / name for name in ("expression.tsv.gz", "tree.nwk.gz", "metadata.tsv.gz")), HALLMARK)


@dataclass
class Said:
    code: int
    out: str
    err: str


def command(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        code = run_command([str(argument) for argument in arguments])
    return Said(code, out.getvalue(), err.getvalue())


def succeed(*arguments):
    said = command(*arguments)
    assert said.code == 0, said.err
    return said


def refusal(*arguments):
    """The message of a command that must stop on bad input, before any analysis."""
    said = command(*arguments)
    assert said.code == 2, said.err
    assert said.err.count("Error: ") == 1 and "latent space" not in said.err
    return said.err[said.err.index("Error: ") :]


@dataclass
class Output:
    page: Path
    folder: Path
    log: str = ""

    def table(self, name, index=None):
        return pd.read_csv(self.folder / f"{name}.tsv", sep="\t", index_col=index)

    @cached_property
    def results(self):
        return read_results(self.folder)

    @property
    def summary(self):
        return summary_of(self.page)


def summary_of(page):
    """Return the text of a report's Findings page, with what stands under each card's "In full"."""
    markup = re.search(r'<section id="findings".*?</section>', page.read_text(encoding="utf-8"), re.DOTALL)[0]
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def run(page, *arguments):
    return Output(page, page.with_name(f"{page.stem}_data"), succeed("run", *arguments, "-o", page).err)


def prefer_headless_shell(monkeypatch):
    """It is Chromium without the window, which the whole browser builds unseen for every page."""
    if "PHYLOVISION_CHROMIUM" not in os.environ and shutil.which("chromium-headless-shell"):
        monkeypatch.setenv("PHYLOVISION_CHROMIUM", "chromium-headless-shell")


def contents(folder):
    """Everything in a folder, hidden or not, to compare before and after."""
    return {file.relative_to(folder): file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def assert_same_tables(first, second, tolerance=1e-5, but=()):
    names = sorted(file.stem for file in first.folder.glob("*.tsv"))
    assert names == sorted(file.stem for file in second.folder.glob("*.tsv")) and "cells" in names
    for name in names:
        tables = (output.table(name).drop(columns=list(but), errors="ignore") for output in (first, second))
        pd.testing.assert_frame_equal(*tables, rtol=tolerance, atol=tolerance / 100, obj=name)


def read(**sources):
    """A dataset, and its notes as one text."""
    notes = Notes()
    dataset = read_dataset(Sources(**sources), notes, own=OwnColumns.declared_by(ANALYSES))
    assert not any(re.search(r"(^| )--[a-z]", note.text) for note in notes.all), "a flag belongs in a note's advice"
    return dataset, "\n".join(map(str, notes.all))


def analysed_dataset(dataset, **settings):
    """Without files, and without the stages that take longest."""
    request = Request(Sources(), Settings(threads=1, skip=("embeddings", "density"), **settings), ReportOptions())
    return compute(dataset, request, [], Progress())


def analysed(tree, columns, proteins=()):
    """Analyse a tree with arrays of numbers or labels. Those named in `proteins` are taken as measured proteins."""
    variables = tuple(
        Variable(
            name,
            pd.Series(values, dtype=None if values.dtype.kind == "f" else "category"),
            "protein" if name in proteins else "metadata",
        )
        for name, values in columns.items()
    )
    return analysed_dataset(Dataset(pd.Index(tree.leaf_names), tree, variables=variables))


def sentences(results, kind, grade=None):
    """Return the summary's sentences with that kind of claim, of one grade or of any."""
    findings = summarise(results).as_table()
    is_wanted = (findings["kind"] == kind) & (findings["grade"] == grade if grade else True)
    return " ".join(findings["sentence"][is_wanted].unique())


def random_expression(n_cells, n_genes, seed=0):
    random = np.random.default_rng(seed)
    rates = random.gamma(2, size=(n_cells, n_genes)) * random.lognormal(-0.7, size=n_genes)
    counts = random.poisson(rates * random.uniform(0.5, 2, size=(n_cells, 1)))
    counts[:, 0] += 1
    counts[0] += 1
    genes = pd.Index([f"G{gene}" for gene in range(n_genes)])
    return Expression(genes, sparse.csc_array(counts.astype(np.float32)))
