"""Defines `phylovision.run`, whose arguments are the options of the command `phylovision run`."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import pandas as pd

from phylovision_cli import pipeline
from phylovision_cli.api.arguments import FilePath, Labels, Names, as_options, split_objects
from phylovision_cli.api.messages import errors_in_python, progress_for
from phylovision_cli.api.results import Results
from phylovision_cli.inputs.pooling import input_files
from phylovision_cli.inputs.provenance import describe_file
from phylovision_cli.interface.options import as_request
from phylovision_cli.model.settings import ReportOptions, Settings, Sources
from phylovision_cli.report.labels import unused_labels

if TYPE_CHECKING:
    import zarr
    from anndata import AnnData
    from networkx import DiGraph

GeneSets = Mapping[str, Iterable[str] | Mapping[str, float]]


def run(
    expression: "AnnData | zarr.Group | FilePath | None" = None,
    tree: "DiGraph | AnnData | FilePath | None" = None,
    *,
    signatures: FilePath | GeneSets | Iterable[FilePath | GeneSets] = (),
    species: str | None = Sources.species,
    metadata: FilePath | pd.DataFrame | Iterable[FilePath | pd.DataFrame] = (),
    proteins: FilePath | Iterable[FilePath] = (),
    embedding: FilePath | Iterable[FilePath] = (),
    latent: FilePath | None = None,
    spatial: FilePath | None = None,
    characters: FilePath | None = None,
    modules: FilePath | None = None,
    gene_names: FilePath | None = None,
    layer: str | None = Sources.layer,
    scale: str | None = Sources.scale,
    cells_in: str | None = Sources.cells_in,
    tree_name: str | None = Sources.tree_name,
    genome: str | None = Sources.genome,
    cells: FilePath | None = None,
    where: Names = (),
    exclude_genes: FilePath | Iterable[FilePath] = (),
    allow_few_matches: bool = Sources.allow_few_matches,
    categorical: Names = (),
    numeric: Names = (),
    tree_derived: Names = (),
    sites: Names = (),
    unedited: Names = (),
    unread: Names = (),
    build_tree: bool = Sources.build_tree,
    sections: str | None = Sources.sections,
    forest: bool | FilePath | pd.DataFrame = Sources.forest,
    clones: str | None = Sources.clones,
    no_barcode: Names = (),
    clones_within: str | None = Sources.clones_within,
    time: str | None = Sources.time,
    compare: str | None = Sources.compare,
    replicate: str | None = Sources.replicate,
    trait: Names = (),
    neighbors: int | None = Settings.neighbors,
    within: str | None = Settings.within,
    group_by: str | None = Settings.group_by,
    root_state: Names = (),
    model: str | None = Settings.model,
    gene_test: str = Settings.gene_test,
    gene_fdr: float = Settings.gene_fdr,
    module_genes: int = Settings.module_genes,
    pair_fdr: float = Settings.pair_fdr,
    min_module_size: int = Settings.min_module_size,
    tsne: bool = Settings.tsne,
    skip: Names = (),
    seed: int = Settings.seed,
    threads: int | None = None,
    start: str | None = Sources.start,
    terminal: Names = (),
    pseudotime: str | None = Sources.pseudotime,
    branches: Names = (),
    title: str | None = ReportOptions.title,
    max_size: float | None = ReportOptions.max_size,
    hide: Names = (),
    show: Names = (),
    label: Labels = (),
    report_expression: bool = ReportOptions.report_expression,
    quiet: bool = False,
) -> Results:
    """Analyse one clone, as `phylovision run` does, and return its results without writing them.

    No argument is changed. Cells and genes are matched by name. Where the command repeats an option, give one value or
    a list.

    Args:
        expression: An AnnData or TreeData (a view, backed or lazy), an open zarr group, or a path. Its `obs`, its
            embeddings, its colours and its tree are used too.
        tree: A path, Newick text, a networkx `DiGraph`, a TreeData, or a key of the expression's `obst`.
        signatures: Gene sets: a GMT file, or a dict from each name to its genes or to a dict of their weights; or
            "hallmark", "reactome" or "go-bp", which are downloaded once from MSigDB into the user's cache.
        species: "human" or "mouse", for MSigDB's collections. By default the genes tell.
        metadata: A table with a row for each cell: a path, or a data frame whose index or one column names them.
        proteins: A file of protein levels in each cell.
        embedding: Two coordinates for each cell: a file or an `obsm` key.
        latent: A latent space to use in place of principal components: a file or an `obsm` key.
        spatial: Each cell's position in the tissue: a file or an `obsm` key. By default `obsm["spatial"]`.
        characters: The recorder's edits: a file or an `obsm` key. If it is given and there is no tree, one is built.
            By default `obsm["characters"]`, from which none is.
        modules: A file of modules found elsewhere.
        gene_names: A file of gene IDs and their symbols.
        layer: The matrix to take: a layer's name, "X" or "raw". By default, the rawest.
        scale: "counts", "scaled", "log2", "ln", "log10" or "centred". By default it is recognised.
        cells_in: "rows" or "columns", for expression in a file of text. By default it is recognised.
        tree_name: The tree to take from several.
        genome: The genome to take from a matrix with several.
        cells: A file that lists the cells to analyse.
        where: "COLUMN=VALUE": analyse only these cells.
        exclude_genes: Genes to leave out: a file that lists them, "receptor", "mitochondrial" or "ribosomal".
        allow_few_matches: Go on though under half of the leaves have expression.
        categorical: Columns to take as categories.
        numeric: Columns to take as numbers.
        tree_derived: Columns that were computed from the tree, and so are not tested on it.
        sites: The columns of `characters` that are sites; "r*" stands for many. By default they are recognised.
        unedited: Values in `characters` that mean no edit; or "none", if all that are in doubt are alleles.
        unread: Values in `characters` that mean no reading.
        build_tree: Whether to build a tree from `characters` if there is none. With `clones`, each clone gets one.
        sections: The column of each cell's section of tissue, or "none". By default, as the AnnData declares.
        forest: Pool all the trees of a folder, a file or a TreeData, as separate clones. Or a sample sheet, as a path
            or a data frame, whose rows are pooled and whose matrices are joined.
        clones: Barcodes in place of a tree: a column of labels, or the `obsm` key of a matrix of cells × clones.
        no_barcode: Labels that are no clones; or "none", if all that are in doubt are clones.
        clones_within: The column of samples that each numbered their own clones; "file" for each table; or "none".
        time: The column that says when each cell was sampled.
        compare: A column of conditions, whose densities are compared.
        replicate: The column of animals or samples that replicate each condition. With it, shares of states are tested.
        trait: Columns of numbers or labels by which genes, modules and signatures are ranked, allowing for kinship.
        neighbors: The number of neighbours of each cell. By default the square root of the cells, and at most 100.
        within: Test genes, signatures and modules among cells alike in this column, or in "position".
        group_by: The column by which results are grouped. By default the first categorical one.
        root_state: "COLUMN=VALUE": the state in which the tree began, for tracing that label's changes.
        model: The genes' null model: "danb" (the default for counts), "normal", "bernoulli" or "none".
        gene_test: "permutation", or "hotspot" for the published, uncalibrated p-values.
        gene_fdr: The FDR at which a gene is heritable.
        module_genes: The most genes to group into modules.
        pair_fdr: The FDR at which two genes go together.
        min_module_size: The fewest genes in a module.
        tsne: Also compute t-SNE.
        skip: Stages to leave out: "modules", "density" or "dynamics".
        seed: The seed of the latent space, the maps and the clusters.
        threads: The number of threads, which changes no result. By default, the cores that this process may use.
        start: Where differentiation begins: a cell, or "COLUMN=VALUE". Adds pseudotime and fates.
        terminal: Where differentiation ends, given as `start` is. By default the ends are found.
        pseudotime: A column or `obsm` key with pseudotime found elsewhere.
        branches: Columns or `obsm` keys with branches found elsewhere.
        title: The report's title. This and the next five arguments are the defaults of `Results.report`.
        max_size: The page's size limit, in MB. By default 18, if the cells fit in that.
        hide: Columns to keep out of the report.
        show: Columns of free text to put in the report.
        label: Names for columns and modules in the report: a dict such as `{"module_1": "EMT"}`, or "COLUMN=TEXT".
        report_expression: Whether the report holds each cell's expression.
        quiet: Print no progress and no notes. The notes are still in `Results.notes`.

    Raises:
        UserError: If an input or an option is at fault. The message names the cause and the remedy.
    """
    arguments = {name: value for name, value in locals().items() if name != "quiet"}
    with errors_in_python():
        objects, others = split_objects(arguments)
        request, progress = as_request(as_options(others)), progress_for(quiet=quiet)
        dataset, files = (
            pipeline.load(request, progress, objects, for_report=False),
            input_files(request.sources, objects),
        )
        results = pipeline.compute(dataset, request, [describe_file(file) for file in files], progress)
    for line in pipeline.summary_of(results, request.report).advice() + unused_labels(results, request.report):
        progress.say(line)
    if in_memory := objects.options():
        results.record.options["in_memory"] = in_memory  # so that no repeat of the run leaves them out unsaid
    return Results(results, files + objects.files(), request.sources.absolute())
