"""The accuracy and CPU time of trees built from edits, beside those of two of Cassiopeia's solvers."""

import json
import subprocess
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.datasets import ROOT, print_table
from benchmarks.recorders import KINDS, allele_priors, n_origins, read_tree, simulate, triplets_of, triplets_right
from phylovision_cli.inputs.reader import read_dataset
from phylovision_cli.model.messages import Notes
from phylovision_cli.model.settings import Sources
from phylovision_cli.model.tree import Tree
from phylovision_cli.stats.edit_origins import supporting_origins
from phylovision_cli.stats.tree_building.build import build_tree

FIRST_SEED, N_SEEDS = 101, 3
"""Whatever was tuned was tuned on lower seeds."""
N_CELLS, N_CELLS_OF_LARGE = 1000, 10_000
SOLVERS = ("greedy", "nj")
STORED = {"cas9": "30 Cas9 sites", "pe": "60 prime-editing sites", "poor": "12 Cas9 sites"}
PUBLISHED = {
    "3432_NT_T1": ("characters/3432_NT_T1_alleletable.txt", "characters/3432_NT_T1_tree.processed.tree"),
    "3724_NT_All": ("characters/3724_NT_All_dedup_mtx.txt", "trees/startle_random_resolve.nwk"),
}


@dataclass
class Case:
    """A Case is one character matrix, with its true tree, and each solver's tree and CPU seconds once it has run."""

    row: str
    characters: pd.DataFrame
    true: Tree
    trees: dict[str, Tree]
    seconds: dict[str, float]
    solvers: tuple[str, ...] = SOLVERS
    priors: list[float] | None = None


def stored_case(folder, name):
    """Return a stored simulation, with the trees that Cassiopeia made of it when given the true priors."""
    characters = pd.read_csv(folder / f"{name}.characters.tsv.gz", sep="\t", index_col=0)
    true, *trees = (read_tree(folder / f"{name}.{kind}.nwk.gz") for kind in ("true", *SOLVERS))
    return Case(f"Stored: {STORED[name]}", characters, true, dict(zip(SOLVERS, trees, strict=True)), {})


def fresh_case(row, kind, n_cells, seed, solvers=SOLVERS):
    true, characters = simulate(kind, n_cells, seed)
    return Case(row, characters, true, {}, {}, solvers, list(allele_priors(kind)))


def published(data, name):
    """Return the character matrix of a real tumour, as cells × sites, and its published tree."""
    edits, tree = (data / file for file in PUBLISHED[name])
    dataset = read_dataset(Sources(tree=tree, characters=str(edits)), Notes())
    return pd.DataFrame(dataset.characters.codes.T, dataset.cells), dataset.tree


def built(characters):
    """Return our tree of a character matrix, and the CPU seconds that it took."""
    with threadpool_limits(1):
        started = time.process_time()
        return build_tree(characters.to_numpy().T, list(characters.index)), time.process_time() - started


def run_cassiopeia(python, cases):
    """Add Cassiopeia's seconds to each case, and its trees where none are stored. Return its version."""
    with TemporaryDirectory() as scratch:
        jobs, folder = [], Path(scratch)
        for number, case in enumerate(cases):
            case.characters.to_csv(file := folder / f"{number}.tsv", sep="\t")
            common = {"case": number, "characters": str(file), "priors": case.priors}
            jobs += [common | {"solver": one, "tree": str(folder / f"{number}.{one}.nwk")} for one in case.solvers]
        (file := folder / "jobs.json").write_text(json.dumps(jobs))
        subprocess.run([python, ROOT / "benchmarks" / "solvers.py", file], check=True)
        for job in (jobs := json.loads(file.read_text())):
            cases[job["case"]].seconds[job["solver"]] = job["seconds"]
            cases[job["case"]].trees.setdefault(job["solver"], read_tree(Path(job["tree"])))
    return jobs[0]["version"]


def branches_right(case):
    """Yield, for each inner branch of our tree, whether it is weak, and whether its cells are exactly a true clade."""
    tree = case.trees["ours"]
    n_edits, has_unique = np.zeros(tree.n_nodes, dtype=int), np.zeros(tree.n_nodes, dtype=bool)
    for site in case.characters.loc[list(tree.leaf_names)].to_numpy().T:
        origins = supporting_origins(tree, site)
        n_edits[origins.node] += 1
        has_unique[origins.node[origins.n_read == np.bincount(site.clip(0))[origins.code]]] = True
    true_clades = set(zip(case.true.first_leaf.tolist(), case.true.leaf_count.tolist(), strict=True))
    place = pd.Index(case.true.leaf_names).get_indexer(tree.leaf_names)
    for node in np.flatnonzero(n_edits):
        cells = place[tree.first_leaf[node] :][: tree.leaf_count[node]]
        is_right = np.ptp(cells) + 1 == len(cells) and (cells.min(), len(cells)) in true_clades
        yield n_edits[node] == 1 and not has_unique[node], is_right


def row_of(cases):
    """Return the means over some cases: each solver's triplets and seconds, and the shares of our branches right."""
    triplets, solvers = [triplets_of(case.true) for case in cases], ("ours", *SOLVERS)
    accuracy = [
        f"{np.mean([triplets_right(case.trees[one], its) for case, its in zip(cases, triplets, strict=True)]):.3f}"
        if one in cases[0].trees
        else "–"
        for one in solvers
    ]
    seconds = [
        f"{np.mean([case.seconds[one] for case in cases]):.1f}" if one in cases[0].seconds else "–" for one in solvers
    ]
    is_weak, is_right = np.array([branch for case in cases for branch in branches_right(case)]).T
    return [len(cases), *accuracy, *seconds, f"{is_right[is_weak].mean():.0%}", f"{is_right[~is_weak].mean():.0%}"]


@click.command(help=__doc__)
@click.option("--cassiopeia", type=click.Path(exists=True), help="The Python of an environment that has Cassiopeia.")
@click.option("--data", type=click.Path(path_type=Path), default=ROOT.parent / "shared" / "data")
@click.option("--quick", is_flag=True, help="Simulate each recorder once, and do not give Cassiopeia the large matrix.")
def main(cassiopeia, data, quick):
    stored = data.parent / "reference" / "edits"
    cases = [stored_case(stored, name) for name in STORED if stored.exists()]
    for name, kind in KINDS.items():
        cases += [fresh_case(name, kind, N_CELLS, FIRST_SEED + seed) for seed in range(1 if quick else N_SEEDS)]
    name, kind = next(iter(KINDS.items()))
    solvers = () if quick else ("greedy",)  # neighbour joining is cubic in the cells
    cases.append(fresh_case(f"{name}, {N_CELLS_OF_LARGE:,} cells", kind, N_CELLS_OF_LARGE, FIRST_SEED, solvers))
    print(f"Cassiopeia {run_cassiopeia(cassiopeia, cases)}\n" if cassiopeia else "Cassiopeia was not run.\n")
    by_row = defaultdict(list)
    for case in cases:
        case.trees["ours"], case.seconds["ours"] = built(case.characters)
        by_row[case.row].append(case)
    header = ["Triplets right: ours", "Greedy", "NJ", "CPU s: ours", "Greedy", "NJ", "Weak branches right", "Others"]
    print_table(["Recorder", "Runs", *header], [[row, *row_of(its)] for row, its in by_row.items()])
    rows = []
    for name in (name for name, files in PUBLISHED.items() if (data / files[0]).exists()):
        characters, theirs = published(data, name)
        ours, seconds = built(characters)
        counts = (*characters.shape, n_origins(ours, characters), n_origins(theirs, characters))
        rows.append([name, *(f"{count:,}" for count in counts), f"{seconds:.1f}"])
    print_table(["Tumour", "Cells", "Sites", "Origins of edits: ours", "Published tree", "CPU s"], rows)


if __name__ == "__main__":
    main()
