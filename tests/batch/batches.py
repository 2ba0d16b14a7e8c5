import pandas as pd

from tests.support import Output, simulated_inputs


def shared_matrix(folder):
    return simulated_inputs(folder, tree="trees")


def clone_output(folder, name):
    return Output(folder / "site" / f"{name}.html", folder / "data" / name)


def cohort_table(folder, name):
    return pd.read_csv(folder / "cohort" / f"{name}.tsv", sep="\t", index_col=0)


def half_written(clone):
    """Return the point for a `Hold` at which a worker has begun to write this clone's results."""
    return rf"\.{clone}\.phylovision-partial-.*/run\.json$"
