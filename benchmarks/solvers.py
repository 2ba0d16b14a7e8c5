"""Runs Cassiopeia's solvers as its documentation shows, in an environment of their own.

python solvers.py JOBS.json

Each job names a solver, a character matrix, the alleles' priors if they are known, and a file for the tree. The jobs
are written back with their CPU seconds and Cassiopeia's version. Reading, importing and compiling are not timed.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import cassiopeia
import pandas as pd

SOLVERS = {
    "greedy": cassiopeia.solver.VanillaGreedySolver,
    "nj": lambda: cassiopeia.solver.NeighborJoiningSolver(add_root=True),
}


def solve(solver, characters, priors):
    of_sites = priors and {site: dict(enumerate(priors, 1)) for site in range(characters.shape[1])}
    tree = cassiopeia.data.CassiopeiaTree(character_matrix=characters, priors=of_sites, missing_state_indicator=-1)
    started = time.process_time()
    SOLVERS[solver]().solve(tree)
    return tree.get_newick(), time.process_time() - started


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sys.setrecursionlimit(100_000)
    jobs, compiled = json.loads(Path(sys.argv[1]).read_text()), set()
    for job in jobs:
        characters = pd.read_csv(job["characters"], sep="\t", index_col=0)
        if job["solver"] not in compiled:
            solve(job["solver"], characters[:20], job["priors"])
            compiled.add(job["solver"])
        newick, job["seconds"] = solve(job["solver"], characters, job["priors"])
        job["version"] = cassiopeia.__version__
        Path(job["tree"]).write_text(newick)
    Path(sys.argv[1]).write_text(json.dumps(jobs))
