"""Technical measures of each cell, against which findings are checked."""

import pandas as pd

from phylovision_cli.model.expression import Expression
from phylovision_cli.model.variable import Variable


def quality_variables(expression: Expression) -> tuple[Variable, ...]:
    """Total expression, and the mitochondrial share of it where the matrix has such genes."""
    if expression.centred:
        return ()
    total = Variable("total_expression", pd.Series(expression.depth), "depth")
    if not len(expression.mitochondrial):
        return (total,)
    values = expression.logged if expression.counts is None else expression.counts
    share = values[:, expression.mitochondrial].sum(axis=1) / expression.depth
    return total, Variable("mitochondrial_share", pd.Series(share), "quality")
