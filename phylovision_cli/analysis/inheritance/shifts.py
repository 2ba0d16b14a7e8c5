"""Finds the branch on which a signature or a user's numeric column changes by more than Brownian motion explains.

Modules are not searched, since their genes were chosen on this very tree.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from phylovision_cli.analysis.columns import CLADE, RIVAL, TEST, clade_columns
from phylovision_cli.analysis.evidence import NamedRival, users_columns
from phylovision_cli.analysis.inheritance.copy_number.rival import Dosage
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_SCORES, SIGNATURES
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.analysis import NEIGHBOURS, ONE_TREE, TREE, Analysis
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.card import Bar, Card
from phylovision_cli.model.claim import About, Claim, Doubt, Question
from phylovision_cli.model.declarations import FLAG, NUMBER, TEXT, VARIABLE, Table
from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.branch_shifts import LEAST_CLADE, ShiftTest
from phylovision_cli.stats.kinship import by_missing_cells
from phylovision_cli.stats.ranks import normal_scores
from phylovision_cli.stats.significance import false_discovery_rate
from phylovision_cli.stats.workers import row_blocks

SHIFTS = Table(
    "shifts", {"kind": TEXT, "name": VARIABLE, **CLADE, "shift": NUMBER, **TEST, "clear": FLAG, "rival": RIVAL}
)
"""This table gives the clearest step of each signature and column that was searched, the most significant first.

A shift is in standard deviations of the trait's normal scores. `rival` names copy number where that gives half or more
of a signature's clear step.
"""


LEAST_CELLS_TO_TEST = 250
"""A trait needs values in this many cells to get a p-value, since with fewer the p-value is too small."""
CLEAR_LEVELS = {"column": 0.01, "signature": 0.005}
"""A clear shift passes this level, divided by the number of traits of its kind.

Signatures have the stricter level: a score is a nonlinear function of what drifts, so its p-value runs too small.
"""
_MOST_ALIKE = 0.5
"""A trait is not searched if more than this share of cells have one value.

A few odd cells side by side would then pass for a step.
"""
_SEARCHED_VALUES, _FEWEST_SEARCHED = 3_000_000, 60

_MOST_CLADES = 2
_MOST_NAMED = 2


def find_shifts(study: Study) -> None:
    """Add a table of the branch on which each signature, and each of the user's numeric columns, has its clearest step.

    Columns that we computed, that came from the tree or that are of the design are not searched, nor is a trait with
    very few values or with one value in most cells. Of very many signatures only the most heritable are searched, and
    the FDR counts the others as having failed.
    """
    findings, kinds, names, n_left_out = study.findings, [], [], 0
    if findings.ran_for(SIGNATURES):
        ranked, n_heritable = findings[SIGNATURES]["signature"], (findings[SIGNATURES]["fdr"] < SIGNIFICANT_FDR).sum()
        names = list(ranked[: max(min(n_heritable, _SEARCHED_VALUES // study.n_cells), _FEWEST_SEARCHED)])
        kinds, n_left_out = ["signature"] * len(names), len(ranked) - len(names)
    numeric = (one for one in findings.variables if one.is_users and one.kind == "numeric" and not one.circular)
    columns = [one.name for one in numeric if one.name not in study.dataset.design]
    rows = pd.DataFrame({"kind": kinds + ["column"] * len(columns), "name": names + columns}, dtype=object)
    on_whole_tree = ShiftTest(study.tree)
    blocks = study.workers.map(
        lambda block: list(_search(study, rows[block], on_whole_tree)), row_blocks(len(rows), study.n_cells, fewest=4)
    )
    table = SHIFTS.joined(part.assign(fdr=np.nan, clear=False, rival=None) for parts in blocks for part in parts)
    table["fdr"] = false_discovery_rate(table["p_value"], n_failed=n_left_out)
    # Signatures that share genes shift together, and so ease each other's FDR.
    n_of_kind = {"column": len(columns), "signature": len(names) + n_left_out}
    table["clear"] = table["p_value"] * table["kind"].map(n_of_kind) < table["kind"].map(CLEAR_LEVELS)
    if (dosage := Dosage.of(study)) and (sets := study.dataset.signatures):
        for row in table[table["clear"] & (table["kind"] == "signature")].itertuples():
            score = study.adjustment(findings[SIGNATURE_SCORES][row.name].to_numpy()[None])[0]
            if dosage.accounts_for_step(score, sets.weights[[sets.names.get_loc(row.name)]], row.node):
                table.loc[row.Index, "rival"] = dosage.name
    study.add(SHIFTS, table.sort_values("p_value", kind="stable"))


def _search(study: Study, rows: pd.DataFrame, on_whole_tree: ShiftTest) -> Iterator[pd.DataFrame]:
    tree, findings = study.tree, study.findings
    is_signature = (rows["kind"] == "signature").to_numpy()
    traits = np.array(
        [
            findings[SIGNATURE_SCORES][name] if kind == "signature" else findings.variable(name).values
            for kind, name in rows.itertuples(index=False)
        ],
        dtype=np.float64,
    )
    varies = np.array([_varies(trait[~np.isnan(trait)]) for trait in traits])
    traits[is_signature] = study.adjustment(traits[is_signature])
    rows, traits = rows[varies], traits[varies]
    for places, present in by_missing_cells(traits):
        own_tree = tree if present.all() else tree.pruned(present)
        test = on_whole_tree if present.all() else ShiftTest(own_tree)
        if test.n_branches:
            nodes, steps, p_values = test(normal_scores(traits[np.ix_(places, present)]))
            first, cells = own_tree.first_leaf[nodes], np.flatnonzero(present)
            ends = zip(cells[first], cells[first + own_tree.leaf_count[nodes] - 1], strict=True)
            clades = clade_columns(tree, np.array([tree.common_ancestor(*both) for both in ends]))
            p_values = np.where(len(cells) >= LEAST_CELLS_TO_TEST, p_values, np.nan)
            yield rows.iloc[places].reset_index(drop=True).join(clades).assign(shift=steps, p_value=p_values)


def _varies(values: Array) -> bool:
    if len(values) < 2 * LEAST_CLADE:
        return False
    return bool(np.unique(values, return_counts=True)[1].max() <= _MOST_ALIKE * len(values))


class Shifted(NamedTuple):
    """Describes one signature or column that steps up or down on a branch, with its confounder if it has one."""

    kind: str
    name: str
    rises: bool
    rival: NamedRival | None


@dataclass(frozen=True)
class Shift(Claim):
    """Says that some signatures or columns changed on the branch above one clade."""

    kind = "shift"
    node: int
    n_cells: int
    named: list[Shifted]
    n_more: int

    def about(self) -> Iterator[About]:
        return (About(self.kind, one.name, str(self.node)) for one in self.named)


def shift_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each of the first two clades with a clear shift, naming up to two traits and counting others.

    The user's technical columns, such as counts of reads, are left out.
    """
    table = results.findings[SHIFTS]
    is_subject = (table["kind"] == "signature") | table["name"].isin(users_columns(results))
    for node, rows in list(table[table["clear"] & is_subject].groupby("node", sort=False))[:_MOST_CLADES]:
        named = [
            Shifted(row.kind, row.name, row.shift > 0, _rival(results, row)) for row in rows[:_MOST_NAMED].itertuples()
        ]
        doubt = Doubt.RIVAL if any(one.rival for one in named) else None
        yield Shift(int(node), int(rows["n_cells"].iloc[0]), named, len(rows) - len(named), doubt=doubt)


def _rival(results: Results, shift: Any) -> NamedRival | None:
    """Return the confounder of a signature's step, or else that of the signature. A column's shift has none."""
    if shift.kind != "signature":
        return None
    if not pd.isna(shift.rival):
        return NamedRival.named(shift.rival, results)
    table = results.findings[SIGNATURES]
    return NamedRival.of_row(next(table[table["signature"] == shift.name].itertuples()), results)


class Step(NamedTuple):
    """Holds one shifted signature or column with the claim on its clade, as the detail of its bar."""

    clade: Shift
    shifted: Shifted


@dataclass(frozen=True)
class ShiftsCard(Card):
    """Holds the signatures and columns that change on one branch by more than drift explains."""

    question = Question.SHIFTS


def _shifts_card(results: Results, claims: Sequence[Claim]) -> Card | None:
    """Return the card with a bar for the step of each trait that a `Shift` claim names, or None if there is none."""
    bars = []
    for claim in (one for one in claims if isinstance(one, Shift)):
        steps = results.findings[SHIFTS].set_index(["kind", "name"])["shift"]
        for one, about in zip(claim.named, claim.about(), strict=True):
            size = steps[one.kind, one.name]
            bars.append(Bar(about, claim.grade, size, variable=f"{one.kind}:{one.name}", detail=Step(claim, one)))
    return ShiftsCard(bars[0].grade, rows=bars) if bars else None


ANALYSIS = Analysis(
    "shifts", find_shifts, needs=(TREE, NEIGHBOURS, ONE_TREE), makes=(SHIFTS,), claims=shift_claims, card=_shifts_card
)
