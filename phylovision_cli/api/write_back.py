"""Implements `Results.write_to`, which adds the results to the user's AnnData under keys that begin `pv_`."""

import json
from collections.abc import Container, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from phylovision_cli.analysis.experiments.clones import CLONE_SIZES
from phylovision_cli.analysis.experiments.fate_bias import CLONE_FATES
from phylovision_cli.inputs.matching.cell_names import both_sides, match_names
from phylovision_cli.inputs.matching.columns import rows_of
from phylovision_cli.inputs.matching.features import sort_features
from phylovision_cli.inputs.own_results import CLONE_KEY, FAVOURED_PREFIX, PREFIX, RECORD_KEY, WrittenBack, written_back
from phylovision_cli.inputs.parts import Origin, WrittenMatrix, names_of
from phylovision_cli.model.arrays import Array
from phylovision_cli.model.dataset import GIVEN, Variable
from phylovision_cli.model.messages import Notes, UserError, examples
from phylovision_cli.model.names import storable_keys
from phylovision_cli.model.results import Results as RunResults
from phylovision_cli.outputs.stored import cell_table, gene_table, spaces

_ONLY_WITH_VALUES = ("h_biological", "copy_number")
"""These columns of the genes' table are empty in many runs, and are then not written."""


def write_back(results: RunResults, data: Any, *, force: bool) -> None:
    """Add the computed values to `obs`, `var` and `obsm` of an AnnData, replacing those of an earlier call.

    Every check comes before the first change, so an error leaves `data` as it was. The keys begin `pv_`, and are
    recorded in `uns`. Other values that already stand under such a key raise a `UserError`, unless `force` is true.
    """
    if not isinstance(getattr(data, "obs", None), pd.DataFrame):
        raise UserError(
            f"write_to takes an AnnData or TreeData whose obs is in memory, not this {type(data).__name__}."
        )
    if data.is_view:
        raise UserError(
            "write_to was given a view, in which the values would be lost. Give the whole object or a copy."
        )
    rows = _cell_rows(results.cells, names_of(data.obs_names))
    computed = [variable for variable in results.findings.variables if not variable.is_users]
    of_clones = list(_clone_variables(results))
    table = cell_table(results)[[variable.name for variable in computed]]
    obs = rows_of(table.assign(**{one.name: one.values.array for one in of_clones}), rows, data.obs_names)
    new = {
        "obs": _prefixed(_as_categories(obs)),
        "var": _prefixed(_as_categories(_gene_columns(results, data))),
        "obsm": _prefixed(_cell_matrices(results, rows, data.obs_names)),
    }
    earlier = written_back(data)
    if not earlier.is_recorded:  # a name alone does not prove that the values are ours
        earlier = WrittenBack()
    old = {"obs": set(earlier.obs), "var": earlier.var, "obsm": earlier.obsm}
    if not force:
        _require_no_loss(data, new, earlier.is_recorded, old)

    for key in {*old["obs"], *new["obs"]} & set(data.obs):
        if not _colours_still_fit(data, key, new["obs"].get(key)):
            data.uns.pop(f"{key}_colors", None)
    for slot, values in new.items():
        entries = getattr(data, slot)
        for key in old[slot] & set(entries):
            del entries[key]
        for key, value in values.items():
            entries[key] = value.values if isinstance(value, pd.Series) else value  # by place, as names may repeat
    columns = {
        key: {"family": one.family, "kind": one.kind, "circular": one.circular, "source": one.source}
        for key, one in zip(new["obs"], computed + of_clones, strict=True)
    }
    record = {"obs": columns, "var": list(new["var"]), "obsm": list(new["obsm"])}
    data.uns[RECORD_KEY] = json.dumps(record | {"options": results.record.options, "versions": results.record.versions})


def _clone_variables(results: RunResults) -> Iterator[Variable]:
    """Yield each cell's clone as the tables name it, and for each of the user's labels the states that it favours.

    Only `write_to` gives these for each cell, since an AnnData has no place for a table of clones.
    """
    tree, findings = results.tree, results.findings
    if tree is None or not tree.is_forest:
        return
    roots = pd.Series(tree.clone_roots[tree.clone_of_cell])
    by_root = {CLONE_KEY: findings[CLONE_SIZES].set_index("node")["clone"]}
    for label, clones in findings[CLONE_FATES].groupby("variable", observed=True):
        if findings.variable(str(label)).is_users:
            by_root[f"{FAVOURED_PREFIX}{label}"] = clones.set_index("node")["favoured_states"]
    for name, values in by_root.items():
        yield Variable(name, roots.map(values).astype(object).astype("category"), "clones", circular=True)


def _require_no_loss(
    data: Any, new: dict[str, dict[str, Any]], has_record: bool, recorded: Mapping[str, Container[str]]
) -> None:
    """Raise a `UserError` if `new` would change the values under a key of `data` that no earlier call has recorded.

    Unless `has_record`, whatever stands where we keep that record in `uns` is the user's, and is a clash too.
    """
    taken = {"uns": [RECORD_KEY] if RECORD_KEY in data.uns and not has_record else []}
    for slot, values in new.items():
        entries = getattr(data, slot)
        unrecorded = (key for key in values if key in entries and key not in recorded[slot])
        taken[slot] = [key for key in unrecorded if not _is_same(entries[key], values[key])]
    if clashes := [f"{slot} has {examples(keys)}" for slot, keys in taken.items() if keys]:
        raise UserError(
            f"{' and '.join(clashes)}, which phylovision did not write, or has no record of. Rename or delete that, "
            "or replace it with force=True."
        )


def _is_same(present: Any, new: Any) -> bool:
    """Return whether two columns or matrices hold the same values, whatever their types."""
    if not isinstance(present, pd.Series | pd.DataFrame | np.ndarray) or present.shape != new.shape:
        return False
    first, second = (pd.DataFrame(one).to_numpy(dtype=object, na_value=None) for one in (present, new))
    return bool((first == second).all())


def _colours_still_fit(data: Any, key: str, new: pd.Series | None) -> bool:
    """Return whether the colours that a plot or the user chose for a column also fit its new levels.

    They fit only if the old and new columns have the same categories in the same order, and there is one colour for
    each.
    """
    old = data.obs[key]
    if new is None or not all(isinstance(one.dtype, pd.CategoricalDtype) for one in (old, new)):
        return False
    levels = list(new.cat.categories)
    return list(old.cat.categories) == levels and len(data.uns.get(f"{key}_colors", ())) == len(levels)


def _cell_rows(analysed: pd.Index, names: pd.Index) -> Array:
    """Return, for each of `names`, its index in `analysed`, or -1 if it is not there. Names match as they do in a run.

    Raise a `UserError` if none matches, or if a name that matches is repeated.
    """
    match = match_names(analysed, names)
    if not match.count:
        raise UserError(f"The object has none of the analysed cells. {both_sides(analysed, names, 'the run')}")
    found = match.rows[match.found]
    if len(repeats := names[found][names.duplicated(keep=False)[found]]):
        raise UserError(f"The object has several cells called {examples(repeats)}. Make each name unique.")
    rows = np.full(len(names), -1)
    rows[found] = np.flatnonzero(match.found)
    return rows


def _gene_columns(results: RunResults, data: Any) -> pd.DataFrame:
    """Return the results for each gene of `data`, in its order, with missing values for those not analysed.

    The results know genes by symbol, so the object's genes are first named as a run would name them.
    """
    table = gene_table(results)
    if table is None or results.expression is None or not data.n_vars:
        return pd.DataFrame()
    table = table.drop(columns=[name for name in _ONLY_WITH_VALUES if name in table and table[name].isna().all()])
    names = names_of(data.var_names).rename(data.var_names.name)
    matrix = WrittenMatrix(Origin("var", "var"), names_of(data.obs_names), features=data.var.set_axis(names))
    features = sort_features(matrix, None, results.record.options.get("genome"), Notes())
    ids = () if results.expression.ids is None else results.expression.ids
    row_of_id = {one: row for row, joined in enumerate(ids) for one in joined.split(";")}
    rows = table.index.get_indexer(features.names)
    rows = np.where(rows >= 0, rows, [row_of_id.get(name, -1) for name in names])
    return rows_of(table, np.where(features.is_gene, rows, -1), data.var_names)


def _cell_matrices(results: RunResults, rows: Array, cells: pd.Index) -> dict[str, Any]:
    """Return the entries for `obsm`: computed embeddings and spaces as arrays, and families of scores as frames."""
    matrices = {
        key.removeprefix("X_"): rows_of(pd.DataFrame(values), rows, cells).to_numpy(copy=True)
        for key, values in spaces(results).items()
        if not key.endswith(GIVEN)
    }
    for family, scores in results.findings.scores.items():
        storable = scores.set_axis(storable_keys(scores.columns, nested=False), axis=1)
        matrices[f"{family}_scores"] = rows_of(storable, rows, cells)
    return matrices


def _as_categories(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with its text columns as categories, since text with gaps cannot otherwise be saved."""
    return table.astype(
        {name: "category" for name, dtype in table.dtypes.items() if pd.api.types.is_string_dtype(dtype)}
    )


def _prefixed(values: pd.DataFrame | dict[str, Any]) -> dict[str, Any]:
    """Return the columns or matrices under keys that begin `pv_` and can be stored in HDF5."""
    keys = storable_keys([PREFIX + name for name in values], nested=False)
    return {key: values[name] for key, name in zip(keys, values, strict=True)}
