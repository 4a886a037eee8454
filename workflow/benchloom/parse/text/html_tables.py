"""Tables in HTML, as READMEs have them, rewritten as rows between bars."""

import re
from html.parser import HTMLParser

from benchloom.parse.text.document import has_any

# On lines of its own, in no comment, and with no table, Markdown rule or block of code inside.
_TABLE = re.compile(
    r"(?ims)^[ \t]*<table\b(?>(?:(?!</?table\b|- ?\||<pre|```).)*)</table>(?=[ \t]*$)(?!\s*-->)"
)
_PICTURE = re.compile(r'<img (?=[^<>\n]*src=")[^<>\n]*>')
_MOST_SPANNED = 100
# What a tag leaves in its cell, so that the digits around it do not become one number.
_MARKS = {"br": " ", "sup": "^", "sub": "_", "div": "; ", "p": "; ", "li": "; "}
_STRUCK = ("del", "s", "strike")


def less_html(text: str) -> str:
    """The text with its tables rewritten, and without its pictures, whose sizes are no results."""
    text = _TABLE.sub(_as_rows, text) if has_any(text, "</table>", "</TABLE>") else text
    return _PICTURE.sub("", text) if has_any(text, "<img ") else text


def _as_rows(table: re.Match[str]) -> str:
    """The rows on lines that follow each other, unless the text below would lose its place."""
    found = _Cells()
    found.feed(table[0].replace("<![", "&lt;!["))  # the parser asserts that such sections are sound
    rows = [[_tidied(row[at]) for at in sorted(row)] for row in found.rows if row]
    titles = [_tidied(found.caption)]
    while rows and _is_label(rows[0]):
        titles.append(rows.pop(0)[0])
    # Under a heading that spans columns, the next row completes the header.
    while rows[2:] and len(set(rows[0])) < len(rows[0]) and rows[0][0] == rows[1][0]:
        rows[:2] = [[" ".join(dict.fromkeys(pair)) for pair in zip(*rows[:2], strict=False)]]
    rows = [[row[0], *[""] * len(row[1:])] if _is_label(row) else row for row in rows]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines[1:1] = ["|" + " --- |" * len(row) for row in rows[:1]]
    lines[:0] = [f"**{title}**" for title in titles if title]
    spare = table[0].count("\n") + 1 - len(lines)
    return "\n".join(lines + [""] * spare) if spare >= 0 else table[0]


def _tidied(cell: str) -> str:
    return " ".join(cell.split()).strip("; ")


def _is_label(row: list[str]) -> bool:
    return len(set(row)) == 1 < len(row) and not row[0][:1].isdigit()


class _Cells(HTMLParser):
    """Collects each row's cells by their columns. A cell that spans several is in each of them."""

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[dict[int, str]] = [{}]
        self.caption = ""
        self._row = self._column = 0
        self._open: list[tuple[int, int]] = []
        self._is_struck = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_struck |= tag in _STRUCK
        if tag == "tr":
            self._row, self._column, self._open = self._row + 1, 0, []
        elif tag in ("td", "th"):
            spans = {name: int(own[:3]) for name, own in attrs if own and own.isdecimal()}
            self._open_cell(spans.get("rowspan") or 1, spans.get("colspan") or 1)
        elif tag == "img" and not any(self.rows[row][at].strip() for row, at in self._open):
            self.handle_data(dict(attrs).get("alt") or "")  # a badge, such as `failed`
        else:
            self.handle_data(_MARKS.get(tag, ""))

    def _open_cell(self, down: int, across: int) -> None:
        rows = range(self._row, self._row + min(down, _MOST_SPANNED))
        self.rows += [{} for _ in range(rows.stop - len(self.rows))]
        while self._column in self.rows[self._row]:
            self._column += 1
        columns = range(self._column, self._column + min(across, _MOST_SPANNED))
        self._open = [(row, column) for row in rows for column in columns]
        for row, column in self._open:
            self.rows[row][column] = ""

    def handle_endtag(self, tag: str) -> None:
        self._is_struck &= tag not in (*_STRUCK, "td", "th")

    def handle_data(self, data: str) -> None:
        text = "" if self._is_struck else data.replace("|", "/")
        self.caption += "" if self._open else text
        for row, column in self._open:
            self.rows[row][column] += text
