"""Headers that take two lines: units under the names, or groups above them."""

from itertools import pairwise

from benchloom.parse.words.cells import is_absent
from benchloom.parse.words.headings import parse_heading, unit_in

_LONGEST_UNIT = 20
_NO_UNIT = frozenset(["unit", "units", "#", "count", "text"])


def with_units(header: list[str], below: list[str]) -> list[str] | None:
    """The header with the units that stand under it, if that is all that the row below holds."""
    if len(below) > len(header) or any(len(cell) > _LONGEST_UNIT for cell in below):
        return None
    units = ["" if is_absent(c) or c.lower() in _NO_UNIT else c.strip("()[]") for c in below]
    others = [cell for cell, unit in zip(below, units, strict=True) if unit and not unit_in(unit)]
    if not any(map(unit_in, units)) or not all(cell[0] in "([" for cell in others):
        return None
    units += [""] * (len(header) - len(units))
    return [
        f"{name} ({unit})" if unit and parse_heading(name).unit != unit_in(unit) else name
        for name, unit in zip(header, units, strict=True)
    ]


def with_groups(above: list[str], header: list[str]) -> list[str] | None:
    """The header with the groups that span it, as merged cells or as a name over each turn."""
    named, groups = [name for name in header if name], [group for group in above if group]
    repeated = next((name for name in named if named.count(name) > 1), "")
    # `Real (%)` starts a turn as `Real (s)` does.
    starts = [name.partition(" (")[0] == repeated.partition(" (")[0] for name in header]
    spare = len(groups) - sum(starts)
    if len(above) != len(header) and repeated and 0 <= spare <= max(1, header.count("")):
        turns = iter(groups[spare:])
        above = [next(turns) if is_start else "" for is_start in starts]
    lacks_names = any(group and not name for group, name in zip(above, header, strict=False))
    needs_groups = repeated or (lacks_names and not all(above))
    if len(above) != len(header) or len(groups) < 2 or not needs_groups:
        return None
    above = list(above)
    for index, (over, after) in enumerate(pairwise([*above])):
        if over and after[:1] == "(" and unit_in(after.strip("()")):  # `Time | (ms)`
            above[index : index + 2] = f"{over} {after}", ""
    merged, group = [], ""
    for over, name in zip(above, header, strict=True):
        group = over or group
        merged.append(f"{group} {name}".strip())
        # A name that spans both lines is no group.
        group = group if name else ""
    # A heading that is repeated within one group is only repeated.
    is_distinct = all(merged.count(name) == 1 for name in merged if name)
    return merged if is_distinct or not repeated else None
