"""Declares every option once, for the command line and for Python, and turns their values into settings.

The defaults come from the classes of `model/settings.py`. `--help` imports this file, so it must load no numerical
library.
"""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from phylovision_cli.analysis.plan import OPTIONAL_STAGES
from phylovision_cli.interface.values import GeneSetSource, InputPath, only_one
from phylovision_cli.model.settings import (
    BATCH_SYSTEMS,
    COLUMN_MM,
    GENE_TESTS,
    MAIL_MEGABYTES,
    MODELS,
    SCALES,
    SPECIES,
    Execution,
    FigureOptions,
    ReportOptions,
    Request,
    Settings,
    Sources,
)

FILE = InputPath(dir_okay=False)
FILE_OR_FOLDER = InputPath(dir_okay=True)
OUTPUT = click.Path(path_type=Path)
SEED = click.IntRange(0, 2**31 - 1)
_FDR = click.FloatRange(0, 1, min_open=True)
_FILES = {"type": FILE, "multiple": True}
_ONE: dict[str, Any] = {"multiple": True, "callback": only_one}
"""An option with these arguments takes one value, and refuses a second where click would keep the last."""
_FLAG = {"is_flag": True}


class Section:
    """A section is a group of options that `--help-all` lists under one title.

    Each option is given as its flags, its help, and the other arguments of `click.Option`.
    """

    def __init__(self, title: str, *options: tuple[str, str, dict[str, Any]]) -> None:
        self.title, self.options = title, options


def _many(metavar: str) -> dict[str, Any]:
    """Return click's arguments for a text option that can be repeated."""
    return {"multiple": True, "metavar": metavar}


INPUTS = Section(
    "Inputs (those marked + can be repeated)",
    (
        "-e --expression",
        "A table, .h5ad, .h5mu, zarr, TreeData, Matrix Market or Cell Ranger output.",
        _ONE | {"type": FILE_OR_FOLDER},
    ),
    ("-t --tree", "Newick, NEXUS, a parent-child table or TreeData.", _ONE | {"type": FILE_OR_FOLDER}),
    (
        "-s --signatures",
        "+ Gene sets: a GMT file, or hallmark, reactome or go-bp, which are downloaded once from MSigDB.",
        _many("SETS") | {"type": GeneSetSource()},
    ),
    ("--species", "Of a named collection.  [default: from the genes]", {"type": click.Choice(SPECIES)}),
    ("-m --metadata", "+ A table with a row for each cell, or several.", _FILES),
    ("--proteins", "+ A table of protein levels in each cell.", _FILES),
    ("--embedding", "+ Two coordinates for each cell: a table or an obsm key.", _many("FILE|KEY")),
    ("--latent", "A latent space to use in place of principal components.", _ONE | {"metavar": "FILE|KEY"}),
    ("--spatial", "Each cell's position in the tissue.  [default: obsm's spatial]", _ONE | {"metavar": "FILE|KEY"}),
    (
        "--characters",
        "The recorder's edits: a character matrix or allele table. With no tree, one is built from them.",
        _ONE | {"metavar": "FILE|KEY"},
    ),
    ("--modules", "Modules found elsewhere: GMT, or a table of genes and modules.", _ONE | {"type": FILE}),
    ("--gene-names", "A table of gene IDs and their symbols.", _ONE | {"type": FILE}),
)

READING = Section(
    "Choosing within the inputs",
    ("--layer", "The matrix to take: a layer, X or raw.  [default: the rawest]", {"metavar": "NAME"}),
    ("--scale", "What the values are.  [default: recognised]", {"type": click.Choice(SCALES)}),
    (
        "--cells-in",
        "Which way round a table of expression is.  [default: recognised]",
        {"type": click.Choice(["rows", "columns"])},
    ),
    ("--tree-name", "The tree to take from a file with several.", {"metavar": "NAME"}),
    ("--genome", "The genome to take from a matrix with several.", {"metavar": "NAME"}),
    ("--cells", "Analyse only the cells listed in this file.", _ONE | {"type": FILE}),
    ("--where", "+ Analyse only cells with this value.", _many("COLUMN=VALUE")),
    ("--exclude-genes", "+ Leave out those in a file, or: receptor, mitochondrial, ribosomal.", _many("FILE|FAMILY")),
    ("--allow-few-matches", "Go on though under half of the leaves have expression.", _FLAG),
    ("--categorical", "+ Take this column as categories.", _many("COLUMN")),
    ("--numeric", "+ Take this column as numbers.", _many("COLUMN")),
    ("--tree-derived", "+ This column was computed from the tree, so its inheritance is not tested.", _many("COLUMN")),
    ("--sites", "+ The columns of --characters that are sites, such as 'r*'.  [default: recognised]", _many("COLUMN")),
    ("--unedited", "+ In --characters, this means no edit; or none, if all in doubt are alleles.", _many("VALUE")),
    ("--unread", "+ In --characters, this means no reading.", _many("VALUE")),
    (
        "--build-tree/--no-build-tree",
        "With --characters and no tree, build one from the edits.  [default: yes]",
        {"default": None},
    ),
    (
        "--sections",
        "Each cell's section of tissue; or none, if all share one frame.  [default: as the file declares]",
        {"metavar": "COLUMN"},
    ),
)

DESIGN = Section(
    "The experiment",
    ("--forest", "Pool all the trees of a folder, a file or a SHEET, as separate clones.", _FLAG),
    ("--clones", "Barcodes in place of a tree: labels, or cells × clones in obsm.", {"metavar": "COLUMN|KEY"}),
    ("--no-barcode", "+ This label is no clone; or none, if all in doubt are clones.", _many("LABEL")),
    (
        "--clones-within",
        "Labels name clones only within each level of this column, or each file; or none.",
        {"metavar": "COLUMN|file"},
    ),
    ("--time", "When each cell was sampled.", {"metavar": "COLUMN"}),
    ("--compare", "Compare these conditions.", {"metavar": "COLUMN"}),
    (
        "--replicate",
        "The animals, which a test of conditions needs. In batch, 'sample' takes each clone as one.",
        {"metavar": "COLUMN"},
    ),
)

ANALYSIS = Section(
    "Analysis",
    ("--trait", "+ Rank genes, modules and signatures by this number or label, allowing for kinship.", _many("COLUMN")),
    (
        "--neighbors",
        "Neighbours of each cell.  [default: square root of the cells, at most 100]",
        {"type": click.IntRange(1, 2000)},
    ),
    (
        "--within",
        "Test genes, signatures and modules among cells alike in a column, or in position.",
        {"metavar": "COLUMN"},
    ),
    (
        "--group-by",
        "The column by which results are grouped.  [default: the first categorical one]",
        {"metavar": "COLUMN"},
    ),
    ("--root-state", "+ The state in which the tree began, for tracing a label's changes.", _many("COLUMN=VALUE")),
    ("--model", "The genes' null model.  [default: danb for counts, else normal]", {"type": click.Choice(MODELS)}),
    (
        "--gene-test",
        "hotspot gives the published, uncalibrated p-values.",
        {"type": click.Choice(GENE_TESTS), "default": Settings.gene_test},
    ),
    ("--gene-fdr", "The FDR at which a gene is heritable.", {"type": _FDR, "default": Settings.gene_fdr}),
    (
        "--module-genes",
        "The most genes to group into modules.",
        {"type": click.IntRange(2, 5000), "default": Settings.module_genes},
    ),
    ("--pair-fdr", "The FDR at which two genes go together.", {"type": _FDR, "default": Settings.pair_fdr}),
    (
        "--min-module-size",
        "The fewest genes in a module.",
        {"type": click.IntRange(2), "default": Settings.min_module_size},
    ),
    ("--tsne", "Also compute t-SNE.", _FLAG),
    ("--skip", "+ Leave out a stage.", {"type": click.Choice(OPTIONAL_STAGES), "multiple": True}),
    ("--seed", "The seed of the latent space, maps, clusters and density.", {"type": SEED, "default": Settings.seed}),
    ("--threads", "[default: the cores that this process may use]", {"type": click.IntRange(1)}),
)

TRAJECTORY = Section(
    "Pseudotime",
    ("--start", "Where differentiation begins.", {"metavar": "CELL|COLUMN=VALUE"}),
    ("--terminal", "+ Where it ends.  [default: found]", _many("CELL|COLUMN=VALUE")),
    ("--pseudotime", "Pseudotime found elsewhere.", {"metavar": "COLUMN|KEY"}),
    ("--branches", "+ Branches found elsewhere: masks, which may overlap, or labels.", _many("COLUMN|KEY")),
)

REPORT = Section(
    "Report",
    ("--title", "[default: the file's name]", {}),
    (
        "--max-size",
        f"The page's size limit. The rest goes in <name>_more/.  [default: {MAIL_MEGABYTES}, if the cells fit in that]",
        {"type": click.FloatRange(0, 2000, min_open=True), "metavar": "MB"},
    ),
    (
        "--hide",
        "+ Keep this column, and what is made from it, out of the report; 'cell' hides the cells' names.",
        _many("COLUMN"),
    ),
    ("--show", "+ Put this column in the report, though it is free text or hidden in a workbook.", _many("COLUMN")),
    ("--label", "+ Call a column or module by this name, as in 'module_1=Cell cycle'.", _many("COLUMN=TEXT")),
    (
        "--report-expression/--no-report-expression",
        "Include each cell's gene expression.  [default: yes]",
        {"default": None},
    ),
)

EXECUTION = Section(
    "Where the clones run",
    (
        "-j --jobs",
        f"Clones at a time.  [default: one a core; {Execution.DEFAULT_CLUSTER_JOBS} with --cluster]",
        {"type": click.IntRange(1)},
    ),
    (
        "--only",
        "Run only the Nth clone, from 1, and write no index: for job arrays.",
        {"type": click.IntRange(1), "metavar": "N"},
    ),
    ("--scheduler", "Run on this Dask scheduler's workers.", {"metavar": "ADDRESS"}),
    ("--cluster", "Ask this batch system for Dask workers.", {"type": click.Choice(BATCH_SYSTEMS)}),
    ("--memory", "With --cluster: for each job. A bare number is megabytes.  [default: as estimated]", {}),
    ("--walltime", "With --cluster: for each job, as the batch system writes it.  [default: as estimated]", {}),
    ("--queue", "With --cluster: the queue or partition.", {}),
    ("--account", "With --cluster: the account or project.", {}),
    ("--interface", "With --cluster: the network interface, such as ib0.", {}),
)

FIGURE = Section(
    "Figure",
    (
        "--part",
        "The plot: tree, embedding, values, top_picture, card_inherited and others. A wrong name lists them.",
        {"default": FigureOptions.part, "metavar": "NAME"},
    ),
    (
        "--color",
        "+ A column, gene or signature. Several give rings of the tree, or plots side by side.",
        _many("NAME"),
    ),
    ("--link", "Begin from this view: the report's address, copied from the browser.", {"metavar": "ADDRESS"}),
    (
        "--width",
        f"In mm, cm, in or pt.  [default: {COLUMN_MM}mm, or more if its labels need it]",
        {"metavar": "LENGTH"},
    ),
    ("--height", "[default: to suit the plot]", {"metavar": "LENGTH"}),
    ("--dpi", "Of a PNG.", {"type": click.IntRange(30, 2400), "default": FigureOptions.dpi}),
)


OF_A_CLONE = (INPUTS, READING, DESIGN, ANALYSIS, TRAJECTORY, REPORT)
"""These sections make up a `Request`. The commands run, check and batch have them all, and so has `phylovision.run`."""


def given(group: Any, options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that are fields of the settings class `group`, leaving out those that have no value."""
    return {field.name: options[field.name] for field in fields(group) if options.get(field.name) not in (None, ())}


def as_request(options: dict[str, Any]) -> Request:
    """Sort the values of the options into a `Request`, with the defaults for those that were not given."""
    return Request(
        Sources(**given(Sources, options)),
        Settings(**given(Settings, options)),
        ReportOptions(**given(ReportOptions, options)),
    )


def report_options(of_run: dict[str, Any], options: dict[str, Any]) -> ReportOptions:
    """Return the options for a new report of a run: those in `of_run`, updated by the `options` given now.

    `in_batch` is always false.

    `hide`, `show` and `label` add to the run's lists, so a column that the run hid stays hidden until `show` names it.
    Of two labels for one column, the later holds.
    """
    earlier, now = ReportOptions(**given(ReportOptions, of_run)), ReportOptions(**given(ReportOptions, options))
    hide = (*(name for name in earlier.hide if name not in now.show), *now.hide)
    show, label = (*earlier.show, *now.show), (*earlier.label, *now.label)
    return replace(replace(earlier, **given(ReportOptions, options)), hide=hide, show=show, label=label, in_batch=False)
