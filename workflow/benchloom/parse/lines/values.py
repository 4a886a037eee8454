"""Which of a line's numbers are results, and what joins each to the one before it."""

import re
from dataclasses import dataclass
from functools import lru_cache

from benchloom.parse.lines.wording import is_known_key, is_measure, is_statistic, label_at_end
from benchloom.parse.words.figures import PrintedNumber, figures
from benchloom.parse.words.headings import (
    SIZE_WORDS,
    STEPS,
    is_measured,
    names_kernel,
    parse_heading,
)
from benchloom.parse.words.names import METADATA, RATIOS

_LIMIT = re.compile(r"(?i)(?<![a-z])(?:timeout|interval|eta|remaining|checksum)(?![a-z])")
_OF_THE_MACHINE = re.compile(
    r"(?i)\b(?:version|driver|capability)s?\W+\d|(?:cuda|rocm|hip) runtime|clock ?rate|bus width"
    r"|^\W*(?:(?:total|free|available) (?:global )?mem|(?:cuda|cudnn|rocm|python): )"
)
# A unit that we do not know, which shows by its slash or its word that it is one.
_OTHER_UNIT = re.compile(r" ?([A-Za-z]+(?:/[A-Za-z]+)+|cycles|allocs|W|(?i:[mg]bps))\b(?! *[:=])")
# In place of one side's value: `10 ms -> OOM`.
_FAILURE = r"(?i:oom|fail(?:ed)?|crash(?:ed)?|error|timeout)\b(?! *[:=\d])"
_COMPARED_FAILURE = re.compile(
    rf"((?:(?<=[-=]> )|(?<=→ )){_FAILURE}|\b{_FAILURE}(?= (?:[-=]>|→) +\d))"
)
# `bs=8 (ms)` is a column's heading, and no time.
_ASSIGNED_IN_HEADING = re.compile(r"=\d+ \(\w+\)")
# In `bandwidth=10 repeat=0: 2.5 ms`, all that stands before the colon names the case.
_SETTING_BEFORE_RESULT = re.compile(r"=[\d.]+(?:,? \w+=\S+?)* *: +\d")
_JOINTS = {
    "change": re.compile(r".*(?:→|->|=>)[^,;]*"),
    "back": re.compile(r"[^\d]{0,40}\b(?:was|were|previously|from|instead of):? *"),
    "versus": re.compile(r".*\b(?:vs|versus|compared (?:to|with))\b[^,;]*"),
    "slash": re.compile(r" */ *"),
    "space": re.compile(r"[\s|]+"),
}
COMPARING = ("change", "back", "versus")
_NO_RATIOS = ("regression", "this_change")
_RELATIVE = ("%", "x", "×")


@dataclass
class Value:
    figure: PrintedNumber
    # The words just before it, and what stands between those and the result before.
    label: str
    rest: str
    # A colon or an equals sign joins the label to the number.
    is_attached: bool
    joint: str = ""
    # What was measured, where the unit does not say it: from a line above, or an unknown unit.
    quantity: str = ""
    # The words that tell it from the line's other results of its unit: `2 ms (CPU)`.
    tag: str = ""
    side: str = ""


def find_values(text: str, *, has_ratio: bool, takes_bare: bool) -> list[Value]:
    """The results of a line. Unless it `takes_bare` numbers, the first must plainly be one."""
    beside_arrows = _COMPARED_FAILURE.finditer(text) if ">" in text or "→" in text else ()
    failures = (PrintedNumber(*own.span(1), own[1]) for own in beside_arrows)
    found, compared = _joined(text, sorted([*figures(text), *failures]), has_ratio=has_ratio)
    if not all(figure.is_speed for figure in found) and _OF_THE_MACHINE.search(text):
        found = [figure for figure in found if figure.is_speed]
    values: list[Value] = []
    for earlier, figure in zip([None, *found], found, strict=False):
        gap = text[values[-1].figure.end if values else 0 : figure.start]
        other = None if figure.unit else _OTHER_UNIT.match(text, figure.end)
        is_marked = figure.kind or other or figure in compared or gap.rstrip()[-1:] in ":="
        if not (is_marked or values or takes_bare or _ends_in_measure(gap)):
            continue  # most numbers of a log, which are passed over quickly
        value = Value(
            figure, *label_at_end(gap, is_first=not values), _joint(gap) if values else ""
        )
        if _SETTING_BEFORE_RESULT.match(text, figure.start - 1) and not values:
            continue
        is_heading = _ASSIGNED_IN_HEADING.fullmatch(text, figure.start - 1, figure.end)
        if is_heading and is_known_key(value.label.rpartition(",")[2]):
            continue
        if earlier and not text[earlier.end : figure.start].strip(" \t|()"):
            value.label, value.rest, value.is_attached = "", gap, False  # a number is no label
        elif values:
            value.label = _completed(value.label, values[-1].label)
        if other and (values or value.is_attached or "." in figure.number):
            value.figure = figure._replace(end=other.end())
            value.quantity = other[1].replace("/", " per ")
        is_last = figure is found[-1]
        if figure.number.isalpha() and figure not in compared:
            continue
        if text.startswith(":", figure.end) and not is_last:
            continue  # part of a name: `sleep 10 ms: 10.2 ms`
        is_bare = takes_bare and ("." in figure.number or (is_last and value.is_attached))
        if _is_result(value, values, is_compared=figure in compared, is_bare=is_bare):
            values.append(value)
    return values


def _ends_in_measure(gap: str) -> bool:
    return any(is_measure(word) for word in gap.split()[-4:] if not word[0].isdigit())


@lru_cache(1 << 12)
def _joint(gap: str) -> str:
    return next((joint for joint, shape in _JOINTS.items() if shape.fullmatch(gap)), "")


def _joined(
    text: str, found: list[PrintedNumber], *, has_ratio: bool
) -> tuple[list[PrintedNumber], set[PrintedNumber]]:
    """The numbers with the units that they share (`2 -> 1 ms`), and those that are compared."""
    compared = set()
    for index in range(len(found) - 1, 0, -1):
        left, right = found[index - 1 : index + 1]
        gap = text[left.end : right.start]
        joint = _joint(gap) if len(gap.split()) < 2 else ""
        if joint == "slash" and right.is_speed and ("." in left.number) == ("." in right.number):
            found[index - 1] = left._replace(unit=left.unit or right.unit)
        elif joint in COMPARING and (left.kind == right.kind or right.unit not in _RELATIVE):
            pair = [own._replace(unit=own.unit or left.unit or right.unit) for own in (left, right)]
            found[index - 1 : index + 1] = pair
            # `4 -> 8` is more likely a changed setting.
            is_exact = any(own.may_be_measured or own.has_decimals(3) for own in pair)
            if pair[0].kind == pair[1].kind and (pair[0].unit or has_ratio or is_exact):
                compared.update(pair)
    return found, compared


@lru_cache(1 << 12)
def _completed(label: str, earlier: str) -> str:
    """The label with the measure that an earlier one gave for both: `latency p50: 2, p99: 3`."""
    measure, _, last = earlier.rpartition(" ")
    are_alike = all(is_statistic(word) or word.lower() in STEPS for word in (last, label))
    return f"{measure} {label}" if are_alike and is_measure(measure) else label


def _is_result(value: Value, earlier: list[Value], *, is_compared: bool, is_bare: bool) -> bool:
    figure, label, heading = value.figure, value.label, parse_heading(value.label)
    is_signed, has_decimals = figure.number[0] in "+-", "." in figure.number
    said = heading.words
    is_work = figure.is_speed and (names_kernel(heading) or heading.name in _NO_RATIOS)
    is_measure_too = is_measure(label) and not (is_signed or "speedup" in said)
    is_ratio = said & RATIOS and not (is_work or is_measure_too)
    is_difference = is_signed and (earlier if figure.is_speed else figure.unit == "%")
    if _LIMIT.search(label) or (is_difference and not is_compared):
        return False
    if figure.is_speed:
        return is_compared or not is_ratio
    is_keyed = value.is_attached or (earlier and not has_decimals)
    is_chosen = is_keyed and is_known_key(label) and not is_measure(label)
    if (is_chosen and not (is_bare and figure.has_decimals(7))) or METADATA.fullmatch(heading.name):
        return False
    if value.joint in COMPARING and figure.kind == earlier[-1].figure.kind:
        return is_compared or bool(figure.unit)
    if is_compared:
        return value.is_attached or is_measure(label) or figure.unit not in _RELATIVE
    if is_ratio or figure.unit in ("x", "×"):
        return is_bare and has_decimals and not earlier
    if value.quantity or (value.is_attached and heading.name in ("before", "after")):
        return True
    if figure.base == "B" and label.lower().startswith(("time to ", "time for ")):
        return False  # `time to copy 256 MB`
    # Logs tell of many sizes that nobody measured, so a size in the label is not enough.
    is_timed = heading.unit and heading.unit.base.endswith("s")
    if (is_timed or is_measured(heading._replace(unit=None))) and len(label) < 60:
        return bool(value.is_attached or figure.unit or is_timed or has_decimals)
    if figure.base == "B":
        is_memory = (
            earlier and (re.search("[i/]", figure.unit) or not label) and not value.is_attached
        )
        return bool(is_bare or is_memory or parse_heading(value.rest).words & SIZE_WORDS)
    if figure.unit and not value.is_attached:
        return False  # a share, or a clock's frequency
    if earlier and not earlier[-1].figure.unit and (label or value.joint in ("space", "slash")):
        # More of the same: a row of numbers, or `loss 2.5 | ppl 12.2 | steps 80`.
        return has_decimals or (len(label.split()) == 1 and not value.is_attached)
    return is_bare or bool(earlier and value.is_attached and has_decimals)
