"""The genomes of a reference that joins several species, as a xenograft's does."""

import re

import numpy as np
import pandas as pd

from phylovision_cli.inputs.rows import column_key
from phylovision_cli.model.messages import UserError, examples

_ASSEMBLY = r"(?:GRC[a-z]\d+|(?:hg|mm|rn|dm|danRer)\d+|mRatBN[\d.]+|human|mouse)"
_PREFIXES = (rf"^({_ASSEMBLY}[A-Za-z\d.-]*?)_", rf"^({_ASSEMBLY})-", r"^(.+?)_+ENS[A-Z]*G\d")
"""Cell Ranger writes `mm10___Actb`, which Seurat turns into `mm10---Actb`."""
_SPECIES_OF_ID = r"^(ENS[A-Z]*G)\d"


def choose_genome(genomes: list[str], asked: str | None, place: object) -> str:
    if asked is None and len(genomes) > 1:
        raise UserError(f"{place}: holds {len(genomes)} genomes ({examples(genomes, 10)}). Choose one with --genome.")
    if asked is not None and asked not in genomes:
        raise UserError(f"{place}: no genome is called {asked!r}. It has {examples(genomes, 10)}.")
    return asked or genomes[0]


def genomes_of(genes: pd.DataFrame, asked: str | None) -> pd.Series:
    """For each gene, its genome or "": as a column declares it, or else as nearly all names or IDs begin."""
    columns = [column.astype(object).fillna("").astype(str) for _, column in genes.items()]
    for column in columns:
        if re.fullmatch(r"genome(_\d+)?", column_key(column.name)) and (column != "").any():
            return column
    names = [genes.index.to_series(), *columns]
    if (found := _padded_prefixes(names[0])).all():
        return found
    for pattern in (*([rf"^({re.escape(asked)})[_-]"] if asked else []), *_PREFIXES, _SPECIES_OF_ID):
        for column in (one for one in names if one.iloc[:: len(one) // 50 + 1].str.match(pattern).any()):
            found = column.str.extract(pattern, expand=False).fillna("")
            if pattern == _SPECIES_OF_ID:  # a few IDs of another species are transgenes
                found = found.where(found.map(found.value_counts(normalize=True)) > 0.1, "")
            if np.mean(found != "") > 0.9 and (pattern != _SPECIES_OF_ID or found[found != ""].nunique() > 1):
                return found
    return pd.Series("", genes.index)


def _padded_prefixes(names: pd.Series) -> pd.Series:
    """Whatever the genomes are called, Cell Ranger pads them to one width: `Mmul_10_` and `SIV_____`."""
    width = names.str.extract(r"^([A-Za-z].*?__+)", expand=False).dropna().str.len().min()
    prefixes = names.str[: 0 if pd.isna(width) else width]
    return prefixes.str.rstrip("_").where(prefixes.str.endswith("_") & (prefixes.nunique() < 5), "")


def without_genome(names: pd.Index, genome: str) -> pd.Index:
    """The names without their genome. Cell Ranger puts the genome before each name, and Parse after it."""
    name = re.escape(genome)
    return names.str.replace(rf"^{name}(_+|-+)|_{name}$", "", regex=True) if genome else names
