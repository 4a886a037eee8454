"""Columns or rows that hold one quantity under different labels, which are then variants."""

import re
from collections import defaultdict
from itertools import permutations

from benchloom.model.metrics import Better
from benchloom.model.rows import OF_SIDES
from benchloom.model.settings.baseline import LISTED_FIRST
from benchloom.model.settings.study_yaml import Column
from benchloom.parse.reading import Reading
from benchloom.parse.tables.finding.grid import Grid
from benchloom.parse.tables.meaning.arithmetic import Ratio, is_derived, row_compared_with
from benchloom.parse.tables.meaning.columns import TableColumn, with_role
from benchloom.parse.tables.meaning.metrics import as_listed
from benchloom.parse.tables.meaning.side_labels import Labelled, labelled, under_label
from benchloom.parse.words import headings, names
from benchloom.parse.words.headings import SPREADS, STATISTICS, snake_case

_IMPLEMENTED_BY = headings.words("backend impl implementation provider framework library engine")
_SETTING = re.compile(r"(?i)^\d+$|(?:=|\b(?:bs|bsz|batch|size|len|[nmk])[ _]?)\d")
_COMPARES = "it compares the sides, which benchloom does itself"


def take_sides(
    columns: list[TableColumn],
    ratios: list[Ratio],
    grid: Grid,
    listed: tuple[Column, ...],
    reading: Reading,
    quantity: str | None,
) -> None:
    """Find the sides. Only a matrix has a `quantity`, which may be empty."""
    free = [column for column in with_role(columns, "metric") if not column.given]
    labels = frozenset().union(*(column.heading.words for column in free)) - names.RATIOS
    work = [c for c in free if c.metric.unit.endswith("s") and headings.names_kernel(c.heading)]
    derived = [column for column in free if is_derived(column, labels) and column not in work]
    free = [column for column in free if column not in derived]
    if derived and not free and reading.sides and not any(c.given for c in columns):
        for column in derived:
            column.take_as("ratio", _COMPARES)
        return
    stated = [c for c in columns if c.variant or (c.given and c.role == "variant")]
    by_unit = defaultdict(list)
    for column in () if stated else free or derived:
        in_cells = "" if column.heading.unknown_unit else column.unknown_unit
        by_unit[column.metric.unit, in_cells].append(column)
    groups = list(filter(None, map(labelled, by_unit.values())))
    if whole := [Labelled(c, c.worded, c.heading) for c in free if c.is_of_rows and c.worded]:
        groups = [whole] if whole[1:] and not stated else []
    in_rows = _sides_in_rows(columns, grid, is_matrix=quantity is not None and not derived)
    has_units = any(column.metric.unit for column in free)
    sure = [
        own
        for group in groups
        if _are_surely_sides(group, grid, in_rows, has_units=has_units)
        for own in group
    ]
    labels_known = {own.label.lower() for own in sure}
    for group in groups:
        if {own.label.lower() for own in group} <= labels_known:
            sure += [own for own in group if own not in sure]
    # Bare numbers are of the sides only under the labels that the values with units have.
    if known := {own.label.lower() for own in sure if own.column.metric.unit}:
        sure = [own for own in sure if own.label.lower() in known]
    for column in stated:
        if column.variant and (own := under_label(column, column.variant)):
            _take(own)
    has_sides = sure or any(column.variant for column in stated)
    if not (has_sides or _take_rows(columns, in_rows, free, derived, grid, reading)):
        sure = _likely_sides(
            groups, columns, bool(free and (derived or with_role(columns, "ratio"))), grid, reading
        )
    elif not has_sides and quantity is not None and free[1:] and len(by_unit) == 1:
        _take_as_cases(free, columns, quantity)
    spellings = {own.label.lower(): own.label for own in reversed(sure)}
    for own in sure:
        _take(own._replace(label=spellings[own.label.lower()]))
    if any(column.variant for column in columns):
        _check_by_speedups(ratios, listed, grid.line, reading)
        _settle_the_rest(columns, derived, grid.line, reading)
        for label in [own.label for own in sure if names.is_reference(own.label)][:1]:
            reading.facts.details.setdefault(LISTED_FIRST, label)
    if not grid.is_typed:
        _match_earlier_sides(columns, grid.line, reading)


def _sides_in_rows(
    columns: list[TableColumn], grid: Grid, *, is_matrix: bool
) -> TableColumn | None:
    """The column of names that are sides, by its cells, by a row of ratios or by its heading."""
    texts = [c for c in with_role(columns, "param") if not (c.given or c.numbers or grid.is_minor)]
    unique = [column for column in texts if len(column.filled) == len(grid.rows) > 1]
    # `Baseline` among the categories of unlike rows is no side.
    found = [c for c in unique or texts if names.are_sides(c.filled) and len(c.filled) < 20]
    found += [column for column in texts if column.text == grid.compared and column.filled[1:]]
    named = names.COMPARED if is_matrix else _IMPLEMENTED_BY
    return next(iter(found + [c for c in unique if snake_case(c.name) in named]), None)


def _are_surely_sides(
    group: list[Labelled], grid: Grid, in_rows: TableColumn | None, *, has_units: bool
) -> bool:
    """Whether their labels or the author's arithmetic say so, and more plainly than the rows."""
    labels, first = [own.label for own in group], group[0].column
    pairs = permutations(group, 2)
    is_compared = any(b.column in a.column.rivals and a.label != b.label for a, b in pairs)
    is_named = first.metric.unit or first.is_of_rows or all(o.column.is_measure for o in group)
    # Among many bare numbers some fit by chance, and `% of cuBLAS` is no side beside a rate.
    is_chance = (grid.is_typed and not grid.is_from_lines) or (has_units and not is_compared)
    if grid.is_minor or (
        is_chance and not is_named and not (names.are_sides(labels) and len(labels) == 2)
    ):
        return False
    if in_rows and (names.are_sides(in_rows.filled) or in_rows.text == grid.compared):
        return is_compared or names.are_sides([own.column.text for own in group])
    return is_compared or names.names_sides(labels) or first.is_of_rows


def _take(own: Labelled) -> None:
    column, given = own.column, own.column.given or Column("")
    unit = column.metric.unit
    better = given.better or column.heading.better or headings.direction(own.quantity, unit)
    metric = headings.plain_metric(own.quantity.name, unit, better or column.metric.better)
    column.variant, column.metric = own.label, metric._replace(exact=column.metric.exact)
    if not (column.rivals or column.given):
        column.rule = "one quantity under several labels"


def _take_as_cases(results: list[TableColumn], columns: list[TableColumn], quantity: str) -> None:
    """Make a matrix's columns into cases, as its rows are the sides."""
    key = "case" if with_role(columns, "param", "subject") else "subject"
    for column in (column for column in results if column.metric.unit and not column.keys):
        name = headings.parse_heading(quantity).name or headings.name_of_unit(column.metric.unit)
        column.keys, column.metric = {key: column.text}, column.metric._replace(name=name)


def _likely_sides(
    groups: list[list[Labelled]],
    columns: list[TableColumn],
    has_ratio: bool,
    grid: Grid,
    reading: Reading,
) -> list[Labelled]:
    """The columns to take as sides without proof. Where that is too bold, they are offered."""
    found = [own for group in groups for own in group]
    if all(_SETTING.search(own.label) for own in found):
        return []
    taken, labels = [own.column for own in found], dict.fromkeys(repr(own.label) for own in found)
    others = [column for column in with_role(columns, "metric") if column not in taken]
    if grid.separator in "| ":
        others = [c for c in others if not any(under_label(c, own.label) for own in found)]
    has_others = not all(column.heading.words & STATISTICS for column in others)
    if len(found) < len(labels) * len({own.quantity.name for own in found}) and has_others:
        return []  # sides would all have the same quantities
    if has_ratio and len(groups) == 1 and not grid.is_typed:
        return found
    if (
        has_others
        or grid.is_from_lines
        or grid.is_minor
        or not all(column.metric.unit for column in taken)
    ):
        is_directed = all(column.metric.better != "none" for column in taken)
        for way in ("",) if is_directed else ("lower", "higher"):
            keys = {"role": "variant"} | ({"better": way} if way else {})
            entries = [own.column.entry(own.label, **keys) for own in found]
            when = f", if {way} is better" if way else ""
            reading.offer(f"to compare {', '.join(labels)}{when}", {"columns": entries})
        return []
    remedies = {"if they are not": {"columns": [column.entry(role="metric") for column in taken]}}
    for own in [c for c in with_role(columns, "param") if c.filled[1:] and not c.numbers][:1]:
        remedies["if the rows are"] = {"columns": [own.entry(role="variant")]}
    reading.guess(grid.line, f"{', '.join(labels)} are taken as sides", remedies, OF_SIDES)
    return found


def _check_by_speedups(
    ratios: list[Ratio], listed: tuple[Column, ...], line: int, reading: Reading
) -> None:
    """Take the baseline or the direction from a speed-up, and doubt a unit that contradicts it."""
    for ratio in (own for own in ratios if own.numerator and all(c.variant for c in own.pair)):
        named = [column for column in ratio.pair if names.is_baseline(column.variant)]
        named = named or [column for column in ratio.pair if not names.is_candidate(column.variant)]
        baseline, metric = (named or ratio.pair)[0], as_listed(ratio.pair[0].metric, listed)[0]
        said: Better = "lower" if ratio.numerator is baseline else "higher"
        if metric.better == "none":
            for column in ratio.pair if len(named) == 1 else ():
                column.metric = column.metric._replace(better=said)
        elif said != metric.better and len(named) != 1:
            baseline = next(column for column in ratio.pair if column is not baseline)
        elif said != metric.better and not any(entry.better for entry in listed):
            remedies = {
                f"if {way} is better": {"columns": [{"name": metric.name, "better": way}]}
                for way in (said, metric.better)
            }
            message = f"{ratio.column.text!r} says that {said} is better for {metric.name}"
            reading.guess(line, f"{message}, and its name or unit says the opposite", remedies)
        reading.facts.details.setdefault(LISTED_FIRST, baseline.variant)


def _match_earlier_sides(columns: list[TableColumn], line: int, reading: Reading) -> None:
    """Rename sides that an earlier table spells differently: `main`, `main (a1b2c3)`."""
    in_rows = [name for column in with_role(columns, "variant") for name in column.filled]
    own = in_rows or list(dict.fromkeys(column.variant for column in columns if column.variant))
    if not own:
        return
    earlier = reading.sides = reading.sides or own
    spelled: dict[str, str] = {}
    for name in (name for name in own if name not in earlier):
        alike = [side for side in earlier if side not in own and names.is_same_side(name, side)]
        spelled[name] = alike[0] if len(alike) == 1 and alike[0] not in spelled.values() else name
    for column in columns:
        column.variant = spelled.get(column.variant, column.variant)
        column.renamed = spelled if column.role == "variant" else {}
    if set(earlier).isdisjoint(renamed := [spelled.get(name, name) for name in own]) and own[1:]:
        message = f"this table compares other sides than the first: {', '.join(renamed)}"
        reading.guess(line, message, {"to compare those": {"baseline": renamed[0]}}, kind="")


def _settle_the_rest(
    columns: list[TableColumn], derived: list[TableColumn], line: int, reading: Reading
) -> None:
    """Give a role to the columns that stand beside those of the sides."""
    sides = [column for column in columns if column.variant]
    variants = list(dict.fromkeys(column.variant for column in sides))
    candidates = [name for name in variants if not names.is_baseline(name)] or variants
    spelled = tuple(map(snake_case, variants))
    for column in columns:
        is_left = column.index < sides[0].index
        winners = [snake_case(cell).startswith(spelled) for cell in column.filled]
        is_setting = column.metric.unit in ("", "B") or names.is_setting(column.heading.name)
        is_alike = column.metric.unit == sides[0].metric.unit != ""
        named = [own for name in variants if (own := under_label(column, name))]
        if column.role == "variant":
            column.role, column.name = "param", f"row_{column.name}"
        elif column.role == "check":
            column.checked = tuple([own.label for own in named] or candidates)
        elif column.given or column.variant:
            continue
        elif column in derived or (not is_left and sum(winners) * 2 > len(winners)):
            column.take_as("ratio", _COMPARES)
        elif column.role != "metric":
            continue
        elif is_left and is_setting and not named:
            column.take_as("param", "a number to the left of the sides")
        elif column.heading.words & SPREADS:
            column.take_as("ignore", "a spread is never a sample")
        elif named:
            _take(max(named, key=lambda own: len(own.label)))
        elif is_alike and "pr" in column.heading.words:
            column.variant, column.metric = column.text, sides[0].metric
        else:
            # As a metric of one side alone, it changes no verdict.
            column.variant, column.rule = candidates[-1], "it names no side, so it is the last's"
            if is_alike:
                message = f"{column.text!r} names no side, so it counts for {column.variant!r}"
                reading.warn_once(line, message)
            if any(own.metric.name == column.metric.name for own in sides):
                column.metric = column.metric._replace(name=f"other_{column.metric.name}")


def _take_rows(
    columns: list[TableColumn],
    chosen: TableColumn | None,
    results: list[TableColumn],
    derived: list[TableColumn],
    grid: Grid,
    reading: Reading,
) -> bool:
    """Take a column of names such as Before and After, or of rows that a speed-up compares."""
    stated = with_role(columns, "variant")
    texts = [c for c in with_role(columns, "param") if not (c.given or c.numbers)]
    unique = [column for column in stated or texts if len(column.filled) == len(grid.rows)]
    rows = (row_compared_with(ratio, result, grid) for ratio in derived for result in results)
    base = next((row for row in rows if row is not None), None)
    column = next(iter(stated), chosen) or next(iter(unique if base is not None else ()), None)
    if column is None or any(other.pattern for other in columns):
        return False
    if not stated:
        column.take_as("variant", "its cells name sides" if chosen else "a speed-up compares rows")
    column.name = column.name or "variant"
    if reading.facts.typed:
        first = grid.rows[base or 0]
        reading.facts.details.setdefault(LISTED_FIRST, (first.cells[column.index :] or [""])[0])
    if not reading.facts.typed or (stated and not column.given and base is None):
        return len(column.filled) > 1
    # With a row for each side, what differs between the rows only describes the sides.
    for other in with_role(columns, "param") if column in unique else ():
        name = snake_case(other.name)
        is_work = name in names.SUBJECTS or (names.is_setting(name) and not other.has_fractions)
        if other.filled[1:] and not (other.given or is_work):
            other.take_as("ignore", "it describes the sides")
    for ratio in derived if results and (chosen or base is not None) else ():
        ratio.take_as("ratio", _COMPARES)
    return len(column.filled) > 1
