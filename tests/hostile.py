"""The example, with names that a page, a template or a spreadsheet might run."""

import numpy as np
import pandas as pd

from phylovision_cli.inputs.formats.newick import parse_trees
from phylovision_cli.model.tree import Tree
from phylovision_cli.outputs.tables import to_newick
from tests.support import EXAMPLE_DATA, HOSTILE, inputs, run


def run_with_hostile_names(folder):
    """Each name is a cell, a gene, a set, a column and a level, and all are in the title."""
    counts = pd.read_csv(EXAMPLE_DATA / "expression.tsv.gz", sep="\t", index_col=0)
    metadata = pd.read_csv(EXAMPLE_DATA / "metadata.tsv", sep="\t", index_col=0)
    truth = pd.read_csv(EXAMPLE_DATA / "truth_genes.tsv", sep="\t", index_col=0)["program"]
    cells, planted = dict(zip(counts.columns, HOSTILE, strict=False)), list(truth.index[truth == "heritable_a"])
    counts.rename(columns=cells, index=dict(zip(planted, HOSTILE, strict=False))).to_csv(folder / "e.csv")
    (tree,) = parse_trees((EXAMPLE_DATA / "tree.nwk").read_text(), "").values()
    names = tuple(cells.get(name, name) for name in tree.leaf_names)
    (folder / "t.nwk").write_text(to_newick(Tree(tree.parent, tree.length, names)))
    levels = np.array(HOSTILE)[2 * pd.factorize(metadata["tissue"])[0] + (metadata["stress"] == "high")]
    columns = {HOSTILE[0]: levels} | {
        name: metadata["invasiveness"] * place for place, name in enumerate(HOSTILE) if place
    }
    pd.DataFrame(columns, metadata.index).rename(index=cells).to_csv(folder / "m.csv")
    sets = ([name, "na", *HOSTILE, *planted[6 + place : 20 + place]] for place, name in enumerate(HOSTILE))
    (folder / "s.gmt").write_text("".join("\t".join(row) + "\n" for row in sets))
    files = inputs(*(folder / name for name in ("e.csv", "t.nwk", "m.csv", "s.gmt")))
    return run(folder / "hostile.html", *files, "--title", " ".join(HOSTILE))
