"""Tells which features of a matrix are genes of the chosen genome, and finds their symbols and IDs."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from phylovision_cli.inputs.fields import MISSING, as_frame, column_key, counts_rows, with_corner
from phylovision_cli.inputs.matching.non_genes import require_only_genes, totals_and_controls
from phylovision_cli.inputs.parts import WrittenMatrix, WrittenTable, choose_genome
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.messages import Notes, UserError, counted, examples
from phylovision_cli.model.names import is_number

VERSION = re.compile(r"(?<=\d{6})\.\d+$")
_GENE_TYPE = "gene.expression|gex|rna"
_PROTEIN_TYPE = "antibody.*|adt|ab|prot(ein)?|protein.expression"
_OTHER_TYPE = ".* capture|crispr.*|guides?|peaks?|atac|hto|hashtag|custom|.*control.*|.*codeword"
_PART_OF_A_GENE = r"[-.][UA]$"
"""This matches the suffix under which alevin-fry's USA mode counts a gene's unspliced or ambiguous molecules."""
_ID = re.compile(r"(ENS[A-Z]*[GTP]|FB(gn|tr)|WBGene|[NX][MR]_|AT[1-5CM]G|(HGNC|MGI):)\d+.*")
_PLACE = re.compile(r"(chr|scaffold)[\dXYMU_].*|[XYWZ+-]|MT?|[\d;:+-]+")
_ID_HEADING = re.compile(r"(gene|feature|ensembl|entrez).*ids?|id|ensembl|entrez(gene)?")
_SYMBOL_HEADINGS = (".*symbols?", "(.*gene|feature).*names?", "name|genes?|features?|index")
"""These patterns match the heading of a column of gene symbols, from the surest to the least sure."""
_ASSEMBLY = r"(?:GRC[a-z]\d+|(?:hg|mm|rn|dm|danRer)\d+|mRatBN[\d.]+|human|mouse)"
_PREFIXES = (rf"^({_ASSEMBLY}[A-Za-z\d.-]*?)_", rf"^({_ASSEMBLY})-", r"^(.+?)_+ENS[A-Z]*G\d")
"""These patterns find the genome in a name such as Cell Ranger's `mm10___Actb` or Seurat's `mm10---Actb`."""
_SPECIES_OF_ID = r"^(ENS[A-Z]*G)\d"


@dataclass(frozen=True, eq=False)
class Features:
    """Describes each column of a matrix: its symbol, its IDs, and whether it is a gene or a protein."""

    names: pd.Index
    """This gives each feature's symbol where that is known, and the file's own name for it elsewhere."""
    ids: pd.Index
    """This gives each feature's other names, joined by semicolons."""
    is_gene: Array
    is_protein: Array


def sort_features(matrix: WrittenMatrix, gene_names: WrittenTable | None, genome: str | None, notes: Notes) -> Features:
    """Decide which of a matrix's features are genes of the chosen genome and which are proteins, and name them.

    `gene_names` is the user's table of IDs and symbols, if there is one.
    """
    described = matrix.features.loc[:, [not _is_measure(column) for _, column in matrix.features.items()]]
    described = described.astype(object).where(described.notna(), "").astype(str)
    described = described.set_axis(_whole_genes(described.index, matrix.origin.name, notes))
    is_gene, is_protein = _by_type(described, matrix, notes)
    genomes = genomes_of(described[is_gene], genome)
    if named := sorted(set(genomes) - {""}):
        genome = choose_genome(named, genome, matrix.origin)
        is_other = ~genomes.isin([genome, ""]).to_numpy()
        is_gene[np.flatnonzero(is_gene)[is_other]] = False
        if is_other.any():
            notes.add(
                f"{matrix.origin.name}: {counted(is_other.sum(), 'gene')} of other genomes than {genome} left out."
            )
        described = described.apply(without_genome, genome=genome).set_axis(without_genome(described.index, genome))
    elif genome is not None:
        notes.add(f"{matrix.origin.name} names no genomes.", advice="So --genome was not used.")
    names, ids = _symbols_and_ids(described, is_gene, matrix.origin.name, gene_names, notes)
    is_gene = is_gene & ~totals_and_controls(names, is_gene, notes)
    require_only_genes(matrix, is_gene)
    return Features(names, ids, is_gene, is_protein)


def _whole_genes(names: pd.Index, origin: str, notes: Notes) -> pd.Index:
    """Return the names with alevin-fry's `G-U` and `G-A` renamed `G`, so that they are summed later.

    The names are unchanged unless over a quarter of them are such parts.
    """
    stems = names.str.replace(_PART_OF_A_GENE, "", regex=True)
    is_part = (stems != names) & stems.isin(names)
    if is_part.sum() <= len(names) / 4:
        return names
    notes.add(
        f"{origin}: each gene's spliced, unspliced and ambiguous counts ({examples(names[is_part], 1)}) were summed."
    )
    # HLA-A is whole, and the part of a gene whose spliced counts were filtered out is still a part.
    is_whole = names.isin(stems[is_part])
    return names.where(is_whole, stems)


def _is_measure(column: pd.Series) -> bool:
    """Tell whether a column about the features holds flags or fractions, as scanpy's statistics do, and so no names."""
    return column.dtype.kind == "b" or (column.dtype.kind == "f" and bool((column % 1 > 0).any()))


def _by_type(described: pd.DataFrame, matrix: WrittenMatrix, notes: Notes) -> tuple[Array, Array]:
    """Return the masks of the features that are genes and that are antibodies, by their feature types.

    A column of types is known by its values, under any heading, and joined samples may have one each. A feature with no
    type is a gene. A matrix without any gene is refused.
    """
    types = pd.Series("", described.index, dtype=object)
    known = re.compile(f"{_GENE_TYPE}|{_PROTEIN_TYPE}|{_OTHER_TYPE}", re.IGNORECASE)
    for _, column in described.items():
        counts = column[~column.isin(MISSING)].value_counts()
        if len(counts) < 20 and sum(n for value, n in counts.items() if known.fullmatch(value)) > counts.sum() / 2:
            types[:] = np.where(types.isin(MISSING), column, types)
    is_gene = types.isin(MISSING).to_numpy() | types.str.fullmatch(_GENE_TYPE, case=False).to_numpy()
    is_protein = types.str.fullmatch(_PROTEIN_TYPE, case=False).to_numpy()
    if not is_gene.any():
        raise UserError(f"{matrix.origin}: holds no gene expression, only features of type {examples(types.unique())}.")
    if len(others := types[~is_gene & ~is_protein]):
        notes.add(
            f"{matrix.origin.name}: {counted(len(others), 'feature')} left out, of type {examples(others.unique())}."
        )
    return is_gene, is_protein


def _symbols_and_ids(
    described: pd.DataFrame, is_gene: Array, origin: str, table: WrittenTable | None, notes: Notes
) -> tuple[pd.Index, pd.Index]:
    """Return each feature's symbol, from `table` or the file's own annotation, and its IDs joined by semicolons.

    The annotation is used only if the features are named by IDs or numbers. A feature with no symbol keeps its own
    name, and one with no ID gets "".
    """
    own = described.index
    is_headed_id = _ID_HEADING.fullmatch(column_key(own.name)) is not None
    symbols = own
    if table is not None:
        symbols, origin = _look_up(own, table), table.origin.name
    elif is_headed_id or _share(own[is_gene], _ID) > 0.5 or own.str.isdigit().all():
        place = _symbol_column(described[is_gene])
        symbols = own if place is None else pd.Index(described.iloc[:, place], dtype=object)
    known = ~symbols.isin(MISSING)
    if (symbols != own)[known].any():
        notes.add(f"{known.sum():,} of {counted(len(known), 'gene ID')} replaced by symbols from {origin}.")
    # Row numbers must not pass for Entrez IDs.
    is_numbering = own.str.isdigit().all() and table is None and (counts_rows(own) or not is_headed_id)
    if symbols is own and counts_rows(own):
        notes.add(f"{origin}: the genes have no names, only their numbers.", advice="--gene-names gives symbols.")
    id_columns = [] if symbols is own or is_numbering else [own]
    for heading, column in described.items():
        if (_ID_HEADING.fullmatch(column_key(heading)) or _share(column, _ID) > 0.5) and not counts_rows(column):
            id_columns.append(column.str.removesuffix(".0"))
    ids = [";".join(dict.fromkeys(filter(None, row))) for row in zip([""] * len(own), *id_columns, strict=True)]
    return symbols.where(known, own).rename(None), pd.Index(ids, dtype=object)


def _symbol_column(described: pd.DataFrame) -> int | None:
    """Return the index of the column of gene symbols, known by its heading or else by its values, or None."""
    keys = [column_key(heading) for heading in described.columns]
    for pattern in _SYMBOL_HEADINGS:
        for place, key in enumerate(keys):
            if re.fullmatch(pattern, key) and _could_be_symbols(described.iloc[:, place], declared=True):
                return place
    return next((place for place in range(len(keys)) if _could_be_symbols(described.iloc[:, place])), None)


def _could_be_symbols(column: pd.Series, *, declared: bool = False) -> bool:
    """Tell whether a column could hold gene symbols, asking less of it if its heading has `declared` that it does.

    Numbers, chromosomes, types, descriptions and IDs are not; but a gene without a symbol may have its ID there.
    """
    present = column[~column.isin(MISSING)]
    sample = present.iloc[:: len(present) // 2000 + 1]
    n_ids = sum(_ID.fullmatch(value) is not None for value in sample)
    n_others = sum(is_number(value) or " " in value or _PLACE.fullmatch(value) is not None for value in sample)
    enough_words = len(sample) - n_ids - n_others > (n_others if declared else n_others + n_ids)
    return bool(enough_words and present.nunique() > len(present) * (0.25 if declared else 0.5))


def _share(names: pd.Index | pd.Series, pattern: re.Pattern[str]) -> float:
    """Estimate the share of the names that match the pattern, from up to 2,000 of them."""
    sample = np.asarray(names)[:: len(names) // 2000 + 1]
    return float(np.mean([pattern.fullmatch(name) is not None for name in sample]))


def _look_up(genes: pd.Index, table: WrittenTable) -> pd.Index:
    """Return each gene's symbol from the user's table of IDs and symbols, or "" for a gene that it lacks.

    The IDs' versions are ignored, and of several symbols for one ID the first in the alphabet is taken.
    """
    ids = genes.str.replace(VERSION, "", regex=True)
    frame = as_frame([with_corner(table.rows[0], len(table.rows[-1])), *table.rows[1:]])
    keys = frame.apply(lambda column: column.str.replace(VERSION, "", regex=True))
    key = keys.apply(lambda column: ids.isin(column).sum()).idxmax()
    is_ours = keys[key].isin(ids)
    # The header is the fullest of the first rows, if one comes before any of our genes.
    above = frame.iloc[: min(int(is_ours.argmax()), 5)]
    header = above.iloc[(above != "").sum(axis=1).argmax()] if len(above) else [""] * frame.shape[1]
    ours = frame.set_axis(list(header), axis=1).set_axis(keys[key])[is_ours.to_numpy()]
    others = ours.iloc[:, [place for place in range(frame.shape[1]) if place != key]]
    place = _symbol_column(others[~others.index.duplicated()])
    if place is None:
        raise UserError(
            f"{table.origin}: needs a column of the matrix's gene IDs ({examples(genes)}) and a column of symbols. "
            f"It begins {examples(table.rows[0])}."
        )
    symbols = others.iloc[:, place]
    symbols = symbols[~symbols.isin(MISSING)].sort_values()
    return pd.Index(symbols[~symbols.index.duplicated()].reindex(ids, fill_value=""), dtype=object)


def genomes_of(genes: pd.DataFrame, asked: str | None) -> pd.Series:
    """Return each gene's genome, or "" if it has none, in a reference that joins species as a xenograft's does.

    A `genome` column declares it, or else nearly all names or IDs begin with it. The genome that was `asked` for is
    tried first among such prefixes. Ensembl IDs of several species give their own, such as `ENSG` and `ENSMUSG`.
    """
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
    """Return the genome that begins each name, or "", where Cell Ranger padded them to one width: `SIV_____`."""
    width = names.str.extract(r"^([A-Za-z].*?__+)", expand=False).dropna().str.len().min()
    if pd.isna(width):
        return pd.Series("", names.index)
    prefixes = names.str[:width]
    return prefixes.str.rstrip("_").where(prefixes.str.endswith("_") & (prefixes.nunique() < 5), "")


def without_genome(names: pd.Index, genome: str) -> pd.Index:
    """Remove the genome from the genes' names. Cell Ranger puts it before each name, and Parse after it."""
    name = re.escape(genome)
    return names.str.replace(rf"^{name}(_+|-+)|_{name}$", "", regex=True) if genome else names
