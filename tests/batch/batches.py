import time

import pandas as pd

from tests.support import Output, simulated_inputs


def shared_matrix(folder):
    return simulated_inputs(folder, tree="trees")


def clone_output(folder, name):
    return Output(folder / "site" / f"{name}.html", folder / "data" / name)


def cohort_table(folder, name):
    return pd.read_csv(folder / "cohort" / f"{name}.tsv", sep="\t", index_col=0)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found
