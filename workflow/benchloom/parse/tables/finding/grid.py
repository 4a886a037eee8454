"""A table as it was found: its header, and its rows of cells."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from benchloom.model.rows import Case
from benchloom.model.settings.study_yaml import ReadOptions
from benchloom.parse.reading import Reading
from benchloom.parse.tables.finding import lines
from benchloom.parse.tables.finding.aligned import Alignment, is_figure, phrases
from benchloom.parse.tables.finding.lines import Row, cells_of
from benchloom.parse.text.numbers import decimal_mark
from benchloom.parse.words.cells import SUMS_UP, is_absent, is_summary, is_value
from benchloom.parse.words.headings import letters

if TYPE_CHECKING:
    from benchloom.parse.tables.finding.arrays import Bulk

__all__ = ["Grid", "Row"]
_ANY_CASE = Case("benchmark")


@dataclass
class Grid:
    header: list[str]
    line: int
    separator: str
    rows: list[Row] = field(default_factory=list)
    title: str = ""
    # The lines just above it, the nearest first, which may give its unit.
    caption: str = ""
    # The rows of ratios that were taken out, and the heading of the column of their names.
    ratio_rows: list[Row] = field(default_factory=list)
    compared: str | None = None
    # A Markdown rule marks its header.
    is_ruled: bool = False
    # JSON and Parquet have no decimal comma and no merged cells.
    is_typed: bool = False
    # A JSON document has a longer table, which alone may give its sides.
    is_minor: bool = False
    # Set where spaces align the cells in columns.
    layout: Alignment | None = None
    # The case that each row starts from. It never takes the file's name, which belongs to a
    # variant or a run, because cases must match across files.
    base: Case = _ANY_CASE
    # Made from the lines of a log, where values of different names are seldom sides.
    is_from_lines: bool = False
    # Of a long table, `rows` has a sample and the odd ones, and the rest are here.
    bulk: "Bulk | None" = None

    def decimal_mark(self, numbers: Iterable[tuple[int, str]], options: ReadOptions) -> str:
        if self.is_typed and not self.is_from_lines:
            return "."
        return decimal_mark(numbers, self.separator, options.decimal)

    def whole(self) -> "Grid":
        """The grid with all its rows, and none in bulk."""
        held = self.bulk.rows(np.arange(len(self.bulk.lines))) if self.bulk else []
        return replace(self, rows=sorted(self.rows + held), bulk=None)

    def distinct(self, index: int) -> list[str]:
        """A column's first different cells, which tell its role however long the table is."""
        found = dict.fromkeys(row.cells[index] for row in self.rows if not row.damage)
        return [cell for cell in islice(found, lines.EVIDENCE) if not is_absent(cell)]

    def count_cases(self, indices: list[int]) -> int:
        """How many kinds of row these columns tell apart."""
        sound = [row for row in self.rows if not row.damage]
        if self.bulk:
            return self.bulk.count_with(sound, indices)
        return len({tuple(row.cells[index] for index in indices) for row in sound})

    def records(self, reading: Reading) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row of results, by its headings' `letters`. Damaged rows and totals are reported."""
        header = list(map(letters, self.header))
        for line, cells, damage in self.rows:
            if damage:
                reading.error(line, damage)
            elif any(map(is_summary, cells)):
                reading.warn(line, SUMS_UP)
            elif cells[0] or any(map(is_value, cells)):
                yield line, dict(zip(header, cells, strict=True))

    def cells(self, text: str) -> list[str]:
        """A line's cells, less the empty ones that a spreadsheet adds on the right."""
        text = text.replace("|", " ") if self.layout else text
        cells, width = cells_of(text, self.separator), len(self.header)
        if self.separator == "|" and len(cells) == width - 1 and lines.starts_empty(text):
            return ["", *cells]
        if (
            self.is_ruled
            and len(cells) == width - 1
            and text.rstrip().endswith("|")
            and text[0] != "|"
        ):
            return [*cells, ""]  # with no outer bars, the last one opens an empty cell
        is_ragged = self.separator == "\t" and len(cells) != width
        if is_ragged and sum(map(bool, cells)) == sum(map(bool, self.header)):
            filled = filter(None, cells)  # further tabs only align the cells
            return [next(filled) if name else "" for name in self.header]
        if self.separator != " ":
            return cells if any(cells[width:]) else cells[:width]
        placed = self.layout.cells(text) if self.layout else None
        ways = [lines.aligned_cells(text), cells, [text[start:end] for start, end in phrases(text)]]
        valued = self.layout.valued if self.layout else []
        if placed and all(is_figure(placed[index]) for index in valued if placed[index]):
            return placed
        return next((way for way in ways if len(way) == width), placed or cells)
