"""Making a `--pattern` for each kind of line that no reader took."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice, pairwise, takewhile

from benchloom.model.errors import Remedies
from benchloom.parse.documents.labels import is_run
from benchloom.parse.lines.parts import COUNTER
from benchloom.parse.text.delimited import is_rule
from benchloom.parse.words.cells import ARROW
from benchloom.parse.words.figures import count_results, count_speeds, runs_on, why_no_result
from benchloom.parse.words.headings import (
    is_measured,
    name_of_unit,
    parse_heading,
    snake_case,
    unit_in,
)

# A number that is no part of a name, a shape or a version.
_NUMBER = re.compile(
    r"(?<![\w.@])(?<!\w-)(\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?:[eE][-+]?\d+)?)(?![\d_]|[.x:]\d)"
)
_DECIMAL = re.compile(r"(?<![\w.])\d+\.\d+(?!\.?\d)")
_UNIT = re.compile(r" ?([A-Za-zµμ][\w/]*)(?![\w/]| *[:=] *\d)")
_BARE = re.compile(r"(?m)(?<![\w.>=~-])\d+\.\d+(?!\.\d)|[:=] *\d+ *$|=\d+\.\d")
_RATIO = re.compile(r" ?[x×%](?!\w)")
_MOST_LINES, _MOST_NUMBERS, _MOST_PATTERNS = 500, 16, 4


def wider_formats(text: str) -> Remedies:
    """The formats that read what a text's lines leave. Those that add nothing are never shown."""
    ways = {"to read every number": {"format": "bare-values"}} if _BARE.search(text) else {}
    if any(map(count_speeds, text.split("\n")[:_MOST_LINES])):
        return {"to read the sentences": {"format": "sentences"}} | ways
    return ways


def pattern_remedy(lines: Sequence[str]) -> Remedies:
    """Patterns for the commonest shapes among the lines that could be results, if any could."""
    has_table = any(is_rule(text) and "|" in text for text in lines)
    likely = (
        text
        for index, text in enumerate(lines)
        if len(text) < 1000 and (count_results(text) or _DECIMAL.search(text))
        if not (has_table and "|" in text)  # a table's rows need no pattern
        if why_no_result(text) in ("", "a sentence") and not runs_on(lines, index)
    )
    by_shape = defaultdict(list)
    for text in islice(likely, _MOST_LINES):
        pieces = _NUMBER.split(text.strip())
        if 1 < len(pieces) < 2 * _MOST_NUMBERS:
            by_shape[tuple(_unit_after(piece)[1] for piece in pieces[2::2])].append(pieces)
    regexes: list[str] = []
    taken: list[str] = []
    for alike in sorted(by_shape.values(), key=len, reverse=True):
        texts = ["".join(pieces) for pieces in alike]
        is_lone = len(alike) == 1 and (not count_results(texts[0]) or why_no_result(texts[0]))
        regex = "" if is_lone and len(by_shape) > 1 else _regex(alike)
        # A line that two patterns match would be read twice.
        is_shared = any(re.search(regex, text) for text in taken) or any(
            re.search(earlier, text) for earlier in regexes for text in texts
        )
        if regex and not is_shared:
            regexes.append(regex)
            taken += texts
    regexes = regexes[:_MOST_PATTERNS]
    if regexes and not any("(?P<name>" in regex for regex in regexes):
        regexes += _heading_pattern(lines, set(taken))
    return {"to read such lines": {"patterns": regexes}} if regexes else {}


def _heading_pattern(lines: Sequence[str], results: set[str]) -> list[str]:
    """A pattern for the lines above the results, if they start alike and then name each case."""
    filled = pairwise(["", *filter(None, map(str.strip, lines))])
    above = {upper for upper, lower in filled if lower in results and upper not in results}
    # A name with a count or a figure in it would not match between runs.
    if len(above) < 2 or any(COUNTER.search(t) or is_run(t) or _DECIMAL.search(t) for t in above):
        return []
    columns = zip(*map(str.split, above), strict=False)
    start = [words[0] for words in takewhile(lambda words: len(set(words)) == 1, columns)]
    # An address changes from run to run.
    regex = r"\s+".join([*map(re.escape, start), r"(?P<subject>.+?)(?:\s(?:at )?\S*0x\w+)?\s*$"])
    is_own = all(re.search(regex, text) for text in above) and not any(
        re.search(regex, text) for text in results
    )
    return [regex] if is_own and any(map(str.isalpha, "".join(start))) else []


def _unit_after(text: str) -> tuple[str, str]:
    """The unit with which the text after a number starts, and its base, if it has one."""
    found = _UNIT.match(text)
    unit = unit_in(found[1]) if found else None
    return (found[0], unit.base) if found and unit and unit.base else ("", "")


def _regex(lines: list[list[str]]) -> str:
    """A pattern for lines given as texts and numbers in turn. Texts that vary name the case."""
    columns = list(zip(*lines, strict=True))
    texts = [[text.removeprefix(_unit_after(text)[0]) for text in own] for own in columns[2::2]]
    texts.insert(0, list(columns[0]))
    names: list[str] = []

    def group(name: str, regex: str) -> str:
        names.append(name := name if name.isidentifier() else "value")
        turn = names.count(name)
        return f"(?P<{name}{f'_{turn}' if turn > 1 else ''}>{regex})"

    regex, has_result = "", False
    has_others = any(
        "." in own[0] and not _RATIO.match(after[0])
        for own, after in zip(columns[1::2], columns[2::2], strict=True)
    )
    for before, numbers, after, beyond in zip(
        texts, columns[1::2], columns[2::2], texts[1:], strict=False
    ):
        words = {" ".join(text.split()) for text in before}
        if len(words) == 1:
            regex += (
                r"\s*".join(map(re.escape, before[0].split())).join([r"\s*"] * 2)
                if before[0].strip()
                else r"\s+"
                if regex
                else r"^\s*"
            )
        elif any(re.search(r"[^\W\d]", text) for text in words):
            regex += (
                (r"\s*" if regex else r"^\s*")
                + group("label" if regex else "name", ".*?")
                + r"[\s:=,|]+"
            )
        else:
            regex += r"\W+"
        base, name = _unit_after(after[0])[1], ""
        said = re.search(r"[A-Za-z][\w/@ ()]*?(?=[ :=]*$)", before[0]) if len(words) == 1 else None
        heading = (
            "_".join(snake_case(said[0].replace("/", " per ")).split("_")[-4:]) if said else ""
        )
        is_result = (
            base.endswith("s")
            or any("." in own for own in numbers)
            or is_measured(parse_heading(heading))
        )
        if re.search(r"(?:±|\+/-)\s*$", before[0]) or (has_others and _RATIO.match(after[0])):
            name = ""  # a spread or a ratio is no result
        elif is_result:
            side = (
                "after_"
                if ARROW.fullmatch(before[0])
                else "before_"
                if ARROW.fullmatch(beyond[0])
                else ""
            )
            name, has_result = f"{side}value" if side else heading or name_of_unit(base), True
        elif len(set(numbers)) > 1:
            name = heading or "n"
        number = r"[\d,]*\.\d+" if all("." in own for own in numbers) else r"\d[\d.,]*(?<!,)"
        number += r"(?:[eE][-+]?\d+)?" if any("e" in own.lower() for own in numbers) else ""
        number += r" ?[\w/µμ]+" if base else ""
        regex += group(name, number) if name else number
    if len({text.strip() for text in texts[-1]}) > 1 and "name" not in names:
        regex += r"\s*" + group("name", ".*")
    return regex.removeprefix(r"\s*") if has_result else ""
