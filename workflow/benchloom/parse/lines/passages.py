"""The pieces of a text that are read one at a time: its lines, and the clauses of its sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchloom.parse.lines.parts import LIST_MARK, RATIO, LineParts, line_parts
from benchloom.parse.lines.wording import is_measure, names_a_metric, tidied
from benchloom.parse.text.delimited import is_rule
from benchloom.parse.text.document import Document
from benchloom.parse.words.figures import ASIDES, SENTENCE, count_speeds, is_wrapped, why_no_result
from benchloom.parse.words.headings import unit_in, words
from benchloom.parse.words.names import SIDES

_LONGEST_LINE, _MOST_NAME_WORDS = 1000, 10
_SMALL_WORDS = words(
    """the a an is are was it we to from for of and but than by about now so that which less more
    only has have be can will"""
)
_BRACKETED = re.compile(r"\(.*?\)")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!vs\.)(?<!\w\.\w\.)(?<!^\d\.) +(?=[A-Z`(])")
_CLAUSE_END = re.compile(
    r"(?:[,;] | (?=(?:and|but|while|whereas) ))"
    r"(?![^()]*\)|(?:vs\.?|down from|up from) ~?[\d.]++ ?[a-zµ])"
)
# `old times: [1.5, 1.6, 1.7]`, `Loop times: {8: 1.5, 16: 2.5, 32: 3.5}`, `time: 2 s, 3 s, 2 s`
_SERIES = re.compile(
    r"\s*(?P<label>[A-Za-z][\w /()-]{0,60}?)(?: +runs)? *[:=] *[\[{]?"
    r"(?P<items>(?>(?:(?:'?\w+'?: )?(?:\d+(?:\.[\de-]+)?|nan)(?: ?(?:[nuµm]?s|\w+/s))?"
    r"(?:, *|(?=[\]} ]|$))){2,}))"
    r"[\]}]? *(?P<unit>[\w/µ]*)\s*"
)
# Without brackets, `time: 1,500 ms` is one number.
_LISTED = re.compile(r"\d\.\d.*,.*,|[\[{].*\d\.\d")
# A setting, and then a value: `n=8: 1.5 ms`, `dim 64 -> 1.2x`.
_KEYED = re.compile(r"\b([A-Za-z]\w*[= ])\d+\w?[ :=)>→-]{1,6}+(?=\d+\.\d|\d+ ?[nuµm]?s\b)")
# `64  2.5 -> 1.5`, of which a line may have several side by side.
_KEYED_PAIR = re.compile(r"(?<!\S)[\w=]+:? +[\d.]+ ?[a-zµ]* (?:->|→) +[\d.]+(?: ?[nuµm]?s\b)?")


@dataclass
class Passage:
    # Its first and last line.
    line: int
    last: int
    text: str
    parts: LineParts = field(default_factory=LineParts)
    # Why its numbers are not read as those of a list or a log would be.
    rule: str = ""


def passages(document: Document, *, takes_bare: bool = False) -> Iterator[Passage]:
    """Each piece that holds text, with its results unless it is a sentence."""
    has_table = "|" in document.text and any(is_rule(own) and "|" in own for own in document.lines)
    for line, last, text in _unwrapped(document):
        is_other = '":' in text or (has_table and text.lstrip().startswith("|"))
        is_other = is_other or len(text) > _LONGEST_LINE * (last - line + 1)
        # A unit that was wrapped makes no sentence of its line.
        is_joined = last > line and not unit_in(document.lines[last - document.first_line].strip())
        for piece, parts, rule in () if is_other else _pieces(text, is_joined, takes_bare):
            yield Passage(line, last, piece, parts or LineParts(), rule)


def _pieces(
    text: str, is_joined: bool, takes_bare: bool
) -> Iterator[tuple[str, LineParts | None, str]]:
    if series := list(_series(text)):
        yield from ((text, line_parts(own, takes_bare=True), "") for own in series)
    elif (rule := why_no_result(text)) not in ("", SENTENCE):
        yield text, None, SENTENCE if rule in ASIDES else rule
    elif is_joined and not LIST_MARK.match(text):
        yield from ((own, None, SENTENCE) for own in _SENTENCE_END.split(text))
    else:
        for piece in _SENTENCE_END.split(text.strip()) if _is_prose(text) else _cases(text):
            parts = line_parts(piece, takes_bare=takes_bare)
            yield (piece, None, SENTENCE) if _is_sentence(piece, parts) else (piece, parts, "")


def _unwrapped(document: Document) -> Iterator[tuple[int, int, str]]:
    """The lines that hold text, joined where a sentence runs on from one to the next."""
    pieces: list[str] = []
    for line, text in document.numbered():
        pieces.append(text.strip() if pieces else text)
        if text.endswith(".") or not is_wrapped(text, document.below(line)):
            whole = re.sub(r"^\s*```+(?:[\w+]*\s*$)?|```\s*$", "", " ".join(pieces))
            if whole.strip():
                yield line - len(pieces) + 1, line, whole
            pieces = []


def _series(text: str) -> Iterator[str]:
    """A line for each value of a list of samples, or of a dictionary of cases."""
    found = _SERIES.fullmatch(text) if "," in text and _LISTED.search(text) else None
    is_alike = found and len(set(re.findall(r"\w+/s", found["items"]))) < 2
    if (
        found
        and is_alike
        and (is_measure(found["label"]) or SIDES & set(found["label"].lower().split()))
    ):
        for turn, item in enumerate(found["items"].split(","), 1):
            key, _, value = (own.strip(" '") for own in item.rpartition(":"))
            place = f"key={key}" if key else f"trial {turn}"
            yield f"{place}, {found['label']}: {value} {found['unit']}"


def _cases(text: str) -> list[str]:
    """The line, cut where a setting comes again: `gemm n=8: 1.5 ms, n=16: 2.5 ms` has two cases."""
    if len(columns := _KEYED_PAIR.findall(text)) > 1 and not _KEYED_PAIR.sub("", text).strip():
        return columns
    key = _KEYED.search(text)
    key = None if key and unit_in(key[1][:-1]) and key[1][2:] else key
    start, *cases = re.split(rf"\b(?={key[1]}\d)", text) if key else [text]
    return [start + case.rstrip(",; ") for case in cases] if cases[1:] else [text]


def _is_prose(text: str) -> bool:
    kept = _BRACKETED.sub("", text).lower().split() if "   " not in text.strip() else []
    return sum(word in _SMALL_WORDS for word in kept) > 1


def _is_sentence(text: str, parts: LineParts) -> bool:
    """Whether its words do more than label results, by a colon or by ending with them."""
    if not parts.values:
        return _is_prose(text)
    first, *others = parts.values
    between = " ".join(own.rest for own in others)
    loose = {own.label for own in others if not (own.is_attached or names_a_metric(own.label))}
    if not _SMALL_WORDS.isdisjoint(" ".join(loose - {first.label}).split()) or _is_prose(between):
        return True
    follows_colon = first.rest.rstrip().endswith(":") and len(first.label.split()) < 3
    is_alone = all(own.side or not own.label for own in others) and len(text.split()) < 25
    is_last = is_alone and not re.search(r"[\w.]", _BRACKETED.sub("", parts.tail))
    return _is_prose(text) and not (first.is_attached or follows_colon or is_last)


def clauses(passage: Passage) -> Iterator[Passage]:
    """A sentence's clauses that have a time or a rate. The words of each name its case."""
    if passage.rule != SENTENCE or not count_speeds(passage.text):
        yield passage
        return
    # A test runner's counts change with its time, and are no name.
    text = re.sub(r"\d+ (?:x?passed|x?failed|skipped|warnings?),?|\(\d+:[\d:]+\)", "", passage.text)
    for clause in filter(count_speeds, _CLAUSE_END.split(text)):
        parts = line_parts(clause)
        parts.values = [value for value in parts.values if value.figure.is_speed]
        said = dict.fromkeys([*parts.names, *(own.label for own in parts.values), *parts.remarks])
        kept = [w for w in RATIO.sub("", " ".join(said)).split() if w.lower() not in _SMALL_WORDS]
        parts.names, parts.remarks = [tidied(" ".join(kept[-_MOST_NAME_WORDS:]))], []
        for value in parts.values:
            value.label = ""
        yield Passage(passage.line, passage.last, clause, parts, SENTENCE)
