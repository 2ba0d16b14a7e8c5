"""Results in the slots of an AnnData, under scanpy's conventions."""

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array
from phylovision_cli.model.declarations import Embedding, Matrix, Table
from phylovision_cli.model.results import Results


def cell_table(results: Results) -> pd.DataFrame:
    """Every variable, by the cells' names."""
    variables = {one.name: one.values for one in results.findings.variables}
    return pd.DataFrame(variables, index=range(len(results.cells))).set_axis(results.cells)


def palettes(results: Results) -> dict[str, Array]:
    """The user's colours, by their keys in `uns`. A key cannot hold a slash."""
    coloured = (one for one in results.findings.variables if one.colours and "/" not in one.name)
    return {f"{one.name}_colors": np.array(one.colours, dtype=object) for one in coloured}


def gene_table(results: Results) -> pd.DataFrame | None:
    """The columns of the tables that have a row for each gene, and the number of cells in which it is seen."""
    if results.expression is None:
        return None
    var = pd.DataFrame(index=results.expression.genes)
    for table, rows in results.findings.every(Table).items():
        if table.per_gene:
            flags = {name: "boolean" for name, column in table.columns.items() if column.type is bool}
            var = var.join(rows.astype(flags).set_index("gene"))
    return var.rename_axis(None).assign(n_cells=results.expression.detected)


def spaces(results: Results) -> dict[str, Array]:
    """The embeddings, and the other matrices with a row for each cell, by their keys in `obsm`."""
    outputs = results.findings.values.items()
    return {one.obsm_key: value for one, value in outputs if isinstance(one, Embedding | Matrix) and one.obsm_key}
