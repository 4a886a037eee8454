"""Headings that give a setting or a run, and the one quantity that a corner or a title names."""

from benchloom.parse.tables.finding.grid import Grid
from benchloom.parse.tables.meaning.arithmetic import is_derived
from benchloom.parse.tables.meaning.columns import TableColumn, with_role
from benchloom.parse.words.figures import quantity_in
from benchloom.parse.words.headings import STATISTICS, is_measured, parse_heading, snake_case
from benchloom.parse.words.names import is_setting, swept


def take_sweep(columns: list[TableColumn]) -> None:
    """Take the numbers in headings such as `bs=1 | bs=8` or `Run 1 (ms)` as a param or a run."""
    free = [c for c in with_role(columns, "", "metric", "param") if c.has_values]
    free = [column for column in free if column.index or is_measured(column.heading)]
    found = {c: own for c in free if not c.has_role_given and (own := swept(c.text))}
    keys = {own.key for own in found.values()}
    start = min((column.index for column in found), default=0)
    others = [c for c in free if c not in found and (c.digits > 2 or c.index > start)]
    statistics = [column for column in others if column.heading.words & STATISTICS]
    # Beside `default` or a speed-up, `2 threads | 4 threads` are sides.
    if len(keys) != 1 or len({own.number for own in found.values()}) < 2 or others != statistics:
        return
    key, corner = keys.pop(), columns[next(iter(found)).index - 1]
    down, _, across = corner.text.replace(" / ", "\\").partition("\\")
    if not (key or across or corner.numbers) and is_setting(snake_case(down)):
        down, across = "", down  # the corner names the row of numbers
    if across and not key:
        corner.name = down.strip()
    for column, own in found.items():
        column.take_as("metric", "its heading gives a setting or a run, as those beside it do")
        column.keys = {key or snake_case(across) or "x": own.number}
        column.reword(own.rest)
    said = parse_heading(next(iter(found.values())).rest)
    for column in statistics:
        is_in_unit = column.heading.unit in (said.unit, None)
        if is_in_unit and column.heading.words - STATISTICS <= said.words:
            column.take_as("ignore", "it sums up the columns beside it")


def lend_quantity(columns: list[TableColumn], grid: Grid) -> str | None:
    """Add the corner's or the title's quantity to the headings. None if any names its own."""
    values = [c for c in with_role(columns, "metric") if not is_derived(c, frozenset())]
    if grid.is_typed or not values or any(c.is_measure or c.is_of_rows for c in values):
        return None
    corner = columns[max(values[0].index - 1, 0)]
    quantity = (
        "" if any(own.unit for c in values for own in c.numbers) else quantity_in(grid.caption)
    )
    # A measure that a title merely mentions may be of any column.
    is_titled = len(grid.title.split()) < 5 and quantity in snake_case(grid.title).split("_")
    if corner.heading.unit and corner.role == "param" and not corner.numbers:
        quantity, corner.name = corner.text, ""
    elif not (parse_heading(quantity).unit or (is_titled and quantity != "speedup")):
        quantity = ""
    for column in values if quantity else ():
        column.reword(f"{column.worded} {quantity}".strip())
    return quantity
