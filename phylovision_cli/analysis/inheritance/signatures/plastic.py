"""Finds the plastic signatures: those that mark cell states, but are hardly inherited."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.inheritance.signatures.autocorrelation import SetTests, c_primes
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.stats.significance import false_discovery_rate

ADJUSTED_IN_SPACE = "c_prime_expression_adjusted"
MARKS_STATES = 0.3
MOST_INHERITED = 0.15
_DRAWS = 300


def in_expression_space(tests: SetTests) -> pd.DataFrame:
    """Return each set's C′ among neighbours in the latent space, plain and free of depth, and the FDR of the latter."""
    columns = ["c_prime_expression", ADJUSTED_IN_SPACE, "fdr_expression"]
    if not tests.sample.has_kinship:
        return pd.DataFrame(np.nan, range(len(tests.scores)), columns)
    graph = tests.sample.latent_graph()
    # Where states differ in many genes, any set marks them somewhat, so these too are set against random sets.
    fdr = false_discovery_rate(tests.against_random_sets([graph], _DRAWS))
    return pd.DataFrame(np.column_stack([*c_primes(tests.sample, graph, tests.scores), fdr]), columns=columns)


def marks_states(table: pd.DataFrame) -> Array:
    """Return the mask of the sets in which cells of like expression are strongly alike, more than in random sets."""
    return np.asarray((table[ADJUSTED_IN_SPACE] >= MARKS_STATES) & (table["fdr_expression"] < SIGNIFICANT_FDR))


def is_plastic(table: pd.DataFrame) -> pd.Series:
    """Return whether each set marks states and has a heritability whose whole range is low.

    A test of inheritance that merely fails is no evidence of plasticity, so the range must rule inheritance out.
    """
    plastic = pd.Series(marks_states(table) & (table["h_high"] <= MOST_INHERITED), dtype="boolean")
    return plastic.mask(table["c_prime_expression"].isna())
