"""Searches the tree's branches for changes of copy number, and names each change and the cells that carry it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import clade_columns
from phylovision_cli.analysis.inheritance.copy_number.claims import copy_number_claims, genetic_card
from phylovision_cli.analysis.inheritance.copy_number.compare import COMPARISON
from phylovision_cli.analysis.inheritance.copy_number.outputs import (
    BOXES,
    CARRIERS,
    CARRIERS_COLUMN,
    CHANGED_GENES,
    CHROMOSOMES,
    COPY_NUMBER,
    GENOME,
    SMALLEST_SEARCHED,
    TILES,
)
from phylovision_cli.analysis.inheritance.copy_number.picture import genome_tiles
from phylovision_cli.analysis.inheritance.copy_number.positions import place_genes
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import EXPRESSION, NEIGHBOURS, TREE, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import NotApplicable, counted
from phylovision_cli.stats.clade_levels import LEAST_CELLS, CladeLevels, Clades
from phylovision_cli.stats.copy_number import BIN_GENES, LEAST_BINS, Change, find_changes, shares_due_to

LEAST_GENES = 2000
LEAST_SEEN_SHARE = 0.05
_NEARLY_WHOLE = 2 / 3
_STRAY_SHARE = 0.1
_MOST_IN_A_LABEL = 3


class Search(NamedTuple):
    """Holds what the search for changes used and found."""

    genome: str
    placed: pd.DataFrame
    """This gives the position of every gene that has one, as `place_genes` does."""
    searched: pd.DataFrame
    """These are the rows of `placed` for the genes that are seen often enough to be searched."""
    levels: CladeLevels
    changes: list[Change]


def search(study: Study) -> Search:
    """Search the study's tree for changes. Raise NotApplicable if the values, genes or clades do not allow it."""
    expression = study.expression
    if expression.centred:
        raise NotApplicable("centred values give no fold changes")
    genome, placed = place_genes(expression)
    # The genes of the MHC lie together and are regulated together, so that in healthy cells they imitate a change.
    searched = placed[(expression.detected[placed.index] >= LEAST_SEEN_SHARE * study.n_cells) & ~placed["in_mhc"]]
    searched = searched[searched.groupby("chromosome")["start"].transform("size") >= LEAST_BINS * BIN_GENES]
    if len(searched) < LEAST_GENES:
        raise NotApplicable(
            f"needs {LEAST_GENES:,} genes that are placed on chromosomes and seen in {LEAST_SEEN_SHARE:.0%} of cells, "
            f"and has {len(searched):,}"
        )
    clades = Clades(study.tree, study.labels.within)
    if not len(clades.searched):
        raise NotApplicable(f"needs a clade or clone of {counted(LEAST_CELLS, 'cell')}, and as many to compare it with")
    levels = CladeLevels(expression, searched.index.to_numpy(), clades, study.adjustment, study.workers)
    return Search(genome, placed, searched, levels, find_changes(levels, searched))


def find_copy_number(study: Study) -> None:
    """Add the changes of copy number with their genes and cells, and the picture of the genome beside the tree."""
    found = search(study)
    tree, changes, chromosome = study.tree, found.changes, found.searched["chromosome"]
    clades = clade_columns(tree, np.array([change.node for change in changes], dtype=np.int64))
    genes = [_genes_of(found, change).assign(change=number) for number, change in enumerate(changes)]
    table = pd.DataFrame([_described(found, change) for change in changes]).join(clades)
    table = table.assign(n_genes=[len(one) for one in genes], n_genes_explained=None)
    study.add(COPY_NUMBER, COPY_NUMBER.joined([table]))
    study.add(CHANGED_GENES, CHANGED_GENES.joined(genes))
    if changes:
        study.add_variable(CARRIERS, CARRIERS_COLUMN, _carried(found.levels.clades, table))
    study.add(GENOME, found.genome)
    study.add(SMALLEST_SEARCHED, int(tree.leaf_count[found.levels.clades.searched].min()))
    study.add(CHROMOSOMES, ("chr" + chromosome).value_counts(sort=False).reset_index(name="n_genes"))
    study.add(TILES, genome_tiles(found.levels, chromosome.to_numpy(), clades["node"].to_numpy()))
    top = tree.first_leaf[clades["node"]]
    sides = {"left": [one.run.start for one in changes], "right": [one.run.stop for one in changes]}
    study.add(BOXES, pd.DataFrame({"top": top, "bottom": top + clades["n_cells"], **sides}))


def _described(found: Search, change: Change) -> dict[str, object]:
    """Return a change's position, size and name, as columns of its row in the table."""
    genes, rises = found.searched.iloc[change.run], change.log2_fold > 0
    chromosome = genes["chromosome"].iloc[0]
    region, is_whole = region_of(genes["arm"], found.searched["arm"][found.searched["chromosome"] == chromosome])
    region = chromosome + region if region else f"chr{chromosome}"
    if found.levels.clades.is_outnumbered(change.node):
        kind, in_part = "gain" if rises else "loss", "partial"
    else:
        kind, in_part = "higher" if rises else "lower", "part of"
    return {
        "chromosome": f"chr{chromosome}",
        "start": int(genes["start"].iloc[0]),
        "end": int(genes["start"].iloc[-1]),
        "log2_fold": change.log2_fold,
        "p_value": change.p_value,
        "region": region if is_whole else f"part of {region}",
        "kind": kind,
        "name": f"{region} {kind}" if is_whole else f"{in_part} {region} {kind}",
    }


def region_of(in_run: pd.Series, in_chromosome: pd.Series) -> tuple[str, bool]:
    """Return the arm that a run lies on, or "" for the chromosome, and whether the run is nearly all of that.

    The arguments give the arm of each gene. A run's ends are uncertain, so a few genes past the centromere are ignored.
    """
    counts, totals = in_run.value_counts(), in_chromosome.value_counts()
    is_covered = counts.reindex(totals.index, fill_value=0) >= _NEARLY_WHOLE * totals
    if is_covered.all() or len(totals) == 1 or counts.iloc[0] < (1 - _STRAY_SHARE) * len(in_run):
        return "", bool(is_covered.all())
    return counts.index[0], bool(is_covered[counts.index[0]])


def _genes_of(found: Search, change: Change) -> pd.DataFrame:
    """Return a row for each gene within a change, however rarely seen, with the part of its step that is due to it."""
    expression, ends = found.levels.expression, found.searched.index[[change.run.start, change.run.stop - 1]]
    genes = np.sort(found.placed.loc[ends[0] : ends[1]].index)
    shares, contrast = shares_due_to(change, found.levels, genes), found.levels.contrast(change.node)
    steps = [(contrast / expression.cell_sd) @ expression.logs(block) for block in expression.blocks(genes)]
    return pd.DataFrame(
        {"gene": expression.genes[genes], "share": shares, "score_step": shares * np.concatenate(steps)}
    )


def _carried(clades: Clades, changes: pd.DataFrame) -> pd.Series:
    """Label each cell with the changes that it carries, those of the largest clade first."""
    labels: Array = np.full(clades.tree.n_leaves, "none found", dtype=object)
    in_preorder = changes.sort_values("node", kind="stable")
    for node in in_preorder["node"].unique():
        above = in_preorder[clades.nested_with(node)[in_preorder["node"]] & (in_preorder["node"] <= node)]
        labels[clades.cells_of(node)] = _joined(list(above["name"]))
    return pd.Series(pd.Categorical(labels, list(dict.fromkeys(["none found", *pd.unique(labels)]))))


def _joined(names: Sequence[str]) -> str:
    """Join the names of changes with plus signs. Of many, only the first and the last are named."""
    return " + ".join(names if len(names) <= _MOST_IN_A_LABEL else [names[0], f"{len(names) - 2} more", names[-1]])


ANALYSIS = Analysis(
    "copy number",
    find_copy_number,
    needs=(TREE, EXPRESSION, NEIGHBOURS),
    makes=(COPY_NUMBER, CHANGED_GENES, CARRIERS, GENOME, SMALLEST_SEARCHED, CHROMOSOMES, TILES, BOXES),
    claims=copy_number_claims,
    comparison=COMPARISON,
    card=genetic_card,
)
