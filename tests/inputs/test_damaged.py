"""Whatever is done to a file, reading ends in a sound dataset or in one clear error."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings, strategies
from scipy import sparse
from scipy.io import mmwrite
from xopen import xopen

from phylovision_cli.model.messages import UserError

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
    newick = (small.folder / "clean.nwk").read_bytes()
    mmwrite(mtx := io.BytesIO(), sparse.coo_array(small.counts.to_numpy()))
    small.write("genes.tsv", "\n".join(small.counts.index))
    small.write("barcodes.tsv", "\n".join(small.cells))
    return {
        "e.tsv": ("expression", counts),
        "e.tsv.gz": ("expression", gzip.compress(counts, mtime=0)),
        "t.nwk": ("tree", newick),
        "t.csv": ("tree", "".join(["parent,child,length\n", *(f"r,{cell},1\n" for cell in small.cells)]).encode()),
        "t.nex": ("tree", b"#NEXUS\nbegin trees; translate 1 'a';\ntree T = [&U] " + newick + b"\nend;"),
        "t.edgelist": ("tree", "".join(f"r {cell} {{'length': 1.5}}\n" for cell in small.cells).encode()),
        "e.mtx": ("expression", mtx.getvalue()),
        "g.tsv": ("gene_names", "".join(f"{gene}\tS{gene}\n" for gene in small.counts.index).encode()),
        "c.txt": ("cells", "\n".join(small.cells).encode()),
        "modules.csv": ("modules", "".join([",Module\n", *(f"GENE{n},{n // 9}\n" for n in range(40))]).encode()),
        "p.csv": ("proteins", metadata[["rate"]].to_csv().encode()),
        "m.csv": ("metadata", metadata.to_csv().encode()),
        "s.gmt": ("signatures", ("A\tna\t" + "\t".join(small.counts.index[:12]) + "\nB\t\tGENE3,2\n").encode()),
    }


@pytest.mark.parametrize(
    "name",
    [
        "e.tsv",
        "e.tsv.gz",
        "e.mtx",
        "t.nwk",
        "t.nex",
        "t.csv",
        "t.edgelist",
        "m.csv",
        "p.csv",
        "s.gmt",
        "g.tsv",
        "c.txt",
        "modules.csv",
    ],
)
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
        dataset, _ = small.read(**{option: (file,) if option in ("metadata", "proteins", "signatures") else file})
    except UserError as error:
        assert str(small.folder) in str(error) and len(str(error)) < 1200
        return
    # A leaf whose punctuation is damaged still matches its cell, and gives it its name.
    barcodes = [cell[:12] for cell in small.cells if any(cell[:12] in name for name in dataset.cells)]
    assert len(barcodes) == len(dataset.cells) and dataset.tree.leaf_names == tuple(dataset.cells)
    assert np.isfinite(dataset.expression.logs().data).all() and np.isfinite(dataset.tree.length).all()
    assert all(len(variable.values) == len(dataset.cells) for variable in dataset.variables)


@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_a_cut_off_h5ad_is_refused(small, share):
    small.annotated().write_h5ad(small.folder / "e.h5ad")
    content = (small.folder / "e.h5ad").read_bytes()
    with pytest.raises(UserError, match="Was it cut off"):
        small.read(expression=small.write("e.h5ad", content[: int(share * len(content))]))


@pytest.mark.parametrize("end", ["gz", "bz2", "xz", "zst"])
def test_a_damaged_archive_is_called_that(small, end):
    with xopen(file := small.folder / f"e.tsv.{end}", "wb", threads=0) as stream:
        stream.write((small.folder / "clean.tsv").read_bytes())
    whole = file.read_bytes()
    for content in (whole[:-30], whole[:20] + bytes(60) + whole[80:]):
        with pytest.raises(UserError, match="cut off or damaged"):
            small.read(expression=small.write(file.name, content))
