"""The text that a reader sees, and a file's text cut into such documents."""

import re
import string
from dataclasses import dataclass
from functools import cached_property

from benchloom.model.settings.study_yaml import ReadOptions

_PLAIN = string.ascii_letters + string.whitespace
_FILE_NAME = re.compile(
    r"\n[^\S\n]*+([\w@+=./-]*\.(?i:csv|tsv|jsonl?|txt|log|md|out))[ \t]*$", re.MULTILINE
)


@dataclass
class Document:
    """What a reader sees. Line ends are `\\n`, and every line keeps its number in the file."""

    name: str  # the file's name, or the file name above this document
    text: str
    options: ReadOptions
    first_line: int = 1
    # Another reader has claimed the text, so only what is plainly a result is left to take.
    is_claimed: bool = False
    # The labels above it in its file, which may state a unit.
    caption: str = ""

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def lower(self) -> str:
        return self.text.lower()

    @cached_property
    def arrows(self) -> int:
        return sum(map(self.text.count, ("->", "=>", "→")))

    def numbered(self) -> "enumerate[str]":
        return enumerate(self.lines, self.first_line)

    def below(self, line: int) -> str:
        index = line - self.first_line + 1
        return self.lines[index] if index < len(self.lines) else ""

    def is_unended(self, line: int) -> bool:
        """Whether the text stops within this line, as it does in a file that was cut off."""
        return line == self._last_line

    @cached_property
    def _last_line(self) -> int:
        return self.first_line + self.text.count("\n")

    def ragged(
        self, line: int, cells: int, expected: int, source: str = "under a header of"
    ) -> str:
        """What to say of a row with the wrong number of cells."""
        cause = " (is the file cut off?)" if self.is_last(line) and cells <= expected else ""
        return f"the row has {cells} cells {source} {expected}{cause}"

    def is_last(self, line: int) -> bool:
        """Whether nothing but blank lines follows."""
        return line >= self.first_line + self._last_filled

    @cached_property
    def _last_filled(self) -> int:
        return self.text.rstrip().count("\n")


def split_at_file_names(document: Document) -> list[Document]:
    """The text above the first line that is a file name, then the text under each such line."""
    text = document.text
    sections: list[Document] = []
    name, start, line = document.name, 0, document.first_line
    for found in _FILE_NAME.finditer("\n" + text):
        line_start = found.start()
        sections.append(Document(name, text[start:line_start], document.options, line))
        line += text.count("\n", start, line_start) + 1
        name, start = found[1], found.end()
    return [*sections, Document(name, text[start:], document.options, line)]


def has_any(text: str, *marks: str) -> bool:
    """Whether the text holds any of the marks.

    Each mark's first sign is sought before the mark: one character is found many times faster than
    several, and most files lack it.
    """
    return any(mark.strip(_PLAIN)[0] in text and mark in text for mark in marks)
