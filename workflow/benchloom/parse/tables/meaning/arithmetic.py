"""The author's own arithmetic: which columns a speed-up or a difference was worked out from."""

import math
import re
from itertools import permutations
from typing import NamedTuple

from benchloom.parse.tables.finding.grid import Grid, Row
from benchloom.parse.tables.meaning.columns import TableColumn, with_role
from benchloom.parse.text.numbers import parse_number
from benchloom.parse.words import cells
from benchloom.parse.words.headings import snake_case, unit_in, words
from benchloom.parse.words.names import RATIOS, is_ratio

# Above 1, or above 0, a column of such a name says that the candidate is better.
_GAINS = words("speedup speedups improvement gain uplift boost faster reduction savings")
_ROWS_TRIED, _COLUMNS_TRIED = 50, 12


class Ratio(NamedTuple):
    """A column that compares two others, in the order in which they stand."""

    column: TableColumn
    pair: tuple[TableColumn, TableColumn]
    # Of a speed-up, which is the one over the other: the column that it has on top.
    numerator: TableColumn | None


def find_ratios(columns: list[TableColumn], grid: Grid) -> list[Ratio]:
    """The columns that are worked out from two others, which thereby become metrics."""
    free = [c for c in with_role(columns, "metric", "", "param") if c.numbers and not c.given]
    labels = frozenset().union(*(column.heading.words for column in free)) - RATIOS
    joined = {f"{a.text}-{b.text}" for a, b in permutations(free[-_COLUMNS_TRIED:], 2)}
    derived = [c for c in free if c.role != "param" and is_derived(c, labels)]
    derived += [c for c in free if c.text.replace(" - ", "-") in joined and c not in derived]
    others = [c for c in free if c not in derived and (c.role != "param" or len(c.text) == 1)]
    others = others[-_COLUMNS_TRIED:]
    rows = grid.rows[:_ROWS_TRIED]
    values = {column: numbers_of(column, rows) for column in derived + others if derived}
    found = []
    for column in derived[:_COLUMNS_TRIED]:
        said = values[column]
        is_relative = column.numbers[0].unit in ("%", "x", "×")
        fits = {
            (top, bottom): _fit(said, values[top], values[bottom], is_relative=is_relative)
            for top, bottom in permutations(others, 2)
            if _unit(top) == _unit(bottom)
        }
        # Of pairs that fit alike, as times and their rates do, the nearest is meant.
        nearest = sorted(fits, key=lambda pair: sum(abs(c.index - column.index) for c in pair))
        best = max(nearest, key=lambda pair: fits[pair][0], default=None)
        # A column of zeros fits any two equal settings.
        if best and fits[best][0] > 0.6 and (any(own for own, _ in said) or best[0].has_fractions):
            top, bottom = best
            # Rows that fit only the other way round are of another quantity, as rates among times.
            is_mixed = _is_mixed(said, values[top], values[bottom])
            is_speedup = fits[best][1] and column.heading.words & _GAINS and not is_mixed
            pair = (top, bottom) if top.index < bottom.index else (bottom, top)
            found.append(Ratio(column, pair, top if is_speedup else None))
            column.take_as("ratio", f"it is worked out from {pair[0].text!r} and {pair[1].text!r}")
            for compared, rival in permutations(pair):
                compared.take_as("metric", f"{column.text!r} is worked out from it")
                compared.rivals.append(rival)
    return found


def row_compared_with(ratio: TableColumn, result: TableColumn, grid: Grid) -> int | None:
    """The row by whose result the others are divided, or the inverse, to give the ratios."""
    rows = grid.rows[:_ROWS_TRIED]
    is_change = any(own.unit == "%" and own.number[0] in "+-−" for own in ratio.numbers)
    said = [1.0 if math.isnan(own) else own + is_change for own, _ in numbers_of(ratio, rows)]
    values = [value or math.nan for value, _ in numbers_of(result, rows)]
    for base in (index for index, value in enumerate(said) if value == 1 and len(set(said)) > 1):
        for expected in ([v / values[base] for v in values], [values[base] / v for v in values]):
            if all(math.isclose(a, b, rel_tol=0.05) for a, b in zip(expected, said, strict=True)):
                return base
    return None


def are_alike(bare: TableColumn, other: TableColumn, grid: Grid) -> bool:
    """Whether a column with no unit has, row by row, numbers much like those of the other."""
    factor = other.heading.unit.factor if other.heading.unit else 1
    pairs = zip(*(numbers_of(own, grid.rows[:_ROWS_TRIED]) for own in (bare, other)), strict=True)
    ratios = [own * factor / value for (own, _), (value, _) in pairs if own > 0 and value > 0]
    is_written_alike = bare.has_fractions == other.has_fractions
    return is_written_alike and bool(ratios) and all(1 / 3 < ratio < 3 for ratio in ratios)


def is_derived(column: TableColumn, labels: frozenset[str]) -> bool:
    """Whether the column looks as if it compares others, whose `labels` its heading may have."""
    units = {found.unit for found in column.numbers}
    signs = {found.number[0] for found in column.numbers}
    is_signed = bool(signs & set("+-−")) if units == {"%"} else "+" in signs
    is_quotient = not column.heading.unit and re.fullmatch(r"\w{2,} ?/ ?\w{2,}", column.text)
    # `t/s faster-kernels-2` is a branch's rate.
    inner = set(column.heading.name.split("_")[1:-1]) if column.heading.unit else set()
    labels = frozenset() if inner & {"faster", "slower", "change", "diff"} else labels
    is_speedup = "speedup" in snake_case(column.text) or (units and units <= {"x", "×"})
    is_named = is_ratio(column.heading, labels - {"compression"})
    return bool(is_named or is_speedup or is_signed or (is_quotient and not any(units)))


def _unit(column: TableColumn) -> str:
    return column.heading.unit.base if column.heading.unit else cells.unit_of(column.filled[0])


def numbers_of(column: TableColumn, rows: list[Row]) -> list[tuple[float, float]]:
    """Its values in base units, each with what rounding may have changed. NaN for a gap."""
    found = []
    for row in rows:
        own = None if row.damage else cells.quantity(row.cells[column.index])
        mark = "," if own and parse_number(own.number) is None else "."
        number = parse_number(own.number, mark) if own else None
        if own is None or number is None:
            found.append((math.nan, 0.0))
            continue
        unit = (unit_in(own.unit) if own.unit else None) or column.heading.unit
        factor = unit.factor if unit else 1
        found.append((number * factor, factor * 0.51 * 0.1 ** len(own.number.partition(mark)[2])))
    return found


def _is_mixed(*columns: list[tuple[float, float]]) -> bool:
    """Whether in some row the first follows from the others only if they are swapped."""
    return any(
        _fit([said], [bottom], [top]) == (1, True) and _fit([said], [top], [bottom]) != (1, True)
        for said, top, bottom in zip(*columns, strict=True)
    )


def _fit(*columns: list[tuple[float, float]], is_relative: bool = False) -> tuple[float, bool]:
    """The share of rows in which the first follows from the others, and whether as a quotient."""
    hits, rows = [0] * 4, 0
    for (said, slack), (top, top_slack), (bottom, bottom_slack) in zip(*columns, strict=True):
        if top > 0 and bottom > 0 and not math.isnan(said):
            rows += 1
            quotient = top / bottom
            error = quotient * (0.002 + min(0.03, top_slack / top + bottom_slack / bottom))
            change, difference = abs(quotient - 1), abs(top - bottom)
            ways = [(quotient, error), (change, error), (100 * change, 100 * error)]
            ways.append((difference, top_slack + bottom_slack))
            for index, (expected, tolerance) in enumerate(ways[:2] if is_relative else ways):
                hits[index] += abs(abs(said) - expected) <= slack + tolerance
    return max(hits) / max(rows, 1), hits[0] == max(hits)
