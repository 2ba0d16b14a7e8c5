import anndata
import numpy as np
import pandas as pd
import pytest

from tests.support import FAST, read, run

RED_BLUE = ["#ff0000", "#0000ff"]


def coloured(tiny, path, palette, column=None):
    """The levels are stored as z, a; a report has them as a, z."""
    data = anndata.read_h5ad(tiny / "expression.h5ad")
    data.obs["site"] = pd.Categorical(["z", "a"] * 40, ["z", "a"]) if column is None else column
    data.uns["site_colors"] = palette
    data.write_h5ad(path)
    return path


@pytest.mark.parametrize(
    "palette",
    [
        ["#0000FF", "#ff0000"],
        ["blue", "r", "green"],
        ["#0000ff80", "#f00"],
        np.array([[0, 0, 1, 1], [1, 0, 0, 0.5]]),
        {"a": "red", "z": "blue"},
    ],
)
def test_colours_follow_their_levels(tiny, tmp_path, palette):
    (site,) = read(expression=coloured(tiny, tmp_path / "d.h5ad", palette))[0].variables
    assert list(site.colours) == RED_BLUE


def test_each_spelling_gives_the_colour_that_scanpy_would_draw(tiny, tmp_path):
    from matplotlib import colors

    names = [*colors.BASE_COLORS, *colors.TABLEAU_COLORS, *colors.CSS4_COLORS]
    names += ["tab:grey", "DarkRed", "C0", "C13", "0.3", "1", "#abc", "#abc8"]
    for start in range(0, len(names), 60):
        levels = range(len(names))[start : start + 60]
        column = pd.Categorical(np.resize(levels, 80))
        file = coloured(tiny, tmp_path / "d.h5ad", [names[level] for level in levels], column)
        (site,) = read(expression=file, categorical=("site",))[0].variables
        assert list(site.colours) == [colors.to_hex(names[level]) for level in levels]


def test_true_and_false_have_colours(tiny, tmp_path):
    (site,) = read(expression=coloured(tiny, tmp_path / "d.h5ad", ["red", "blue"], [True, False] * 40))[0].variables
    assert list(site.colours) == RED_BLUE


@pytest.mark.parametrize("palette", [["red"], ["red", "none"], ["red", "</style><b>"], ["red", "url(x)"], "red", 3])
def test_anything_else_is_left_out_with_a_note(tiny, tmp_path, palette):
    dataset, notes = read(expression=coloured(tiny, tmp_path / "d.h5ad", palette))
    assert not dataset.variables[0].colours and "Column 'site': its colours in uns were not used" in notes


def test_colours_survive_in_the_results(tiny, tmp_path):
    output = run(tmp_path / "r.html", "-e", coloured(tiny, tmp_path / "d.h5ad", ["blue", "red"]), *FAST)
    stored = anndata.read_h5ad(output.folder / "results.h5ad")
    assert list(stored.obs["site"].cat.categories) == ["a", "z"] and list(stored.uns["site_colors"]) == RED_BLUE
    assert list(output.results.findings.variable("site").colours) == RED_BLUE
