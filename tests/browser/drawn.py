"""Measures an exported SVG."""

import json
import re
from collections import Counter
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np

from phylovision_cli.report.drawing import draw, open_report


def draw_afresh(browser, report, options):
    with open_report(browser, report) as page:
        return draw(page, options)


def link(**view):
    return "#view=" + quote(json.dumps(view))


def runs_of(mask):
    """A selection as a link writes it: the lengths of its runs, beginning with cells that are not in it."""
    edges = np.flatnonzero(np.diff(np.r_[0, mask, 1 - mask[-1]]))
    return "r" + ".".join(np.base_repr(run, 36).lower() for run in np.diff(np.r_[0, edges]))


def rgb(colour):
    return np.array(list(bytes.fromhex(colour[1:])))


def corners(path):
    return np.array(re.findall(r"[ML](-?[\d.]+) (-?[\d.]+)", path), dtype=float)


class Svg:
    def __init__(self, markup):
        self.root = ElementTree.fromstring(markup)
        self.elements = list(self.root.iter())
        self.paths = [one for one in self.elements if one.tag.endswith("}path") and one.get("d")]
        self.texts = [self._text(one) for one in self.elements if one.tag.endswith("}text")]
        self.words = " ".join(self.texts)

    @staticmethod
    def _text(element):
        return " ".join(element.itertext())

    def key(self, labels):
        """The colour of the mark that comes before each label, or before its first line."""
        marks = [
            (self._text(one), before.get("fill"))
            for before, one in zip(self.elements, self.elements[1:], strict=False)
            if one.tag.endswith("}text") and before.tag.endswith("}path")
        ]
        whole = dict(marks)
        return {
            label: whole.get(label)
            or max((mark for mark in marks if label.startswith(mark[0])), key=lambda m: len(m[0]))[1]
            for label in labels
        }

    def strips(self):
        """Of a rectangular tree, from left to right: the length that each colour has in each strip and in the band."""
        strips = {}
        for path in self.paths:
            if float(path.get("stroke-width", 0)) >= 4:
                for stroke in re.findall(r"M[^M]*", path.get("d")):
                    (x, top), *_, (_, bottom) = corners(stroke)
                    strips.setdefault(x, Counter())[path.get("stroke")] += (bottom - top) * float(
                        path.get("opacity", 1)
                    )
        return [strips[x] for x in sorted(strips)]

    def wedges(self):
        """Of a rectangular tree: the height that each colour has at the wide ends of the folds."""
        heights = Counter()
        for path in self.paths:
            if path.get("d").endswith("Z") and path.get("fill") and not path.get("opacity"):
                _, top, bottom = corners(path.get("d"))
                heights[path.get("fill")] += bottom[1] - top[1]
        return heights

    def dots(self):
        """Each round point's colour and x, in the order of the file."""
        return [
            (path.get("fill"), float(x))
            for path in self.paths
            if "A" in path.get("d") and path.get("fill")
            for x in re.findall(r"M(-?[\d.]+)", path.get("d"))
        ]
