"""Same data, same answer."""

from dataclasses import replace

import numpy as np
import pandas as pd

from phylovision_cli.inputs.formats.newick import parse_trees
from phylovision_cli.inputs.formats.text import read_text
from phylovision_cli.outputs.tables import to_newick
from tests.support import CP007, EXAMPLE, assert_same_tables, inputs, run
from tests.trees import with_children_shuffled


def shuffled_inputs(arguments, folder):
    """Cells, genes, sets and children in another order, and branch lengths in another unit."""
    expression, tree, metadata, signatures = arguments[1::2]
    random = np.random.default_rng(0)
    counts = pd.read_csv(expression, sep="\t", index_col=0)
    counts.iloc[random.permutation(len(counts)), random.permutation(counts.shape[1])].to_csv(folder / "e.csv")
    (tree,) = parse_trees(read_text(tree), tree).values()
    (folder / "t.nwk").write_text(to_newick(with_children_shuffled(replace(tree, length=tree.length * 0.001), 0)))
    header, *rows = read_text(metadata).splitlines()
    (folder / "m.tsv").write_text("\n".join([header, *random.permutation(rows)]))
    sets = [line.split("\t") for line in random.permutation(read_text(signatures).splitlines())]
    (folder / "s.gmt").write_text("\n".join("\t".join([*row[:2], *random.permutation(row[2:])]) for row in sets))
    return inputs(*(folder / name for name in ("e.csv", "t.nwk", "m.tsv", "s.gmt")))


def assert_same_answer(first, second):
    assert_same_tables(first, second, tolerance=1e-6, but=["distance"])
    np.testing.assert_allclose(first.table("coupling")["distance"], 1000 * second.table("coupling")["distance"])
    np.testing.assert_array_equal(*(output.results.findings.embeddings["UMAP"] for output in (first, second)))


def test_order_unit_and_threads_change_nothing_in_the_example(example, tmp_path):
    options = ["--start", "cell_type=progenitor", "--threads", 5]
    assert_same_answer(example, run(tmp_path / "r.html", *shuffled_inputs(EXAMPLE, tmp_path), *options))


def test_order_unit_and_threads_change_nothing_in_cp007(cp007, tmp_path):
    assert_same_answer(
        cp007, run(tmp_path / "r.html", *shuffled_inputs(CP007, tmp_path), "--neighbors", 30, "--threads", 1)
    )
