"""One line, taken apart into its results and what says which case they are of."""

import math
import re
from dataclasses import dataclass, field
from itertools import count

from benchloom.parse.lines.rivals import take_sides, take_tags
from benchloom.parse.lines.values import Joint, Value, find_values, share_units_of_runs
from benchloom.parse.lines.wording import MEASURE_WORDS, is_known_key, is_status, wording
from benchloom.parse.text.numbers import parse_number
from benchloom.parse.words import cells
from benchloom.parse.words.figures import NUMBER, count_speeds, plainly
from benchloom.parse.words.headings import (
    MULTIPLES,
    name_of_unit,
    parse_heading,
    snake_case,
    unit_in,
)
from benchloom.parse.words.names import RATIOS

COUNTER = re.compile(
    r"(?i)(?<!per )(?<!/)\b(?:step|epoch|iter|iteration|trial|round|run)[ :=#\[]*(\d+)"
    r"(?![.,]?\d| ?[nuµm]?s\b)(?: */ *\d+)?\]?"
)
# A bullet, or a rank, which changes with the results.
_LIST_MARK = re.compile(r"^\s*(?:[-*+•>#]+\s+|\d+[.)]\s+(?!\d))+")
# `2.5 ± 0.1 ms` and `2.5 ms (+/- 0.1)`, with the unit wherever it stands.
_SPREAD = re.compile(
    rf"(\d) ?((?!\d)[\w/µ]*[A-Za-z])? *(\()?(?:±|\+/?-) *{NUMBER}%?(?: *\([^()]*\))?"
    r"(?:(?: ?|  (?=\w+/))(?!vs\b)([^\W\d][\w/]*)\b(?! ?[:=]))?(?(3)\))"
)
# What the author worked out from the results: `(-16%)`, `(1.2x faster)`, `(min 1.5, max 2)`.
_WORKED_OUT = re.compile(
    r"(?i)(?<=[\w%]) *\((?:[^()\w]*[\d.]+ ?[%x×](?![\d ]\d)|[-+−][\d.]+"
    r"|(?:min|max|std)\b.*?\d)[^()]*\)"
)
_RATIO = re.compile(r"(?<![\w.])[-+]?\d+(?:\.\d+)?[%xX×](?!\w)")
# How often something ran, which a harness decides anew each time.
_TALLY = re.compile(
    r"(?<![\w.=])(?:x )?\d[\d,]*(?: (?:calls|events|runs|loops|iterations|samples)\b|x(?= *\|))"
)
# A name from a program's source, which may stand after its results.
_IDENTIFIER = re.compile(r"(?=.*(?:[_<]|::|[a-z]{2}[A-Z]))[A-Za-z_][\w:.]*(?:<.*>)?")


@dataclass
class LineParts:
    values: list[Value] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    # What came of the work and is no value: a failure, a check or a count. By heading.
    outcomes: dict[str, str] = field(default_factory=dict)
    # Text that counts only where nothing else tells two lines apart.
    remarks: list[str] = field(default_factory=list)
    # The number of the step or the trial, if the line has one.
    counter: str = ""
    # How many numbers that look like results are not read.
    left: int = 0
    # What follows the last result.
    tail: str = ""


def line_parts(text: str, *, takes_bare: bool = False) -> LineParts:
    parts = LineParts()
    text = _LIST_MARK.sub("", plainly(text))
    text = _SPREAD.sub(lambda found: f"{found[1]} {found[2] or found[4] or ''}", text)
    has_ratio = bool(_WORKED_OUT.search(text))
    text = _WORKED_OUT.sub(_kept_if_measured, text) if has_ratio else text
    parts.counter = "".join(COUNTER.findall(text)[-1:])
    text = COUNTER.sub(" ", text) if parts.counter else text
    parts.values = values = find_values(text, has_ratio=has_ratio, takes_bare=takes_bare)
    _take_start(values[0].label.rest if values else text, parts)
    if not values:
        return parts
    parts.tail, _, comment = text[values[-1].figure.end :].partition(" # ")
    for gap in filter(str.strip, [*(value.label.rest for value in values[1:]), parts.tail]):
        _take_rest(gap, parts)
    if comment:
        parts.names += wording(comment).names
    elif text.lstrip()[0].isdigit() and not (parts.names or values[0].label.text or values[1:]):
        parts.names += wording(_RATIO.sub("", parts.tail)).names  # `1.5 s  test_sort`
    if values[1:]:
        share_units_of_runs(values)
        _split_label(values)
        take_tags(text, values)
        take_sides(values)
    if parts.counter:
        # A counter says that the lines are samples, whatever else changes from step to step.
        parts.settings = {
            key: cell
            for key, cell in parts.settings.items()
            if (is_known_key(key) or cell[0].isalpha()) and snake_case(key) != "lr"
        }
    return parts


def _kept_if_measured(bracket: re.Match[str]) -> str:
    """Nothing, unless there is a further result in it: `(2.1x, 300 GB/s)`."""
    is_kept = re.search(r"[%x×], *\d", bracket[0]) and count_speeds(bracket[0])
    return bracket[0] if is_kept else ""


def _take_start(text: str, parts: LineParts) -> None:
    """Take the text before the results. All of it names the case, so unlike lines never pool."""
    found = wording(_TALLY.sub("", text) if parts.values else text)
    parts.names += found.names
    parts.remarks += [*found.numbers, *_TALLY.findall(text)]
    parts.left += sum("." in own and own[-1].isdigit() for own in found.numbers)
    for key, cell in found.settings:
        (parts.outcomes if is_status(key, cell) else parts.settings)[key] = cell


def _take_rest(text: str, parts: LineParts) -> None:
    """Take text that follows a result, which mostly tells how the work went."""
    found = wording(text, is_start=False)
    for key, cell in found.settings:
        if parse_heading(key).words & RATIOS:
            continue
        is_count = cell.isdigit() and not is_known_key(key)
        (parts.outcomes if is_count or is_status(key, cell) else parts.settings)[key] = cell
    for name in found.names:
        if _IDENTIFIER.fullmatch(name):
            parts.names.append(name)
        elif re.search(r"\w", remark := _RATIO.sub("", _TALLY.sub("", name)).strip()):
            parts.remarks.append(remark)
    if not any(parse_heading(name).words & RATIOS for name in found.names):
        bare = [own for own in found.numbers if "." in own and own[-1] not in "%x×"]
        parts.left += sum(not _is_inverse(own, parts.values) for own in bare)
        parts.left += count_speeds(" ".join(found.names))


def _is_inverse(number: str, values: list[Value]) -> bool:
    """Whether the number only repeats the line's time as a rate: `40 ns  25.0M`."""
    rate = (parse_number(number.rstrip("kKMGT")) or 0) * MULTIPLES.get(number[-1], 1)
    time, unit = parse_number(values[0].figure.number), unit_in(values[0].figure.unit)
    return math.isclose(rate * (time or 0) * (unit.factor if unit else 0), 1, rel_tol=0.05)


def _split_label(values: list[Value]) -> None:
    """Share out a label such as `rtt min/avg/max` among `1.5/2.5/3.5 ms`."""
    start, *others = re.split(" ?/ ?", values[0].label.text)
    if len(others) == sum(value.joint is Joint.SLASH for value in values) == len(values) - 1:
        stem, _, first = start.rpartition(" ")
        for value, word in zip(values, [first, *others], strict=True):
            value.label = value.label._replace(text=f"{stem} {word}".strip())


def headings_of(values: list[Value]) -> list[str]:
    """A heading for each result, which no other of its side has. The nameless are numbered."""
    found: list[tuple[str, str]] = []
    stem = ""
    for value in values:
        unit = value.figure.unit.rpartition(" ")[2]
        if (label := value.label.text) and not (unit_in(label) and label.isalpha() and unit):
            # `eval time: 2 s (500 tok/s)` has an `eval throughput`.
            stem = " ".join(word for word in label.split() if word.lower() not in MEASURE_WORDS)
            heading = f"{label} ({value.other_unit})" if value.other_unit else label
        elif value.joint is Joint.SPACE and value.figure.base == values[0].figure.base:
            heading = found[0][1].removesuffix(f" {values[0].tag}")
        elif value.tag and stem and value.figure.base == values[0].figure.base:
            heading = stem.removesuffix(values[0].tag)
        else:
            heading = f"{'' if parse_heading(stem).unit else stem} {_name_by_unit(value)}"
        if value.heading:
            heading = f"{label} {value.heading}"
        heading = f"{heading} {value.tag}".strip()
        if (value.side, heading) in found and _counted(unit) != _counted(values[0].figure.unit):
            heading = f"{heading} {_counted(unit) or 'in all'}"
        turns = (f"{heading} {turn}" if turn > 1 else heading for turn in count(1))
        found.append(next(key for own in turns if (key := (value.side, own)) not in found))
    return [heading for _, heading in found]


def _name_by_unit(value: Value) -> str:
    """`time` for `2 ms`, but `output throughput` for `900 output tokens/s`."""
    what, _, unit = value.figure.unit.rpartition(" ")
    if value.other_unit or unit in ("x", "×"):
        return value.other_unit.replace("/", " per ") or "speedup"
    name = name_of_unit(value.figure.base or cells.unit_of(value.figure.number))
    return f"{what} {name} {_counted(unit) if unit.endswith('token') else ''}".strip()


def _counted(unit: str) -> str:
    """What a unit counts: `of tokens` for `tokens/s`, and `per op` for `ms/op`."""
    top, _, bottom = unit.partition("/")
    base = known.base if (known := unit_in(unit)) else ""
    return "" if not bottom else {"1/s": f"of {top}", "s": f"per {bottom}"}.get(base, "")
