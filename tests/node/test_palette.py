"""Findings, which Python draws, gives each level the colour that Explore gives it."""

import json
import shutil
import subprocess
from dataclasses import replace

import pandas as pd
import pytest

from phylovision_cli.model.card import Bar
from phylovision_cli.model.claim import About, Grade
from phylovision_cli.model.dataset import Variable
from phylovision_cli.model.results import Findings, Results, RunRecord
from phylovision_cli.report.findings.colours import colourings_of
from phylovision_cli.report.findings.palette import first_colours
from tests.node.test_in_node import HERE

N_LEVELS = 300
SCRIPT = f"""
const {{ categoryColour }} = await import("pv/core/categories.js");
console.log(JSON.stringify(Array.from({{ length: {N_LEVELS} }}, (_, place) => categoryColour(place))));
"""


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not on PATH, so the browser's palette is unknown")
def test_a_level_past_the_fixed_colours_has_the_colour_that_the_browser_gives_it():
    command = ["node", "--import", (HERE / "import_map.mjs").as_uri(), "--input-type=module", "--eval", SCRIPT]
    in_browser = json.loads(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    assert first_colours(N_LEVELS) == in_browser
    label = Variable("state", pd.Series([f"S{code:02}" for code in range(40)], dtype="category"))
    bars = [Bar(About("state", "state"), Grade.SUPPORTED, 1, variable="column:state", levels=("S35",))]
    for variable, place in ((label, 35), (replace(label, palette_places=range(100, 140)), 135)):
        results = Results(pd.RangeIndex(40), None, None, Findings((variable,), {}), RunRecord({}, {}, [], [], {}))
        (colouring,) = colourings_of(results, ["column:state"], bars, lambda _: True)
        assert colouring.palette[colouring.levels.index("S35")] == in_browser[place]
