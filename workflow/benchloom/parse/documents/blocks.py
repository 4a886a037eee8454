"""Blocks of results under labels, which are never pooled.

The text is cut at every line that could be a label, and each piece is read on trial. Labels count
where they name the sides of a change, or tell apart blocks that measure the same cases. A tool's
own headings do neither, as they are the same above each block.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise

from benchloom.model.errors import BenchloomError
from benchloom.model.labels.params import decode_params, encode_params
from benchloom.model.rows import OF_SIDES, READ_AS, Part, Problem
from benchloom.model.settings.baseline import LISTED_FIRST
from benchloom.parse.documents.found import Found
from benchloom.parse.documents.labels import PLAIN, Label, find_labels, is_run, side_of
from benchloom.parse.documents.naming import UNLABELLED, Block, name_blocks
from benchloom.parse.documents.tools import compares, read_tools
from benchloom.parse.format import CATCH_ALL_ORDER, LAST_RESORT_ORDER, WRAPPER_ORDER, Format
from benchloom.parse.reading import Note, problem
from benchloom.parse.text.document import Document
from benchloom.parse.words.names import TURN, is_baseline

# The params by which readers separate results that nothing names.
_NAMELESS = ("table", "section", "load", "result")
_LONGEST_PREAMBLE = 200


def read_blocks(document: Document, formats: list[Format]) -> Found:
    whole = read_tools(document, formats)
    if any(found.order <= WRAPPER_ORDER for found in whole.formats):
        return whole
    labels = list(find_labels(document, whole.lines()))
    if not (any(label.side for label in labels) or (labels and any(map(_may_pool, whole.parts)))):
        return whole
    if whole.parts:
        # No piece goes to a later last resort than the whole text needed.
        latest = max(LAST_RESORT_ORDER - 1, *(found.order for found in whole.formats))
        formats = [found for found in formats if found.order <= latest]
    blocks = _blocks(document, labels, formats, _headers(whole))
    name_blocks(blocks)
    if any((entry.name, entry.role) == ("section", "param") for entry in document.options.columns):
        for block in blocks:
            block.section = ", ".join(filter(None, [block.variant, block.section]))
            block.variant = ""
    if len({(block.variant, block.section) for block in blocks}) < 2:
        return whole
    return _read_apart(document, blocks, formats)


def _may_pool(part: Part) -> bool:
    marks = [f'"{name}"' for name in _NAMELESS]
    return bool(part.rows["repeat"].any() or part.facts.metadata) or any(
        case.run or any(mark in case.params for mark in marks) for case in part.cases
    )


def _headers(whole: Found) -> dict[int, int]:
    """For each row of a table, the line of its header."""
    rows = whole.lines().tolist()
    starts = sorted({note.line for note in whole.notes if note.is_column} - set(rows))
    return {row: starts[at - 1] for row in rows if (at := bisect(starts, row))}


def _blocks(
    document: Document, labels: list[Label], formats: list[Format], headers: dict[int, int]
) -> list[Block]:
    """A block for each piece between two labels in which the readers find results."""
    blocks, above = [], list[Label]()
    start = document.first_line
    for end in [*labels, Label(start + len(document.lines), "")]:
        top = next((headers[at] for at in range(start, end.line) if at in headers), start)
        header = [top] if top < start else []
        piece, found = _piece(document, header, start + len(header), end.line), Found()
        if any(map(str.isdigit, piece.text)):
            with suppress(BenchloomError):
                found = read_tools(piece, formats)
        if found.parts:
            work = set().union(*map(work_of, found.parts))
            blocks.append(Block(above, header, work, any(map(compares, found.parts))))
            above = []
        elif not end.side and any(own.order < CATCH_ALL_ORDER for own in found.formats):
            continue  # a tool's output may need a line below, such as the one that gives its unit
        above.append(end)
        start = end.line
    # What also follows the last block is a footer.
    footers = {label.text for label in above if label.level >= PLAIN and not label.side}
    path: list[Label] = []
    for block in blocks:
        own = [label for label in block.above if not (label.text in footers or is_run(label.text))]
        path = block.labels = _nested(path, own)
    return blocks


def _piece(document: Document, above: Sequence[int], start: int, end: int) -> Document:
    """The run of lines `above`, and those from `start` up to `end`, each in its old place."""
    first, top = document.first_line, min([start, *above])
    kept = [document.lines[at - first] for at in above if at < start]
    lines = kept + [""] * (start - top - len(kept)) + document.lines[start - first : end - first]
    line_end = "\n" if end - first < len(document.lines) else ""
    return replace(document, text="\n".join(lines) + line_end, first_line=top)


def _nested(path: list[Label], new: list[Label]) -> list[Label]:
    """The labels in force after `new`: a heading ends those of its level and below."""
    if all(label.level >= PLAIN for label in new):
        # Each plain label takes the place of another, and a side that of any side.
        plain = sum(label.level >= PLAIN for label in path)
        path = path[: len(path) - min(plain, len(new))]
        if any(label.side for label in new):
            path = [label for label in path if label.level < PLAIN or not label.side]
    for label in new:
        if label.level < PLAIN:
            # A side that has had no block yet outlasts a tool's own headings.
            path = [own for own in path if own.level < label.level or (own.side and own in new)]
        path = [*path, label]
    return path


def work_of(part: Part) -> set[object]:
    def key(text: str) -> str:
        params = decode_params(text).items()
        return encode_params({k: v for k, v in params if k not in _NAMELESS + part.facts.metadata})

    cases = [(*case[:3], key(case.params)) for case in part.cases]
    pairs = set(part.rows[["case", "metric"]].tolist())
    return {(cases[case], part.metrics[metric].name) for case, metric in pairs}


def _read_apart(document: Document, blocks: list[Block], formats: list[Format]) -> Found:
    """Read each run of blocks of one name as a document, and label its cases."""
    whole, named = Found(), []
    used = {text for block in blocks for text in block.used}
    lines = list(document.lines)
    for block in blocks:
        role = f"side {block.variant}" if block.variant else "section"
        for label in (label for label in block.above if label.text in used):
            # A reader must not take the label for its own title.
            lines[label.line - document.first_line] = ""
            whole.notes.append(Note(label.line, label.text, role, "a label tells blocks apart"))
    bare = replace(document, text="\n".join(lines))
    firsts = [next(same) for _, same in groupby(blocks, lambda b: (b.variant, b.section))]
    starts = [_start(block, used) or document.first_line for block in firsts]
    # What stands above the first label, such as the device's name, holds for every block.
    preamble = range(document.first_line, starts[0])
    shared = preamble if len(preamble) < _LONGEST_PREAMBLE else ()
    bounds = pairwise([document.first_line, *starts[1:], document.first_line + len(lines)])
    seen: dict[object, list[set[object]]] = defaultdict(list)
    for block, (start, end) in zip(firsts, bounds, strict=True):
        piece = _piece(bare, block.header or shared, start, end)
        piece.caption = "\n".join(block.path()[::-1])
        found = read_tools(piece, formats)
        earlier = seen[block.variant, block.section]
        turn = 1 + sum(not block.work.isdisjoint(work) for work in earlier)
        earlier.append(block.work)
        if turn == 2:
            found.problems += _doubt_turn(block, document)
        named += [(part, block, turn) for part in found.parts]
        whole.extend(found)
    has_sections = any(block.section for block in blocks) or any(
        '"section"' in case.params for part in whole.parts for case in part.cases
    )
    key = "label" if has_sections else "section"
    _match_commands([(part, block) for part, block, _ in named])
    for part, block, turn in named:
        _label_cases(part, key, block, turn)
        part.facts.details.setdefault(READ_AS, {})
        if block.variant:
            part.facts.compared_param, part.facts.details[LISTED_FIRST] = key, blocks[0].variant
    whole.problems += _doubt_variants(blocks, starts[1])
    return whole


def _match_commands(parts: list[tuple[Part, Block]]) -> None:
    """Give one subject to the sides if each timed one command, which may be what changed."""
    subjects: dict[object, set[str]] = defaultdict(set)
    for part, block in parts:
        subjects[block.variant, block.section] |= {case.subject for case in part.cases}
    are_commands = all(part.facts.noun == "command" and block.variant for part, block in parts)
    commands = list(subjects.values())
    if are_commands and len(set().union(*commands)) > max(map(len, commands)) == 1:
        for part, _ in parts:
            part.cases = [case._replace(subject="command") for case in part.cases]


def _start(block: Block, used: set[str]) -> int | None:
    """The line of the first used label above the block, or else of the first label."""
    labels = [label for label in block.above if label.text in used] or block.above
    return labels[0].line if labels else None


def _doubt_variants(blocks: list[Block], line: int) -> Iterator[Problem]:
    """A doubt about variants whose names do not say that they are the sides of a change."""
    variants = list(dict.fromkeys(block.variant for block in blocks if block.variant))
    others = [name for name in variants if not side_of(name)[0]]
    # Above `After`, a block needs no label to be the baseline.
    is_unclear = UNLABELLED in variants[1:] or (
        UNLABELLED in variants and any(map(is_baseline, variants))
    )
    if others[1:] or (others and variants[2:]) or is_unclear:
        names = ", ".join(map(repr, variants[:2])) + (", …" if variants[2:] else "")
        message = f"the blocks under {names} are taken as variants"
        message += ", though they may be different work"
        remedies = {"if they are": {"columns": [{"name": "section", "role": "param"}]}}
        yield problem(line, "warning", message, OF_SIDES, remedies)


def _doubt_turn(block: Block, document: Document) -> Iterator[Problem]:
    is_settled = any(entry.name == TURN for entry in document.options.columns)
    if not (is_settled or any(is_run(label.text) for label in block.above)):
        message = "this label comes again, and its block counts as another run of the same work"
        other = {"if it is other work": {"columns": [{"name": TURN, "role": "param"}]}}
        yield problem(block.above[-1].line, "warning", message, remedies=other)


def _label_cases(part: Part, key: str, block: Block, turn: int) -> None:
    def labelled(text: str) -> str:
        params = decode_params(text) | ({key: block.variant} if block.variant else {})
        if block.section:
            inner = f", {params['section']}" if "section" in params else ""
            params["section"] = block.section + inner
        return encode_params(params)

    part.cases = [case._replace(params=labelled(case.params)) for case in part.cases]
    if turn > 1:
        part.cases = [case._replace(run=f"{turn}.{case.run}".rstrip(".")) for case in part.cases]
