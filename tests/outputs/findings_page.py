"""Reads a report's Findings page as elements, and the numbers in its words, without a browser."""

import json
import re
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

SPELLED = dict(zip(("one", "two", "three", "four", "five", "six", "seven", "eight", "nine"), "123456789", strict=True))
# These count nothing: "cells of one clone", and the digits in a name such as SIM0778.
_NUMBER = re.compile(
    r"(?<![\w.])[+−]?\d+(?:,\d{3})*(?:\.\d+)?[%×]?(?!\w)"
    r"|\b(?:One|one(?= more| program| mostly)|(?i:two|three|four|five|six|seven|eight|nine))\b"
)


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.builder = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.builder.start(tag, dict(attrs))
        if tag in ("br", "col", "wbr"):
            self.builder.end(tag)

    def handle_endtag(self, tag):
        assert self.builder.end(tag).tag == tag

    def handle_data(self, data):
        self.builder.data(data)


def parse(markup):
    """Return an element that holds the markup, whose tags must be balanced."""
    parser = _Parser()
    parser.feed(f"<div>{markup}</div>")
    return parser.builder.close()


def findings_markup(page):
    """Return the Findings section of a page, which is given as bytes."""
    return re.search(r'<section id="findings".*?</section>', page.decode(), re.DOTALL)[0]


def cards_of(findings):
    """Return the cards' elements by their questions."""
    return {card.get("id").removeprefix("card-"): card for card in findings.iter("article")}


def bars_of(element):
    """Return the rows of bars, each by the kind, subject and other that it is about."""
    rows = element.findall(".//tr[@data-about]")
    bars = {tuple(json.loads(row.get("data-about"))): row for row in rows}
    assert len(bars) == len(rows)
    return bars


def part(element, name):
    """Return the first element within that has exactly this class."""
    return element.find(f".//*[@class='{name}']")


def words(element):
    return " ".join(" ".join(element.itertext()).split())


def numbers(element):
    """Return the numbers in an element's text as they are printed, but with spelled ones in figures."""
    return [SPELLED.get(found.lower(), found) for found in _NUMBER.findall(words(element))]


def lengths(element):
    """Return the `left` and `width` in an element's style, as shares of its track."""
    return {name: float(size) / 100 for name, size in re.findall(r"(left|width):([\d.]+)%", element.get("style"))}
