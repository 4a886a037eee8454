"""Any other table: CSV, TSV, Markdown, JSON Lines or Parquet, perhaps described by `columns:`."""

from dataclasses import replace
from typing import IO

from benchloom.model.errors import BenchloomError
from benchloom.model.labels.params import decode_params, encode_params
from benchloom.model.rows import READ_AS
from benchloom.model.settings.study_yaml import Column, ReadOptions
from benchloom.parse.format import CATCH_ALL_ORDER, Format, Streaming
from benchloom.parse.reading import Reading
from benchloom.parse.tables.finding.grid import Grid
from benchloom.parse.tables.finding.listed import listed_grid
from benchloom.parse.tables.finding.records import is_parquet, json_grids, parquet_grid
from benchloom.parse.tables.finding.reshape import reshape
from benchloom.parse.tables.finding.scan import first_grid, headed_grids
from benchloom.parse.tables.read import read_grids
from benchloom.parse.text.document import Document
from benchloom.parse.words.cells import is_value, unit_of
from benchloom.parse.words.headings import describes, is_measured, parse_heading
from benchloom.parse.words.names import TURN, are_sides

# With fewer lines, a table is read before Arrow has been imported.
LINES_FOR_BULK = 3000


def recognise(document: Document) -> bool:
    if document.is_claimed:
        return bool(_found(document))
    first = first_grid(document)
    return bool(
        (first and (_has_results(first) or _found(document)))
        or json_grids(document, Reading())
        or (document.options.columns and listed_grid(document, Reading()))
    )


def _found(document: Document) -> list[Grid]:
    if document.is_claimed:
        return [grid for grid in headed_grids(document) if _is_plainly_results(grid)]
    first = first_grid(document) if len(document.lines) > LINES_FOR_BULK else None
    if first and first.separator in ",;\t":
        from benchloom.parse.tables.finding.bulk import grids_in_bulk

        return grids_in_bulk(document, first) or headed_grids(document)
    return list(filter(_has_results, headed_grids(document)))


def _has_results(grid: Grid) -> bool:
    """Whether it is more than a Markdown table of words, such as one that describes the set-up."""
    is_named = any(is_measured(parse_heading(text)) for text in grid.header)
    with_numbers = (
        sum(cell[:1].isdigit() or is_value(cell) for cell in grid.distinct(index)) * 2
        > len(grid.distinct(index))
        for index in range(1, len(grid.header))
    )
    return grid.separator != "|" or is_named or any(with_numbers) or len(grid.header) < 2


def _is_plainly_results(grid: Grid) -> bool:
    is_drawn = grid.separator != " " and not any(row.damage for row in grid.rows)
    is_named = any(is_measured(parse_heading(text)) for text in grid.header)
    is_named = is_named or any(map(unit_of, grid.rows[0].cells))
    return is_drawn and (is_named or are_sides(grid.header))


def read(document: Document, reading: Reading) -> None:
    columns = document.options.columns
    grids = [_reshaped(grid, columns) for grid in _titled(_found(document))]
    # Of a table and some lines of JSON in one log, the smaller is the text around the other.
    trial = Reading()
    is_free = not (document.is_claimed or any(grid.bulk for grid in grids))
    records = json_grids(document, trial) if is_free else []
    is_json = records and document.text.lstrip()[0] in "{[" and document.text.rstrip()[-1] in "]}"
    if is_json or sum(len(grid.rows) for grid in records) > _lines(grids):
        grids = [reshape(grid, columns) for grid in records]
        reading.problems += trial.problems
    elif _lists_all_columns(columns, grids):
        listed = listed_grid(document, reading)
        grids = [listed] if listed else grids
    if not grids:
        wanted = f"rows of the {len(columns)} `columns:`" if columns else "a header above numbers"
        raise BenchloomError(f"no table was found: expected {wanted}")
    _read_grids(grids, document.options, reading)


def _lists_all_columns(columns: tuple[Column, ...], grids: list[Grid]) -> bool:
    """Whether they are for a table with no header, and no corrections of one that was found."""
    are_corrections = grids and all(
        column.unit or column.better or column.name in ("section", TURN) for column in columns
    )
    is_found = any(describes(c, text) for grid in grids for text in grid.header for c in columns)
    return bool(columns) and not (are_corrections or is_found)


def _titled(grids: list[Grid]) -> list[Grid]:
    """The grids titled by their first heading, if they differ only in it: `7B | old | new`."""
    corners = {grid.header[0] for grid in grids}
    if len(corners) > len({(grid.title, *grid.header[1:]) for grid in grids}) == 1:
        return [replace(grid, title=grid.header[0]) for grid in grids]
    return grids


def _reshaped(grid: Grid, columns: tuple[Column, ...]) -> Grid:
    shaped = reshape(grid, columns)
    return reshape(grid.whole(), columns) if grid.bulk and shaped.rows is not grid.rows else shaped


def _lines(grids: list[Grid]) -> int:
    return len({row.line for grid in grids for row in grid.rows})


def _read_parquet(stream: IO[bytes], options: ReadOptions, reading: Reading) -> None:
    _read_grids([reshape(parquet_grid(stream), options.columns)], options, reading)


def _read_grids(grids: list[Grid], options: ReadOptions, reading: Reading) -> None:
    reading.facts.typed = True
    reading.facts.details[READ_AS] = {}
    if len({grid.title for grid in grids}) > 1:
        for grid in (grid for grid in grids if grid.title):
            params = decode_params(grid.base.params) | {"section": grid.title}
            grid.base = grid.base._replace(params=encode_params(params))
    read_grids(grids, options, reading)


FORMAT = Format(
    "table",
    "Any CSV, TSV, Markdown, JSON Lines or Parquet table",
    recognise,
    read,
    CATCH_ALL_ORDER + 10,
    Streaming(is_parquet, _read_parquet),
)
