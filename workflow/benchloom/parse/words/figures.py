"""The numbers in a line of text, with their units, and which of them look like results."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, starmap
from typing import NamedTuple

from benchloom.parse.words.headings import (
    MEASURES,
    MULTIPLES,
    parse_heading,
    snake_case,
    spelling,
    unit_in,
)

NUMBER = (
    r"(?:\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+|,\d+(?= ?[a-zµ]+\b))?)(?:[eE][+-]?\d+)?"
)
_CLOCK = r"(?:\d+h ?)?\d+m(?:in)? ?\d+(?:\.\d+)?s\b|\d+:\d\d:\d\d(?:\.\d+)?"
# A number that is no part of a name, a version or a shape, and the words that may be its unit.
_FIGURE = re.compile(
    rf"(?<![\w.^/@])(?<![\w)]-)(?P<number>{_CLOCK}|[-+]?{NUMBER})(?![.,:x×*/-]?\d|_)"
    r"(?=(?P<unit> {0,2}[(\[]?(?:[a-z-]+ (?=[a-z]+s?/s))?(?:[A-Za-zµμ%][A-Za-z/]*+|[毫微]?秒)"
    r"(?: / s\b)?"
    r"(?: per (?:sec(?:ond)?|s)\b)?(?![\d_]|=(?!>)| =(?!>| +[\d.]+ \w+/s)|: +\d))?)"
)
# A range, or several values, that are no figures: `12.1-12.4 us`, `10/20 ms`.
_RANGE = re.compile(r"(?<![\w.])[\d.]+[-–/][\d.]+ ?(?:[nuµm]s|\w+/s)\b")
_UNITLESS = re.compile(r" +\d[\d.]*+(?![\w%]| (?:[nuµm]?s|\w+/s)\b)")
_DECIMAL = re.compile(r"(?<![\w.=-])\d+\.\d+(?![\w.])")
_NAME_BEFORE = re.compile(
    r"[\w/()\[\] ]{1,40}(?=[:=] *$)|(?<!\d)(?<!\d )(?:\b[A-Za-z][\w/]*|\([\w/]+\))(?= +$)"
)
_LONGEST_LINE = 1000
SENTENCE, COMPARES = "a sentence", "a row that compares the others"
PROGRESS, OWN_TIME = "a progress bar", "a test runner's or a build's own time"
_UNIT_NAMED = re.compile(
    r"(?i)(?<![a-z/'’])(?:[a-z]+(?:/| per )(?:s|sec|second|ms)|[nµμm]s"
    r"|(?<=in )us|(?<=\d )us|(?<=[(\d])us|(?<=[(\[])s"
    r"|(?:milli|micro|nano)?sec(?:ond)?s?|[gt]flops?|[kmg]i?b|qps|fps)(?![a-z/])|gbps|gbs\b"
)
_UNIT_IN_TITLE = re.compile(
    r"[(\[,] *([^\s()\[\],]+) *(?=[)\],])|\bin (\w[\w/]*)"
    r"|(\w+/\w+|\w+ per (?:[nuµm]s|second|minute)\b|[GT]FLOPS|\b(?:[nuµm]s|[MG]i?B)\b)"
)
_WITH_UNIT = re.compile(r"(?<![\w.])[\d.,]*\d ?[A-Za-zµ][\w/]*")
_SMALL_WORD = (
    "(?<!/)(?:the|an?|is|are|was|were|it|this|that|we|i|to|from|of|and|but|by|which|than|about|on|my"
    "|with)"
)
_OF_SOFTWARE = re.compile(
    r"(?i)version|driver|cuda|cudnn|rocm|python|torch|ubuntu|[GM]Hz|capability|: +[\d.]+ [KMG]i?B$"
)
_NO_PARAGRAPH = re.compile(r"\||\S\s{3,}\S|\t|^\s*(?:```|$)")
_LEADING_UNIT = re.compile(r"[\w/]{2,12}$|\w+/s(?= [a-z])")
_ITEM = re.compile(r"\s*(?:[-*]|\d+[.)]) ")
_STARTS_ANEW = re.compile(
    r"\s*(?:[-*#>]+ |\d+[.)] |[\w ()/-]{1,40}[:=]\s*(?:(?:from +|~)?\d|$)|\S+,\S+$)"
)
# Other ways to write a change, a value or its unit, each with the plain way.
_PHRASES = {
    r"~~[^~]+~~|\*\*|`|'(?!s\b)|[~≈](?=\d)|[-,]? \bETA:? [\d.:]+ ?\w*": "",
    r" / s(?:ec(?:ond)?)?\b|[ -]per[ -]sec(?:ond)?\b": "/s",
    r"(?<=\d)\. (?=[nuµm]s\b)": " ",
    r"(\d ?[A-Za-zµ/]+)__?(?!\w)|(?<!\w)__(?=\W)": r"\1",
    "\uff1a": ": ",
    "\uff0c": ", ",
    r"(?<=[\d ][mnuµ]s) per (?=tok|it|step|call)": "/",
    r"\b[Ff]rom +(\d[\d.,]* ?[\w/µ%]*(?: \([^()]*\))?) +(?:down |up )?to +(?=\d)": r"\1 -> ",
    r"(?<=[\ds])/(?=\d+\.\d|\d+ ?[nuµm]s\b)": " / ",
    r"\b(reduced|cut|dropped|improved|went) (\d+\.\d+ ?[a-zµ]*?) to (?=\d)": r"\1 \2 -> ",
    r"\b(\d+) min(?:utes?)?,? (\d+(?:\.\d+)?) ?s(?:ec(?:ond)?s?)?\b": r"\1m\2s",
    r"\b(\d+h ?\d+m)(?:in)?\b(?! ?\d)": r"\g<1>0s",
    r"(?i)((?:time|elapsed|duration)\W+\d\d?):(\d\d\.\d+)\b": r"\1m\2s",
    r"(?<=[:=] )\( *([\d.]+)\)": r"\1",
    r"(?i)\b(time|latency|throughput) (?:is|was) +(?=\d\S*(?: \S+)?$)": r"\1: ",
    r"(?<=\d) ?[kK] (?=\w+/s)": "e3 ",
    r"(?<=\d) ?M (?=\w+/s)": "e6 ",
    r"\[[\d.]+ \S+ ([\d.]+ \S+) [\d.]+ [\w/µ]+\]": r"\1",  # an estimate between its bounds
    # A row of benchstat's, without its header.
    r"(?<=\s)([\d.]+\S+) ± ?\d+% +([\d.]+\S+) ± ?\d+% +\S+ +\(p=.*": r"\1 -> \2",
    r"(?<=ms) / +\d+ (?:runs|tokens)\b": "",
    r"^(Benchmark\S+)\s+\d+\s+(?=[\d.]+ ns/op)": r"\1  ",  # Go's count of loops
    r" \([\d.]+ (?:[kMG] )?allocations?: ([\d.]+ \w+)[^()]*\)": r", memory: \1",  # Julia's
    r"(?<![\w.])[\d.]+(?: ?\+ ?[\d.]+)+ ?= ?(?=\d)": "",  # a sum before its result
    r"(?i)(?<=\d) \(default\)": "",  # the setting is the same without the remark
}
_REWRITES = [(re.compile(written), plain) for written, plain in _PHRASES.items()]
_NO_RESULTS = {
    OWN_TIME: re.compile(
        r"\b\d+ (?:passed|failed|skipped|warnings?)\b.*\bin \d|\bRan \d+ tests? in "
        r"|^ *Finished .*target\(s\) in "
    ),
    "a limit": re.compile(r"(?i)^\W*(?:the )?(?:timeout|time limit) (?:is|of) [\d.]+ ?\w+\W*$"),
    PROGRESS: re.compile(
        r"\[\d+:\d\d(?::\d\d)?[<,]|: (?:Warming up for|Collecting \d+ samples)(?!.*time: +\[)"
    ),
    COMPARES: re.compile(
        r"(?i)^\W*(?:Δ|delta|speed.?up|change|ratio|gain|improvement|diff(?:erence)?)s?\b"
        r"(?! rule|.*(?:->|→))|\[(?:\S+% ){2}\S+%\]"
    ),
    "a note": re.compile(r"(?i)^\W*(?:notes?|n\.?b\.?):(?! *[\d.]+,)|^\s*\([^()]*\)\s*$"),
    "a heading": re.compile(r"^#+ .*\)\s*$|\):\W*$"),
    "a command or code": re.compile(
        r"^\s*(?:\$|>>>|python3?|import|def|for \w+ in|assert)\s|\b(?:print|Namespace)\(|\s\\$"
        r"|^\s*\(?\./\S+ -|\| *awk |`--?\w+[= ]\d"
    ),
    SENTENCE: re.compile(
        rf"(?i)\A(?!.*[:=]\s*~?[\d.,]+ ?[\w/µ]+\s*$|.*\S {{3}}.*\d)"
        rf"(?=(?:.*?\b{_SMALL_WORD}\s){{3}})"
    ),
}

# Rules for lines that are seldom results, and are read only as sentences are.
ASIDES = (OWN_TIME, "a note", "a heading")


class PrintedNumber(NamedTuple):
    start: int
    end: int
    number: str
    # Empty unless it is a unit that we know.
    unit: str = ""

    @property
    def base(self) -> str:
        return _base_of(self.unit)

    @property
    def kind(self) -> str:
        """What numbers must share to be compared: a base unit, or else the unit as written."""
        return "s" if self.number.endswith("s") else self.base or self.unit

    @property
    def is_speed(self) -> bool:
        """Whether it is a time or a rate. A size or a clock's frequency is usually a setting."""
        is_timed = self.base.endswith("s") or self.number.endswith("s")
        return is_timed and not self.unit.lower().endswith("hz")

    def has_decimals(self, digits: int) -> bool:
        """Whether it has a decimal point, and at least so many digits after its leading zeros."""
        mantissa = self.number.lower().partition("e")[0]
        return "." in mantissa and len(re.sub(r"\D", "", mantissa).lstrip("0")) >= digits

    @property
    def may_be_measured(self) -> bool:
        """Whether it has more digits than people give to a setting, or is a share or a ratio."""
        whole = self.number.replace(",", "")
        is_odd = whole.isdigit() and len(whole.strip("0")) > 4 and int(whole[:18]) % 128 > 0
        return is_odd or self.has_decimals(2 if self.unit in ("%", "x", "×") else 4)


@lru_cache(1 << 10)
def _base_of(written: str) -> str:
    unit = unit_in(written.rpartition(" ")[2]) or unit_in(written)
    return unit.base if unit else ""


def plainly(text: str) -> str:
    """The line without its markup, and with its figures written in the usual way."""
    for written, plain in _REWRITES:
        text = written.sub(plain, text)
    return text


def figures(text: str) -> Iterator[PrintedNumber]:
    end = 0
    for found in _FIGURE.finditer(text) if len(text) <= _LONGEST_LINE else ():
        number, written = found["number"], found["unit"] or ""
        unit, after = written.strip(" ()["), found.end() + len(written)
        if unit == "min" and not text[after:].strip(" .)"):
            unit = "minute"
        is_known = bool(unit_in(unit) or unit_in(unit.rpartition(" ")[2]))
        # `8h` and `7B` are more likely heads and parameters, and `4 x 8` is a shape.
        is_known = is_known and written not in ("h", "H", "B", "b", "S", "j", "J", " x")
        if is_known and not _names_next(text[end : found.start()], number, written, text[after:]):
            end = after + (text[after : after + 1] in ")]" and written.strip()[0] in "([")
            yield PrintedNumber(found.start(), end, number, unit)
        elif written in MULTIPLES:
            yield PrintedNumber(found.start(), end := after, number + written)
        elif not written or written[0] in " ()[":
            yield PrintedNumber(found.start(), end := found.end(), number)


def _names_next(before: str, number: str, unit: str, after: str) -> bool:
    """Whether the unit after a number is the next one's name, as in `tflops 585.2 ms 1.8`."""
    following = _UNITLESS.match(after) if unit[0] == " " else None
    name = "".join(before.split()[-1:]) if following else ""
    is_setting = following and "." in following[0] and number.isdigit() and len(name) == 1
    return bool(is_setting or (name and unit_in(name)))


def count_speeds(text: str) -> int:
    """How many times and rates the text has, in any notation."""
    return sum(figure.is_speed for figure in figures(text)) + len(_RANGE.findall(text))


def count_results(text: str) -> int:
    """How many numbers in the line have a time's or a rate's unit, or stand in a row of numbers."""
    count = len(_RANGE.findall(text[:_LONGEST_LINE]))
    if "/s" in text or " per " in text:
        text = plainly(text[: _LONGEST_LINE + 1])
    # A signed number is a difference between results.
    for figure in (own for own in figures(text) if own.number[0] not in "+-"):
        name = _NAME_BEFORE.search(text[max(0, figure.start - 60) : figure.start])
        unit = parse_heading(name[0].strip()).unit if name else None
        if name and text[: figure.start].rstrip()[-1] not in ":=" and "." not in figure.number:
            unit = None  # `let us 3`, `ms 2`: only a colon or decimals make it a value
        count += figure.is_speed or bool(unit and unit.base.endswith("s"))
    decimals = len(_DECIMAL.findall(text[:_LONGEST_LINE]))
    is_row = decimals > 1 and decimals * 2 >= len(re.findall(r"[^\s|,;]+", text[:_LONGEST_LINE]))
    return count or (decimals if is_row else 0)


def unit_stated(caption: str) -> str:
    """The unit that a caption gives for all the values below it: `Time (ms)`, `in GB/s`."""
    spelled = ("".join(found) for found in _UNIT_IN_TITLE.findall(_WITH_UNIT.sub("", caption)))
    return next((text for text in spelled if (own := unit_in(text)) and own.base), "")


def quantity_in(title: str) -> str:
    """The quantity that a title names: `time (ms)` for `Time (ms) at each length`."""
    unit = unit_stated(title)
    name = next((word for word in snake_case(title).split("_") if word in MEASURES), "")
    return f"{name} ({unit})".strip() if unit else name


def units_named(text: str) -> list[str]:
    """The first few different units that the text names anywhere, as `--column` spells them."""
    found = (re.sub("(?i)^gbp?s$", "GB/s", own) for own in _UNIT_NAMED.findall(text))
    return list(dict.fromkeys(filter(None, (spelling(unit_in(own)) for own in found))))[:4]


def is_wrapped(upper: str, lower: str) -> bool:
    """Whether a sentence runs on from the upper line to the lower."""
    # A number's unit may have been wrapped, alone or with the rest of its sentence.
    if upper[-1:].isdigit() and (unit := _LEADING_UNIT.match(lower)) and unit_in(unit[0]):
        return True
    if not 55 < len(upper) < 105 or upper.rstrip()[-1:] == ":" or upper[:6] == lower[:6]:
        return False
    if _NO_PARAGRAPH.search(upper) or _NO_PARAGRAPH.search(lower) or _STARTS_ANEW.match(lower):
        return False
    if _STARTS_ANEW.match(upper) and lower.lstrip()[:1].isupper():
        return False
    if (_ITEM.match(upper) or upper[-1] in ",;") and lower.lstrip()[:1].islower():
        return True
    small = re.findall(rf"(?i)\b(?:{_SMALL_WORD}|in|at|for|so|vs\.?)\s", f"{upper} {lower} ")
    return len(small) > 2


def runs_on(lines: Sequence[str], index: int) -> bool:
    """Whether the line is part of a sentence that is wrapped over several lines."""
    return any(starmap(is_wrapped, pairwise(lines[max(0, index - 1) : index + 2])))


def count_in_long_line(text: str) -> int:
    """How many named decimals a line has that is too long to be taken apart."""
    is_long = (
        len(text) > _LONGEST_LINE and '":' not in text and re.search(r"(?i)time|_s\b|/s\b", text)
    )
    return len(re.findall(r"[a-z][:=] ?\d+\.\d{3}", text)) if is_long else 0


def count_in_columns(text: str) -> int:
    """How many numbers with decimals stand in a line that is laid out in columns."""
    is_row = re.search(r"\||\S(?:\s{3,}|\t)\S", text) and not _OF_SOFTWARE.search(text)
    return len(_DECIMAL.findall(text[:_LONGEST_LINE])) if is_row else 0


def why_no_result(text: str) -> str:
    """The rule by which the line's numbers are no results, if there is one."""
    return next((rule for rule, line in _NO_RESULTS.items() if line.search(text[:300])), "")
