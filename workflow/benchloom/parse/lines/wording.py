"""The text around a line's results: their labels, the case's name, and its settings."""

import re
from functools import lru_cache
from typing import NamedTuple

from benchloom.parse.words import cells
from benchloom.parse.words.figures import figures
from benchloom.parse.words.headings import (
    MEASURES,
    QUANTITY_WORDS,
    STATISTICS,
    fits_unit,
    parse_heading,
    snake_case,
    unit_in,
    words,
)
from benchloom.parse.words.names import RATIOS, ROLE_BY_NAME, SUBJECTS, is_setting

MEASURE_WORDS = MEASURES | words("rate speed performance perf")
_OF_ANY_UNIT = words("speed performance cost")
_CHECKS = words("correct correctness check allclose")
_BRACKETS = r"\([^()]*\)|\[[^\[\]]*\]"
_VALUE = rf"[\d.]+ [KMG]i?B\b|\d+(?: +\d+)+(?![\w.])|[\w.]*(?:{_BRACKETS})|[^\s,;|():\]]+"
# `n=8`, but not within a call's brackets, whose arguments stay with it: `normal(std=1)`.
_ASSIGNED = re.compile(rf"(?<!\w\()(?<![\w.])([A-Za-z_][\w.]*) *= *({_VALUE})")
# `batch size: 8`, and `device: cuda` at the end of a piece.
_NAMED = re.compile(r"([A-Za-z][\w /()@]*?) *: +(\d[^\s:]*(?: [KMG]i?B)?(?=[\s:]|$)|[^:]*[^:\s]$)")
# `batch size 8` and `shape (4, 8)`, if the words are usual for a setting.
_SPACED = re.compile(
    r"(?<!\S)(?:((?i:batch|block|seq|num|input|output) \w+)|([A-Za-z]\w*))"
    r" +(\d\.\d+e\+\d+|\d[\dx]*(?: [KMG]i?B\b(?!/))?|[(\[][\d, ]+[)\]])(?=[\s:.]*$|[:.]? (?![x×] ))"
)
_SEPARATOR = re.compile(r"[,;](?: +|$)(?![^()\[\]]*[)\]]|[^<>]*\w>)|\s[/–—-]\s|[|┊│║\t]|^\s*[,;]")
# Between the parts of a name: `gemm: time`, `Decode 3. latency`, but not `Avg. latency`.
_BREAK = re.compile(r" ?:+ |\] | >+ |(?:(?<=\w{5})|(?<=[\d):]))\. |(?<=\S) {2,}(?=[A-Za-z])")
_OPENED = re.compile(r"^.*\((?=[^()]*$)")
_JOINT = re.compile(r"^.*(?:→|->|=>|\bvs\b\.?|\bversus\b)|^ *and ")
_LAST_NUMBER = re.compile(
    r"^.*(?<![\w.@-])\d[\d.]*(?>(?: [KMGT]?i?B\b(?!/))?)[)\]]? +(?![ (]|percentile)"
)
_OF_A_CHECK = re.compile(
    r"(?i)[\w -]*(?:status|check|result|tests?|(?:correct|valid|verif)\w*)\W+(\w.*)"
)
_PERCENTILE = re.compile(r"p\d+|\d+p")


@lru_cache(1 << 12)
def label_at_end(gap: str, *, is_first: bool) -> tuple[str, str, bool]:
    """The words just before a number, the text before those, and whether `:` or `=` follows."""
    text = gap.rstrip(" \t:=|([")
    sign = gap[len(text) :].rstrip("([")
    # In `sort/large/threads:8` the number belongs to the name.
    is_in_name = sign == ":" and bool(re.search(r"[./]\S*$", text)) and len(text.split()[-1]) > 12
    assigned = max((found.end() for found in _ASSIGNED.finditer(text)), default=0)
    piece = _OPENED.sub("", _SEPARATOR.split(text[assigned:])[-1])
    *outer, label = _BREAK.split(piece if is_first else _JOINT.sub("", piece))
    # In `size 8 time`, the label starts after the number. A shape such as `8 x 8` is a name.
    shorter = _LAST_NUMBER.sub("", label)
    is_apart = outer or _SPACED.match(label) or is_measure(shorter) or is_statistic(shorter)
    is_part = outer and (unit_in(label) or (names_a_metric(label) and not is_measure(label)))
    if shorter != label and is_apart and shorter[:1].isalpha():
        label = shorter
    elif is_part and is_measure(outer[-1]) and "]" not in piece:
        label = piece[piece.rfind(outer[-1]) :]  # `latency (ms): p50`
    label = label if re.search(r"[^\W\d]|%", label) else ""
    rest, label = text[: len(text) - len(label)], tidied(label.replace(": ", " "))
    return label, rest, bool(label and sign.strip(" \t|")) and not is_in_name


@lru_cache(1 << 12)
def tidied(text: str) -> str:
    """The words without the punctuation around them, and without a bracket that was cut in two."""
    text = " ".join(text.split()).strip('-#•:,;{}"=@→ ').lstrip(">*. ").removesuffix(".")
    for opening, closing in ("()", "[]"):
        if text.count(opening) != text.count(closing):
            text = text.replace(opening, "").replace(closing, "")
    return text[1:-1].strip() if re.fullmatch(r"\[[^\[]*\]|\( *\)", text) else text.strip()


@lru_cache(1 << 12)
def is_measure(label: str) -> bool:
    heading = parse_heading(label)
    return bool(heading.unit or heading.words & MEASURE_WORDS)


@lru_cache(1 << 12)
def is_statistic(word: str) -> bool:
    return word.lower() in STATISTICS or bool(_PERCENTILE.fullmatch(word.lower()))


@lru_cache(1 << 12)
def names_a_metric(label: str, unit: str = "") -> bool:
    """Whether the label says what was measured in that unit, and not what was run."""
    heading = parse_heading(label)
    if not label or re.search(r"(?<![\w.@])\d+(?![\d%]|th|p\b)|/(?:real|manual)_time$", label):
        return False
    is_quantity = all(
        word in QUANTITY_WORDS or word in MEASURE_WORDS or word == "s" or is_statistic(word)
        for word in heading.words
    )
    # `memory copy: 2 ms` is the time of some work.
    fits = unit in ("", "%") or fits_unit(heading, unit) or heading.words & _OF_ANY_UNIT
    return bool(heading.unit or is_quantity or (is_measure(label) and fits))


def names_a_ratio(text: str) -> bool:
    return bool(parse_heading(text).words & RATIOS)


def is_status(key: str, cell: str) -> bool:
    """Whether it is a check's outcome, or a word in place of a result: `time: OOM`."""
    is_word = not cell.isdigit() and (cells.is_gap(cell) or cells.is_pass(cell))
    return snake_case(key) in _CHECKS or (is_word and is_measure(key))


def is_failed_check(text: str) -> bool:
    """Whether the line says only that a check failed: `validation: wrong`."""
    found = _OF_A_CHECK.match(text)
    return bool(found and cells.went_wrong(found[1].split()[0]))


@lru_cache(1 << 12)
def is_known_key(key: str) -> bool:
    """Whether people use the word to say what was run."""
    name = snake_case(key)
    return is_setting(name) or name in SUBJECTS or name in ROLE_BY_NAME


class Wording(NamedTuple):
    names: tuple[str, ...]
    settings: tuple[tuple[str, str], ...]
    # Numbers with no name that may have been measured, and so must stay out of the case's name.
    numbers: tuple[str, ...]


@lru_cache(1 << 12)
def wording(text: str, *, is_start: bool) -> Wording:
    """The text between results, sorted into names and settings."""
    names, settings, numbers = list[str](), list[tuple[str, str]](), list[str]()

    def assigned(found: re.Match[str]) -> str:
        settings.append((found[1], " ".join(found[2].split())))
        return "\t"

    def named(found: re.Match[str]) -> str:
        key, cell = tidied(found[1]), found[2].strip()
        is_first = is_start and (not settings or "=" in text)
        is_number = cell[0].isdigit() and not re.search(r"\(\d", key)  # not in `fib(9): 34`
        if is_first and not (is_known_key(key) or is_number or is_status(key, cell)):
            return found[0]  # `gemm: fp16` is a name in two parts
        if (
            is_first
            and not is_known_key(key)
            and re.fullmatch(r"\d\.\d{4,}e.\d+|\d+\.\d{5,}", cell)
        ):
            numbers.append(f"({cell})")  # `gpu: 1.073742e9` is a case and its output
            return f"{key}\t"
        settings.append((key, cell))
        return "\t"

    def spaced(found: re.Match[str]) -> str:
        key = found[1] or found[2]
        if key in ("x", "X", "a") or not is_setting(snake_case(key)):
            return found[0]
        settings.append((key, found[3]))
        return "\t"

    # A list of decimals is a kernel's output.
    text = re.sub(r"\[(?: *-?\d+\.[\de+-]+,?){2,} *\]", "", text)
    for piece in _SEPARATOR.split(_ASSIGNED.sub(assigned, text) if "=" in text else text):
        piece = _SPACED.sub(spaced, _NAMED.sub(named, piece) if ":" in piece else piece)
        # A whole number in brackets is an argument: `fib(1234567)`.
        loose = (own for own in figures(piece) if "." in own.number or "(" not in piece)
        for figure in reversed([own for own in loose if own.may_be_measured]):
            numbers.append(piece[figure.start : figure.end])
            piece = piece[: figure.start] + piece[figure.end :]
        names += filter(None, map(tidied, _BREAK.split(piece)))
    return Wording(tuple(names), tuple(settings), tuple(numbers))
