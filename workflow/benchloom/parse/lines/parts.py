"""One line, taken apart into its results and what says which case they are of."""

import math
import re
from dataclasses import dataclass, field

from benchloom.parse.lines.sides import take_sides, take_tags
from benchloom.parse.lines.values import Value, find_values
from benchloom.parse.lines.wording import is_known_key, is_status, names_a_ratio, wording
from benchloom.parse.text.numbers import parse_number
from benchloom.parse.words.figures import NUMBER, count_speeds, plainly
from benchloom.parse.words.headings import MULTIPLES, unit_in

COUNTER = re.compile(
    r"(?i)(?<!per )(?<!/)\b(?:step|epoch|iter|iteration|trial|round|run)[ :=#\[]*"
    r"(?:\d+\W+(?=\d+ ?/ ?\d))?(\d+)(?![.,]?\d| ?[nuµm]?s\b)(?: */ *\d+)?\]?"
)
# A line with a loss is a step of training, even if no word says what its first number counts.
_BARE_STEP = re.compile(r"^\s*(?=\d+ +\d.*\bloss\b)")
_OF_A_STEP = re.compile(r"lr|\w+_(?:updates|steps?)")
# A bullet, or a rank, which changes with the results.
LIST_MARK = re.compile(r"^\s*(?:[-*+•>#]+\s+|\d+[.)]\s+(?!\d))+")
# `2.5 ± 0.1 ms` and `2.5 ms (+/- 0.1)`, with the unit wherever it stands.
_SPREAD = re.compile(
    rf"(\d) ?((?!\d)[\w/µ]*[A-Za-z])? *(\()?(?:±|\+/?-) *{NUMBER}%?(?: *\([^()]*\))?"
    r"(?:(?: ?|  (?=\w+/))(?!vs\b)([^\W\d][\w/]*)\b(?(2)|(?! ?[:=])))?(?(3)\))"
)
# What the author worked out from the results: `(-16%)`, `(1.2x faster)`, `(min 1.5, max 2)`.
_WORKED_OUT = re.compile(
    r"(?i)(?<=[\w%]) *\((?:[^()\w]*[\d.]+ ?[%x×](?![\d ]\d|, *[\d.]+ ?\w*/?s\b)|[-+−][\d.]+"
    r"|(?:min|max|std)\b[^()]*?\d)[^()]*\)"
    r"|[:|,] *[\d.]+ ?[x×] (?:speed-?up|faster|slower)\W*$"
)
# A change, a spread, or what a ratio was taken against: `1.2x faster than cuBLAS at 15 ms`.
_BESIDE_A_RESULT = re.compile(
    r"(?i)(?:[-+−]|\b(?:min|max|std\w*)\W*|\bfaster than\b[^\d,;]*)[\d.]+ ?[\w/µ]*"
)
RATIO = re.compile(r"(?<![\w.])[-+]?\d+(?:\.\d+)?[%xX×](?!\w)")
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
    # What came of the work and has no unit: a failure, a check or a count.
    outcomes: dict[str, str] = field(default_factory=dict)
    # Text that counts only where nothing else tells two lines apart.
    remarks: list[str] = field(default_factory=list)
    # The number of the step or the trial, if the line has one.
    counter: str = ""
    # How many numbers that look like results are not read.
    left: int = 0
    # What follows the last result.
    tail: str = ""

    def take_name(self, text: str) -> None:
        """Take text from before the results. All of it counts, so that unlike lines never pool."""
        found = wording(text, is_start=True)
        self.names += found.names
        self.remarks += found.numbers
        self.left += sum("." in own and own[-1].isdigit() for own in found.numbers)
        for key, cell in found.settings:
            is_unset = f"{key}=None" in text
            (self.outcomes if is_status(key, cell) and not is_unset else self.settings)[key] = cell

    def take_remarks(self, text: str, *, is_last: bool) -> None:
        """Take text that follows a result, which mostly tells how the work went."""
        found = wording(text, is_start=False)
        for key, cell in (own for own in found.settings if not names_a_ratio(own[0])):
            is_count = is_last and cell.isdigit() and not is_known_key(key)
            (self.outcomes if is_count or is_status(key, cell) else self.settings)[key] = cell
        self.names += filter(_IDENTIFIER.fullmatch, found.names)
        self.remarks += filter(None, (RATIO.sub("", own).strip(" +-()") for own in found.names))
        if not any(map(names_a_ratio, found.names)):
            bare = [own for own in found.numbers if "." in own and own[-1] not in "%x×"]
            self.left += sum(not _is_inverse(own, self.values[0]) for own in bare)
            self.left += count_speeds(" ".join(found.names))


def line_parts(text: str, *, takes_bare: bool = False) -> LineParts:
    text = _BARE_STEP.sub("step ", LIST_MARK.sub("", plainly(text)))
    if "±" in text or "+" in text:
        text = _SPREAD.sub(lambda found: f"{found[1]} {found[2] or found[4] or ''}", text)
    remarks = "".join(_WORKED_OUT.findall(text))
    text = _WORKED_OUT.sub("", text) if remarks else text
    parts = LineParts(remarks=_TALLY.findall(text), counter="".join(COUNTER.findall(text)[-1:]))
    text = COUNTER.sub(" ", _TALLY.sub("  ", text)) if parts.remarks or parts.counter else text
    parts.values = values = find_values(text, has_ratio=bool(remarks), takes_bare=takes_bare)
    # A long line with no sign of a setting is a log's chatter, which is not worth taking apart.
    if values or parts.counter or "=" in text or ":" in text or text.count(" ") < 8:
        parts.take_name(values[0].rest if values else text)
    if not values:
        return parts
    if remarks:
        parts.left += count_speeds(_BESIDE_A_RESULT.sub("", remarks))
    parts.tail, _, comment = text[values[-1].figure.end :].partition(" # ")
    for value in (own for own in values[1:] if own.rest.strip(" ,|")):
        parts.take_remarks(value.rest, is_last=bool(value.label))
    if parts.tail:
        parts.take_remarks(parts.tail, is_last=True)
    is_unnamed = text.lstrip()[0].isdigit() and not (parts.names or values[0].label or values[1:])
    if comment or is_unnamed:  # `1.5 s  test_sort`
        parts.names += wording(comment or RATIO.sub("", parts.tail), is_start=True).names
    if len({value.figure.kind for value in values}) < len(values):
        take_tags(text, values)
        take_sides(values)
    if parts.counter:
        # A counter says that the lines are samples, whatever other number changes with it.
        for key, cell in list(parts.settings.items()):
            if _OF_A_STEP.fullmatch(key) or not (is_known_key(key) or cell[0].isalpha()):
                parts.remarks.append(f"{key}={parts.settings.pop(key)}")
    return parts


def _is_inverse(number: str, first: Value) -> bool:
    """Whether the number only repeats the line's time as a rate: `40 ns  25.0M`."""
    rate = (parse_number(number.rstrip("kKMGT")) or 0) * MULTIPLES.get(number[-1], 1)
    time, unit = parse_number(first.figure.number), unit_in(first.figure.unit)
    return math.isclose(rate * (time or 0) * (unit.factor if unit else 0), 1, rel_tol=0.05)
