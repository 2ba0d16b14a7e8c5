"""Gives the levels of a label the colours that `templates/js/core/categories.js` gives them in Explore."""

from collections.abc import Iterable
from itertools import product

import numpy as np

from phylovision_cli.model.arrays import Array

LEVEL_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#332288", "#ddcc44", "#882255", "#8866ff", "#aa4499", "#663300"),
)
_RESERVED = ("#c4c9d0", "#8a939f", "#1c2530", "#ffffff")
"""These colours mean something else: no value, a mixture, the selection and the paper."""
_TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.63]])
_TO_OPPONENTS = np.array([[0.2105, 0.7936, -0.0041], [1.978, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])


def first_colours(n_colours: int) -> list[str]:
    """Return the start of the palette. Past the fixed colours, each is the usable one farthest from all before it."""
    palette = list(LEVEL_COLOURS[:n_colours])
    if len(palette) == n_colours:
        return palette
    names = np.array([f"#{bytes(channels).hex()}" for channels in product(range(0, 256, 17), repeat=3)])
    places = _oklab(names)
    lightness, chroma = places[:, 0], np.hypot(places[:, 1], places[:, 2])
    is_usable = (lightness > 0.36) & (lightness < 0.86) & (np.abs(chroma - 0.135) < 0.075)
    names, places = names[is_usable], places[is_usable]
    gaps = np.min([_distances(places, taken) for taken in _oklab([*palette, *_RESERVED])], axis=0)
    while len(palette) < n_colours:
        farthest = gaps.argmax()
        palette.append(str(names[farthest]))
        gaps = np.minimum(gaps, _distances(places, places[farthest]))
    return palette


def _oklab(colours: Iterable[str]) -> Array:
    """Return the colours' places in Ottosson's Oklab, where distance follows perceived difference."""
    linear = (np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255) ** 2.2
    return np.asarray(np.cbrt(linear @ _TO_CONES.T) @ _TO_OPPONENTS.T)


def _distances(places: Array, place: Array) -> Array:
    """Return how far each of `places` is from one place. Lightness counts less than hue, as it does in small marks."""
    return np.asarray(np.sqrt((places - place) ** 2 @ [0.5, 1, 1]))
