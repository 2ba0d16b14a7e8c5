"""A report without expression holds too few scores to be solved for it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from phylovision_cli.analysis.inheritance.modules import stage as modules
from phylovision_cli.analysis.inheritance.modules.outputs import (
    ENRICHMENT,
    MODULE_GENES,
    MODULES,
    OVERLAP_GENES,
    OVERLAP_SCORES,
)
from phylovision_cli.analysis.inheritance.signatures import stage as signatures
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_GENES, SIGNATURE_SCORES, SIGNATURES
from phylovision_cli.analysis.prepare import latent_space
from phylovision_cli.model.dataset import GeneSets, Variable
from phylovision_cli.model.declarations import Table
from phylovision_cli.model.expression import Expression
from phylovision_cli.model.results import Findings, Results, RunRecord
from phylovision_cli.model.settings import ReportOptions
from phylovision_cli.report.payload import PayloadPlan
from phylovision_cli.report.withheld import MOST_EXPLAINED, withheld_scores
from phylovision_cli.stats.gene_sets import member_table, score_sets
from tests.support import random_expression

N_CELLS, N_GENES = 300, 200
EXPRESSION = random_expression(N_CELLS, N_GENES)


def weights_of(*sets):
    weights = np.zeros((len(sets), N_GENES))
    for row, genes in zip(weights, sets, strict=True):
        row[list(genes)] = 1
    return weights


def results_with(**weights):
    """Results with these families of sets, each named by its place."""
    outputs, variables = {}, ()
    for family, matrix in weights.items():
        sets = GeneSets(pd.Index(map(str, range(len(matrix)))), sparse.csr_array(matrix))
        values, importance = score_sets(sets.weights, EXPRESSION)
        scores, members = (
            pd.DataFrame(values.T, columns=sets.names),
            member_table(family, sets, EXPRESSION.genes, importance),
        )
        if family == "module":
            variables = tuple(Variable(f"module_{n}", scores[n], "module") for n in scores)
            outputs |= {
                MODULE_GENES: members,
                MODULES: rows(MODULES, module=sets.names, variable="module_" + sets.names),
            }
        elif family == "signature":
            table = rows(SIGNATURES, signature=sets.names, fdr=1.0)
            outputs |= {SIGNATURE_SCORES: scores, SIGNATURE_GENES: members, SIGNATURES: table}
        else:
            table = rows(ENRICHMENT, overlap_signature=sets.names, module="0", overlap=1, p_value=0.0, fdr=0.0)
            outputs |= {OVERLAP_SCORES: scores, OVERLAP_GENES: members, ENRICHMENT: table}
    empty = {table: table.empty() for table in modules.ANALYSIS.makes if isinstance(table, Table)}
    findings = Findings(variables, empty | outputs, (signatures.ANALYSIS, modules.ANALYSIS))
    record = RunRecord({"gene_fdr": 0.05, "group_by": None, "within": None}, {}, [], [], {})
    return Results(pd.Index(map(str, range(N_CELLS))), None, EXPRESSION, findings, record)


def rows(table, **columns):
    return pd.DataFrame(columns).reindex(columns=list(table.columns))


def held(results):
    return PayloadPlan(results, ReportOptions(report_expression=False), "").filled(10**8).held


def test_more_sets_than_genes_cannot_be_solved_for_the_genes():
    random = np.random.default_rng(0)
    weights = weights_of(*(random.choice(N_GENES, 20, replace=False) for _ in range(2 * N_GENES)))
    results = results_with(signature=weights)
    scores, logged = results.findings.scores["signature"].to_numpy(), EXPRESSION.logs().toarray()
    truth = (logged - EXPRESSION.cell_mean[:, None]) / EXPRESSION.cell_sd[:, None]

    def recovered(kept):
        solved = np.linalg.lstsq(weights[kept], scores[:, kept].T, rcond=None)[0]
        return np.array(
            [np.corrcoef(one, other)[0, 1] ** 2 for one, other in zip(solved, truth.T, strict=True) if one.std()]
        )

    kept = [int(name) for name in held(results)["signature"]]
    assert recovered(list(range(len(weights)))).min() > 0.99
    assert kept[:3] == [0, 1, 2] and 10 < len(kept) <= N_GENES / 10 + 1
    assert recovered(kept).max() < MOST_EXPLAINED and np.median(recovered(kept)) < 0.15


@pytest.mark.parametrize(
    ("weights", "withheld"),
    [
        ({"signature": weights_of(range(100), range(101), range(100, 200))}, ("signature", "1")),
        ({"signature": weights_of(range(100)) * np.append(1000, np.ones(N_GENES - 1))}, ("signature", "0")),
        ({"signature": weights_of(range(100)), "overlap": weights_of([7], range(40))}, ("overlap", "0")),
        ({"signature": weights_of(range(99)), "module": weights_of(range(100))}, ("signature", "0")),
        ({"signature": weights_of(range(100)), "module": weights_of(range(50), [3])}, ("column", "module_1")),
    ],
    ids=["nested", "one heavy weight", "overlap of one gene", "nested in a module", "module of one gene"],
)
def test_a_score_that_singles_out_a_gene_is_withheld_and_no_other(weights, withheld):
    results = results_with(**weights)
    assert withheld_scores(results) == {withheld}
    assert withheld[1] not in held(results).get(withheld[0], [])


def test_the_mitochondrial_share_of_a_single_gene_is_withheld():
    expression = Expression(EXPRESSION.genes.str.replace("^G0$", "MT-CO1", regex=True), EXPRESSION.stored())
    findings = Findings(
        (Variable("mitochondrial_share", pd.Series(np.zeros(N_CELLS)), "quality"),), ran=(latent_space.ANALYSIS,)
    )
    assert withheld_scores(Results(None, None, expression, findings, None)) == {("column", "mitochondrial_share")}


def test_an_ordinary_collection_keeps_its_scores(example):
    assert not {name for family, name in withheld_scores(example.results) if family != "overlap"}
