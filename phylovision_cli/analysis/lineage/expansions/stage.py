"""Calls a tree's expansions, measures each signature inside them against outside, and describes them on a card.

One tree has no replicates, so nothing is tested here. A batch tests the effects across its clones.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.analysis.lineage.expansions.calls import call_expansions, candidate_expansions, expansion_of_cells
from phylovision_cli.analysis.lineage.expansions.compare import COMPARISON
from phylovision_cli.analysis.lineage.expansions.outputs import (
    CALLED,
    EFFECTS,
    EXPANSION,
    EXPANSIONS,
    EXTENT,
    LEAST_CELLS_A_SIDE,
    OUTSIDE,
    LeftOut,
)
from phylovision_cli.analysis.lineage.fitness import FITNESS
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, TREE, Analysis
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.card import MOST_BARS, Bar, Card
from phylovision_cli.model.claim import About, Claim, Grade, Question
from phylovision_cli.model.results import Results
from phylovision_cli.stats.groups import Groups
from phylovision_cli.stats.share_ratios import log_share_ratios, n_paired

FEWEST_FIRM_SISTERS = 5
"""The card calls an expansion fragile if its sisters have fewer cells than this, since those may be misplaced."""
_LEAST_MEMBERS = 3
_COLOURS = ("#c8501e", "#882255", "#ddaa33", "#332288", "#117733", "#56b4e9")
_GREY = "#c4c9d0"


def _level(number: int) -> str:
    """Return an expansion's level in the cells' column: its mark on the tree, which no reader takes for a number."""
    return f"E{number}"


def find_expansions(study: Study) -> None:
    """Add the candidate clades, each cell's expansion, and the signatures' effects in the expansions.

    Clones of barcodes have no clades, so they get no column.
    """
    tree, called = study.tree, call_expansions(study.tree)
    codes = expansion_of_cells(tree, called)
    if not tree.is_barcoded:
        levels = [*(_level(place + 1) for place in range(len(called))), OUTSIDE]
        colours = [*(_COLOURS[place % len(_COLOURS)] for place in range(len(called))), _GREY]
        values = pd.Series(pd.Categorical.from_codes(np.where(codes < 0, len(called), codes), levels))
        study.add_variable(EXPANSION, "expansion", values, colours=colours)
    fitness = next((one.values for one in study.findings.of_family(FITNESS)), np.full(study.n_cells, np.nan))
    study.add(EXPANSIONS, candidate_expansions(tree, called, np.asarray(fitness)))
    study.add(CALLED, pd.DataFrame({"node": called, "expansion": np.arange(len(called)) + 1}))
    is_inside = codes >= 0
    left_out = _obstacle(study, is_inside)
    effects = EFFECTS.empty() if left_out else signature_effects(study, is_inside)
    if not left_out and effects.empty:
        left_out = LeftOut.FEW_COUNTS
    study.add(EFFECTS, effects)
    extent = {"n_expansions": len(called), "share": is_inside.mean(), "left_out": left_out and left_out.value}
    study.add(EXTENT, pd.DataFrame([extent]))


def _obstacle(study: Study, is_inside: Array) -> LeftOut | None:
    """Return why the expansions cannot be compared with the other cells, or None if they can."""
    expression = study.dataset.expression
    if expression is None or study.dataset.signatures is None:
        return LeftOut.NO_SETS
    if expression.centred:
        return LeftOut.CENTRED
    if not is_inside.any():
        return LeftOut.NO_EXPANSION
    return LeftOut.FEW_CELLS if n_paired(is_inside, _samples(study).codes) < LEAST_CELLS_A_SIDE else None


def _samples(study: Study) -> Groups:
    """Return the groups within which cells are always compared: a forest's clones, and the groups of --within."""
    return study.labels.within.split_by(study.tree.clone_of_cell)


def signature_effects(study: Study, is_inside: Array) -> pd.DataFrame:
    """Return each signature's mean log2 ratio, inside over outside, among all cells and within each user's label.

    The effect within a label is missing if its states do not have twenty cells a side in common. A signature with too
    few counts has no rows.
    """
    sets, samples = study.dataset.signatures, _samples(study)
    assert sets is not None
    strata: dict[str | None, Array] = {None: samples.codes}
    for label in study.labels.states_within_clones():
        if label.is_users and label.is_legible and label.name != study.settings.within:
            states = Groups.of(label.values)
            strata[label.name] = np.where(states.present, samples.split_by(states.codes).codes, -1)
    shared = {name: codes for name, codes in strata.items() if n_paired(is_inside, codes) >= LEAST_CELLS_A_SIDE}
    genes = np.unique(sets.weights.indices)
    ratios = log_share_ratios(study.expression, genes, is_inside, list(shared.values()), study.workers)
    effects = dict(zip(shared, _set_means(sets.weights[:, genes], ratios), strict=True))
    tables = (pd.DataFrame({"signature": sets.names, "within": name, "effect": effects.get(name)}) for name in strata)
    return EFFECTS.joined(table[~np.isnan(effects[None])] for table in tables)


def _set_means(weights: Sparse, ratios: Array) -> Array:
    """Return each set's weighted mean of its measured genes, as rows × sets, from `ratios` that are rows × genes.

    A set needs three measured genes, or all if it has fewer.
    """
    is_measured, is_member = np.isfinite(ratios).T.astype(np.float64), (weights != 0).astype(np.float64)
    has_enough = is_member @ is_measured >= np.clip(is_member.sum(axis=1), 1, _LEAST_MEMBERS)[:, None]
    return np.asarray(weights @ np.nan_to_num(ratios).T / np.where(has_enough, abs(weights) @ is_measured, np.nan)).T


@dataclass(frozen=True)
class ExpansionsCard(Card):
    """Describes the expansions, each by its share of its clone's cells. It tests nothing, so it has no grade."""

    question = Question.EXPANSIONS
    n_expansions: int


def expansions_card(results: Results, _claims: Sequence[Claim]) -> Card | None:
    """Return the card, or None if no expansion was called or the report hides them."""
    for variable in results.findings.of_family(EXPANSION):
        called = results.findings[EXPANSIONS].dropna(subset="expansion").sort_values("expansion")
        bars = [
            Bar(
                About("expansion", variable.name, str(row.expansion)),
                Grade.UNTESTED,
                row.share,
                variable=f"column:{variable.name}",
                levels=(_level(row.expansion),),
                detail=row,
            )
            for row in called.head(MOST_BARS).itertuples()
        ]
        if bars:
            return ExpansionsCard(Grade.UNTESTED, len(called), rows=bars)
    return None


ANALYSIS = Analysis(
    "expansions",
    find_expansions,
    needs=(TREE, NEIGHBOURS),
    makes=(EXPANSION, EXPANSIONS, CALLED, EFFECTS, EXTENT),
    card=expansions_card,
    comparison=COMPARISON,
)
