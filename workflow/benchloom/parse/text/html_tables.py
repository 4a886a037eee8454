"""Tables in HTML, as READMEs have them, rewritten as rows between bars."""

import re
from html.parser import HTMLParser

from benchloom.parse.text.document import has_any

_TABLE = re.compile(r"(?is)<table\b(?>(?:(?!</?table\b).)*)</table>")
_PICTURE = re.compile(r'<img (?=[^<>\n]*src=")[^<>\n]*>')
_MOST_SPANNED = 100


def less_html(text: str) -> str:
    """The text with its tables rewritten, and without its pictures, whose sizes are no results."""
    text = _PICTURE.sub("", text) if has_any(text, "<img ") else text
    return _TABLE.sub(_as_rows, text) if has_any(text, "</table>") else text


def _as_rows(table: re.Match[str]) -> str:
    """The rows on lines that follow each other. The text below keeps its lines where it can."""
    found = _Cells()
    found.feed(table[0])
    rows = [[" ".join(row[at].split()) for at in sorted(row)] for row in found.rows if row]
    # A heading that spans columns is completed by those below it.
    for _ in range(min(found.headers, len(rows)) - 1):
        rows[:2] = [[" ".join(dict.fromkeys(pair)) for pair in zip(*rows[:2], strict=False)]]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines[1:1] = ["|" + " --- |" * len(row) for row in rows[:1]]
    return "\n".join(lines + [""] * (table[0].count("\n") + 1 - len(lines)))


class _Cells(HTMLParser):
    """Collects each row's cells by their columns. A cell that spans several is in each of them."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[dict[int, str]] = [{}]
        # How many rows the first cell spans, which are then all the header.
        self.headers = 0
        self._row = 0
        self._open: list[tuple[int, int]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "tr":
            self._row, self._open = self._row + 1, []
        elif tag == "br":
            self.handle_data(" ")
        elif tag in ("td", "th"):
            spans = {name: int(own[:3]) for name, own in attrs if own and own.isdecimal()}
            down, across = (min(spans.get(own, 1), _MOST_SPANNED) for own in ("rowspan", "colspan"))
            self.rows += [{} for _ in range(self._row + max(down, 1) - len(self.rows))]
            self.headers = self.headers or down
            taken = self.rows[self._row]
            first = next(column for column in range(len(taken) + 1) if column not in taken)
            self._open = [(self._row + y, first + x) for y in range(down) for x in range(across)]
            for row, column in self._open:
                self.rows[row][column] = ""

    def handle_data(self, data: str) -> None:
        for row, column in self._open:
            self.rows[row][column] += data.replace("|", "/")
