"""Rows that only sum up the other rows of their table."""

import math
import re
import statistics
from collections.abc import Callable

from benchloom.parse.reading import Reading
from benchloom.parse.tables.finding.grid import Grid, Row
from benchloom.parse.tables.meaning.arithmetic import numbers_of
from benchloom.parse.tables.meaning.columns import KEYS, TableColumn, with_role
from benchloom.parse.words import cells

_Statistic = Callable[[list[float]], float]
# As subjects these are also the names of operators.
_STATISTICS: dict[str, _Statistic] = {
    **{"mean": statistics.fmean, "median": statistics.median, "min": min, "max": max, "sum": sum},
    **dict.fromkeys(("std", "stdev", "stddev", "std dev"), statistics.stdev),
}
_MAY_SUM_UP = re.compile(rf"(?i)(?:^(?:{'|'.join(_STATISTICS)})| total| average)[:.]*$")
_LABELS, _TOTALS = ("subject", "run", "repeat"), ("total", "overall")
_OPERATORS = ("op", "operator", "kernel", "function")


def may_sum_up(row: Row, columns: list[TableColumn]) -> bool:
    keys = (cell for column, cell in zip(columns, row.cells, strict=True) if column.role in KEYS)
    return any(cells.is_summary(key) or _MAY_SUM_UP.search(key) for key in keys)


def summary_rows(grid: Grid, columns: list[TableColumn], reading: Reading) -> list[Row]:
    """The rows of means and totals, which are no samples and no cases."""
    plain, doubtful = list[Row](), list[Row]()
    for row in (row for row in grid.rows if not row.damage):
        (doubtful if may_sum_up(row, columns) else plain).append(row)
    # With no other rows, a total is the measurement.
    return [row for row in doubtful if plain and _sums_up(row, plain, columns, reading)]


def _sums_up(row: Row, plain: list[Row], columns: list[TableColumn], reading: Reading) -> bool:
    keys = with_role(columns, *KEYS)
    named = [column for column in keys if row.cells[column.index]]
    for column in (c for c in named if c.index == 0 or c.role in _LABELS or not named[1:]):
        label = row.cells[column.index].lower().rstrip(":.")
        if cells.is_summary(label):
            return not (label in _TOTALS and _is_case(row, plain, columns, reading))
        if _MAY_SUM_UP.search(label) and column.name.lower() not in _OPERATORS:
            if column.role in ("run", "repeat") or len(named) == 1 < len(keys):
                return True
            if label in _STATISTICS and row.line > plain[-1].line:
                return _agrees(row, _STATISTICS[label], plain, columns)
    return False


def _is_case(total: Row, rows: list[Row], columns: list[TableColumn], reading: Reading) -> bool:
    """Whether a total is a case of its own, as it is if it takes longer than all the others."""
    named = next(iter(with_role(columns, "subject")), None)
    if not (named and cells.is_summary(total.cells[named.index])):
        return False
    if named.given and named.given.role:
        return reading.facts.typed
    for column in (own for own in columns if own.role == "metric" and own.metric.unit == "s"):
        *parts, (whole, slack) = numbers_of(column, [*rows, total])
        if whole - slack > sum(value + error for value, error in parts if value > 0):
            remedy = {"to compare it too": {"columns": [named.entry(role="subject")]}}
            reading.guess(total.line, "the total is more than the sum of the other rows", remedy)
            return True
    return False


def _agrees(row: Row, statistic: _Statistic, above: list[Row], columns: list[TableColumn]) -> bool:
    agreements = []
    for column in with_role(columns, "metric"):
        *numbers, (own, slack) = numbers_of(column, [*above, row])
        others = [value for value, _ in numbers if abs(value) < 1e100]
        if abs(own) < 1e100 and len(others) > 1:
            agreements.append(math.isclose(own, statistic(others), rel_tol=1e-6, abs_tol=slack))
    return bool(agreements) and all(agreements)
