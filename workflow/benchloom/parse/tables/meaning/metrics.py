"""A measured column's metric: its name, unit and direction."""

from collections import Counter
from collections.abc import Iterable

from benchloom.model.metrics import Metric
from benchloom.model.rows import READ_AS
from benchloom.model.settings.study_yaml import Column
from benchloom.model.units import Unit, parse_unit
from benchloom.parse.reading import Reading
from benchloom.parse.tables.meaning.columns import TableColumn, with_role
from benchloom.parse.words import headings
from benchloom.parse.words.figures import unit_stated
from benchloom.parse.words.headings import direction, parse_heading, snake_case
from benchloom.parse.words.names import SIDES

_PERCENT = parse_unit("%")


def describe_metric(column: TableColumn, caption: str) -> None:
    given, heading = column.given or Column(""), column.heading
    unit = heading.unit if given.unit is None else parse_unit(given.unit)
    written = Counter(found.unit for found in column.numbers if found.unit)
    if not (unit or written or heading.unknown_unit) and (stated := unit_stated(caption)):
        is_bare = column.rivals or heading.words <= headings.STATISTICS | headings.STEPS | SIDES
        is_statistic = heading.words & headings.STATISTICS - {"min", "max"}
        if is_bare or is_statistic or headings.fits_unit(heading, stated):
            unit = headings.unit_in(stated)
    known = (found.base for text, _ in written.most_common() if (found := headings.unit_in(text)))
    in_cells = next(known, None)
    if unit and unit.base == "1/s" and in_cells in ("B/s", "FLOP/s"):
        unit = None  # `mem/s` above `60 GB/s`: the cells know better
    base = unit.base if unit else in_cells or ""
    column.factor = unit.factor if unit else None if base else 1
    name = headings.name_of_unit(base) if column.variant else given.name or heading.name
    better = given.better or heading.better or direction(parse_heading(name), base)
    better = better or direction(heading, base) or parse_heading(caption).better
    if set(written) <= {"x", "×"} and "speedup" in snake_case(f"{caption} {column.text}"):
        better = better or ("higher" if written else None)
    is_percent = unit == _PERCENT or set(written) == {"%"}
    if is_percent and heading.words <= headings.TIME_WORDS | {"total"} and not column.given:
        # A share of the whole falls where everything else gets slower.
        name, better = f"{name}_share", "none"
    if not unit and in_cells is None:
        shared = [text for text in written if len(written) == 1 and text not in headings.MULTIPLES]
        column.unknown_unit = "".join(shared) or heading.unknown_unit
        if column.unknown_unit and not (heading.unknown_unit or column.given):
            name = snake_case(f"{name} {column.unknown_unit}")  # other units must not be pooled
    column.metric = headings.plain_metric(name or headings.name_of_unit(base), base, better)
    if given.exact is not None:
        column.metric = column.metric._replace(exact=given.exact)


def settle_metrics(
    columns: list[TableColumn], listed: tuple[Column, ...], line: int, reading: Reading
) -> None:
    """Give each measured column a metric of its own name, so that no two are pooled."""
    measured = [c for c in with_role(columns, "metric", "check") if not c.is_of_rows]
    counts = Counter((c.metric.name, c.variant, str(c.keys)) for c in measured)
    taken: set[tuple[str, ...]] = set()
    unused = [entry for entry in listed if not any(column.given is entry for column in columns)]
    for column in measured:
        name, place = column.metric.name, (column.variant, str(column.keys))
        if counts[name, *place] > 1 and not column.given:
            name = snake_case(column.text)
        if (name, *place) in taken:
            name = f"{name}_{len(taken) + 1}"
        taken.add((name, *place))
        column.metric, factor = as_listed(column.metric._replace(name=name), unused)
        column.factor = factor or column.factor
        unknown = snake_case(column.unknown_unit)
        is_unit = unknown and unknown not in headings.STATISTICS - {"min"} and not column.variant
        if is_unit and headings.needs_unit(column.heading) and not (column.given or factor):
            message = f"{column.text!r} has the unknown unit {column.unknown_unit!r}"
            reading.warn_once(line, f"{message}, so its values are kept as written")
        in_cells = next((found.unit for found in column.numbers[:1]), "")
        spelled = column.factor and headings.spelling(Unit(column.metric.unit, column.factor))
        written = in_cells or spelled or ("" if column.variant else column.unknown_unit)
        note_unit(column.metric, written, reading)


def as_listed(metric: Metric, listed: Iterable[Column]) -> tuple[Metric, float | None]:
    """The metric as an entry of `columns:` describes it, and the factor of a unit that it adds."""
    for entry in (own for own in listed if snake_case(own.name) == metric.name and not own.header):
        unit = parse_unit(entry.unit) if entry.unit and not metric.unit else None
        base = unit.base if unit else metric.unit
        better = entry.better or direction(parse_heading(metric.name), base) or metric.better
        exact = metric.exact if entry.exact is None else entry.exact
        return Metric(metric.name, base, better, exact), unit.factor if unit else None
    return metric, None


def note_unit(metric: Metric, written: str, reading: Reading) -> None:
    """Record the unit as it was written, for the line that says how the file was read."""
    if written and isinstance(read_as := reading.facts.details.get(READ_AS), dict):
        read_as.setdefault("units", {}).setdefault(metric.name, written)
