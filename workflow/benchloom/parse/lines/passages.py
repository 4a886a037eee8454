"""The pieces of a text that are read one at a time: its lines, and the clauses of its sentences."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from benchloom.parse.lines.parts import LineParts, line_parts
from benchloom.parse.lines.wording import is_measure, tidied
from benchloom.parse.text.delimited import is_rule
from benchloom.parse.text.document import Document
from benchloom.parse.words.figures import SENTENCE, count_speeds, is_wrapped, why_no_result
from benchloom.parse.words.headings import parse_heading
from benchloom.parse.words.names import SIDES

_LONGEST_LINE = 1000
_SMALL_WORD = re.compile(
    r"(?i)(?<![/\w-])(?:the|an?|is|are|was|it|we|to|from|for|of|and|but|than|by|about"
    r"|now|so|that|which|less|more|only|has|have|be|can|will)(?= [^=:])"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!vs\.)(?<!\w\.\w\.)(?<!^\d\.) +(?=[A-Z`(])")
_CLAUSE_END = re.compile(
    r"(?:[,;] | (?=(?:and|but|while|whereas) ))"
    r"(?![^()]*\)|(?:vs\.?|down from|up from) ~?[\d.]++ ?[a-zµ])"
)
# `old times: [1.5, 1.6, 1.7]`, `Loop times: {8: 1.5, 16: 2.5, 32: 3.5}`, `time: 2 s, 3 s, 2 s`
_SERIES = re.compile(
    r"\s*(?P<label>[A-Za-z][\w /()-]{0,60}?)(?: +runs)? *[:=] *[\[{]?"
    r"(?P<items>(?:(?:'?\w+'?: )?\d+\.[\de-]+(?: ?[nuµm]?s)?(?:, *|(?=[\]} ]|$))){3,}+)"
    r"[\]}]? *(?P<unit>[\w/µ]*)\s*"
)
_MOST_NAME_WORDS = 10


@dataclass
class Passage:
    # Its first and last line.
    line: int
    last: int
    text: str
    parts: LineParts = field(default_factory=LineParts)
    # Why its numbers are not read as those of a list or a log would be.
    rule: str = ""


def passages(document: Document, *, takes_bare: bool) -> Iterator[Passage]:
    """Each piece that holds text, with its results unless it is a sentence."""
    has_table = "|" in document.text and any(is_rule(own) and "|" in own for own in document.lines)
    for line, last, text in _unwrapped(document):
        is_other = '":' in text or (has_table and text.lstrip().startswith("|"))
        if series := list(_series(text)):
            for item in series:
                yield Passage(line, last, text, line_parts(item, takes_bare=True))
        elif is_other or len(text) > _LONGEST_LINE * (last - line + 1):
            yield Passage(line, last, "", rule="a table's row, or data")
        elif (rule := why_no_result(text)) not in ("", SENTENCE):
            yield Passage(line, last, text, rule=rule)
        elif last == line and not _is_prose(text):
            yield Passage(line, last, text, line_parts(text, takes_bare=takes_bare))
        else:
            for sentence in _SENTENCE_END.split(text.strip()):
                parts = line_parts(sentence, takes_bare=takes_bare)
                is_read = _is_listed(sentence, parts) or not (last > line or _is_prose(sentence))
                kept = parts if is_read else LineParts()
                yield Passage(line, last, sentence, kept, "" if is_read else SENTENCE)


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
    found = _SERIES.fullmatch(text) if text.count(",") > 1 else None
    if found and (is_measure(found["label"]) or SIDES & parse_heading(found["label"]).words):
        for turn, item in enumerate(found["items"].split(","), 1):
            key, _, value = (own.strip(" '") for own in item.rpartition(":"))
            place = f"key={key}" if key else f"trial {turn}"
            yield f"{place}, {found['label']}: {value} {found['unit']}"


def _is_prose(text: str) -> bool:
    return "   " not in text.strip() and len(_SMALL_WORD.findall(re.sub(r"\(.*?\)", "", text))) > 1


def _is_listed(sentence: str, parts: LineParts) -> bool:
    """Whether the words only label its results: they end in a colon, or nothing follows them."""
    between = " ".join(own.label.rest + own.label.text for own in parts.values[1:])
    if not parts.values or _is_prose(f"{between} ."):
        return False
    label = parts.values[0].label
    follows_colon = label.rest.rstrip().endswith(":") and len(label.text.split()) < 3
    is_alone = all(own.side or not own.label.text for own in parts.values[1:])
    is_last = is_alone and not re.search(r"[\w.]", re.sub(r"\(.*?\)", "", parts.tail))
    return label.is_attached or follows_colon or (is_last and len(sentence.split()) < 25)


def clauses(passage: Passage) -> Iterator[Passage]:
    """A sentence's clauses that have a time or a rate. The words of each name its case."""
    if passage.rule != SENTENCE or not count_speeds(passage.text):
        yield passage
        return
    for clause in filter(count_speeds, _CLAUSE_END.split(passage.text)):
        parts = line_parts(clause)
        parts.values = [value for value in parts.values if value.figure.is_speed]
        for value in parts.values:
            parts.names.append(value.label.text)
            value.label = value.label._replace(text="")
        name = " ".join(dict.fromkeys([*parts.names, *parts.remarks]))
        words = _SMALL_WORD.sub("", re.sub(r"\S*\d[%x×]\S*", "", name) + " .").split()[:-1]
        parts.names, parts.remarks = [tidied(" ".join(words[-_MOST_NAME_WORDS:]))], []
        yield Passage(passage.line, passage.last, clause, parts, SENTENCE)
