"""A table's lines, and the cells of each, however the table was drawn."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from benchloom.parse.text.delimited import is_rule, split_cells
from benchloom.parse.text.document import Document

# A column's role is told from its first so many different cells.
EVIDENCE = 300
_MAX_LINES_OF_A_CELL = 200
_OPEN_QUOTE = re.compile(r'(?:^|[,;\t])"(?:[^"]|"")*+$')
_BOX = dict.fromkeys(range(0x2500, 0x2580), "-") | dict.fromkeys(map(ord, "│┃║"), "|")
# More stars after the closing ones point to a footnote.
_EMPHASIS = re.compile(r"(?<![\w*])(\*\*|\*|`)(?!\s)([^*`]+)(?<!\s)\1\**(?![\w*])")
# `__add__` is an operator, so underscores count as emphasis only around a number.
_UNDERSCORED = re.compile(r"(?<!\w)(__?)(\d[^_]*)\1(?!\w)")
_LINK = re.compile(r"\[([^\[\]]+)\]\([^()\s]*[/.#][^()\s]*\)|<(?:b|strong)>([^<]*)</(?:b|strong)>")
# A unit in brackets belongs to the heading before it, and a spread to the value.
_WORD = re.compile(r'(?<=")[^"\s][^"]*(?=")|[^\s"]+(?: [(\[][^\s()\[\]]+[)\]]| ± \S+)?')


class Row(NamedTuple):
    line: int
    cells: list[str]
    # Why the row cannot be trusted. Its cells may then be too few or too many.
    damage: str = ""


def filled_lines(document: Document) -> Iterator[tuple[int, str]]:
    """Lines that hold something. A quoted cell may run over several."""
    lines, index = document.lines, 0
    while index < len(lines):
        text, end = lines[index], index + 1
        if text.count('"') % 2 and _OPEN_QUOTE.search(text):
            ahead = range(end, min(end + _MAX_LINES_OF_A_CELL, len(lines)))
            closing = next((at for at in ahead if lines[at].count('"') % 2), None)
            if closing and re.match(r'(?:[^"]|"")*+"(?:[,;\t]|$)', lines[closing]):
                text, end = "\n".join(lines[index : closing + 1]), closing + 1
        if not text.isascii():
            text = text.translate(_BOX)
        if text.strip(' \t,;|"') and not is_rule(text) and not text.startswith("```"):
            yield document.first_line + index, text
        index = end


def cells_of(text: str, separator: str) -> list[str]:
    return list(_cells_of(text, separator))


# A line is tried against each of the headers above it.
@lru_cache(8)
def _cells_of(text: str, separator: str) -> list[str]:
    if separator == " ":
        return _WORD.findall(text)
    cells = split_cells(text, separator)
    return list(map(_less_markup, cells)) if separator == "|" else cells


def starts_empty(text: str) -> bool:
    """Whether the first cell is empty, in a row that GitHub has written with no outer bars."""
    return text[:1].isspace() and text.lstrip().startswith("|") and not text.rstrip().endswith("|")


def aligned_cells(text: str) -> list[str]:
    """The cells between gaps of two or more spaces."""
    return re.split(r"\s{2,}", text.strip())


def _less_markup(cell: str) -> str:
    if len(cell) > 2 and cell[0] == cell[-1] == "`" and cell.count("`") == 2:
        return cell[1:-1]
    cell = re.sub(r"(?: *<br ?/?>|~~[^~]+~~|&nbsp;) *", " ", cell)
    cell = re.sub(r"(?i)\bw/ ", "with ", re.sub(r"(?i)\bw/o\b", "without", cell))
    return _UNDERSCORED.sub(r"\2", _EMPHASIS.sub(r"\2", _LINK.sub(r"\1\2", cell))).strip()
