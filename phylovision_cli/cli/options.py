"""The options that commands share. Defaults come from the settings classes."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

import click

from phylovision_cli.cli.config import Config, load_config
from phylovision_cli.cli.input_files import GeneSetSource, InputPath, only_one
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.settings import (
    BATCH_SYSTEMS,
    COLUMN_MM,
    GENE_TESTS,
    MAIL_MEGABYTES,
    MODELS,
    OPTIONAL_STAGES,
    SCALES,
    SPECIES,
    Execution,
    FigureOptions,
    ReportOptions,
    Request,
    Settings,
    Sources,
)

Command = TypeVar("Command", bound=Callable[..., Any])

FILE = InputPath(dir_okay=False)
FILE_OR_FOLDER = InputPath(dir_okay=True)
OUTPUT = click.Path(path_type=Path)
SEED = click.IntRange(0, 2**31 - 1)
_FDR = click.FloatRange(0, 1, min_open=True)


class SectionedOption(click.Option):
    def __init__(self, *args: Any, section: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section

    def handle_parse_result(self, ctx: click.Context, opts: Mapping[str, Any], args: list[str]) -> Any:
        """A fault in a value that came from --config is said to be in that file."""
        try:
            return super().handle_parse_result(ctx, opts, args)
        except click.BadParameter as error:
            if self.name in opts or not (config := Config.of(ctx)):
                raise
            flag = self.opts[-1]
            raise UserError(f"{config.file}: {flag[2:]}: {error.message} Mend that, or give {flag} here.") from error


def section(title: str, *options: tuple[str, str, dict[str, Any]]) -> Callable[[Command], Command]:
    """Each option is its flags, its help and click's other arguments."""

    def decorate(command: Command) -> Command:
        for flags, text, arguments in reversed(options):
            command = click.option(
                *flags.split(), cls=SectionedOption, section=title, help=text, show_default=True, **arguments
            )(command)
        return command

    return decorate


def _many(metavar: str) -> dict[str, Any]:
    return {"multiple": True, "metavar": metavar}


_FILES = {"type": FILE, "multiple": True}
_ONE: dict[str, Any] = {"multiple": True, "callback": only_one}
_FLAG = {"is_flag": True}

inputs = section(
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
        "The recorder's edits: a character matrix or allele table.  [default: obsm's characters]",
        _ONE | {"metavar": "FILE|KEY"},
    ),
    ("--modules", "Modules found elsewhere: GMT, or a table of genes and modules.", _ONE | {"type": FILE}),
    ("--gene-names", "A table of gene IDs and their symbols.", _ONE | {"type": FILE}),
)

reading = section(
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
    ("--tree-derived", "+ This column was computed from the tree, so do not test it.", _many("COLUMN")),
    ("--sites", "+ The columns of --characters that are sites, such as 'r*'.  [default: recognised]", _many("COLUMN")),
    ("--unedited", "+ In --characters, this means no edit; or none, if all in doubt are alleles.", _many("VALUE")),
    ("--unread", "+ In --characters, this means no reading.", _many("VALUE")),
    (
        "--sections",
        "Each cell's section of tissue; or none, if all share one frame.  [default: as the file declares]",
        {"metavar": "COLUMN"},
    ),
)

design = section(
    "The experiment",
    ("--forest", "Pool all the trees of a folder or file, as separate clones.", _FLAG),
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
        "The animals that replicate each condition, which a test needs. In batch, 'sample' takes each clone as one.",
        {"metavar": "COLUMN"},
    ),
)

analysis = section(
    "Analysis",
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
    ("--seed", "The seed of the latent space, the maps and the clusters.", {"type": SEED, "default": Settings.seed}),
    ("--threads", "[default: the cores that this process may use]", {"type": click.IntRange(1)}),
)

trajectory = section(
    "Pseudotime",
    ("--start", "Where differentiation begins.", {"metavar": "CELL|COLUMN=VALUE"}),
    ("--terminal", "+ Where it ends.  [default: found]", _many("CELL|COLUMN=VALUE")),
    ("--pseudotime", "Pseudotime found elsewhere.", {"metavar": "COLUMN|KEY"}),
    ("--branches", "+ Branches found elsewhere: masks, which may overlap, or labels.", _many("COLUMN|KEY")),
)

report = section(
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
    (
        "--report-expression/--no-report-expression",
        "Include each cell's gene expression.  [default: yes]",
        {"default": None},
    ),
)

execution = section(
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

figure = section(
    "Figure",
    (
        "--part",
        "The plot: tree, embedding, values, pairs, enrichment_ratio, trends and others. A wrong name lists them.",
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

force = click.option("--force", is_flag=True, help="Replace earlier results.")
config = click.option(
    "--config",
    type=FILE_OR_FOLDER,
    metavar="FILE",
    multiple=True,
    is_eager=True,
    expose_value=False,
    callback=load_config,
    help="Options from TOML or JSON, or the run.json of a run to repeat. Those given here win.",
)


def of_a_clone(command: Command) -> Command:
    """The options that run, check and batch share."""
    return config(inputs(reading(design(analysis(trajectory(report(command)))))))


def given(group: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The fields of a settings class that the command line set."""
    return {field.name: options[field.name] for field in fields(group) if options.get(field.name) not in (None, ())}


def as_request(options: dict[str, Any]) -> Request:
    return Request(
        Sources(**given(Sources, options)),
        Settings(**given(Settings, options)),
        ReportOptions(**given(ReportOptions, options)),
    )


def request_of_command(options: dict[str, Any], say: Callable[[str], None]) -> Request:
    """With what --config adds to the defaults that it set."""
    ctx, request = click.get_current_context(), as_request(options)
    if (config := Config.of(ctx)) is None:
        return request
    if config.earlier_run:
        typed = [name for name in options if ctx.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE]
        config.earlier_run.require_inputs(typed)
        say(f"Repeating the run of {config.file}.")
        for change in config.earlier_run.changes(request.sources):
            say(change)
    return replace(request, report=report_options(config.added_to, options))


def report_options(of_run: dict[str, Any], options: dict[str, Any]) -> ReportOptions:
    """A run's report options, but for those that are given now. What it hid stays hidden until `show` names it."""
    earlier, now = ReportOptions(**given(ReportOptions, of_run)), ReportOptions(**given(ReportOptions, options))
    hide = (*(name for name in earlier.hide if name not in now.show), *now.hide)
    show = (*earlier.show, *now.show)
    return replace(replace(earlier, **given(ReportOptions, options)), hide=hide, show=show, in_batch=False)
