"""Plastic signatures: those that mark cell states, but hardly follow the tree."""

import numpy as np
import pandas as pd

from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.signatures.autocorrelation import SetTests
from phylovision_cli.model.settings import SIGNIFICANT_FDR

_MARKS_STATES = 0.3
_UNREMARKABLE_P = 0.05
_DRAWS = 300


def with_expression_space(tests: SetTests, on_tree: pd.DataFrame) -> pd.DataFrame:
    """The table of the sets on the tree, with their C' among neighbours in the latent space beside it."""
    if not tests.sample.has_kinship:
        return on_tree.assign(c_prime_expression=np.nan, fdr_expression=np.nan, plastic=None)
    # Where states differ in many genes, any set marks them somewhat, so these too are set against random sets.
    c_prime, adjusted, p_values = tests.against_random_sets(tests.sample.latent_graph(), _DRAWS)
    fdr = false_discovery_rate(p_values)
    marks_states = (adjusted >= _MARKS_STATES) & (fdr < SIGNIFICANT_FDR)
    not_inherited = (on_tree["c_prime_adjusted"] < adjusted / 3) & (on_tree["p_value"] >= _UNREMARKABLE_P)
    return on_tree.assign(c_prime_expression=c_prime, fdr_expression=fdr, plastic=marks_states & not_inherited)
