"""A grid to its rows, whichever reader found it."""

from collections.abc import Iterable
from dataclasses import replace

from benchloom.model.columns import TABLES
from benchloom.model.errors import BenchloomError
from benchloom.model.settings.study_yaml import Column, ReadOptions
from benchloom.parse.reading import Note, Reading, refusal
from benchloom.parse.tables.body import read_body
from benchloom.parse.tables.finding.grid import Grid
from benchloom.parse.tables.meaning.columns import TableColumn, with_role
from benchloom.parse.tables.meaning.roles import assign_roles
from benchloom.parse.tables.rows import note_params
from benchloom.parse.words.figures import COMPARES
from benchloom.parse.words.headings import describes, letters, snake_case
from benchloom.parse.words.names import ROLE_BY_NAME, SIDES, TURN


def read_grids(
    grids: Iterable[Grid], options: ReadOptions, reading: Reading, known: Iterable[Column] = ()
) -> None:
    """Record the grids' rows. A tool's `known` columns replace those of study.yaml."""
    known, grids = tuple(known), list(grids)
    for grid in grids:
        present = tuple(c for c in known if any(describes(c, text) for text in grid.header))
        try:
            _read_grid(grid, replace(options, columns=present) if known else options, reading)
        except BenchloomError as error:
            reading.problems.append(refusal(error))
    header = list(dict.fromkeys(note.text for note in reading.notes if note.is_column))
    names = ["section", TURN, *header, *reading.names()]
    for entry in () if known or not header else options.columns:
        # A column that is to be ignored may well be in only one of the files.
        if entry.role != "ignore" and not any(describes(entry, name) for name in names):
            reading.warn_once(
                grids[0].line,
                f"`columns:` lists {entry.header or entry.name!r}, but the header has "
                f"{', '.join(map(repr, header))}: correct it, or give its `header:`",
            )


def _read_grid(grid: Grid, options: ReadOptions, reading: Reading) -> None:
    for name, own in TABLES.items():
        # The numbers of benchloom's derived tables would be misread as measurements.
        if name != "measurements" and set(grid.header) >= set(own):
            raise BenchloomError(f"this is benchloom's {name} table: read measurements.parquet")
    columns = assign_roles(grid, options.columns, reading) if grid.rows else []
    ignored = grid.ratio_rows
    if with_role(columns, "metric", "check"):
        note_params(grid, columns, reading)
        read_body(grid, columns, options, reading)
    elif reading.sides and with_role(columns, "ratio") and not _has_sides(columns):
        ignored = grid.rows  # they only compare the sides of an earlier table
    elif columns and not grid.is_minor:
        remedies = {"if the last is": {"columns": [columns[-1].entry(role="metric")]}}
        raise BenchloomError("no column of this table looks measured", grid.line, remedies)
    reading.notes += [Note(row.line, " ".join(row.cells), "ignored", COMPARES) for row in ignored]


def _has_sides(columns: list[TableColumn]) -> bool:
    return sum(bool(c.heading.words & SIDES) and c.role != "ratio" for c in columns) > 1


def with_params(grids: list[Grid], known: Iterable[Column]) -> list[Column]:
    """The `known` columns under these tables' headings, and every other one as a param."""
    named = {letters(column.header or column.name): column for column in known}
    columns = []
    for text in dict.fromkeys(text for grid in grids for text in grid.header if text):
        role = "ignore" if ROLE_BY_NAME.get(snake_case(text)) == "ignore" else "param"
        columns.append(replace(named.get(letters(text), Column(text, role=role)), header=text))
    return columns
