"""Whatever is done to a file, reading ends in a sound dataset or in one clear error."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings, strategies

from phylovision_cli.model.errors import UserError

PIECES = [
    b"",
    b"\t",
    b",",
    b";",
    b'"',
    b"'",
    b"(",
    b")",
    b":",
    b"[",
    b"\n",
    b"\r",
    b" ",
    b"\0",
    b"\xff",
    b"-",
    b"NA",
    b"1e999",
]
damages = strategies.lists(
    strategies.tuples(
        strategies.floats(0, 1), strategies.sampled_from([0, 1, 7, 10**6]), strategies.sampled_from(PIECES)
    ),
    min_size=1,
    max_size=3,
)


def samples(small):
    metadata = pd.DataFrame({"tissue": ["a", "b"] * 10, "rate": np.arange(20) / 7}, small.cells)
    counts = (small.folder / "clean.tsv").read_bytes()
    return {
        "e.tsv": ("expression", counts),
        "e.tsv.gz": ("expression", gzip.compress(counts)),
        "t.nwk": ("tree", (small.folder / "clean.nwk").read_bytes()),
        "t.csv": ("tree", "".join(["parent,child,length\n", *(f"r,{cell},1\n" for cell in small.cells)]).encode()),
        "m.csv": ("metadata", metadata.to_csv().encode()),
        "s.gmt": ("signatures", ("A\tna\t" + "\t".join(small.counts.index[:12]) + "\nB\t\tGENE3,2\n").encode()),
    }


@pytest.mark.parametrize("name", ["e.tsv", "e.tsv.gz", "t.nwk", "t.csv", "m.csv", "s.gmt"])
@settings(max_examples=60)
@given(damages)
@example(damage=[(0.0, 0, b",")])
def test_damaged_files(small, name, damage):
    option, content = samples(small)[name]
    for share, removed, inserted in damage:
        place = int(share * len(content))
        content = content[:place] + inserted + content[place + removed :]
    file = small.write(name, content)
    try:
        dataset, _ = small.read(**{option: file if option in ("expression", "tree") else (file,)})
    except UserError as error:
        assert str(small.folder) in str(error) and len(str(error)) < 1200
        return
    assert set(dataset.cells) <= set(small.cells) and dataset.tree.leaf_names == tuple(dataset.cells)
    assert np.isfinite(dataset.expression.logged.data).all() and np.isfinite(dataset.tree.length).all()
    assert all(len(variable.values) == len(dataset.cells) for variable in dataset.variables)


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_cut_off_h5ad_is_refused(small, share):
    small.annotated().write_h5ad(small.folder / "e.h5ad")
    content = (small.folder / "e.h5ad").read_bytes()
    with pytest.raises(UserError, match="Was it cut off"):
        small.read(expression=small.write("e.h5ad", content[: int(share * len(content))]))
