"""Which of a line's numbers are results, and what joins each to the one before it."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from benchloom.parse.lines.wording import (
    Label,
    is_known_key,
    is_measure,
    is_statistic,
    label_at_end,
)
from benchloom.parse.words.figures import PrintedNumber, figures
from benchloom.parse.words.headings import (
    MEASURES,
    STEPS,
    is_measured,
    names_kernel,
    parse_heading,
    words,
)
from benchloom.parse.words.names import METADATA, RATIOS, TALLY

_LIMITS = words("timeout interval eta remaining")
_OF_THE_MACHINE = re.compile(
    r"(?i)(?:cuda|rocm|hip) runtime$|^(?:total|free|available) (?:global )?mem|clock ?rate|\.\w+$"
    r"|^(?:cuda|cudnn|rocm|python)$|bus width"
)
_OF_SOFTWARE = re.compile(r"(?i)\b(?:versions?|driver|capability)\W+\w*\W*\d")
# A unit that we do not know, which shows by its slash or its word that it is one.
_OTHER_UNIT = re.compile(r" ?([A-Za-z]+(?:/[A-Za-z]+)+|cycles|W)\b(?! *[:=])")


class Joint(Enum):
    NONE = auto()
    # `2 ms -> 1 ms`
    CHANGE = auto()
    # `1 ms (was 2 ms)`
    BACK = auto()
    # `1 ms vs 2 ms`
    VERSUS = auto()
    # `1 / 2 ms`
    SLASH = auto()
    # `1  2 ms`
    SPACE = auto()


_JOINTS = {
    Joint.CHANGE: re.compile(r".*(?:→|->|=>)[^,;]*"),
    Joint.BACK: re.compile(r"[^\d]{0,40}\b(?:was|were|previously|from|instead of):? *"),
    Joint.VERSUS: re.compile(r".*\b(?:vs|versus|compared (?:to|with))\b[^,;]*"),
    Joint.SLASH: re.compile(r" */ *"),
    Joint.SPACE: re.compile(r"[\s|]+"),
}
COMPARING = (Joint.CHANGE, Joint.BACK, Joint.VERSUS)


@dataclass
class Value:
    figure: PrintedNumber
    label: Label
    joint: Joint
    # A unit that we do not know, such as `W`.
    other_unit: str = ""
    # The words just after it that say what it is of: `2 ms (CPU)`.
    tag: str = ""
    side: str = ""
    # From a line above, such as `Bandwidth (GB/s)`.
    heading: str = ""
    # It counts as a result only because it stands next to one.
    is_beside: bool = False

    @property
    def cell(self) -> str:
        return f"{self.figure.number} {self.figure.unit.rpartition(' ')[2]}".strip()


def joint_of(gap: str) -> Joint:
    return next((joint for joint, shape in _JOINTS.items() if shape.fullmatch(gap)), Joint.NONE)


def find_values(text: str, *, has_ratio: bool, takes_bare: bool) -> list[Value]:
    """The results of a line. Unless it `takes_bare` numbers, the first must plainly be one."""
    found, compared = _joined(text, list(figures(text)), has_ratio=has_ratio)
    values: list[Value] = []
    end = 0
    # Beside `driver 550`, `runtime 12.4` is a version too.
    found = [own for own in found if own.is_speed] if _OF_SOFTWARE.search(text) else found
    for earlier, figure in zip([None, *found], found, strict=False):
        gap = text[end : figure.start]
        other = None if figure.unit else _OTHER_UNIT.match(text, figure.end)
        value = Value(figure, label_at_end(gap), joint_of(gap) if values else Joint.NONE)
        if earlier and not text[earlier.end : figure.start].strip(" \t|"):
            value.label = Label("", gap, is_attached=False)  # a number is no label
        elif values:
            value.label = _completed(value.label, values[-1].label.text)
        # In `sleep 10 ms: 10.2 ms`, the first is part of the name.
        is_last = figure is found[-1]
        is_name = text.startswith(":", figure.end) and not is_last
        if other and (value.label.is_attached or "." in figure.number):
            value.other_unit = other[1]
        if not is_name and _is_result(
            value, values, is_compared=figure in compared, is_last=is_last, takes_bare=takes_bare
        ):
            values.append(value)
            end = other.end() if other and value.other_unit else figure.end
            value.figure = figure._replace(end=end)
    return values


def _joined(
    text: str, found: list[PrintedNumber], *, has_ratio: bool
) -> tuple[list[PrintedNumber], set[PrintedNumber]]:
    """The numbers with the units that they share (`2 -> 1 ms`), and those that are compared."""
    compared = set()
    for index in range(len(found) - 1, 0, -1):
        left, right = found[index - 1 : index + 1]
        gap = text[left.end : right.start]
        joint = joint_of(gap) if len(gap.split()) < 2 else Joint.NONE
        if joint is Joint.SLASH and "." in left.number:
            found[index - 1] = left._replace(unit=left.unit or right.unit)
        elif joint in COMPARING and (left.kind == right.kind or not (left.unit and right.unit)):
            pair = [own._replace(unit=own.unit or left.unit or right.unit) for own in (left, right)]
            found[index - 1 : index + 1] = pair
            # `4 -> 8` is more likely a changed setting.
            is_exact = any(own.may_be_measured or own.has_decimals(3) for own in pair)
            if pair[0].unit or has_ratio or is_exact:
                compared.update(pair)
    return found, compared


def _completed(label: Label, earlier: str) -> Label:
    """The label with the measure that an earlier one gave for both: `latency p50: 2, p99: 3`."""
    measure, _, last = earlier.rpartition(" ")
    are_alike = all(is_statistic(word) or word.lower() in STEPS for word in (last, label.text))
    is_shared = are_alike and is_measure(measure)
    return label._replace(text=f"{measure} {label.text}") if is_shared else label


def _is_result(
    value: Value, earlier: list[Value], *, is_compared: bool, is_last: bool, takes_bare: bool
) -> bool:
    figure, label = value.figure, value.label
    heading = parse_heading(label.text)
    is_work = figure.is_speed and (names_kernel(heading) or heading.name == "regression")
    is_ratio = heading.words & RATIOS and not (is_work or heading.words & MEASURES - {"speedup"})
    is_difference = figure.number.startswith("-") and figure.is_speed and earlier
    if is_difference or heading.words & _LIMITS:
        return False
    if figure.is_speed:
        return is_compared or not is_ratio
    is_chosen = is_known_key(label.text) and not is_measure(label.text) and label.is_attached
    if is_chosen or _OF_THE_MACHINE.search(label.text) or METADATA.fullmatch(heading.name):
        return False
    if value.joint in COMPARING and figure.kind == earlier[-1].figure.kind:
        return is_compared or bool(figure.unit)
    if is_compared:
        return label.is_attached or figure.unit not in ("%", "x", "×")
    if is_ratio or figure.unit in ("x", "×"):
        return takes_bare and not earlier and "." in figure.number
    if value.other_unit or (label.is_attached and heading.name in ("before", "after")):
        return True
    # Logs tell of many sizes that nobody measured.
    is_size = heading.unit and heading.unit.base == "B"
    if is_measured(heading._replace(unit=None) if is_size else heading) and len(label.text) < 60:
        is_set_off = label.is_attached or figure.unit or heading.unit
        return bool(is_set_off or "." in figure.number or (takes_bare and figure.may_be_measured))
    if figure.base == "B":
        is_memory = earlier and not label.is_attached and "i" in figure.unit
        return bool(is_memory or (takes_bare and "." in figure.number))
    if figure.unit and not label.is_attached:
        return False  # a share, or a clock's frequency
    if value.joint in (Joint.SPACE, Joint.SLASH) and not earlier[-1].figure.unit:
        return "." in figure.number or figure.may_be_measured  # the next of a row of numbers
    if takes_bare:
        is_count = is_last and label.is_attached and not TALLY.fullmatch(heading.name)
        return "." in figure.number or is_count or figure.may_be_measured
    return bool(earlier) and label.is_attached and "." in figure.number


def share_units_of_runs(values: list[Value]) -> None:
    """Give the unit at the end of `time: 1.5 1.6 1.7 s` to all of them."""
    for right, left in pairwise(values[::-1]):
        is_alike = len(left.figure.number) == len(right.figure.number) and not left.figure.unit
        if right.joint is Joint.SPACE and is_alike:
            left.figure = left.figure._replace(unit=right.figure.unit)
