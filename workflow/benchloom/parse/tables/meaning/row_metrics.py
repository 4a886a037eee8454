"""Tables whose rows name their metrics: `metric | value | unit`, `metric | before | after`."""

import re
from dataclasses import replace
from typing import cast, get_args

from benchloom.model import metrics
from benchloom.model.metrics import Better, Metric
from benchloom.model.settings.study_yaml import Column
from benchloom.parse.reading import Reading
from benchloom.parse.tables.finding.grid import Grid, Row
from benchloom.parse.tables.meaning.arithmetic import is_derived
from benchloom.parse.tables.meaning.columns import TableColumn, with_role
from benchloom.parse.tables.meaning.metrics import as_listed, note_unit
from benchloom.parse.words import cells, headings, names
from benchloom.parse.words.figures import unit_stated
from benchloom.parse.words.headings import MULTIPLES, STATISTICS, parse_heading, snake_case

# Further headings of a table with a row for each value, as benchloom's own has.
_DESCRIBING = ("better", "exact", "kind", "params", "method")
_ORIGIN = frozenset(["study", "source", "line", "format"])
_PHASES = headings.STEPS - headings.STEPS_OR_WAYS
_MEANS = ("avg", "mean", "average")
# In `A100, 80 GB` the unit is that of the number, and not of the row.
_AMOUNT = re.compile(r"(?i)(?<![\w.])[\d.]+ ?(?:[kmgt]i?b|[kmg]hz|w)(?![\w/])")


def take_row_metrics(columns: list[TableColumn], grid: Grid) -> None:
    """Find the column that names each row's metric, and the columns of those metrics' values."""
    titled = {re.sub("^metric_|(?<=unit)s$", "", snake_case(c.text)): c for c in columns}
    named = next((c for c in columns if c.heading.name in ("metric", "metric_name")), None)
    if "value" in titled and (named or "unit" in titled):
        values = [titled["value"]]
        _take_describing(titled)
    else:
        named = named or (columns[0] if _names_metrics(columns[0], grid) else None)
        free = [c for c in with_role(columns, "", "metric") if c is not named and c.has_values]
        labels = frozenset().union(*(column.heading.words for column in free)) - names.RATIOS
        beyond = [column for column in free if named and column.index > named.index]
        values = [column for column in beyond or free if not is_derived(column, labels)]
        are_statistics = all(c.heading.words <= STATISTICS and not c.heading.unit for c in values)
        are_measures = any(column.is_measure for column in values) and not are_statistics
        if are_measures or not (named and values) or named.given or names.are_sides(named.filled):
            return
        # Prefill is no alternative to decoding.
        are_phases = values[1:] and all(c.heading.words <= _PHASES for c in values)
        for column in values if are_statistics or are_phases else ():
            if are_phases:
                column.keys = {"phase": column.text}
            elif snake_case(column.text) not in _MEANS:
                column.statistic = column.text
            column.reword("")
    for column in values:
        column.take_as("metric", "it holds the values of the metrics that the rows name")
        column.is_of_rows = True
    for own, name in ((named, "metric"), (titled.get("unit"), "unit")):
        if own:
            own.name = name
            own.take_as("describing", f"it gives each row's {name}")


def _take_describing(titled: dict[str, TableColumn]) -> None:
    for name in titled.keys() & _DESCRIBING:
        titled[name].name = name
        titled[name].take_as("describing", "a heading of a table with a row for each value")
    for name in (
        titled.keys() & {*_ORIGIN, "variant", "revision"} if titled.keys() > _ORIGIN else ()
    ):
        if name in _ORIGIN or len(titled[name].filled) < 2:
            titled[name].take_as("origin", "where a row came from says nothing of its case")


def _names_metrics(column: TableColumn, grid: Grid) -> bool:
    """Whether its cells have units or measures, or else each row has a unit of its own."""
    if column.numbers or snake_case(column.text) in names.SUBJECTS:
        return False
    named = [parse_heading(_AMOUNT.sub("", cell)) for cell in column.filled]
    count = sum(bool(own.unit) or own.name in headings.MEASURES for own in named)
    units = {frozenset(map(cells.unit_of, row.cells[1:])) - {""} for row in grid.rows[:300]}
    return count * 2 >= len(named) > 0 or (len(units) > 1 and all(len(own) == 1 for own in units))


class RowMetrics:
    """Makes a column of such values into the column of one row's metric."""

    def __init__(
        self, columns: list[TableColumn], grid: Grid, listed: tuple[Column, ...], reading: Reading
    ) -> None:
        self._describing = with_role(columns, "describing")
        self._listed, self._reading, self._stated = listed, reading, unit_stated(grid.caption)
        # A failure has no unit, so it takes that of its metric's other values.
        self._units = {
            self.said(row).get("metric", ""): self.said(row).get("unit") or found.unit
            for row in grid.rows
            for column in columns
            if column.is_of_rows and not row.damage
            if (found := cells.quantity(row.cells[column.index])) and found.unit not in MULTIPLES
        }

    def said(self, row: Row) -> dict[str, str]:
        return {column.name: row.cells[column.index] for column in self._describing}

    def column_in(self, row: Row, column: TableColumn) -> TableColumn:
        said, found = self.said(row), cells.quantity(row.cells[column.index])
        name, better = said.get("metric", ""), said.get("better", "")
        if name == "accuracy" and not found:
            return replace(column, role="check", metric=metrics.ACCURACY, blank="ok")
        in_cell = self._units.get(name, "") if found is None else found.unit
        unit = said.get("unit") or ("" if in_cell in MULTIPLES else in_cell)
        heading = parse_heading(name)
        if not (unit or heading.unit) and headings.fits_unit(heading, self._stated):
            unit = self._stated
        metric, factor, _ = headings.named_metric(f"{column.statistic} {name}".strip(), unit)
        if better in get_args(Better):
            # A table that gives directions is written with care, so its names are kept.
            metric, factor = (metric, factor) if unit else (Metric(name), 1)
            metric = metric._replace(name=name or metric.name, better=cast(Better, better))
        if exact := said.get("exact"):
            metric = metric._replace(exact=cells.is_pass(exact))
        metric, listed = as_listed(metric, self._listed)
        note_unit(metric, unit or headings.spelling(heading.unit), self._reading)
        factor = listed or factor
        return replace(
            column, metric=metric, factor=factor, unknown_unit=unit, has_status=bool(better)
        )
