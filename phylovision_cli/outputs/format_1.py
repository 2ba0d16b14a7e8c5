"""Brings results of format 1 up to date. They had no tests against drift or depth, so those columns are empty."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phylovision_cli.model.results import Findings

_TESTS = ["r_kin", "p_value", "fdr"]
_NEW_NUMBERS = {
    "signatures": ["c_prime_adjusted", "p_like_expression", "rival_fdr"],
    "genes": ["rival_fdr"],
    "modules": ["depth_r2", "r_kin", "p_value", "rival_fdr"],
    "enrichment": ["expected"],
    "module_correlations": _TESTS,
    "fitness_correlations": _TESTS,
    "density_correlations": _TESTS,
    "phylogenetic_correlation": _TESTS,
    "transitions": ["expected", "p_value", "fdr"],
    "change_genes": ["excess", "ratio", "ratio_to_relatives"],
}


def upgraded(findings: Findings) -> Findings:
    tables = {
        name: table.assign(**dict.fromkeys(_NEW_NUMBERS.get(name, ()), np.nan))
        for name, table in findings.tables.items()
    }
    if "modules" in tables:
        tables["modules"]["coherent"] = pd.Series(dtype="boolean")
    # Depth was the first of the technical columns, under whatever name was free.
    depth = findings.of_family("quality")[:1]
    variables = tuple(replace(one, family="depth") if one in depth else one for one in findings.variables)
    return replace(findings, variables=variables, tables=tables, facts=findings.facts | {"before_drift_tests": True})
