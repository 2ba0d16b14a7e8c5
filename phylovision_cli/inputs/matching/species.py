"""Tells human genes from mouse genes, to choose between collections of gene sets."""

import pandas as pd

from phylovision_cli.inputs.matching.features import Features
from phylovision_cli.inputs.parts import Origin
from phylovision_cli.model.messages import UserError, examples

_ENSEMBL = r"\b(ENS[A-Z]*)[GT]\d{6}"
_BY_ID = {"ENS": "human", "ENSMUS": "mouse"}
_OTHER_ID = r"(FB(gn|tr)|WBGene|[NX][MR]_|AT[1-5CM]G|HGNC:|MGI:)\d"
_BY_CASE = {
    "human": (r"[A-Z]{2}[^a-z]*$", "the gene symbols are in capitals"),
    "mouse": (r"[A-Z][a-z]", "the gene symbols begin with one capital"),
}
_NEARLY_ALL = 0.9


def species_of(features: Features, origin: Origin) -> tuple[str, str]:
    """The species, and the sign by which it was told."""
    names, ids = (pd.Series(one[features.is_gene], dtype=object) for one in (features.names, features.ids))
    prefixes = (names + ";" + ids).str.extract(_ENSEMBL, expand=False).dropna()
    if len(prefixes) > len(names) / 2:
        for prefix, species in _BY_ID.items():
            if (prefixes == prefix).mean() > _NEARLY_ALL:
                return species, f"the genes have {species} Ensembl IDs"
    else:
        symbols = names[~names.str.match(f"{_ENSEMBL}|{_OTHER_ID}")]
        counts = {species: symbols.str.match(pattern).sum() for species, (pattern, _) in _BY_CASE.items()}
        for species, count in counts.items():
            if count > _NEARLY_ALL * sum(counts.values()) and count > len(names) / 3:
                return species, _BY_CASE[species][1]
    raise UserError(
        f"{origin}: its genes ({examples(names[len(names) // 2 :])}) are not clearly human or mouse, the two species "
        "for which MSigDB has gene sets. Choose with --species human or --species mouse, or give a GMT file."
    )
