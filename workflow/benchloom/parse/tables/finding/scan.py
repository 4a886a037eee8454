"""Finding tables that have a header, in any text."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import pairwise

from benchloom.model.settings.study_yaml import Column
from benchloom.parse.tables.finding.aligned import find_layout, is_figure
from benchloom.parse.tables.finding.damage import doubt_last_cell, is_cut_markdown, keep_damaged
from benchloom.parse.tables.finding.grid import Grid, Row
from benchloom.parse.tables.finding.headers import with_groups, with_units
from benchloom.parse.tables.finding.lines import aligned_cells, cells_of, filled_lines, starts_empty
from benchloom.parse.text.delimited import SEPARATORS, is_rule, separator_of
from benchloom.parse.text.document import Document
from benchloom.parse.text.numbers import is_number
from benchloom.parse.words.cells import figures_in, is_absent, is_gap, is_pass, is_value, unit_of
from benchloom.parse.words.figures import OWN_TIME, PROGRESS, count_results, runs_on, why_no_result
from benchloom.parse.words.headings import (
    STATISTICS,
    describes,
    is_measured,
    letters,
    parse_heading,
    unit_in,
)
from benchloom.parse.words.names import are_sides, swept

# How far above its first sound row a header may stand.
_HEADER_REACH = 6
_SETTINGS_REACH = 40
_LAYOUT_REACH = 200
_LONGEST_HEADING = 60
_NO_BARS = dict.fromkeys(range(0x2500, 0x2580), "-") | dict.fromkeys(map(ord, "│┃║|"), " ")
_GIVES_UNIT = re.compile(
    r"(?i)\b(?:all|times?|values|numbers|results|units?)\b.{0,25}(?:\bin\b|:|\()|is better"
)
# A figure with decimals, or a name with its value.
_NO_HEADER = re.compile(r"(?<![\w.])(?<![A-Za-z] )\d+\.\d+(?![\d.])|[:=] +\S|[:\\]\s*$")
_GROUPED = re.compile(r"\d[a-zµ%]*  +[-+]?\d[^|\n]*\||\|[^|\n]*\d[a-zµ%]*  +[-+]?\d")
# Between headings that overflow their width: `GFLOPSBandwidth`, `Time(ms)Speedup`.
_GLUED = re.compile(r"(?<=[A-Z]{2}S|.s\))(?=[A-Z])")
_JSON = re.compile(r"""^\s*[{\[]|^ *<.*> *$|\w["']\s*: """)
_FOOTNOTE = re.compile(r'(?i)"?(?:(?:notes?|sources?|legend|n\.?b\.?):|[*†] )')
_MARKDOWN_RULE = re.compile(r"(?=.*\|)[ |:]*-[ |:-]*")
_FIGURE = re.compile(r"[~<>≈]? ?\d")
_NAMED_FIGURE = re.compile(r"(?:^|\|) *[\w/ ]+(?:: +|=)\d[\d.e+-]* ?[\w/%]* *(?=\||$)")
_NUMBERED_RUN = re.compile(r"(?i)(run|trial|iteration|round|repeat|repetition)\W*\d+(\W+\d+)?")


def as_headers(document: Document, line: int, text: str) -> list[Grid]:
    """The headers that the line could be, with the likeliest last."""
    if _JSON.search(text) or (text.startswith("##") and "|" not in text):
        return []
    if re.match(r" *[-*] \w+ \w|[\w ]+: \d+ *\|", text):
        return []  # an item of a list, or settings with their values
    if all(_NAMED_FIGURE.findall(own)[1:] for own in (text, document.below(line))):
        return []  # lines of a log: `loss: 0.25 | time: 20.5 ms`
    separator, columns = separator_of(text), document.options.columns
    if separator in " ,;" and _is_prose(document, line, text, separator):
        return []
    is_open = separator == " " or (separator == "|" and re.search(r"\| +\d[\d.]* [a-zµ]", text))
    if is_open and count_results(text) and count_results(document.below(line)):
        return []  # one of some rows that have no header
    # Bars may only group columns that spaces part.
    if separator == "|" and any(len(aligned_cells(cell)) > 1 for cell in cells_of(text, "|")):
        grouped = _aligned_header(document, line, text, is_named=False)
        has_more = grouped and len(grouped[0].header) > len(cells_of(text, "|"))
        if has_more and _GROUPED.search(document.text):
            return grouped
    names = text.replace("#", " ", 1) if text[0] == "#" and text[1:2] not in SEPARATORS else text
    ways = [cells_of(names, separator)]
    if separator == " " and len(aligned := aligned_cells(names)) > 1 and aligned != ways[0]:
        ways.append(aligned)
    if separator == " " and _GLUED.search(names):
        ways.insert(0, cells_of(_GLUED.sub(" ", names), " "))
    if separator == "|" and text[0] == " " and not text.rstrip().endswith("|"):
        # The first columns have no headings.
        ways[0][:0] = [""] * (len(cells_of(document.below(line), "|")) - len(ways[0]))
    for header in ways:
        while header and not header[-1]:
            header.pop()
    grids = [Grid(way, line, separator) for way in ways if _is_header(way, separator, columns)]
    if separator == "|" and grids and "|" not in document.below(line):
        grids.insert(0, Grid(ways[0], line, " "))  # only the header has bars
    may_be_aligned = separator in " ,;" and ("  " in names.rstrip() or separator == " ")
    if may_be_aligned and not (grids and separator != " " and separator in document.below(line)):
        grids += _aligned_header(document, line, names, is_named=bool(grids) and separator == " ")
    return grids


def _aligned_header(document: Document, line: int, text: str, *, is_named: bool) -> list[Grid]:
    """The line as the header of columns that stand under it, which need not name a measure."""
    if not (is_named or "  " in text.rstrip()) or _NO_HEADER.search(text) or len(text) > 400:
        return []
    start = line - document.first_line + 1
    below = [own.translate(_NO_BARS) for own in document.lines[start : start + _LAYOUT_REACH]]
    if not (found := find_layout(text.replace("|", " "), below)):
        return []
    header, layout = found
    named = [header[index] for index in layout.valued if header[index]]
    rows = [own for own in below[:4] if count_results(own) or re.search(r"\d\.\d", own)]
    is_table = (is_named or rows) and len(named) * 2 >= len(layout.valued) > 0 and len(header) > 1
    is_sweep = all(map(str.isdigit, named)) and named == sorted(set(named), key=float) and named[2:]
    if not is_table or (
        any(is_number(own) or unit_of(own) for own in header)
        and not (is_sweep and not is_value(header[0]))
    ):
        return []
    return [Grid(header, line, " ", layout=layout)]


def _is_prose(document: Document, line: int, text: str, separator: str) -> bool:
    """Whether the line is a sentence, which commas and spaces cut up as they do a header."""
    if runs_on(document.lines, line - document.first_line):
        return True
    if separator == " ":
        is_sentence = why_no_result(text) or count_results(text) or re.search(r"\w{2}\.+$", text)
        return "  " not in text.strip() and bool(is_sentence)
    if re.search(r"[\w)] *[:=] +\d|\w = ?\w", text) and f"{separator} " in text:
        return True
    pieces = text.split(f"{separator} ")
    # `bs=8 (ms)` is a heading, and no time.
    others = (own for own in pieces if not (own.endswith(")") and swept(own)))
    is_worded = any(count_results(own) or len(own.split()) > 5 for own in others)
    return len(pieces) > 1 and '"' not in text and is_worded


def _is_header(header: list[str], separator: str, columns: tuple[Column, ...]) -> bool:
    named = [cell for cell in header if cell]
    if separator in ",;\t" and _ends_in_sweep(named):
        return True
    values = [cell for cell in named if is_value(cell) or figures_in(cell)]
    if any(map(is_number, named)) or len(values) * 2 >= len(named):
        return False
    if separator != " " and len(named) > 1:
        return True
    if any(cell.endswith(":") or len(cell) > _LONGEST_HEADING for cell in named):
        return False
    # Prose has spaces too, so such a header must name a measure.
    listed = sum(any(describes(column, cell) for column in columns) for cell in named)
    return listed * 2 > len(columns) or _names_a_measure(named)


def _ends_in_sweep(header: list[str]) -> bool:
    """Whether it is names, and then sizes that double: `kernel,512,1024,2048`."""
    sizes = [int(cell) for cell in header if cell.isdecimal() and len(cell) < 19]
    doubles = all(later == 2 * earlier > 0 for earlier, later in pairwise(sizes))
    names = header[: -len(sizes)]
    return len(sizes) > 2 and doubles and bool(names) and not any(map(is_value, names))


def _fits(grid: Grid, text: str) -> bool:
    cells = grid.cells(text)
    if len(cells) != len(grid.header) or cells == grid.header:
        return False
    if grid.separator != " ":
        return any(is_value(c) or is_pass(c) or figures_in(c) for c in cells)
    if not grid.rows and why_no_result(text) in (OWN_TIME, PROGRESS):
        return False
    if len(cells) == 1 and re.search(r"\d \d", text):
        return False  # two numbers, and not one with its thousands set apart
    has_names = any(cell.endswith((":", "=")) and not unit_in(cell[:-1]) for cell in cells[1:])
    if has_names or re.match(r"\s*\d+\. [A-Za-z]", text):
        return False  # an item of a numbered list, or names with their values
    if grid.layout:
        filled = [cells[index] for index in grid.layout.valued if not is_absent(cells[index])]
        is_one_value = cells[0].endswith(":") and len(filled) < 2
        return sum(map(is_figure, filled)) * 2 > len(filled) and not is_one_value
    if cells[0].endswith(":") and len(cells) <= 3:
        return False  # a name and its value under a sentence
    measured = [is_measured(parse_heading(heading)) for heading in grid.header]
    values = [is_value(cell) for cell, must in zip(cells, measured, strict=True) if must and cell]
    return all(values) if values else any(map(is_value, cells))


def _keeps_to(grid: Grid, line: int, text: str) -> bool:
    """Whether a line that fits belongs to an aligned table. After a gap it must be in line too."""
    if not grid.layout or line <= grid.rows[-1].line + 2:
        return True
    return grid.layout.cells(text.replace("|", " ")) == grid.cells(text)


def headed_grids(document: Document) -> list[Grid]:
    """Every table. One whose header is repeated, as in files that were joined, is one table."""
    grids: list[Grid] = []
    for grid in list(_scan(document)):
        if grids and (grid.header, grid.title) == (grids[-1].header, grids[-1].title):
            grids[-1].rows += grid.rows
        else:
            grids.append(grid)
    if grids:
        doubt_last_cell(document, grids[-1].rows)
        below = document.lines[grids[-1].rows[-1].line - document.first_line + 1 :][:4]
        for grid in grids:
            grid.caption += "".join(f"\n{text}" for text in below if _GIVES_UNIT.search(text))
    return grids


def grids_with(document: Document, names: Sequence[str]) -> list[Grid]:
    """The tables that have all these headings, which are given in snake case, however spelled."""
    if not all(word in document.lower for name in names for word in name.split("_")):
        return []
    wanted = set(map(letters, names))
    return [grid for grid in headed_grids(document) if set(map(letters, grid.header)) >= wanted]


def first_grid(document: Document) -> Grid | None:
    """The first table, with only its first row: enough to recognise it by."""
    return next(_scan(document), None)


def _scan(document: Document) -> Iterator[Grid]:
    """Yield each table at its first sound row. Its further rows are added as the scan goes on."""
    grid: Grid | None = None
    # Lines since the last sound row: damaged rows, text, or the next table's title and header.
    pending: deque[tuple[int, str]] = deque()
    headers: deque[Grid] = deque()
    for line, text in filled_lines(document):
        if _FOOTNOTE.match(text):
            continue
        if ruled := _ruled_header(document, line, text):
            pending.append((line, text))
            headers = deque([ruled])
            continue
        is_under = headers and headers[-1].line == pending[-1][0]
        if is_under and (_take_units(headers[-1], text) or _take_lower(headers[-1], text)):
            continue
        while (
            headers
            and len(pending) > _HEADER_REACH
            # Rows of a name and a value may begin with many that hold only text.
            and not (_has_values(headers[0].header) and len(pending) < _SETTINGS_REACH)
            and headers[0].line < pending[-_HEADER_REACH][0]
        ):
            headers.popleft()
        if new := _header_of(text, headers):
            above = [entry for entry in pending if entry[0] < new.line]
            if above and above[-1][0] == new.line - 1 and _take_groups(new, above[-1][1]):
                above.pop()
            new.title = _title(above, new, grid)
            near = [text for at, text in above[::-1] if at >= new.line - 4 and len(text) < 400]
            new.caption = "\n".join(
                [*near[:1], *filter(_GIVES_UNIT.search, near[1:]), new.title, document.caption]
            )
            if grid:
                keep_damaged(document, grid, above, strict=True)
            pending = deque(entry for entry in pending if entry[0] > new.line)
            grid = new
        is_row = grid and (new or (_fits(grid, text) and _keeps_to(grid, line, text)))
        if grid and is_row and not is_cut_markdown(document, grid, text):
            keep_damaged(document, grid, list(pending), strict=False)
            grid.rows.append(Row(line, grid.cells(text)))
            pending.clear()
            headers.clear()
            if new:
                yield new
            continue
        pending.append((line, text))
        # Under a Markdown rule, each line with its bars is a row.
        is_row = "|" in text and any(h.is_ruled for h in headers)
        for header in () if is_row else as_headers(document, line, text):
            if not grid or _may_follow(document, grid, header):
                headers.append(header)
    if grid:
        keep_damaged(document, grid, list(pending), strict=True)


def _ruled_header(document: Document, line: int, text: str) -> Grid | None:
    """The line as a header above a Markdown rule, where even bare numbers can be headings."""
    index = line - document.first_line
    if "|" not in text or not _MARKDOWN_RULE.fullmatch(document.below(line)):
        return None
    above = document.lines[index - 1] if index else ""
    header = cells_of(text, "|")
    if "|" in above or is_rule(above) or is_value(header[0]) or not any(header):
        return None
    if len(cells_of(document.below(line), "|")) == len(header) + 1 and starts_empty(text):
        header.insert(0, "")
    while not header[-1]:
        header.pop()
    return Grid(header, line, "|", is_ruled=True)


def _take_lower(grid: Grid, text: str) -> bool:
    """Merge a first row of names into the header, as Markdown allows only one line of headings."""
    lower = cells_of(text, grid.separator)
    if all(re.fullmatch(r"(?i)(?:mean|median|avg) ?(?:±|\+/-) ?\w+|", cell) for cell in lower):
        return True  # it only says how the cells are written
    has_repeats = all(lower) and len(set(lower)) < len(lower) and not any(map(is_gap, lower))
    has_statistics = any(cell.lower() in STATISTICS for cell in lower[1:])
    is_named = _names_a_measure(lower) or are_sides(lower[1:]) or has_repeats or has_statistics
    if grid.separator != "|" or any(map(is_value, lower)) or not is_named:
        return False
    merged = with_groups(grid.header + [""] * (len(lower) - len(grid.header)), lower)
    grid.header = merged or grid.header
    return bool(merged)


def _header_of(text: str, headers: deque[Grid]) -> Grid | None:
    """The nearest header that the row fits, unless that is a row of words under a likelier one."""
    fitting = [header for header in reversed(headers) if _fits(header, text)]
    alike = (header for header in fitting if header.separator == fitting[0].separator != " ")
    return next((h for h in alike if _is_likely(h.header)), fitting[0] if fitting else None)


def _names_a_measure(header: list[str]) -> bool:
    return any(is_measured(parse_heading(cell)) for cell in header if not is_gap(cell))


def _is_likely(header: list[str]) -> bool:
    """Whether the header names a measure, in a cell that is no figure such as `1.5k tok/s`."""
    named = [cell for cell in header if not _FIGURE.match(cell)]
    return _names_a_measure(named) or _has_values(named)


def _has_values(header: list[str]) -> bool:
    return "value" in map(letters, header)


def _take_units(grid: Grid, text: str) -> bool:
    merged = with_units(grid.header, grid.cells(text))
    # With only spaces between them, a missing unit would shift the others.
    if merged and (grid.separator != " " or len(grid.cells(text)) == len(merged)):
        grid.header = merged
        return True
    return False


def _take_groups(grid: Grid, text: str) -> bool:
    above = aligned_cells(text) if grid.separator == " " else grid.cells(text)
    merged = with_groups(above, grid.header)
    grid.header = merged or grid.header
    return bool(merged)


def _may_follow(document: Document, grid: Grid, header: Grid) -> bool:
    """Whether a new table may start here. Words straight under the rows are usually a row."""
    apart = header.line > (grid.rows[-1].line if grid.rows else grid.line) + 1
    is_alike = header.layout or are_sides(header.header) or header.header[0] == grid.header[0] != ""
    named = _is_likely(header.header) or (apart and bool(is_alike))
    if header.separator == grid.separator and len(header.header) <= len(grid.header) and not apart:
        # `gemm,,,out of memory` names a measure too, but a header has no gaps.
        named = named and all(header.header[1:])
    if header.separator == grid.separator and len(header.header) == len(grid.header):
        return header.header == grid.header or named or is_rule(document.below(header.line))
    return apart or named


def _title(above: list[tuple[int, str]], grid: Grid, previous: Grid | None) -> str:
    """The Markdown heading above a table; else the line just above; else the last one's title."""
    # Text between two drawn tables of one kind parts them, however far above it stands.
    is_second = grid.is_ruled and previous and previous.header == grid.header
    start = 0 if is_second else grid.line - 3
    near = (cells_of(text, grid.separator) for line, text in above if line >= start)
    titles = [text for _, text in above if text.startswith("#")] or [
        " ".join(filter(None, cells))
        for cells in near
        if grid.separator == " " or not any(map(is_value, cells[1:]))
    ]
    title = titles[-1].strip("#*:=- ") if titles else previous.title if previous else ""
    return "" if _NUMBERED_RUN.fullmatch(title) else title
