"""Families of genes that can seem inherited for a reason of their own, by their human and mouse symbols."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from phylovision_cli.model.arrays import Array

FAMILIES = {
    "receptor": r"IG[HKL](V[\dI].*|[DJ]\d.*)|IGH([DEM]|[AG]\d?[A-CP]?)|IG[KL]C\d*"
    r"|TR[ABGD]([DJV]\d.*|C\d?)|TCRG[-.][CJV].*",
    "mitochondrial": r"MT[-.:].*",
    "ribosomal": r"RP([LS]\d+[ALXY]?\d?L?|LP[0-2]|SA)(P\d+|[-.]PS\d*)?",
}


def in_family(genes: Iterable[str], family: str) -> Array:
    return np.asarray(pd.Index(list(genes), dtype=object).str.fullmatch(f"(?:{FAMILIES[family]})", case=False), bool)
