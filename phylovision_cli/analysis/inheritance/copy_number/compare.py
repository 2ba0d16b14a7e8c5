"""Lists the changes of copy number of all the clones of a batch."""

from phylovision_cli.analysis.inheritance.copy_number.outputs import CARRIERS_COLUMN, COPY_NUMBER
from phylovision_cli.model.analysis import Cohort, Comparison, Tables
from phylovision_cli.model.claim import Question
from phylovision_cli.model.declarations import TEXT, VARIABLE, Column, Table

_LISTED = ["name", "chromosome", "start", "end", "node", "n_cells", "log2_fold", "p_value", "n_genes_explained"]

CHANGES_BY_CLONE = Table(
    "copy_number_by_clone",
    {"sample": TEXT, **{name: COPY_NUMBER.columns[name] for name in _LISTED}, "variable": VARIABLE},
)
"""This table has a row for each change in each clone. `variable` is the column of `cells.tsv` that marks its cells."""
CHANGE_IN_A_CLONE = Column(str, refers_to=(CHANGES_BY_CLONE, "name"), outlives_referent=True)
"""This kind of column names a change in a table of the index. If changes are hidden, it is emptied."""


def _compare(cohort: Cohort) -> Tables:
    return {CHANGES_BY_CLONE: cohort.stacked(COPY_NUMBER, _LISTED).assign(variable=CARRIERS_COLUMN)}


COMPARISON = Comparison(reads=(COPY_NUMBER,), makes=(CHANGES_BY_CLONE,), run=_compare, question=Question.GENETIC)
