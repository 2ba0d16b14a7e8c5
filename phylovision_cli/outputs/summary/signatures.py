"""Claims about signatures."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from scipy import stats

from phylovision_cli.model.results import Results
from phylovision_cli.model.settings import SIGNIFICANT_FDR
from phylovision_cli.outputs.summary.claim import About, Claim, Rival, about_rival, clearly_significant

_MOST_NAMED = 4


@dataclass(frozen=True)
class HeritableSignatures(Claim):
    kind = "signature"
    count: int
    tested: int
    leaders: dict[str, Rival | None]

    def about(self) -> Iterator[About]:
        for name, rival in self.leaders.items():
            yield About(self.kind, name)
            yield from about_rival(name, rival)


@dataclass(frozen=True)
class PlasticSignatures(Claim):
    kind = "plastic"
    names: list[str]

    def about(self) -> Iterator[About]:
        return (About(self.kind, name) for name in self.names)


def tested_signatures(results: Results) -> pd.DataFrame | None:
    """Those that were tested free of depth, if any were."""
    table = results.findings.tables.get("signatures")
    return None if table is None or table["c_prime_adjusted"].isna().all() else table.dropna(subset="fdr")


def signature_claims(results: Results) -> Iterator[Claim]:
    tested = tested_signatures(results)
    if tested is None:
        return
    found = clearly_significant(tested)
    fdr_like_expression = stats.false_discovery_control(tested["p_like_expression"].fillna(1).to_numpy(dtype=float))
    named = found[found.index.isin(tested.index[fdr_like_expression < SIGNIFICANT_FDR])][:_MOST_NAMED]
    if len(named):
        leaders = {row.signature: Rival.of_row(row, results) if results.tree else None for row in named.itertuples()}
        yield HeritableSignatures(len(found), len(tested), leaders)


def plastic_claims(results: Results) -> Iterator[Claim]:
    tested = tested_signatures(results)
    if tested is None or "plastic" not in tested:
        return
    in_space = tested.assign(fdr=tested["fdr_expression"])
    plastic = clearly_significant(in_space[in_space["plastic"]]).sort_values("c_prime_expression", ascending=False)
    if len(plastic):
        yield PlasticSignatures(list(plastic["signature"][:_MOST_NAMED]))
