"""Columns whose cells each hold several figures, made into a column for each."""

import re
from collections.abc import Callable
from dataclasses import replace

from benchloom.parse.tables.finding.grid import Grid
from benchloom.parse.words import cells
from benchloom.parse.words.headings import (
    MEASURES,
    STATISTICS,
    is_measured,
    name_of_unit,
    parse_heading,
    snake_case,
)
from benchloom.parse.words.names import are_sides, is_setting

_PAIR = re.compile(r"(\w+) \((\w+)\)")
_QUANTITIES = re.compile(rf"(?i)\b(?:{'|'.join(sorted(MEASURES))}|speed|rate)\b|[(\[][ /,]*[)\]]")


def split_shared_cells(grid: Grid, free: list[int]) -> Grid:
    """Split cells of two sides (`12.5 → 10.1 ms`) or two quantities (`12.5 ms / 3 GB/s`)."""
    for index in reversed(free):
        heading = grid.header[index]
        pair = _PAIR.search(heading)
        split = _in_brackets if pair and are_sides([*pair.groups()]) else cells.figures_in
        filled = [cell for cell in grid.distinct(index) if not cells.is_gap(cell)]
        shared = [cell for cell in filled if split(cell)]
        if len(shared) * 2 > len(filled) and len({len(split(cell)) for cell in shared}) == 1:
            names = _headings(heading, shared[0], grid.caption)
            if pair and split is _in_brackets:
                names = [heading.replace(pair[0], side) for side in pair.groups()]
            grid = _split(grid, index, names, split) if names else grid
    return grid


def _in_brackets(cell: str) -> list[str]:
    slashed = re.sub(r" ?\(([\d.]+ ?[a-zµ]*)\)$", r" / \1", cell)
    return cells.figures_in(slashed) or cells.figures_in(cell)


def _headings(heading: str, cell: str, caption: str) -> list[str]:
    """A heading for each figure of the cell, or none where nothing says what they are."""
    figures = cells.figures_in(cell)
    if cells.ARROW.search(cell):
        if not re.search(r"[.a-zµ%]", cell) and is_setting(snake_case(heading)):
            return []  # a shape: `64 → 128`
        chain = re.search(rf"\w[\w.]*(?:{cells.ARROW.pattern}\w[\w.]*)+", heading)
        sides = cells.ARROW.split(chain[0]) if chain else []
        sides = sides if len(sides) == len(figures) else cells.sides_of_arrows(len(figures))
        rest = re.sub(r"[(\[][ ,]*[)\]]", "", heading.replace(chain[0], "") if chain else heading)
        return [f"{side} {rest}".strip() for side in sides]
    # `PR: solve s / peak GiB`, or `PR` under a title that ends in `(tokens/s · latency)`.
    titled = ((heading, own) for own in re.findall(r"\(([^()]+)\)", caption))
    for side, listed in (heading.rpartition(": ")[::2], *titled):
        parts = [parse_heading(part) for part in re.split(" [/·] ", listed)]
        has_units = (
            own.unit or cells.unit_of(cell) for own, cell in zip(parts, figures, strict=False)
        )
        if len(parts) == len(figures) and all(map(is_measured, parts)) and all(has_units):
            return [f"{side} {part}".strip() for part in re.split(" [/·] ", listed)]
    units = list(map(cells.unit_of, figures))
    if len(set(units) - {""}) == len(units):
        label = _QUANTITIES.sub("", _QUANTITIES.sub("", heading)).strip(" /,")
        return [f"{label} {name_of_unit(u)}".strip() for u in units]
    # `TTFT p50 / p99 (ms)`
    names = re.search(rf"\w+(?: ?/ ?\w+){{{len(figures) - 1}}}", heading)
    if names and not cells.unit_of(f"1 {names[0]}"):
        return [heading.replace(names[0], name.strip()) for name in names[0].split("/")]
    for names in re.findall(rf"\w+(?: ?/ ?\w+){{{len(figures) - 1}}}", caption):
        if len(said := re.split(" ?/ ?", names)) == len(STATISTICS & set(map(snake_case, said))):
            return [f"{heading} {part}" for part in said]
    are_values = sum("." in figure for figure in figures) and not is_setting(snake_case(heading))
    return [heading, f"{heading} other"] if are_values and len(figures) == 2 else []


def _split(
    grid: Grid, index: int, names: list[str], figures_in: Callable[[str], list[str]]
) -> Grid:
    def split(row: list[str]) -> list[str]:
        figures = figures_in(row[index]) or re.split(f"{cells.ARROW.pattern}| / ", row[index])
        own = figures if len(figures) == len(names) else [row[index]] * len(names)
        return [*row[:index], *own, *row[index + 1 :]]

    rows = [row if row.damage else row._replace(cells=split(row.cells)) for row in grid.rows]
    header = [*grid.header[:index], *names, *grid.header[index + 1 :]]
    return replace(grid, header=header, rows=rows)
