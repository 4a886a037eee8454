"""The flags that read the lines left over: a wider format, or `--pattern`s made from them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from benchloom.model.errors import Remedies
from benchloom.parse.lines.parts import line_parts
from benchloom.parse.lines.values import Value
from benchloom.parse.words.figures import count_speeds, runs_on, why_no_result
from benchloom.parse.words.headings import name_of_unit, snake_case

_BARE = re.compile(r"(?<![\w.>~-])(?<![>~=]=)\d+\.\d+(?!\.\d)|: +\d+ *$")
_MOST_LINES, _MOST_PATTERNS = 500, 4


def wider_formats(lines: Sequence[str]) -> Remedies:
    ways: dict[str, dict[str, object]] = {}
    if any(map(count_speeds, lines[:_MOST_LINES])):
        ways["to read sentences"] = {"format": "sentences"}
    if any(map(_BARE.search, lines[:_MOST_LINES])):
        ways["to read every number"] = {"format": "bare-values"}
    return ways


def pattern_remedy(lines: Sequence[str]) -> Remedies:
    """Patterns for the commonest shapes among the lines that could be results, if any could."""
    likely = (
        text
        for index, text in enumerate(lines)
        if len(text) < 1000 and (count_speeds(text) or _BARE.search(text))
        if not (why_no_result(text) or runs_on(lines, index) or text.lstrip().startswith("|"))
    )
    by_regex = defaultdict[str, list[str]](list)
    for text in islice(likely, _MOST_LINES):
        regex = _regex(line_parts(text, takes_bare=True).values)
        by_regex[regex] += [text] if regex and re.search(regex, text) else []
    regexes: list[str] = []
    for regex, texts in sorted(by_regex.items(), key=lambda pair: -len(pair[1])):
        # A line that two patterns match would be read twice.
        pairs = (
            (own, text)
            for own in (*regexes, regex)
            for other in (*regexes, regex)
            if other != own
            for text in by_regex[other]
        )
        if texts and len(regexes) < _MOST_PATTERNS and not any(re.search(*pair) for pair in pairs):
            regexes.append(regex)
    return {"to read such lines": {"patterns": regexes}} if regexes else {}


def _regex(values: list[Value]) -> str:
    """A pattern for lines with such results. All that stands before them names the case."""
    groups: dict[str, str] = {}
    for value in values:
        label = snake_case(value.label.replace("/", " per ")) if groups else ""
        name = snake_case(f"{value.side} {label or name_of_unit(value.figure.base)}")
        name = name if name.isidentifier() and name not in groups else f"value_{len(groups) + 1}"
        number = r"\d[\d,]*\.\d+" if "." in value.figure.number else r"\d[\d,]*"
        unit = r" ?[^\W\d][\w/]*" if value.figure.is_speed else ""
        groups[name] = rf"(?P<{name}>{number}(?:[eE][-+]?\d+)?{unit})"
    first, *others = [*groups.values()] or [""]
    # Atomic groups: a line with too few numbers would otherwise be tried in every way.
    rest = "".join(rf"(?>.*?[\s:=,|(>](?<![±-] ){group})" for group in others)
    return first and rf"^(?P<name>.*?)[\s:=,|(]++{first}{rest}"
