"""No file and no option is passed over unsaid."""

import os
from pathlib import Path

import pandas as pd
import pytest

from phylovision_cli.batch.clones import list_clones
from phylovision_cli.inputs.reader import Reader
from phylovision_cli.model.messages import Notes, UserError
from phylovision_cli.model.settings import Sources
from tests.support import ROOT, refusal, succeed


def test_a_pipe_stands_for_a_file(small):
    source, sink = os.pipe()
    with os.fdopen(source, "rb"):
        with os.fdopen(sink, "wb") as stream:
            stream.write((small.folder / "clean.nwk").read_bytes())
        assert "20 cells" in succeed("check", "-t", f"/dev/fd/{source}").out


@pytest.mark.parametrize(("option", "name"), [("-t", "clean.nwk"), ("-e", "clean.tsv")])
def test_a_second_file_does_not_replace_the_first(small, option, name):
    other = small.write(f"other_{name}", (small.folder / name).read_bytes())
    assert "takes one, but was given 2" in refusal("check", option, small.folder / name, option, other)


def test_an_option_with_nothing_to_act_on_is_noted(small):
    tree = ["check", "-t", small.folder / "clean.nwk"]
    said = succeed(*tree, "--scale", "counts", "--module-genes", 50)
    assert "there is no expression" in said.out + said.err and "--scale, --module-genes" in said.out + said.err
    said = succeed(*tree, "-e", small.folder / "clean.tsv", "--genome", "mm10")
    assert "names no genomes" in said.out + said.err
    assert "--layer chooses within AnnData" in refusal(*tree, "-e", small.folder / "clean.tsv", "--layer", "counts")


def test_every_file_in_a_folder_of_trees_is_run_or_named(tmp_path):
    for name in ("a.nwk", "b.nhx", "c.contree", "d.raxml.bestTree", "e.pickle"):
        (tmp_path / name).write_text("(x,y);")
    clones = list_clones(None, Sources(tree=tmp_path), Reader(), notes := Notes())
    assert [Path(clone.sources.tree).name[0] for clone in clones] == list("abcd")
    assert "'e.pickle'" in notes.all[0].advice


def test_the_seurat_recipe_joins_layers_before_it_exports_one(small):
    message = refusal("check", "-e", small.write("e.rds", "x"))
    recipe = (ROOT / "docs" / "inputs.md").read_text().split("```r\n")[1].split("```")[0]
    assert all(line in message for line in recipe.splitlines())
    assert recipe.index("JoinLayers") < recipe.index("LayerData")


@pytest.mark.parametrize("option", [{"categorical": ("barcode",)}, {"time": "barcode"}, {"replicate": "barcode"}])
def test_the_column_of_the_clones_can_be_nothing_else(small, option):
    table = small.write("barcodes.csv", pd.DataFrame({"barcode": list("ab") * 10}, small.cells).to_csv())
    with pytest.raises(UserError, match=f"--{next(iter(option))} barcode: that column is taken by --clones"):
        small.read(tree=None, metadata=(table,), clones="barcode", **option)
