"""What our writer of AnnData's format stores must read as what anndata's own writer stores."""

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest

from phylovision_cli.outputs.elements import Frame, write_anndata

TABLE = pd.DataFrame(
    {
        "text": ["a", "é\n", ""],
        "level": pd.Categorical(["z", None, "a"], ["z", "a"], ordered=True),
        "no level": pd.Categorical([None] * 3, pd.Index([], dtype=object)),
        "count": pd.array([1, None, -3], "Int64"),
        "maybe": pd.array([True, None, False], "boolean"),
        "flag": [True, False, True],
        "número": np.float32([0.1, np.nan, np.inf]),
    }
)
OTHERS = {
    "turned": np.arange(6.0).reshape(2, 3).T,
    "turned in parts": np.arange(6000.0).reshape(60, 100).T,
    "names": np.array(["a", "b"], dtype=object),
    "text": "é",
    "number": 3,
    "flag": False,
    "nothing": {},
}


@pytest.mark.parametrize("table", [TABLE, TABLE.iloc[:0], TABLE[[]]], ids=["whole", "no rows", "no columns"])
def test_anndata_reads_the_same_from_either_writer(table, tmp_path):
    frame = Frame(table.index.to_numpy(), {name: column.values for name, column in table.items()})
    with h5py.File(tmp_path / "both.h5", "w") as file:
        write_anndata(file, {"ours": {"table": frame, **OTHERS}})
        anndata.io.write_elem(file, "theirs", {"table": table, **OTHERS})
        ours, theirs = (anndata.io.read_elem(file[name]) for name in ("ours", "theirs"))
    pd.testing.assert_frame_equal(ours.pop("table"), theirs.pop("table"))
    np.testing.assert_equal(ours, theirs)
    assert list(map(type, ours.values())) == list(map(type, theirs.values()))
