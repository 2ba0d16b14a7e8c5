"""Tests which signatures differ in expansions, with a batch's clones, or its animals, as the replicates."""

import numpy as np
import pandas as pd
from scipy import special

from phylovision_cli.analysis.lineage.expansions.cohort_card import difference_claims, expansions_index_card
from phylovision_cli.analysis.lineage.expansions.outputs import (
    BY_CLONE,
    CLONES,
    EFFECTS,
    EXPANSIONS,
    EXTENT,
    TESTS,
    LeftOut,
)
from phylovision_cli.model.analysis import Cohort, Comparison, Tables
from phylovision_cli.model.claim import Question
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.significance import LEAST_REPLICATES, false_discovery_rate

LEAST_SD = 0.03
"""A few replicates can agree by luck, so their standard deviation is taken to be at least this."""
_HOLDING_P = 0.05


def _compare(cohort: Cohort) -> Tables:
    clones = _clones(cohort)
    counted = clones["sample"][clones["left_out"].isna()]
    rows = cohort.stacked(EFFECTS, list(EFFECTS.columns)).loc[lambda rows: rows["sample"].isin(counted)]
    if rows.empty:
        return {TESTS: TESTS.empty(), BY_CLONE: BY_CLONE.empty(), CLONES: clones}
    rows = rows.assign(replicate=rows["sample"].map(cohort.replicates or {name: name for name in counted}))
    plain, within = rows[rows["within"].isna()], rows.dropna(subset="within")
    # A label that varies in only a few clones cannot account for what is seen in all.
    within = within[2 * within.groupby("within")["sample"].transform("nunique") >= len(counted)]
    tests = one_sample_tests(plain, ["signature"])
    tests["fdr"] = false_discovery_rate(tests["p_value"])
    tests = tests.join(_strongest_label(one_sample_tests(within, ["signature", "within"]), tests["effect"]))
    tests["confounded"] = tests["confounded"].astype("boolean").where(tests["fdr"] < SIGNIFICANT_FDR)
    order = tests.assign(size=-tests["effect"].abs()).sort_values(["p_value", "size"], kind="stable").index
    tests = tests.loc[order].reset_index()
    beside = within.merge(tests[["signature", "within"]].astype(object)).rename(columns={"effect": "effect_within"})
    by_clone = plain.merge(beside[["sample", "signature", "effect_within"]], how="left")
    return {TESTS: tests, BY_CLONE: by_clone[list(BY_CLONE.columns)], CLONES: clones}


def _clones(cohort: Cohort) -> pd.DataFrame:
    """Return a row for each clone whose clades were ranked, with its expansions and any reason to leave it out."""
    rows = []
    for name, tables in cohort.clones.items():
        if EXPANSIONS not in tables:
            continue
        # Versions that called no expansions ranked the candidates all the same.
        row = tables[EXTENT].to_dict("records")[0] if EXTENT in tables else {"left_out": LeftOut.EARLIER.value}
        if name in cohort.repeats:
            row["left_out"] = LeftOut.SHARED_CELLS.value
        elif pd.isna(row["left_out"]) and cohort.replicates is not None and name not in cohort.replicates:
            row["left_out"] = LeftOut.NO_REPLICATE.value
        rows.append({"sample": name, **row})
    return pd.DataFrame(rows, columns=list(CLONES.columns), dtype=object)


def one_sample_tests(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Average the `effect` of the rows within each `replicate`, and t-test the replicates' mean against 0.

    The result has a row for each group of the columns `by`. Its p-value and 95% range need three replicates.
    """
    of_replicates = rows.groupby([*by, "replicate"])["effect"].mean().groupby(by)
    mean, n = of_replicates.mean(), of_replicates.count()
    error = (of_replicates.std().clip(lower=LEAST_SD) / np.sqrt(n)).where(n >= LEAST_REPLICATES)
    reach = error * special.stdtrit(n - 1, 0.975)
    of_clones = rows.assign(is_higher=rows["effect"] > 0).groupby(by)
    return pd.DataFrame(
        {
            "n_clones": of_clones["effect"].count(),
            "n_clones_higher": of_clones["is_higher"].sum(),
            "n_replicates": n,
            "effect": mean,
            "low": mean - reach,
            "high": mean + reach,
            "p_value": 2 * special.stdtr(n - 1, -mean.abs() / error),
        }
    )


def _strongest_label(within: pd.DataFrame, effects: pd.Series) -> pd.DataFrame:
    """Return, for each signature, the label within whose states its effect holds worst, and the test within them.

    An effect holds if half or more of it is left, with p < 0.05. If it does not, the signature is `confounded`: the
    expansions may differ only in their mix of states.
    """
    tests = within.reset_index().rename(columns={"effect": "effect_within", "p_value": "p_within"})
    left = tests["effect_within"] / effects.reindex(tests["signature"]).to_numpy()
    tests = tests.assign(left=left, confounded=~((left >= 0.5) & (tests["p_within"] < _HOLDING_P)))
    worst = tests.sort_values(["confounded", "left"], ascending=[False, True]).drop_duplicates("signature")
    return worst.set_index("signature")[["within", "effect_within", "p_within", "confounded"]]


COMPARISON = Comparison(
    reads=(EXPANSIONS, EXTENT, EFFECTS),
    makes=(TESTS, BY_CLONE, CLONES),
    run=_compare,
    claims=difference_claims,
    card=expansions_index_card,
    question=Question.EXPANSIONS,
)
