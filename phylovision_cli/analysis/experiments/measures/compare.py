"""Tests each measure between conditions, and makes the tables: whole for the files, and what fits for the index."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from phylovision_cli.analysis.evidence import passes_alone
from phylovision_cli.analysis.experiments.measures.claims import condition_claims
from phylovision_cli.analysis.experiments.measures.cohort_card import conditions_card
from phylovision_cli.analysis.experiments.measures.outputs import (
    BY_CLONE,
    COMPARISONS,
    CUT,
    DOTS,
    ITEMS,
    KEY,
    MATERIAL_RATIO,
    MEASURES,
    OBSTACLES,
    OF_A_LABEL,
    PAIR,
    TESTS,
)
from phylovision_cli.analysis.experiments.measures.values import INDEX, side_by_side
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_GENES
from phylovision_cli.model.analysis import Cohort, Comparison, Conditions, Tables
from phylovision_cli.model.claim import Question
from phylovision_cli.model.declarations import Table
from phylovision_cli.model.names import unused_name
from phylovision_cli.model.settings import CLEAR_FDR, SIGNIFICANT_FDR
from phylovision_cli.stats.significance import LEAST_SD_OF_SHARES, false_discovery_rate, welch_tests

_BIASED_BY_CLONES = ("heritability", "plasticity")
_SUSPECT_P = 0.05
_OF_THE_MIX = ["follows_mix", "diversity", "other_diversity"]
_MOST_DOTS, _MOST_TESTS = 60_000, 5000
_FEWEST_ITEMS = 50
"""The index shows at least this many genes, and signatures, for each measure, whatever the limits above allow."""


class Rule(NamedTuple):
    """Holds the thresholds by which one family of measures is tested between conditions and claimed."""

    least_sd: float
    least_difference: float
    """A smaller difference than this is not worth a sentence, and is within what slight biases give."""
    best_fdr: float = CLEAR_FDR
    """A sentence needs a row that passes this FDR."""


RULES = {
    ("signature", "heritability"): Rule(0.03, 0.1, SIGNIFICANT_FDR),
    ("column", "plasticity"): Rule(0.02, 0.05),
    ("state", "share"): Rule(LEAST_SD_OF_SHARES, 0.05),
    ("signature", "mean"): Rule(0.03, 0.2),
    ("gene", "heritability"): Rule(0.03, 0.1),
    ("gene", "mean"): Rule(0.1, 0.5),
    ("clone", "log2"): Rule(0.03, np.inf),
}
"""This maps each kind and measure to its rule, in the order in which the index tells them."""


def differences(values: pd.DataFrame, conditions: Conditions) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Test each row of `values` (items × clones) between each two conditions, by Welch's test on replicates.

    Return the tests, the strongest first in each kind and measure, and a table of the obstacles: properties of the
    clones, such as depth, that differ enough to bias a measure.
    """
    families = dict(list(values.groupby(["kind", "measure"])))
    tests = {key: _tests(families[key], conditions, rule) for key, rule in RULES.items() if key in families}
    obstacles = []
    for (kind, measure), rows in tests.items():
        if measure == "heritability" and (kind, "mean") in tests:
            rows.loc[_moves_with_mean(rows, tests[kind, "mean"], RULES[kind, "mean"]), "withheld"] = "expression"
        if measure == "plasticity":
            rows[_OF_THE_MIX] = _mix_of_states(rows, values, conditions)
        if measure in _BIASED_BY_CLONES:
            # Only the clones that have this measure can bias it.
            properties = families["clone", "log2"].loc[:, families[kind, measure].notna().any()]
            obstacles.append(found := _obstacles(properties, conditions).assign(measure=measure))
            for level, other_level, name in found[[*PAIR, "name"]].to_numpy():
                rows.loc[(rows["level"] == level) & (rows["other_level"] == other_level), "withheld"] = name
        rows["is_clear"] = _is_clear(rows, RULES[kind, measure])
    every = pd.concat([_strongest_first(rows) for rows in tests.values()], ignore_index=True)
    return every, OBSTACLES.joined(obstacles).drop_duplicates(["measure", "name", *PAIR])


def _tests(values: pd.DataFrame, conditions: Conditions, rule: Rule) -> pd.DataFrame:
    clones = list(conditions.levels)
    units = [[conditions.levels[one] for one in clones], [conditions.replicates.get(one, one) for one in clones]]
    plain = values.reindex(columns=clones).reset_index(drop=True)
    of_units = plain.T.groupby([np.array(names, dtype=object) for names in units]).mean()
    levels = pd.Series(of_units.index.get_level_values(0))
    tests = welch_tests(of_units.reset_index(drop=True).T, levels, rule.least_sd)
    if not conditions.replicates:
        tests["p_value"] = np.nan
    means = of_units.groupby(level=0).mean()
    for side, mean in zip(PAIR, ("mean", "other_mean"), strict=True):
        tests[mean] = means.to_numpy()[means.index.get_indexer(tests[side]), tests.index]
    named = pd.concat([values.index[tests.index].to_frame(index=False), tests.reset_index(drop=True)], axis=1)
    named = named.assign(fdr=false_discovery_rate(named["p_value"]), withheld=None)
    named = named.assign(follows_mix=False, diversity=np.nan, other_diversity=np.nan)
    return named[named["n"] + named["n_other"] > 0].copy()


def _obstacles(properties: pd.DataFrame, conditions: Conditions) -> pd.DataFrame:
    tests = _tests(properties, conditions, RULES["clone", "log2"])
    is_material = tests["difference"].abs() >= np.log2(tests["name"].map(MATERIAL_RATIO).astype(float))
    found = tests[is_material & (tests["p_value"] < _SUSPECT_P)]
    return found[["name", *PAIR]].join(np.exp2(found[["mean", "other_mean"]]))


def _moves_with_mean(shares: pd.DataFrame, means: pd.DataFrame, rule: Rule) -> pd.Series:
    """Return the mask of the differences in heritability that come with a like difference in mean expression.

    More counts have less noise, so what is expressed more seems more heritable.
    """
    moved = means[(means["p_value"] < _SUSPECT_P) & (means["difference"].abs() >= rule.least_difference)]
    of_mean = shares[["name", *PAIR]].merge(moved, how="left")["difference"]
    return shares["difference"] * of_mean.to_numpy() > 0


def _mix_of_states(rates: pd.DataFrame, values: pd.DataFrame, conditions: Conditions) -> pd.DataFrame:
    """Return, for each test of plasticity, whether the mix of states could explain it, and each side's diversity.

    Diverse states change often even when they are shuffled. So the mix could explain a higher rate if shuffled labels
    have a higher one too, unless the rate is also significantly higher as a share of theirs.
    """
    observed, shuffled, diversity = (
        values[values.index.get_level_values("measure") == measure].rename({measure: "plasticity"}, level="measure")
        for measure in OF_A_LABEL
    )
    of_shuffled, of_share, of_diversity = (
        rates[["name", *PAIR]]
        .merge(_tests(some, conditions, RULES["column", "plasticity"]), how="left")
        .set_axis(rates.index)
        for some in (shuffled, observed / shuffled, diversity.reindex_like(observed).where(observed.notna()))
    )
    is_beyond_mix = (of_share["p_value"] < _SUSPECT_P) & (of_share["difference"] * rates["difference"] > 0)
    follows_mix = (of_shuffled["difference"] * rates["difference"] > 0) & ~is_beyond_mix
    return pd.concat([follows_mix, of_diversity[["mean", "other_mean"]]], axis=1).set_axis(_OF_THE_MIX, axis=1)


def _is_clear(rows: pd.DataFrame, rule: Rule) -> pd.Series:
    """Return the mask of the differences that are large and significant enough for a supported claim.

    Each two conditions and direction make one sentence. It must pass alone, or true ones would carry a false one in.
    """
    may_be_said = rows["withheld"].isna() & ~rows["follows_mix"] & (rows["difference"].abs() >= rule.least_difference)
    passing, is_clear = rows[may_be_said & (rows["fdr"] < SIGNIFICANT_FDR)], pd.Series(False, rows.index)
    for _, sentence in passing.groupby([*PAIR, passing["difference"] > 0]):
        is_clear[sentence.index] = passes_alone(sentence["p_value"], rows["p_value"].count(), rule.best_fdr)
    return is_clear


def _strongest_first(rows: pd.DataFrame) -> pd.DataFrame:
    """Sort tests with the clear ones first, and then by p-value, size of difference and size of mean."""
    sizes = rows.assign(size=rows["difference"].abs(), height=rows[["mean", "other_mean"]].max(axis=1))
    order = sizes.sort_values(["is_clear", "p_value", "size", "height"], ascending=[False, True, False, False])
    return rows.loc[order.index]


def _compare(cohort: Cohort) -> Tables:
    assert cohort.conditions is not None
    values = side_by_side(cohort.conditions, cohort.options)
    tests, obstacles = differences(values, cohort.conditions)
    headings = [unused_name(one, {*KEY, *values}) if one in KEY else one for one in values]
    return {
        COMPARISONS: tests[list(COMPARISONS.columns)],
        BY_CLONE: values.droplevel("variable").set_axis(headings, axis=1).reset_index(),
        OBSTACLES: obstacles,
        **_for_the_index(values, tests),
    }


def _for_the_index(values: pd.DataFrame, tests: pd.DataFrame) -> dict[Table, pd.DataFrame]:
    n_pairs = len(tests[PAIR].drop_duplicates())
    room = max(min(_MOST_DOTS // values.shape[1], _MOST_TESTS // n_pairs), _FEWEST_ITEMS)
    items = tests.drop_duplicates(INDEX)
    is_cut = items["kind"].isin(["gene", "signature"]) & (items.groupby(["kind", "measure"]).cumcount() >= room)
    shown = items.loc[~is_cut, INDEX].assign(item=lambda rows: range(len(rows)))
    dots = values.loc[pd.MultiIndex.from_frame(shown[INDEX])].reset_index(drop=True).round(3)
    dots = dots.rename_axis(index="item", columns="sample").stack().dropna().rename("value").reset_index()
    tests = tests.merge(shown, how="left")
    cut = items[is_cut].groupby(["kind", "measure"]).size().rename("n_left_out").reset_index()
    return {
        ITEMS: shown.assign(variable=shown["variable"].mask(shown["variable"] == "")),
        DOTS: dots,
        TESTS: tests.dropna(subset="item").astype({"item": int})[list(TESTS.columns)],
        CUT: cut,
    }


COMPARISON = Comparison(
    reads=(MEASURES, SIGNATURE_GENES),
    makes=(COMPARISONS, BY_CLONE, OBSTACLES, ITEMS, DOTS, TESTS, CUT),
    run=_compare,
    claims=condition_claims,
    card=conditions_card,
    question=Question.CONDITIONS,
)
