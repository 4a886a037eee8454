"""Tables laid out for the eye, brought to a row for each case."""

import re
from collections import Counter
from dataclasses import replace

from benchloom.model.labels.params import encode_params
from benchloom.model.rows import OK
from benchloom.model.settings.study_yaml import Column
from benchloom.parse.tables.finding.grid import Grid, Row
from benchloom.parse.tables.finding.shared_cells import split_shared_cells
from benchloom.parse.tables.finding.wrapped import unwrapped
from benchloom.parse.text.numbers import is_number
from benchloom.parse.words import cells, headings, names
from benchloom.parse.words.headings import is_measured, parse_heading, snake_case, unit_in
from benchloom.parse.words.names import is_setting

_OUTCOMES = names.CHECKS | {"status", "success", "error"}
_WITH_UNIT = re.compile(r"(.+?) *[(\[]([^()\[\]]+)[)\]]")


def reshape(grid: Grid, listed: tuple[Column, ...]) -> Grid:
    """The grid with a row for each case. Columns whose role study.yaml gives stay as they are."""
    grid = _with_sections(unwrapped(grid))
    if {"value", "metric_value"} & set(map(snake_case, grid.header)):
        return _less_settings(grid)
    grid = _with_unit_of_sides(_less_comparing_rows(grid))
    given = [entry for entry in listed if entry.role]
    taken = [any(headings.describes(entry, text) for entry in given) for text in grid.header]
    grid = split_shared_cells(grid, [index for index, own in enumerate(taken) if not own])
    has_metrics = {"metric", "metric_name"} & set(map(snake_case, grid.header))
    return grid if has_metrics else _with_units_in_cells(grid)


def _less_comparing_rows(grid: Grid) -> Grid:
    """The grid without rows such as `speed-up`, which show that the other rows are sides."""
    sound = [row.cells for row in grid.rows if not row.damage]
    for at in range(len(grid.header) - 1):
        is_text = not any(map(cells.is_value, grid.distinct(at)))
        comparing = names.comparing_labels(sound, at) if is_text else set()
        if comparing and len(grid.distinct(at)) > len(comparing):
            rows = [row for row in grid.rows if row.damage or row.cells[at] not in comparing]
            gone = [row for row in grid.rows if not row.damage and row.cells[at] in comparing]
            return replace(grid, rows=rows, ratio_rows=gone, compared=grid.header[at])
    return grid


def _with_unit_of_sides(grid: Grid) -> Grid:
    """The grid with rows such as `main (ms)` and `PR (ms)` as sides, under the heading `(ms)`."""
    found = {cell: own for cell in grid.distinct(0) if (own := _WITH_UNIT.fullmatch(cell))}
    sides, units = {cell: own[1] for cell, own in found.items()}, {own[2] for own in found.values()}
    is_shared = len(found) == len(grid.distinct(0)) and len(units) == 1 and unit_in(*units)
    if not (is_shared and names.are_sides([*sides.values()])):
        return grid
    rows = [row._replace(cells=[sides.get(row.cells[0], ""), *row.cells[1:]]) for row in grid.rows]
    return replace(grid, header=[f"({units.pop()})", *grid.header[1:]], rows=rows)


def _with_sections(grid: Grid) -> Grid:
    """The grid with a column `section`, if rows of only a label head rows whose names recur."""
    label, rows, labels = "", [], []
    for row in grid.rows:
        if len(grid.header) > 1 and row.cells[0] and not any(row.cells[1:]):
            labels.append(label := row.cells[0])
        elif not label:
            return grid
        else:
            rows.append(row._replace(cells=[label, *row.cells]))
    sections = Counter(name for _, name in {tuple(row.cells[:2]) for row in rows})
    if len(set(labels)) < len(labels) or max(sections.values(), default=0) < 2:
        return grid
    rows = [row._replace(cells=[*row.cells[1:], row.cells[0]]) for row in rows]
    return replace(grid, header=[*grid.header, "section"], rows=rows)


def _less_settings(grid: Grid) -> Grid:
    """A table of names and values without its rows of settings, which become params."""
    titles = list(map(snake_case, grid.header))
    if titles[0] not in ("metric", "key") or titles[1:] not in (["value"], ["value", "unit"]):
        return grid
    rows, params = [], {}
    for row in grid.rows:
        heading, (value, *unit) = parse_heading(row.cells[0]), row.cells[1:] or [""]
        is_named = is_measured(heading) or any(map(unit_in, unit))
        if heading.name in _OUTCOMES and not (row.damage or is_number(value)):
            if heading.name == "error":
                value = "ok" if cells.is_no_error(value) else "failed"
            if outcome := cells.status_named(value):
                said = "ok" if outcome == OK else "failed"
                rows.append(row._replace(cells=["accuracy", said, *unit]))
        elif row.damage or is_named or (cells.is_value(value) and not is_setting(heading.name)):
            rows.append(row)
        elif is_setting(heading.name):
            params[heading.name] = value
    base = grid.base._replace(params=encode_params(params))
    is_same = rows in ([], grid.rows) or bool(grid.bulk)
    return grid if is_same else replace(grid, header=["metric", *titles[1:]], rows=rows, base=base)


def _with_units_in_cells(grid: Grid) -> Grid:
    """Move a `unit` column into the cells before it, and a `time_unit` into those of times."""
    parsed = [parse_heading(text) for text in grid.header]
    unit_of: dict[int, int] = {}
    for index in range(len(parsed)):
        found = re.fullmatch(r"(?:(.+)_)?units?", parsed[index].name)
        if found and not any(map(cells.unit_of, grid.distinct(index))):
            named = [i for i, heading in enumerate(parsed) if found[1] in heading.words]
            wanting = (i for i in named or [index - 1] if 0 <= i != index and not parsed[i].unit)
            unit_of |= dict.fromkeys(wanting, index)
        elif (
            not parsed[index].name
            and (units := grid.distinct(index))
            and all(headings.unit_in(own.rstrip(":")) for own in units)
        ):
            # Under no heading, `GB/s:` is for all the values after it.
            unit_of |= dict.fromkeys(range(index + 1, len(parsed)), index)
    if not unit_of:
        return grid
    kept = [index for index in range(len(parsed)) if index not in unit_of.values()]

    def joined(row: list[str], index: int) -> str:
        wants_unit = index in unit_of and is_number(row[index])
        return f"{row[index]} {row[unit_of[index]]}".strip(" :") if wants_unit else row[index]

    rows = [
        row if row.damage else Row(row.line, [joined(row.cells, index) for index in kept])
        for row in grid.rows
    ]
    return replace(grid, header=[grid.header[index] for index in kept], rows=rows)
