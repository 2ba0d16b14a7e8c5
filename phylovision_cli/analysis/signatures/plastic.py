"""Plastic signatures: those that mark cell states, but hardly follow the tree."""

import pandas as pd

from phylovision_cli.analysis.kernels.graph.space_neighbours import space_graph
from phylovision_cli.analysis.kernels.significance import false_discovery_rate
from phylovision_cli.analysis.signatures.stage import autocorrelation_of_sets
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.names import hash_ranks
from phylovision_cli.model.results import Findings
from phylovision_cli.model.settings import SIGNIFICANT_FDR

_MARKS_STATES = 0.3
_UNREMARKABLE_P = 0.05
_DRAWS = 300


def in_expression_space(study: Study) -> Findings:
    """Each signature's C' among neighbours in the latent space, beside its C' on the tree."""
    if (sets := study.dataset.signatures) is None:
        return Findings()
    graph = space_graph(study.latent, study.findings.facts["neighbors"], hash_ranks(study.dataset.cells), study.workers)
    # Where states differ in many genes, any set marks them somewhat.
    scores = study.findings.scores["signature"].to_numpy().T
    c_prime, adjusted, p_values = autocorrelation_of_sets(study, graph, sets, scores, _DRAWS).T
    in_space = pd.DataFrame(
        {"c_prime_expression": c_prime, "fdr_expression": false_discovery_rate(p_values)}, sets.names
    )
    table = study.findings.tables["signatures"].join(in_space, on="signature")
    adjusted = adjusted[sets.names.get_indexer(table["signature"])]
    marks_states = (adjusted >= _MARKS_STATES) & (table["fdr_expression"] < SIGNIFICANT_FDR)
    not_inherited = (table["c_prime_adjusted"] < adjusted / 3) & (table["p_value"] >= _UNREMARKABLE_P)
    return Findings(tables={"signatures": table.assign(plastic=marks_states & not_inherited)})
