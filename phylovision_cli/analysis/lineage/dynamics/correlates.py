"""What goes with fitness, and what is inherited together."""

from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd

from phylovision_cli.analysis.inheritance.modules.outputs import MODULE_SCORE
from phylovision_cli.analysis.inheritance.signatures.outputs import SIGNATURE_SCORES, SIGNATURES
from phylovision_cli.analysis.lineage.dynamics.coinheritance import phylogenetic_correlation
from phylovision_cli.analysis.lineage.dynamics.outputs import FITNESS_CORRELATIONS
from phylovision_cli.analysis.study import Study
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.stats.correlation import correlation_with_range
from phylovision_cli.stats.significance import false_discovery_rate, symmetric_fdr
from phylovision_cli.stats.workers import row_blocks

_TESTED_VALUES, _FEWEST_TESTED, _MOST_TESTED = 200_000, 10, 300
_MOST_OF_A_KIND = 10


def fitness_correlations(study: Study, fitness: Array) -> pd.DataFrame:
    findings, parts = study.findings, []
    if modules := findings.of_family(MODULE_SCORE):
        scores = np.array([one.values for one in modules])
        parts.append(_with_fitness(study, fitness, "module", [one.name for one in modules], scores.__getitem__))
    if findings.ran_for(SIGNATURES):
        sets = findings[SIGNATURE_SCORES]
        parts.append(_with_fitness(study, fitness, "signature", sets.columns, sets.to_numpy().T.__getitem__))
    if (expression := study.dataset.expression) is not None:
        parts.append(_with_fitness(study, fitness, "gene", expression.genes, lambda genes: expression.logs(genes).T))
    return pd.concat(parts, ignore_index=True) if parts else FITNESS_CORRELATIONS.empty()


def _with_fitness(
    study: Study, fitness: Array, kind: str, names: pd.Index | list[str], rows: Callable[[Array], Array | Sparse]
) -> pd.DataFrame:
    """Strongest first. Only the first rows are tested, and the FDR counts the others as having failed."""
    clades, places = study.clades, np.arange(len(names))
    blocks = row_blocks(len(names), study.n_cells, fewest=16)
    plain = study.workers.map(lambda block: correlation_with_range(rows(places[block]), fitness, clades), blocks)
    table = pd.concat(plain, ignore_index=True).assign(kind=kind, name=names).dropna(subset="r")
    table = table.sort_values("r", key=np.abs, ascending=False, kind="stable")
    tested = table.index[: min(max(_TESTED_VALUES // study.n_cells, _FEWEST_TESTED), _MOST_TESTED)]
    values = rows(tested.to_numpy())
    r_kin, p_values = study.kinship.association(
        values if isinstance(values, np.ndarray) else values.toarray(), fitness[None]
    )
    table = table.join(pd.DataFrame({"r_kin": r_kin[:, 0], "p_value": p_values[:, 0]}, tested))
    return table.assign(fdr=false_discovery_rate(table["p_value"], n_failed=table["p_value"].isna().sum()))


def coinheritance(study: Study) -> pd.DataFrame:
    """The leading modules, numeric columns and signatures, each with each."""
    findings = study.findings
    numeric = [one for one in findings.variables if one.is_users and one.kind == "numeric" and one.values.nunique() > 1]
    columns = [*findings.of_family(MODULE_SCORE)[:_MOST_OF_A_KIND], *numeric[: 2 * _MOST_OF_A_KIND]]
    rows = {("column", one.name): one.values for one in columns}
    if findings.ran_for(SIGNATURES):
        top = findings[SIGNATURES]["signature"][:_MOST_OF_A_KIND]
        rows |= {("signature", name): findings[SIGNATURE_SCORES][name] for name in top}
    values = np.array(list(rows.values()), dtype=np.float64).reshape(len(rows), study.n_cells)
    values[:, ~study.with_relatives()] = np.nan
    r_kin, p_values = study.kinship.association(values, values)
    np.fill_diagonal(r_kin, np.nan)
    np.fill_diagonal(p_values, np.nan)
    table = pd.DataFrame(
        [(*first, *second) for first, second in product(rows, repeat=2)],
        columns=["kind", "variable", "other_kind", "other_variable"],
    )
    return table.assign(
        correlation=phylogenetic_correlation(values, study.graph).ravel(),
        r_kin=r_kin.ravel(),
        p_value=p_values.ravel(),
        fdr=symmetric_fdr(p_values).ravel(),
    )
