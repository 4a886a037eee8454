"""Reading the rows of a table, once its columns have their roles."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchloom.model.errors import BenchloomError
from benchloom.model.rows import OK, Case, Outcome
from benchloom.model.settings.study_yaml import ReadOptions
from benchloom.model.system.memory import spare_memory
from benchloom.parse.reading import Note, Reading
from benchloom.parse.tables import rows
from benchloom.parse.tables.finding.grid import Grid, Row
from benchloom.parse.tables.meaning.columns import KEYS, TableColumn, with_role
from benchloom.parse.tables.meaning.row_metrics import RowMetrics
from benchloom.parse.tables.summaries import may_sum_up, summary_rows
from benchloom.parse.words import cells
from benchloom.parse.words.names import is_baseline

if TYPE_CHECKING:
    from benchloom.parse.tables.finding.arrays import Bulk

_MOST_KNOWN = 20_000
_RATIO = re.compile(r"\d+[.,]\d+(?= ?[x×])|\d+[.,]\d\d?(?= ?%)")


class Target(NamedTuple):
    """A column of values as it holds in one row, and the case that its cell is about."""

    column: TableColumn
    case: Case


def read_body(
    grid: Grid, columns: list[TableColumn], options: ReadOptions, reading: Reading
) -> None:
    decimal = grid.decimal_mark(_numbers(grid, columns), options)
    is_key = [column.role in KEYS and column.role != "repeat" for column in columns]
    valued = with_role(columns, "metric", "check")
    of_rows = [column.index for column in valued if column.is_of_rows]
    by_row = RowMetrics(columns, grid, options.columns, reading)
    known: dict[tuple[object, ...], list[Target]] = {}

    def targets_of(row: Row) -> list[Target]:
        found = (cells.quantity(row.cells[index]) for index in of_rows)
        key = *compress(row.cells, is_key), *(own and own.unit for own in found)
        if key not in known:
            if len(known) > _MOST_KNOWN:
                known.clear()
            case = rows.case_of(row, columns, decimal, grid.base)
            known[key] = [
                Target(by_row.column_in(row, column) if column.is_of_rows else column, own)
                for column in valued
                for own in rows.cases_under(column, case)
            ]
        return known[key]

    counts = Counter(row.cells[0] for row in grid.rows) if grid.bulk else Counter()
    lone = (row for row in grid.rows if counts[row.cells[0]] == 1 and not row.damage)
    if grid.bulk and any(
        may_sum_up(row, columns) and row.line > grid.bulk.lines[-1] for row in lone
    ):
        grid = grid.whole()  # only all the rows can show whether a mean is theirs
    finish = _start_bulk(grid, grid.bulk, columns, decimal, targets_of) if grid.bulk else None
    summaries = set(map(id, () if of_rows else summary_rows(grid, columns, reading)))
    above: list[str] = []
    for row in grid.rows:
        if id(row) in summaries:
            reading.notes.append(Note(row.line, " ".join(row.cells), "ignored", cells.SUMS_UP))
        elif row.damage:
            reading.error(row.line, row.damage)
            # A damaged row keeps its turn, or interleaved variants would swap after it.
            with suppress(BenchloomError, IndexError):
                for column, case in targets_of(row):
                    reading.pass_over(case, column.metric, row.line)
        else:
            row = row if grid.is_typed else _unmerged(row, above, columns, reading)
            above = row.cells
            try:
                _read_row(row, columns, targets_of(row), decimal, reading)
            except BenchloomError as error:
                reading.error(row.line, str(error))
    if finish:
        finish(reading)


def _start_bulk(
    grid: Grid,
    bulk: "Bulk",
    columns: list[TableColumn],
    decimal: str,
    targets_of: Callable[[Row], list[Target]],
) -> Callable[[Reading], None]:
    """Move irregular rows to the grid, and return a function that records the plain ones."""
    telling = {*KEYS, "status", "failure", "detail", "check"} - {"repeat"}
    which, firsts = bulk.groups([column.index for column in with_role(columns, *telling)])
    spare_memory(which.max())
    has_merged_cells = columns[0].role in KEYS and bulk.has_blanks(0)
    is_read = np.zeros(len(which), bool)
    # For each of a row's targets in turn: its column and its case in each group.
    about = defaultdict[int, tuple[list[TableColumn], list[Case]]](lambda: ([], []))
    for group, row in enumerate(() if has_merged_cells else firsts):
        pairs = list(zip(columns, row.cells, strict=True))
        passes = all(cells.is_pass(cell) for column, cell in pairs if column.role == "check")
        if passes and rows.status_of(pairs) == OK and not may_sum_up(row, columns):
            row.cells[:] = ["1" if column.is_of_rows else cell for column, cell in pairs]
            with suppress(BenchloomError):
                for turn, (column, case) in enumerate(targets_of(row)):
                    about[turn][0].append(column)
                    about[turn][1].append(case)
                is_read[group] = True
    is_plain, which = is_read[which], (np.cumsum(is_read) - 1)[which]
    values = []
    for own, _ in about.values():
        values.append(_bulk_values(bulk, own, decimal, which))
        floor = 0 if own[0].is_of_rows or rows.is_speed(own[0]) else -math.inf
        is_plain &= own[0].role == "check" or np.isfinite(values[-1]) & (values[-1] > floor)
    grid.rows = sorted(grid.rows + bulk.rows(np.flatnonzero(~is_plain)))

    def finish(reading: Reading) -> None:
        for (own, cases), numbers in zip(about.values(), values, strict=True):
            series = [(case, column.metric) for case, column in zip(cases, own, strict=True)]
            reading.add_column(series, which[is_plain], numbers[is_plain], bulk.lines[is_plain])

    return finish


def _bulk_values(
    bulk: "Bulk", by_group: list[TableColumn], decimal: str, which: NDArray[np.intp]
) -> NDArray[np.float64]:
    """A column's values in base units. NaN for a check, and for a cell that needs a closer look."""
    column = by_group[0]

    def value_of(cell: str) -> float:
        if column.is_of_rows:
            return 1 if cell == "1" else math.nan
        with suppress(BenchloomError):
            return rows.value_of(cell, column, ".")[1]
        return math.nan

    values = bulk.values(column.index, decimal, value_of)
    return values * np.array([c.factor for c in by_group])[which] if column.is_of_rows else values


def _numbers(grid: Grid, columns: list[TableColumn]) -> Iterator[tuple[int, str]]:
    for row in (row for row in grid.rows if not row.damage):
        for column, cell in zip(columns, row.cells, strict=False):
            if column.role in ("metric", "ratio") and (found := cells.quantity(cell)):
                yield row.line, found.number
            # A ratio is never in the thousands, so its mark is the decimal one.
            for ratio in _RATIO.findall(cell) if column.role == "ratio" else ():
                yield row.line, f"{ratio}0"


def _unmerged(row: Row, above: list[str], columns: list[TableColumn], reading: Reading) -> Row:
    """The row with its leading blanks filled from above, as a spreadsheet saves merged cells."""
    blank = next((index for index, cell in enumerate(row.cells) if cell), 0)
    if not (blank and above and all(above[:blank])):
        return row
    if not all(column.role in KEYS for column in columns[: blank + 1]):
        return row
    rule = "blank cells at the start of a row repeat the cells above them"
    reading.notes.append(Note(row.line, " ".join(row.cells), "result", rule))
    return row._replace(cells=above[:blank] + row.cells[blank:])


def _read_row(
    row: Row, columns: list[TableColumn], targets: list[Target], decimal: str, reading: Reading
) -> None:
    filled = [(column, row.cells[column.index] or column.blank) for column, _ in targets]
    status = rows.status_of(list(zip(columns, row.cells, strict=True)))
    if status == OK and all(cells.is_absent(cell) for _, cell in filled):
        status = Outcome("skipped", "the row has no values")
    zeros = [
        (c, cell)
        for c, cell in filled
        if cell[:1] == "0" and not (cell.strip("0.,") or c.is_of_rows)
    ]
    if status == OK and (speeds := [cell for column, cell in zeros if rows.is_speed(column)]):
        if len(zeros) == len(filled) > 1:
            status = Outcome("failed", "the row holds only zeros")
        else:
            message = f"a time or rate is {speeds[0]}: if that stands for a failure, write `failed`"
            reading.warn_once(row.line, message)
    for (column, cell), (_, case) in zip(filled, targets, strict=True):
        # In a row with several sides, a failure is the candidate's if the baseline has a value.
        if status != OK and not (is_baseline(column.variant) and cells.quantity(cell)):
            reading.record(case, column.metric, status, row.line)
            continue
        for sample in cells.samples(cell):
            try:
                if cells.is_absent(sample) or (column.statistic and cells.is_gap(sample)):
                    reading.pass_over(case, column.metric, row.line)
                else:
                    outcome, value = rows.value_of(sample, column, decimal)
                    reading.record(case, column.metric, outcome, row.line, value)
            except BenchloomError as error:
                reading.error(row.line, str(error))
                reading.pass_over(case, column.metric, row.line)
