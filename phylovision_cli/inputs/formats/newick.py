"""Newick and NEXUS. DendroPy's tokenizer is driven by a loop, because its own reader recurses on deep trees."""

import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from dendropy.dataio.nexusprocessing import NexusTokenizer
from dendropy.utility.error import DataParseError

from phylovision_cli.model.errors import UserError
from phylovision_cli.model.tree import Tree

MOST_NODES = 4_000_000


class _Token(NamedTuple):
    text: str
    mark: str
    """The punctuation that it is; "" for a word."""
    line: int
    column: int


def parse_trees(text: str, path: Path) -> dict[str, Tree]:
    """The file's trees by name, or by number from 1. A length that is not given is NaN."""
    if text.count(",") + text.count("(") > MOST_NODES:
        raise UserError(f"{path}: over {MOST_NODES:,} nodes, which is the limit.")
    if text.lstrip()[:6].upper() == "#NEXUS":
        return _nexus_trees(_tokens(text, path, marks="(),;:="), path)
    tokens = _tokens(text, path, marks="(),;:")
    starts = (token for token in tokens if token.mark != ";")
    return {str(number): _parse_tree(first, tokens, path, {}) for number, first in enumerate(starts, start=1)}


def _tokens(text: str, path: Path, marks: str) -> Iterator[_Token]:
    tokenizer = NexusTokenizer(io.StringIO(text), preserve_unquoted_underscores=True)
    tokenizer.captured_delimiters = set(marks)
    tokenizer.quote_chars = set("'\"")
    tokenizer.capture_comments = False
    try:
        for word in tokenizer:
            mark = word if word in tokenizer.captured_delimiters and not tokenizer.is_token_quoted else ""
            yield _Token(word, mark, tokenizer.token_line_num, tokenizer.token_column_num)
    except DataParseError as error:
        raise UserError(f"{path}: the quotation mark on line {tokenizer.token_line_num} is never closed.") from error


def _nexus_trees(tokens: Iterator[_Token], path: Path) -> dict[str, Tree]:
    trees: dict[str, Tree] = {}
    translation: dict[str, str] = {}
    for command in tokens:
        if command.text.upper() in ("TREE", "UTREE"):
            name = " ".join(word for word in _words_until("=", tokens) if word != "*")
            first = next(tokens, command)
            trees[name if name and name not in trees else str(len(trees) + 1)] = _parse_tree(
                first, tokens, path, translation
            )
        elif command.text.upper() == "TRANSLATE":
            words = _words_until(";", tokens)
            translation = dict(zip(words[::2], words[1::2], strict=False))
        elif command.text.upper() != "#NEXUS" and command.mark != ";":
            _words_until(";", tokens)
    return trees


def _words_until(mark: str, tokens: Iterator[_Token]) -> list[str]:
    words = []
    for token in tokens:
        if token.mark == mark:
            break
        if not token.mark:
            words.append(token.text)
    return words


def _parse_tree(first: _Token, tokens: Iterator[_Token], path: Path, translation: dict[str, str]) -> Tree:
    def fault(token: _Token, cause: str) -> UserError:
        return UserError(f"{path}, line {token.line}, column {token.column}: {cause}")

    if first.mark != "(":
        raise fault(first, f"a Newick tree begins with '(', not {first.text[:30]!r}.")
    parents, lengths, names = [-1], [math.nan], [""]
    node, previous, token = 0, _Token("", ",", 0, 0), first
    while token.mark != ";":
        if previous.mark == ":":
            if not math.isfinite(length := _length(token)):
                raise fault(token, f"{token.text[:30]!r} is not a branch length. A name with ':' needs quotes.")
            if not math.isnan(lengths[node]):
                raise fault(token, "a second branch length. A name with ':' needs quotes.")
            lengths[node] = length
        elif token.mark in (",", ")") and node == 0:
            raise fault(token, f"{token.text!r} lies outside the outermost brackets.")
        elif token.mark == "(" and previous.mark not in ("(", ","):
            raise fault(token, "unexpected '('. A comma or ';' is missing, or a name with brackets needs quotes.")
        elif token.mark in ("(", ","):
            parents.append(node if token.mark == "(" else parents[node])
            lengths.append(math.nan)
            names.append("")
            node = len(parents) - 1
        elif token.mark == ")":
            node = parents[node]
        elif token.mark != ":":
            if not math.isnan(lengths[node]):
                raise fault(token, f"{token.text[:30]!r} follows a branch length. A comma or ';' is missing.")
            names[node] = f"{names[node]} {token.text}".strip()
        previous, token = token, next(tokens, token._replace(mark=";"))
    if node != 0 or previous.mark == ":":
        raise fault(token, "the tree ends here with brackets still open. Was the file cut off?")
    return Tree.from_parents(np.array(parents), np.array(lengths), [translation.get(name, name) for name in names])


def _length(token: _Token) -> float:
    try:
        return float(token.text)
    except ValueError:
        return math.nan
