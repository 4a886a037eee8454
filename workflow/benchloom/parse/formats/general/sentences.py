"""Results that are told in prose, such as `This takes the copy from 9 ms to 4 ms.`"""

from functools import partial

from benchloom.parse.format import LAST_RESORT_ORDER, Format
from benchloom.parse.lines.passages import clauses, passages
from benchloom.parse.lines.read import read_lines
from benchloom.parse.text.document import Document
from benchloom.parse.words.figures import SENTENCE, count_speeds


def recognise(document: Document) -> bool:
    """Whether a sentence has two times or rates. One alone is more likely a log's chatter."""
    if not any(map(count_speeds, document.lines)):
        return False
    enough = 1 if document.options.format else 2
    told = (own for own in passages(document) if own.rule == SENTENCE)
    return any(sum(len(own.parts.values) for own in clauses(whole)) >= enough for whole in told)


FORMAT = Format(
    "sentences",
    "Times and rates in sentences, and in the lines around them",
    recognise,
    partial(read_lines, takes_sentences=True),
    LAST_RESORT_ORDER + 10,
)
