"""The stretches of a long text that could hold results.

Most lines of a long log are a few sentences with other numbers in them. A sketch has the first
few lines of each such shape: what no reader takes from the sketch need not be held or read.
"""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# What a shape leaves out: numbers, with hashes and addresses; or, if that is too little, words too.
_VARYING = (string.hexdigits[:16].encode(), (string.ascii_letters + string.digits).encode())
_OF_EACH_SHAPE = 4
# After a rare line, which may be a header.
_FOLLOWERS = 3
# A piece of JSON, or bare numbers, may belong to a value that started far above.
_CONTINUES = re.compile(rb'^[^{]*"\s*:|"\s*:(?!.*\})|^[\s.,+\[{-]*[,\]}]\s*$')
_MOST_LINES = 20_000


class Excerpt(NamedTuple):
    """Some lines of a text, with a blank line for each gap between them."""

    text: str
    # For each line's number in the excerpt, its number in the text.
    numbers: NDArray[np.int64]


def _joined(stretches: Iterable[tuple[int, str]]) -> Excerpt:
    texts, numbers, end = [], [], 1
    for line, text in stretches:
        gap = int(line > end)
        end = line + text.count("\n")
        texts.append("\n" * gap + text)
        numbers.append(np.arange(line - gap, end))
    return Excerpt("".join(texts), np.concatenate([[0], *numbers, [end]]))


class _Piece(NamedTuple):
    line: int
    shapes: set[bytes]
    # The lines that go into the sketch, by their numbers.
    rare: dict[int, str]


def survey(pieces: Callable[[], Iterable[str]]) -> "Survey | None":
    """A survey of the text, or None if its lines are so unlike that a sketch saves nothing."""
    trials = (Survey(pieces(), varying) for varying in _VARYING)
    return next((trial for trial in trials if trial.is_useful), None)


class Survey:
    def __init__(self, pieces: Iterable[str], varying: bytes) -> None:
        self._varying = varying
        self._pieces: list[_Piece] = []
        self._seen: Counter[bytes] = Counter()
        self._shape_of: dict[int, bytes] = {}
        line = 1
        for text in pieces:
            line += self._add(line, text)
            if not self.is_useful:
                break
        self.sketch = _joined(line for piece in self._pieces for line in piece.rare.items())

    @property
    def is_useful(self) -> bool:
        return len(self._shape_of) < _MOST_LINES

    def _add(self, line: int, text: str) -> int:
        shapes = text.encode(errors="replace").translate(None, self._varying).split(b"\n")
        ends = len(shapes) - 1
        if text.endswith("\n"):
            shapes.pop()
        counts, chosen = Counter(shapes), set[int]()
        wanted = {
            shape: 1 if count == 1 else min(count, _OF_EACH_SHAPE - self._seen[shape])
            for shape, count in counts.items()
            if count == 1 or self._seen[shape] < _OF_EACH_SHAPE
        }
        for index, shape in enumerate(shapes if wanted else ()):
            if wanted.get(shape):
                wanted[shape] -= 1
                chosen.update(range(index, min(index + 1 + _FOLLOWERS, len(shapes))))
        self._seen.update(counts)
        lines = text.split("\n") if chosen else []
        rare = {line + at: lines[at] + ("\n" if at < ends else "") for at in sorted(chosen)}
        self._shape_of |= {line + at: shapes[at] for at in chosen}
        self._pieces.append(_Piece(line, set(counts), rare))
        return ends

    def excerpt(self, pieces: Iterable[str], results: Iterable[int]) -> Excerpt:
        """The text, whole near lines shaped like the sketch's `results`, and sketched elsewhere."""
        live = {self._shape_of.get(int(self.sketch.numbers[line])) for line in results}
        live |= {shape for shape in self._seen if _CONTINUES.search(shape)}
        holds = [bool(piece.shapes & live) for piece in self._pieces]
        kept: dict[int, str] = {}
        for index, (piece, text) in enumerate(zip(self._pieces, pieces, strict=False)):
            is_near = any(holds[max(0, index - 1) : index + 2])
            kept |= {piece.line: text} if is_near else piece.rare
        return _joined(kept.items())
