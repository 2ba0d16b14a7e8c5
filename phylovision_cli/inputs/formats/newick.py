"""Reads trees in Newick and NEXUS.

DendroPy's tokenizer is driven by a loop, because its own reader recurses on deep trees.
"""

import io
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from dendropy.dataio.nexusprocessing import NexusTokenizer
from dendropy.utility.error import DataParseError

from phylovision_cli.inputs.fields import MISSING, as_float
from phylovision_cli.inputs.parts import WrittenTree
from phylovision_cli.model.messages import UserError
from phylovision_cli.model.names import is_number, unused_name

MOST_NODES = 4_000_000
_AT_ONCE = re.compile(r"\s*([(\[]|#nexus)", re.IGNORECASE)
_AFTER_TEXT = (
    re.compile(r"\A\s*[\w.-]+(\()(?![^(\n]*\)[^,;]?\n)"),
    re.compile(r'^[ \t"]*((?:\[&[RU]\] *)?\()(?![^(),\n]*\)[^;]?$)', re.MULTILINE),
    re.compile(r"[\t=:] *((?:\[&[RU]\] *)?\()"),
)
"""These find where a tree begins after other text: straight after its name, on a new line, or after a label."""
_ROW = re.compile(
    r"(?P<before>[^(]*?(?:\([^(),]*+\)[^(]*?){0,9})"
    r'(?P<tree>(?:\[&[RU]\] *)?\([^\t;]*\)[^\t,;"()]*+;?)(?P<after>.*)'
)
"""This matches a line with a tree among other fields. Those before the tree may have remarks in brackets."""
_PAIR = re.compile(r"\([^ ,]+,[^ ]")
_COMMENTS_BEFORE_QUOTE = re.compile(r"""(?<=[(,\s])((?:\[[^\[\]]*\]){1,9})(?=['"])""")
_UNROOTED = (
    "Tree: the file calls it unrooted. Its outermost node was taken for the root; root it first if that is wrong."
)


class _Token(NamedTuple):
    """Holds one word or punctuation mark of Newick or NEXUS, with its place in the file."""

    text: str
    mark: str
    """This is the token's punctuation mark, or "" if it is a word."""
    line: int
    column: int
    follows_unrooted: bool = False


def find_trees(text: str, place: str) -> dict[str, WrittenTree] | None:
    """Return the trees, by name, of a text that may have other lines around them; None if it is not Newick or NEXUS.

    A tree that begins but is malformed raises a UserError.
    """
    start, end = 0, text.rfind(";") + 1
    if not _AT_ONCE.match(text):
        if (named := trees_in_rows(text, place)) is not None:
            return named
        found = next(filter(None, (pattern.search(text, 0, end) for pattern in _AFTER_TEXT)), None)
        if found is None:
            return None
        start = found.start(1)
    if not end or "(" in text[end:]:
        end = len(text)
    # Blanks take the place of what comes before, so that errors give the right line and column.
    trees = parse_trees(re.sub(".", " ", text[:start]) + text[start:end], place)
    if not (text[:start] + text[end:]).strip(' \t\n"'):
        return trees
    remark = "Tree: the text around it in the file was passed over."
    return {name: replace(tree, remarks=(*tree.remarks, remark)) for name, tree in trees.items()}


def trees_in_rows(text: str, place: str) -> dict[str, WrittenTree] | None:
    """Return the trees, by name, of a text in which at least half of the lines hold a whole one, or else None.

    That is a table with a column of Newick, or ape's `clone7((a,b),c);`. The fields beside a tree give its name.
    """
    if "(" not in text or text.count("\n") > MOST_NODES:
        return None
    lines = text.split("\n")
    if any(line.count(")") > line.count("(") for line in lines):
        return None  # a tree runs over several lines
    matches = {number: _ROW.match(line) for number, line in enumerate(lines) if "(" in line and ")" in line}
    rows = {number: row for number, row in matches.items() if row and _is_whole_tree(row["tree"])}
    if not any("," in row["tree"] for row in rows.values()):
        return None
    # Among trees, a bare `(a,b)` is one too.
    rows = {number: row for number, row in matches.items() if row and (number in rows or _PAIR.match(row["tree"]))}
    n_others = sum(bool(line.strip()) and line[0] != "#" for line in lines) - len(rows)
    if len(rows) < n_others:
        return None
    if broken := [number for number, line in enumerate(lines) if line.count("(") > line.count(")")]:
        raise UserError(f"{place}, line {broken[0] + 1}: the tree ends with brackets still open. Was it cut off?")
    # Blanks take the place of the other fields, so that errors give the right line and column.
    alone = [""] * len(lines)
    for number, row in rows.items():
        if re.search(r"\(.*,.*\)[^\t]*;", row["after"]):
            raise UserError(f"{place}, line {number + 1}: holds several Newick trees. Keep one in each row.")
        tree = row["tree"].replace('""', '"') if row["before"].endswith('"') else row["tree"]
        alone[number] = " " * row.start("tree") + tree + ";"
    trees = list(parse_trees("\n".join(alone), place).values())
    if n_others > 1:  # one is the header
        remark = f"Tree: {n_others:,} lines of the file hold no tree, and were passed over."
        trees = [replace(tree, remarks=(*tree.remarks, remark)) for tree in trees]
    return dict(zip(_names_of_rows(list(rows.values())), trees, strict=True))


def _is_whole_tree(text: str) -> bool:
    """Tell whether bracketed text is a tree and not a remark: it ends in `;`, or has a comma and several `(`."""
    return text.endswith(";") or (text.count("(") > 1 and "," in text)


def _names_of_rows(rows: list[re.Match[str]]) -> list[str]:
    """Return a name for each row's tree, from the first column of words that differs in every row.

    Failing that, the first column serves even if it holds numbers; elsewhere numbers may be sizes. If that has repeats
    or blanks too, the trees are numbered from 1.
    """
    delimiter = next((mark for mark in "\t,;" if mark in rows[0]["before"] + rows[0]["after"]), "\t")
    fields = [[field.strip(' "=:') for field in (row["before"] + row["after"]).split(delimiter)] for row in rows]
    columns = list(zip(*fields, strict=False))
    in_words = (column for column in columns if not all(map(is_number, column)))
    distinct = (column for column in (*in_words, columns[0]) if len(set(column) - {""}) == len(rows))
    return list(next(distinct, map(str, range(1, len(rows) + 1))))


def parse_trees(text: str, place: str) -> dict[str, WrittenTree]:
    """Parse Newick or NEXUS text into its trees, by name or by number from 1. Errors begin with `place`."""
    if text.count(",") + text.count("(") > MOST_NODES:
        raise UserError(f"{place}: over {MOST_NODES:,} nodes, which is the limit.")
    if text.lstrip()[:6].upper() == "#NEXUS":
        return _nexus_trees(_tokens(text, place, marks="(),;:="), place)
    tokens = _tokens(text, place, marks="(),;:")
    starts = (token for token in tokens if token.mark != ";")
    return {str(number): _parse_tree(first, tokens, place, {}) for number, first in enumerate(starts, start=1)}


def _tokens(text: str, place: str, marks: str) -> Iterator[_Token]:
    """Yield the words of the text, and each of the punctuation `marks`, as tokens. Comments are skipped."""
    # The tokenizer sees a quotation mark after a comment only if a blank comes between.
    stream = io.StringIO(_COMMENTS_BEFORE_QUOTE.sub(r"\1 ", text))
    tokenizer = NexusTokenizer(stream, preserve_unquoted_underscores=True)
    tokenizer.captured_delimiters = set(marks)
    tokenizer.quote_chars = set("'\"")
    try:
        for word in tokenizer:
            mark = word if word in tokenizer.captured_delimiters and not tokenizer.is_token_quoted else ""
            unrooted = "&U" in map(str.upper, tokenizer.pull_captured_comments() or ())
            yield _Token(word, mark, tokenizer.token_line_num, tokenizer.token_column_num, unrooted)
    except DataParseError as error:
        raise UserError(f"{place}: the quotation mark on line {tokenizer.token_line_num} is never closed.") from error
    except RecursionError as error:
        raise UserError(f"{place}, line {tokenizer.token_line_num}: too many comments in a row.") from error


def _nexus_trees(tokens: Iterator[_Token], place: str) -> dict[str, WrittenTree]:
    """Parse the trees of a NEXUS file by name, replacing numbers by the taxa of `TRANSLATE` or `TAXLABELS`."""
    trees: dict[str, WrittenTree] = {}
    translation: dict[str, str] = {}
    for token in tokens:
        command = token.text.upper()
        if command in ("TREE", "UTREE"):
            name = " ".join(word for word in _words_until("=", tokens) if word != "*")
            first = next(tokens, token)
            first = first._replace(follows_unrooted=first.follows_unrooted or command == "UTREE")
            tree = _parse_tree(first, tokens, place, translation)
            trees[name if name and name not in trees else unused_name(str(len(trees) + 1), trees)] = tree
        elif command == "TAXLABELS":
            # A number stands for the taxon in that place, unless it is itself a taxon's name.
            taxa = _words_until(";", tokens)
            translation = {str(number): taxon for number, taxon in enumerate(taxa, start=1)}
            translation |= {taxon: taxon for taxon in taxa}
        elif command == "TRANSLATE":
            words = _words_until(";", tokens)
            translation |= dict(zip(words[::2], words[1::2], strict=False))
        elif command != "#NEXUS" and token.mark != ";":
            _words_until(";", tokens)
    return trees


def _words_until(mark: str, tokens: Iterator[_Token]) -> list[str]:
    """Consume the tokens up to and including the punctuation `mark`, and return the words among them."""
    words = []
    for token in tokens:
        if token.mark == mark:
            break
        if not token.mark:
            words.append(token.text)
    return words


def _parse_tree(first: _Token, tokens: Iterator[_Token], place: str, translation: dict[str, str]) -> WrittenTree:
    """Parse one Newick tree, from the token `first` to its semicolon, renaming leaves by `translation`."""

    def fault(token: _Token, cause: str) -> UserError:
        return UserError(f"{place}, line {token.line}, column {token.column}: {cause}")

    if first.mark != "(":
        raise fault(first, f"a Newick tree begins with '(', not {first.text[:30]!r}.")
    parents, lengths, names = [-1], [math.nan], [""]
    node, previous, token = 0, _Token("", ",", 0, 0), first
    while token.mark != ";":
        if previous.mark == ":":
            if not math.isfinite(length := as_float(token.text)) and token.text not in {*MISSING, "None"}:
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
    leaf_names = [translation.get(name, name) for name in names]
    inner_names = ["" if is_number(name) else name for name in names]  # a number there is a support value
    tree = WrittenTree.of_nodes(np.array(parents), np.array(lengths), leaf_names, inner_names)
    return replace(tree, remarks=(_UNROOTED,)) if first.follows_unrooted else tree
