"""Keeping rows of one name apart by the text above them, unless a counter makes them samples."""

from collections import Counter

from benchloom.parse.lines.rows import LineRow

_MOST_LEVELS = 6
_LONGEST_LEVEL = 120


def name_sections(rows: list[LineRow]) -> None:
    """Give each row the nearest lines above it that tell it from others of its name.

    Where those fail, a restart of its steps or its remarks do.
    """
    paths, parts = _paths(rows)
    places = [[(row.case, row.counter, key) for key in row.cells] for row in rows]
    marks: list[tuple[str, ...]] = [()] * len(rows)
    apart = len({key for keys in places for key in keys})

    def tells_apart(level: list[str]) -> bool:
        nonlocal marks, apart
        if apart == sum(map(len, places)):
            return False
        finer = [(text, *mark) for text, mark in zip(level, marks, strict=True)]
        count = len({(mark, key) for mark, keys in zip(finer, places, strict=True) for key in keys})
        is_finer = count > apart
        marks, apart = finer if is_finer else marks, count
        return is_finer

    for depth in range(_MOST_LEVELS):
        tells_apart(["".join(path[depth : depth + 1]) for path in paths])
    for row, mark in zip(rows, marks, strict=True):
        row.section = ", ".join(text[-_LONGEST_LEVEL:] for text in mark if text)
    remarks = [" ".join(row.parts.remarks) for row in rows]
    for key, level in (("part", parts), ("remarks", remarks)):
        for row, cell in zip(rows, level, strict=True) if tells_apart(level) else ():
            row.settings |= {key: cell} if cell else {}


def _paths(rows: list[LineRow]) -> tuple[list[tuple[str, ...]], list[str]]:
    """For each row, the lines that hold for it, nearest first, and how often its steps began."""
    gaps = [row.above for row in rows if row.above]
    counts = Counter(text for gap in gaps for text in set(gap))
    paths, parts = [], []
    path: tuple[str, ...] = ()
    # For each series of steps: its last step, its path, and its number.
    series: dict[object, tuple[int, tuple[str, ...], int]] = {}
    for row in rows:
        # A line that stands above every block tells none apart.
        new = [
            text for text in row.above[::-1] if text and (counts[text] < len(gaps) or not gaps[1:])
        ]
        # So many new lines replace the innermost headings, and the outer ones still hold.
        path = (*new, *path[len(new) :])[:_MOST_LEVELS]
        own, part = path, 1
        if row.parts.counter:
            key, step = (row.case, *row.cells), int(row.counter[:18])
            last, begun, part = series.get(key, (-1, path, 1))
            own, part = (path, part + 1) if step < last else (begun if step > last else path, part)
            series[key] = step, own, part
        paths.append(own)
        parts.append(str(part) if part > 1 else "")
    return paths, parts
