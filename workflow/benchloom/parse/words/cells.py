"""What one cell of a measured column can hold."""

import math
import re
from functools import lru_cache
from typing import NamedTuple

from benchloom.model.rows import OK, Outcome
from benchloom.parse.text.numbers import is_number
from benchloom.parse.words.headings import MULTIPLES, unit_in

_ABSENT = frozenset(["", "-", "--", "---", "–", "—"])
_SKIPPED = re.compile(
    r"(?i)#?n/?a|<na>|skip(ped)?\b.*|unsupported|not[ _](run|supported|verified|checked)"
)
_FAILED = re.compile(
    r"(?i)none|null|[+-]?(nan|inf|infinity)|#[A-Z/0]+[!?]|oom|out of memory|dnf|❌|time(d )?out"
    r"|out_?of_?memory\w*|(err(or)?|fail(ed|ure)?|crash(ed)?)\b.*"
)
_SUMMARY = re.compile(
    r"(?i)(?:(?:overall.)?geo\W*mean|gmean|(?:geometric|arithmetic|harmonic) mean"
    r"|average|avg|overall|(?:grand |sub-?)?totals?)(?: \(.*\))?[:.]?"
)
SUMS_UP = "the row sums up the others, so it is left out"
_PASSED = frozenset(
    ["true", "pass", "passed", "ok", "yes", "success", "succeeded", "correct", "valid", "1"]
) | {"match", *"✓✔✅"}
_NO_ERROR = _ABSENT | {"none", "null", "nan", "false", "no", "n/a", "ok"}
_GONE_WRONG = re.compile(
    r"(?i)fail|err(?!ors? ?[:=]? ?0)|oom|crash|abort|kill|time.?out|timed|invalid|wrong|incorrect"
    r"|out of memory|mismatch|exception|fault|cancel|unsuccess|incomplete|infeasible"
    r"|\bnot?[ _]|^false$|^no$|[❌✗✘]"
)
_GONE_WELL = re.compile(
    r"(?i)(?<![a-z])(done|complete|finish|succe|optimal|converged|solved|verified|pass|ok\b)"
)
# A comparison's verdict, which says nothing of whether the work failed.
_VERDICT = re.compile(
    r"(?i)\W*(fast(er)?|slow(er)?|same|better|worse|improve(d|ment)|regress(ed|ion)|unchanged"
    r"|no change|neutral|equal|tie|win|loss|noise|unknown|undecided)\W*|\?+|[~≈=+!🟢🔴🔵🟡⚪🚀]"
    r"|\(p=.*"
)
# Windows consoles garble the ±.
_SPREAD = re.compile(r"\(?(?:Â?±|\+/?-|┬▒)")
_SCALED_RATE = re.compile(r"([\d.]+) ?([kKMGT]) (\w+/s\w*)")
_WITH_UNIT = re.compile(r"(.*\d)\.? ?([A-Za-zµμ%×][A-Za-z/]*|[毫微]?秒)")
# What people put around a figure: `~9.5`, `9.5 (-16%)`, `9.5 (9.1-9.8) n=3`, `9.5*`, an emoji.
_REMARKS = re.compile(
    r"^[~≈] ?|(?: ?\([+−~↑↓x×<>-]? ?\d[\d.,]* ?[%×a-zµ]{0,2}(?: [a-z]+er)?\)"
    r"| \(\d[\d.]*[-–]\d[\d.]*\)| [_(]?n=\d+[_)]?"
    r"| \([^()]*(?:\d ?[%×x]|×\d)[^()]*\)| \[[^\[\]]*\]"
    r"|(?<=[a-z]) +\((?![\d.,]+ ?[\w/µ]+\))[^()]*[A-Za-z]{3}[^()]*\)"
    r"|, [+−-]\d[\d.]* ?%| — \d[\d.]* ?[%×x]"
    r"| \((?:[a-z]+est|best|worst|baseline|default|bitwise|exact)\)"
    r"|[ *†‡§\u2190-\u21ff\u2600-\u2bff\ufe0f\U0001f000-\U0001faff]| faster| slower)+$"
)
# Between the figures of `12.5 → 10.1 ms`, `23.6 us / 1.4 TB/s` and `38us (10 GB/s)`.
ARROW = re.compile(r" *(?:→|-+>|=>) *")
_BETWEEN_FIGURES = re.compile(
    r" [/|·] |(?<=[A-Za-z\d])/(?=\d+\.\d)|(?<=[A-Za-z]), | ?\((?=[\d.,]+ ?[A-Za-zµμ][\w/]*\)$)"
)
# `1m23.5s` or `0:01:23.5`. Whether `1:23` is in minutes or hours cannot be told.
_DURATION = re.compile(
    r"(?:(\d{1,4})(?:h ?|:(?=\d\d:)))?(\d{1,3})(?:m(?:in)? ?|(?<=:\d\d):)(\d\d?)(?:[.,](\d+))?s?",
    re.ASCII,
)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = re.compile(
    r"\d{4}([-/])\d\d?\1\d\d?|\d\d?[./-]\d\d?[./-]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|(?:[a-z]{{3}},? )?(?:\d\d?\.?[ -]{_MONTH}[ -]\d\d+|{_MONTH} +\d\d?\b(?:,? \d{{4}})?)",
    re.IGNORECASE,
)


class Quantity(NamedTuple):
    number: str
    unit: str


@lru_cache(1 << 12)
def quantity(cell: str) -> Quantity | None:
    """The number and unit of a cell such as `12.5 ± 0.2 ms`, as text until the mark is known."""
    if is_number(cell):
        return Quantity(cell, "")
    if times := re.fullmatch(r"[x×]([\d.]+)", cell):
        return quantity(f"{times[1]}x") if "." in cell or cell[0] == "×" else None
    if milli := re.match(r"(\d+\.\d+)m(?= ±)", cell):
        return Quantity(f"{milli[1]}e-3", "")  # as benchstat writes it
    if len(cell) > 80 or cell[:1].isalpha():
        return None
    cell = re.sub(r"(?<=[A-Za-z]) / (?=[a-z])", "/", re.sub("  +", " ", cell))
    if clock := _DURATION.fullmatch(re.sub(r"^(\d+)'(\d\d?)(?:''|\")$", r"\1m\2s", cell)):
        hours, minutes, seconds, fraction = clock.groups("0")
        whole = int(hours) * 3600 + int(minutes) * 60 + int(seconds)
        return Quantity(f"{whole}{fraction:0<9.9}", "ns")
    if (scaled := _SCALED_RATE.fullmatch(cell)) and is_number(scaled[1]):
        return Quantity(f"{scaled[1]}e{round(math.log10(MULTIPLES[scaled[2]]))}", scaled[3])
    value, *spread = (part.strip(" )") for part in _SPREAD.split(_REMARKS.sub("", cell), 1))
    number, unit = _less_unit(value)
    if not unit and spread and not spread[0].endswith("%"):
        unit = _less_unit(spread[0].replace(")", "")).unit
    return Quantity(number, unit) if is_number(number) else None


def _less_unit(text: str) -> Quantity:
    found = _WITH_UNIT.fullmatch(text)
    # After a number, `min` is no minimum.
    return (
        Quantity(found[1], re.sub("^mins?$", "minute", found[2])) if found else Quantity(text, "")
    )


def is_scaled(found: Quantity) -> bool:
    """Whether it is like `217.49K`, with too many digits for a setting such as `4k` or `0.5M`."""
    return found.unit in MULTIPLES and "." in found.number and len(found.number) > 3


def unit_of(cell: str) -> str:
    """The base of the unit that the cell itself gives, if it gives a known one."""
    unit = unit_in(found.unit) if (found := quantity(cell)) else None
    return unit.base if unit else ""


@lru_cache(1 << 12)
def figures_in(cell: str) -> list[str]:
    """The figures of a cell that holds several. One with no unit takes that of the last."""
    if not cell.lstrip("~")[:1].isdigit() or len(cell) > 200:
        return []
    between = ARROW if ARROW.search(cell) else _BETWEEN_FIGURES
    found = [quantity(own if "(" in own else own.rstrip(")")) for own in between.split(cell)]
    figures = [own for own in found if own]
    units = {unit_in(own.unit) for own in figures}
    if len(figures) < max(2, len(found)) or (
        quantity(cell) and len({u and u.base for u in units} - {"", None}) < 2
    ):
        return []
    shared = "" if " · " in cell else figures[-1].unit
    # `8 / 64` is more likely a setting.
    is_measured = any(own.unit or not own.number.isdigit() for own in figures) or between is ARROW
    return [f"{own.number} {own.unit or shared}".strip() for own in figures] if is_measured else []


def sides_of_arrows(count: int) -> list[str]:
    """Names for so many figures that arrows join."""
    after = ["after"] if count == 2 else [f"after {turn}" for turn in range(1, count)]
    return ["before", *after] if count > 1 else [""]


def day_of(cell: str) -> str:
    """The date that the cell starts with, as it is written."""
    return found[0] if (found := _DAY.match(cell)) else ""


def is_moment(cell: str) -> bool:
    return bool(day_of(cell) or re.match(r"\d\d?:\d\d:\d\d|20\d\d[01]\d[0-3]\d[_T-]\d{6}$", cell))


def is_epoch(cell: str, *, in_ms: bool = False) -> bool:
    """Whether it could be the seconds or milliseconds since 1970 of a day in our time."""
    return bool(re.fullmatch(rf"1[5-9]\d{{{11 if in_ms else 8}}}(?:\.\d+)?", cell))


def is_summary(cell: str) -> bool:
    """Whether the cell labels a row of totals or means."""
    return bool(_SUMMARY.fullmatch(cell))


def is_absent(cell: str) -> bool:
    return cell in _ABSENT


def is_gap(cell: str) -> bool:
    """Whether the cell is one of the usual words for a value that could not be measured."""
    return bool(_FAILED.fullmatch(cell) or _SKIPPED.fullmatch(cell))


@lru_cache(1 << 12)
def is_value(cell: str) -> bool:
    return bool(quantity(cell)) or is_gap(cell)


@lru_cache(1 << 12)
def is_pass(cell: str) -> bool:
    word = re.sub(r" ?\(.*\)$|\ufe0f", "", cell.lower()) if len(cell) > 1 else cell
    return word in _PASSED or word.strip(" ✓✔✅") in _PASSED


def is_no_error(cell: str) -> bool:
    """Whether a cell under a heading such as `error` says that there was none."""
    return cell.lower() in _NO_ERROR


def is_verdict(cell: str) -> bool:
    return bool(_VERDICT.fullmatch(cell))


def starts_a_pass(cell: str) -> bool:
    """Whether the cell is a cut-off word of success, such as `tru`."""
    is_start = len(cell) > 1 and any(word.startswith(cell.lower()) for word in _PASSED)
    return is_start and not is_pass(cell)


def outcome_of(word: str) -> Outcome:
    if is_pass(word):
        return OK
    return Outcome("skipped" if _SKIPPED.fullmatch(word) else "failed", word)


def status_named(word: str) -> Outcome | None:
    """What a status says, if it is one that we know."""
    if _GONE_WRONG.search(word) or (is_gap(word) and not is_verdict(word)):
        return outcome_of(word)
    return OK if is_pass(word) or is_verdict(word) or _GONE_WELL.search(word) else None


def went_wrong(word: str) -> bool:
    """Whether it is a status that we know, and no success."""
    return status_named(word) not in (None, OK)


def samples(cell: str) -> list[str]:
    """The cell's samples: the items of a list from JSON or Parquet, or else the cell itself."""
    if cell.startswith("[") and cell.endswith("]") and "[" not in cell[1:]:
        return [sample.strip(' "') for sample in cell[1:-1].split(",")]
    return [cell]
