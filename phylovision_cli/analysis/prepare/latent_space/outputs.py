"""The latent space, and the technical measures against which findings are checked."""

import pandas as pd

from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.declarations import CellValues, Matrix
from phylovision_cli.model.results import Results


def _mitochondrial_genes(results: Results, _share: Variable) -> pd.DataFrame:
    assert results.expression is not None
    return pd.DataFrame({"gene": results.expression.genes[results.expression.mitochondrial], "weight": 1.0})


DEPTH = CellValues("depth", unit="sequencing depth", title=lambda *_: "Sequencing depth")
QUALITY = CellValues("quality", members=_mitochondrial_genes)
PRINCIPAL_COMPONENTS = Matrix("latent", obsm_key="X_pca")
GIVEN_LATENT = Matrix("given_latent", obsm_key="X_latent")
VARIABLE_GENES = Matrix("variable_genes")
"""Their places in the expression matrix."""
