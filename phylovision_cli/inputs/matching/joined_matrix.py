"""Joins the matrices of several samples into one, over the genes that all of them have, without making it dense."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from phylovision_cli.inputs.matching.characters import CHARACTERS_KEY
from phylovision_cli.inputs.matching.columns import rows_of
from phylovision_cli.inputs.matching.expression import LEAST_GENES, scale_of, some_rows
from phylovision_cli.inputs.matching.features import Features
from phylovision_cli.inputs.parts import ByCell, Origin, WrittenMatrix
from phylovision_cli.model.arrays import Array, Sparse
from phylovision_cli.model.messages import Notes, UserError, counted, examples

_SCALES = {
    "counts": "counts",
    "scaled": "values scaled for depth",
    "log2": "logs in base 2",
    "ln": "natural logs",
    "log10": "logs in base 10",
    "centred": "centred values",
}


@dataclass(frozen=True, eq=False)
class SampleMatrix:
    """Holds the cells that some samples take from one matrix, with its features and its scale."""

    samples: list[str]
    origin: Origin
    values: ByCell
    rows: Array
    """These are the rows of `values` that hold the samples' cells, in their order in the joined matrix."""
    features: Features
    described: pd.DataFrame
    """This is what the file says of each feature, such as its place in the genome."""
    scale: str
    obsm: dict[str, pd.DataFrame]

    @classmethod
    def of(
        cls, samples: list[str], matrix: WrittenMatrix, features: Features, rows: Array, scale: str | None
    ) -> "SampleMatrix":
        """Take these rows of a matrix, so that the rest can be freed. `scale` is the value of --scale.

        The scale is judged now, since the cells' totals no longer show it once some genes are left out.
        """
        assert matrix.values is not None
        scale, values = scale_of(matrix, features, rows, scale), matrix.values
        obsm = {key: rows_of(table, rows, matrix.cells[rows]) for key, table in matrix.obsm.items()}
        if sparse.issparse(values):
            values, rows = sparse.csr_array(values)[rows], np.arange(len(rows))
        return cls(samples, matrix.origin, values, rows, features, matrix.features, scale, obsm)


def joined_matrix(
    parts: Sequence[SampleMatrix], cells: pd.Index, origin: Origin, asked_keys: Collection[str], notes: Notes
) -> tuple[WrittenMatrix, Features]:
    """Return the matrices, one below another, as a matrix of `cells`, and then its features.

    A gene that a matrix lacks was not measured there, and zeros in its place would set that sample apart. So only the
    features that every matrix has are kept. Of `obsm`, only the `asked_keys` are kept.
    """
    _require_one_scale(parts, origin)
    listed = [_listed(part.features) for part in parts]
    shared = _shared_features(parts, listed, origin, notes)
    names, is_gene = (pd.Index(shared["name"], dtype=object).rename(None), shared["is_gene"].to_numpy(dtype=bool))
    places = shared[["name", "is_gene", "repeat"]].assign(joined=np.arange(len(shared)))
    columns = [own.merge(places) for own in listed]
    stacked, described = _Stacked(parts, columns, (len(cells), len(shared))), _described(parts, columns)
    obsm = _joined_obsm(parts, asked_keys, notes)
    matrix = WrittenMatrix(origin, cells, stacked, described.set_axis(names), obsm=obsm, scale=parts[0].scale)
    return matrix, Features(names, pd.Index(shared["ids"], dtype=object).rename(None), is_gene, ~is_gene)


@dataclass(frozen=True, eq=False)
class _Stacked:
    """Stands for the joined matrix, and reads its rows from the samples' own matrices when they are asked for."""

    parts: Sequence[SampleMatrix]
    columns: list[pd.DataFrame]
    """For each matrix, this pairs the `own` index of each kept feature with its `joined` one."""
    shape: tuple[int, int]

    def __getitem__(self, rows: Any) -> Sparse:
        wanted, blocks, start = np.arange(self.shape[0])[rows], [], 0
        for part, columns in zip(self.parts, self.columns, strict=True):
            own = wanted[(wanted >= start) & (wanted < start + len(part.rows))] - start
            start += len(part.rows)
            if len(own):
                block = some_rows(part.values, part.rows[own])[:, columns["own"].to_numpy()]
                indices = columns["joined"].to_numpy(dtype=block.indices.dtype)[block.indices]
                blocks.append(sparse.csr_array((block.data, indices, block.indptr), shape=(len(own), self.shape[1])))
        return sparse.vstack(blocks, format="csr")


def _require_one_scale(parts: Sequence[SampleMatrix], origin: Origin) -> None:
    """Refuse matrices on different scales, and say which samples have which."""
    samples: dict[str, list[str]] = {}
    for part in parts:
        samples.setdefault(part.scale, []).extend(part.samples)
    if len(samples) > 1:
        scales = "; ".join(f"{_SCALES[scale]} in {examples(names)}" for scale, names in samples.items())
        raise UserError(
            f"{origin}: the matrices are on different scales, and cannot be joined: {scales}. Give the counts of "
            "every sample, or normalise them all alike. A batch analyses each on its own scale."
        )


def _listed(features: Features) -> pd.DataFrame:
    """List a matrix's genes and proteins, with the index of each and how often its name has occurred before."""
    table = pd.DataFrame({"name": features.names, "ids": features.ids, "is_gene": features.is_gene})
    table = table.assign(own=np.arange(len(table)))[features.is_gene | features.is_protein]
    return table.assign(repeat=table.groupby(["name", "is_gene"]).cumcount())


def _shared_features(
    parts: Sequence[SampleMatrix], listed: list[pd.DataFrame], origin: Origin, notes: Notes
) -> pd.DataFrame:
    """Return the features whose name is in every matrix, and note how many others are left out.

    A symbol that a matrix repeats has a row for each repeat, and these are merged later as in any matrix.
    """
    every = pd.concat(listed, ignore_index=True)
    is_shared = (every["repeat"] == 0).groupby([every["name"], every["is_gene"]]).transform("sum") == len(parts)
    with_ids_first = every[is_shared].sort_values("ids", ascending=False, kind="stable")
    shared = with_ids_first.drop_duplicates(["name", "is_gene", "repeat"]).sort_index()
    n_shared = shared["name"][shared["is_gene"]].nunique()
    genes = [own["name"][own["is_gene"]].unique() for own in listed]
    if n_shared < LEAST_GENES:
        unlike = min(range(len(parts)), key=lambda place: len(set(genes[place]) & set(genes[0])))
        raise UserError(
            f"{origin}: the matrices have {counted(n_shared, 'gene')} in common. That of {parts[0].samples[0]!r} has "
            f"{examples(genes[0])}, and that of {parts[unlike].samples[0]!r} has {examples(genes[unlike])}. Name the "
            "genes alike in all; --gene-names turns IDs into symbols."
        )
    others = every[~is_shared].drop_duplicates(["name", "is_gene"])
    text = f"Joined {len(parts):,} matrices over the {counted(n_shared, 'gene')} that all of them have."
    if len(others):
        n_genes, n_proteins = int(others["is_gene"].sum()), int((~others["is_gene"]).sum())
        counts = [counted(n, noun) for n, noun in ((n_genes, "gene"), (n_proteins, "protein")) if n]
        text += f" Left out {' and '.join(counts)} that only some have: {examples(others['name'])}."
    fewest = min(range(len(parts)), key=lambda place: len(genes[place]))
    advice = f"The matrix of {parts[fewest].samples[0]!r} has the fewest, {len(genes[fewest]):,}."
    notes.add(text, advice=advice if others["is_gene"].any() else "")
    return shared


def _described(parts: Sequence[SampleMatrix], columns: list[pd.DataFrame]) -> pd.DataFrame:
    """Return what the files say of each joined feature, taking each value from the first file that has one."""
    tables = [
        part.described.iloc[kept["own"], ~part.described.columns.duplicated()].set_axis(kept["joined"]).astype(object)
        for part, kept in zip(parts, columns, strict=True)
    ]
    return pd.concat(tables).groupby(level=0).first()


def _joined_obsm(parts: Sequence[SampleMatrix], asked_keys: Collection[str], notes: Notes) -> dict[str, pd.DataFrame]:
    """Join the entries of `obsm` that an option names, with or without `X_`, if every matrix has them.

    Others are left out, since coordinates that were computed for each file alone are not in one space.
    """
    every = dict.fromkeys(key for part in parts for key in part.obsm)
    asked = [key for key in every if key in asked_keys or key.removeprefix("X_") in asked_keys]
    for key in asked:
        if lacking := [name for part in parts if key not in part.obsm for name in part.samples]:
            raise UserError(f"obsm[{key!r}] is in only some of the matrices. It is not in that of {examples(lacking)}.")
    if others := [key for key in every if key not in asked and key != CHARACTERS_KEY]:
        notes.add(
            f"Left out {examples(others, 10)} of obsm, since each matrix may have a space of its own.",
            advice="--embedding, --latent or --spatial takes one.",
        )
    return {key: pd.concat([part.obsm[key] for part in parts], ignore_index=True) for key in asked}
