import gzip
import re
import sys

import dendropy
import networkx
import numpy as np
import pandas as pd
import pytest
import treedata
from hypothesis import given

from phylovision_cli.inputs.formats.dispatch import read_trees
from phylovision_cli.inputs.formats.newick import parse_trees
from phylovision_cli.inputs.matching.tree import prepare_tree
from phylovision_cli.model.messages import Notes, UserError
from phylovision_cli.outputs.tables import to_newick
from tests.support import read
from tests.trees import assert_same_tree, leaf_distances, named_distances, random_tree, small_trees

TREE = random_tree(12, 3)
NEWICK = to_newick(TREE)


def parse(text):
    (tree,) = parse_trees(text, "t.nwk").values()
    return tree


def edges():
    names = np.array([f"inner{node}" for node in range(TREE.n_nodes)], dtype=object)
    names[TREE.leaves] = TREE.leaf_names
    return pd.DataFrame({"parent": names[TREE.parent[1:]], "child": names[1:], "length": TREE.length[1:]})


def nexus():
    numbered = NEWICK
    for number, name in enumerate(TREE.leaf_names, start=1):
        numbered = numbered.replace(f"{name}:", f"{number}[&rate=1,x={{1,2}}]:")
    table = ",\n".join(f"{number} '{name}'" for number, name in enumerate(TREE.leaf_names, start=1))
    return (
        f"#NEXUS\nbegin taxa; taxlabels tree; end;\nBegin trees;\nTranslate\n{table}\n;\ntree * T = [&R] {numbered}End;"
    )


def tidytree():
    table = {
        "parent": np.maximum(TREE.parent, 0) + 1,
        "node": np.arange(TREE.n_nodes) + 1,
        "branch.length": TREE.length,
    }
    return pd.DataFrame(table).assign(label=pd.Series(TREE.leaf_names, TREE.leaves)).to_csv(index=False, na_rep="NA")


FORMS = {
    "t.nwk": NEWICK,
    "wrapped.nwk": "\ufeff[made by hand]\r\n" + NEWICK.replace(",", " ,\r\n  ").replace(";", ""),
    "labelled.nwk": NEWICK.replace(")", f"){TREE.leaf_names[0]}").replace(";", ":5;"),
    "supports.nwk": NEWICK.replace(")", ")100/0.9"),
    "t.nwk.gz": gzip.compress(NEWICK.encode()),
    "t.nex": nexus(),
    "edges.csv": edges().sample(frac=1, random_state=0).to_csv(index=False),
    "typed.csv": edges().set_axis(["Parent ID", "Child ID", "Branch length"], axis=1).to_csv(index=False),
    "tidytree.csv": tidytree(),
    "reversed.tsv": edges()[["child", "parent", "length"]].to_csv(index=False, header=False, sep="\t"),
    "titled.txt": f"Best tree (seed 3)\n\n{NEWICK}\nClusters: 1, 2\n",
    "commented.nwk": re.sub(r"([(,])([^(),:]+):", r"\1[&n=1]'\2':", NEWICK),
    "numbered.nex": re.sub(r"Translate[^;]*;", "", nexus()).replace("tree;", " ".join(TREE.leaf_names) + ";"),
    "networkx.txt": "".join(f"{a} {b} {{'weight': {length}}}\n" for a, b, length in edges().to_numpy()),
    "networkx.tsv": "".join(f"{a}\t{b}\t{{'length': {length}}}\n" for a, b, length in edges().to_numpy()),
    "accents.csv": edges().replace({"inner0": "é"}).to_csv(index=False).replace("é", "e\u0301", 1),
    "ape.tre": f"clone7{NEWICK}\n",
    "ape wrapped.tre": "clone7" + NEWICK.replace(",", ",\n"),
    "newick.tsv": NEWICK,
    "remarks.csv": edges().replace({"inner0": "root (a, b)"}).to_csv(index=False, sep=";"),
    "indexed.txt": edges().to_csv(sep=";", decimal=","),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_tree(small, name):
    assert_same_tree(read(tree=small.write(name, FORMS[name]))[0].tree, TREE)


@pytest.mark.parametrize("store", ["h5td", "zarr"])
@pytest.mark.filterwarnings("ignore")
def test_treedata_gives_trees_and_metadata(tmp_path, store):
    graph = networkx.from_pandas_edgelist(edges(), "parent", "child", "length", networkx.DiGraph)
    obs = pd.DataFrame({"size": np.arange(12) + 0.5}, index=pd.Index(TREE.leaf_names, dtype=object))
    getattr(treedata.TreeData(obs=obs, obst={"first": graph}, label=None), f"write_{store}")(tmp_path / "t")
    dataset, _ = read(tree=tmp_path / "t")
    assert_same_tree(dataset.tree, TREE)
    assert list(dataset.variables[0].values) == list(obs["size"][dataset.cells])
    with pytest.raises(UserError, match=r"no tree is called 'other'. It has 'first'"):
        read(tree=tmp_path / "t", tree_name="other")


def test_leaf_names_stay_as_written():
    tree = parse("((a_b,'c d',A_B)x,(e|1,007,'it''s (a), b:c')x,\"f;g\",h=1,two words);")
    assert tree.leaf_names == ("a_b", "c d", "A_B", "e|1", "007", "it's (a), b:c", "f;g", "h=1", "two words")
    assert parse(to_newick(prepare_tree(tree, pd.Index(tree.leaf_names), Notes()))).n_leaves == 9


@given(small_trees(30))
def test_what_is_written_reads_back_here_and_in_dendropy(tree):
    assert_same_tree(parse(to_newick(tree)), tree)
    theirs = dendropy.Tree.get(data=to_newick(tree), schema="newick")
    between, taxa = theirs.phylogenetic_distance_matrix(), sorted(theirs.taxon_namespace, key=lambda taxon: taxon.label)
    np.testing.assert_allclose([[between(a, b) for a in taxa] for b in taxa], named_distances(tree)[1], atol=1e-12)


@pytest.mark.parametrize(
    ("text", "distances", "note"),
    [
        ("(((a)),(b,c));", [3, 3, 2], "no branch lengths"),
        ("(a:0,(b:0,c:0):0);", [3, 3, 2], "no branch lengths"),
        ("((((a:1):2,(b:1,c:1):1):7):9);", [5, 5, 2], "3 nodes with one child"),
        ("(a,(b:1,c:2):6);", [9, 10, 3], "1 missing branch length taken as the median, 2"),
        ("(a:NA,(b:1,c:2):6):NA;", [9, 10, 3], "1 missing branch length"),
        ("[&U] (a:1,(b:1,c:1):1);", [3, 3, 2], "the file calls it unrooted"),
        ("(a:-1,(b:1e-7,c:0):1);", [1 + 1e-7, 1, 1e-7], "1 negative branch length taken as 0"),
        ("((a:1,b:1):0,c:1);", [2, 2, 2], "no inner structure"),
    ],
)
def test_lengths(text, distances, note):
    notes = Notes()
    tree = prepare_tree(parse(text), pd.Index(list("abc")), notes)
    np.testing.assert_allclose(named_distances(tree)[1][np.triu_indices(3, 1)], distances)
    assert note in " ".join(one.text for one in notes.all)


def test_branches_count_as_one_after_pruning():
    tree = prepare_tree(parse("((a,x),((b,y),c));"), pd.Index(list("abc")), Notes())
    assert sorted(leaf_distances(tree)[np.triu_indices(3, 1)]) == [2, 3, 3]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.nwk", NEWICK * 2, "holds 2 trees .'1', '2'.. Choose one with --tree-name, .* --forest, or .* batch"),
        ("t.nwk", "(a,b,(a,c),b);", "2 leaf names repeated: 'a', 'b'"),
        ("t.nwk", "((a,b),\n(c,d", "line 2, column 5: .*cut off"),
        ("t.nwk", "((a,b));c);", "begins with '.'"),
        ("t.nwk", "(a,b)),c;", "outside the outermost brackets"),
        ("t.nwk", "(a:1,b:x);", "'x' is not a branch length"),
        ("t.nwk", "(a:1 b:1);", "follows a branch length"),
        ("t.nwk", "(a,'b);", "quotation mark on line 1 is never closed"),
        ("t.nwk", " \n", "the file is empty"),
        ("t.nwk", "(" * 4_000_001, "which is the limit"),
        ("t.nwk", "(a:1,b:1e200);", "a branch of length 1e.200, and the limit is"),
        ("t.csv", "parent,child,length\nr,a,1\nr,b,1e200", "a branch of length 1e.200"),
        ("t.tsv", "name\tnj\tml\nx\t(a,b);\t(b,a);", "line 2: holds several Newick trees"),
        ("t.tsv", "name\ttree\nx\t(a,b);\ny\t(c:q,d);", "line 3, column 7: 'q' is not a branch length"),
        ("t.tsv", "name\ttree\nx\t(a,b);\ny\t((c,d),e;", "line 3.*brackets"),
        ("t.nex", "#NEXUS\nbegin taxa; end;", "holds no tree"),
        ("t.csv", "parent,child\nr,a\nr,b\nb,a", "several parents: 'a'"),
        ("t.csv", "parent,child\nr,a\nb,c\nc,b", "cycle"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(small, name, text, message):
    with pytest.raises(UserError, match=message):
        read(tree=small.write(name, text))


def test_an_edge_matrix_from_ape(small):
    table = pd.DataFrame({"V1": TREE.parent[1:] + 1, "V2": np.arange(1, TREE.n_nodes) + 1}, range(1, TREE.n_nodes))
    tree = read(tree=small.write("t.csv", table.to_csv(quoting=2)))[0].tree
    assert sorted(map(int, tree.leaf_names)) == list(TREE.leaves + 1) and tree.n_nodes == TREE.n_nodes


@pytest.mark.parametrize("name", ["t.nwk", "t.csv"])
def test_a_cell_on_an_inner_node_is_a_leaf_there(small, name):
    mother, *others = small.cells
    newick = f"(({':2,'.join(others[:9])}:2){mother}:5,{':1,'.join(others[9:])}:1);"
    rows = [f"root,{mother},5", *(f"{mother},{one},2" for one in others[:9]), *(f"root,{one},1" for one in others[9:])]
    dataset, notes = small.read(tree=small.write(name, newick if name == "t.nwk" else "\n".join(rows)))
    distances = pd.DataFrame(leaf_distances(dataset.tree), dataset.cells, dataset.cells)
    assert list(distances.loc[mother, others]) == [2] * 9 + [6] * 10 and "1 cell on inner nodes" in notes


@pytest.mark.parametrize(
    ("row", "unused"), [("r {} {{'days': 2}}", "'days'"), ("r,{},left,2", "'column 3', 'column 4'")]
)
def test_what_may_be_lengths_is_not_dropped_unsaid(small, row, unused):
    assert f"{unused} went unused" in read(tree=small.write("t.txt", "\n".join(map(row.format, small.cells))))[1]


COLONIES = pd.DataFrame({"size": [3, 2], "colony": ["A (day 3)", "B"], "tree": ["((a:1,b:2):1,c:3);", "(d:1,e:1);"]})
IN_ROWS = {
    "t.tsv": COLONIES.to_csv(sep="\t", index=False),
    "t.txt": COLONIES.to_csv(sep="\t", index=False, header=False),
    "r.csv": COLONIES.to_csv(quoting=2),
    "semicolons.csv": COLONIES.to_csv(sep=";", index=False),
    "first.tsv": COLONIES[["tree", "colony"]].to_csv(sep="\t", index=False),
    "unended.csv": COLONIES.assign(tree=COLONIES["tree"].str.rstrip(";")).to_csv(index=False),
    "ape.tre": "".join(COLONIES["colony"] + COLONIES["tree"] + "\n"),
}


@pytest.mark.parametrize("name", [*IN_ROWS, "t.xlsx"])
def test_trees_in_rows_are_named_by_the_fields_beside_them(small, name):
    COLONIES.to_excel(small.folder / "t.xlsx")
    trees = read_trees(small.write(name, IN_ROWS[name]) if name in IN_ROWS else small.folder / name)
    assert {name: "".join(tree.leaf_names) for name, tree in trees.items()} == {"A (day 3)": "abc", "B": "de"}
    assert list(trees["A (day 3)"].length) == [0, 1, 1, 2, 3]


@pytest.mark.filterwarnings("ignore")
def test_a_treedata_store_is_read_without_treedata(tmp_path, monkeypatch):
    graph = networkx.from_pandas_edgelist(edges(), "parent", "child", create_using=networkx.DiGraph)
    # Whole numbers beside fractions, and values that only some nodes have, are stored as JSON.
    networkx.set_node_attributes(
        graph, dict(zip(edges()["child"], TREE.depth[1:], strict=True)) | {"inner0": 0}, "time"
    )
    graph.nodes["inner0"]["characters"] = ["-", 2]
    obs = pd.DataFrame(index=pd.Index(TREE.leaf_names, dtype=object))
    treedata.TreeData(obs=obs, obst={"first": graph}, label=None).write_zarr(tmp_path / "t.zarr.zip")
    monkeypatch.setitem(sys.modules, "treedata", None)
    assert_same_tree(read(tree=tmp_path / "t.zarr.zip")[0].tree, TREE)


def test_trees_of_one_name_in_a_nexus_file_are_all_kept():
    trees = parse_trees("#NEXUS\nbegin trees; tree 2 = (a,b); tree 2 = (c,d); end;", "t.nex")
    assert [list(tree.leaf_names) for tree in trees.values()] == [["a", "b"], ["c", "d"]]
