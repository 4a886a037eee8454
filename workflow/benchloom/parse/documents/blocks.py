"""Blocks of results under labels, which are never pooled.

The text is cut at every line that could be a label, and each piece is read on trial. Labels count
where they name the sides of a change, or tell apart blocks that measure the same cases. A tool's
own headings do neither, as they are the same above each block.
"""

from bisect import bisect
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, pairwise

from benchloom.model.errors import BenchloomError
from benchloom.model.labels.params import decode_params, encode_params
from benchloom.model.rows import OF_SIDES, READ_AS, Part
from benchloom.model.settings.baseline import LISTED_FIRST
from benchloom.parse.documents.found import Found
from benchloom.parse.documents.labels import PLAIN, Label, find_labels, is_run, side_of
from benchloom.parse.documents.naming import UNLABELLED, Block, name_blocks
from benchloom.parse.documents.tools import compares, read_tools
from benchloom.parse.format import CATCH_ALL_ORDER, LAST_RESORT_ORDER, WRAPPER_ORDER, Format
from benchloom.parse.reading import Note, problem
from benchloom.parse.text.document import Document
from benchloom.parse.words.names import TURN

# The params by which readers separate results that nothing names.
_NAMELESS = ("table", "section", "load", "result")
_LONGEST_PREAMBLE = 200


def read_blocks(document: Document, formats: list[Format]) -> Found:
    whole = read_tools(document, formats)
    if any(found.order <= WRAPPER_ORDER for found in whole.formats):
        return whole
    results = whole.lines()
    if len(results) >= len(document.lines) - 2:
        return whole  # a header and its rows
    labels = list(find_labels(document, results))
    has_sides = any(side_of(label.text)[0] for label in labels)
    if not (has_sides or (labels and any(map(_may_pool, whole.parts)))):
        return whole
    if whole.parts:
        # No piece goes to a later last resort than the whole text needed.
        latest = max(LAST_RESORT_ORDER - 1, *(found.order for found in whole.formats))
        formats = [found for found in formats if found.order <= latest]
    # For each row of a table, the line of its header.
    starts = sorted({note.line for note in whole.notes if note.is_column} - set(results.tolist()))
    headers = {row: starts[at - 1] for row in results.tolist() if (at := bisect(starts, row))}
    blocks = _blocks(document, labels, formats, headers)
    name_blocks(blocks)
    if any((entry.name, entry.role) == ("section", "param") for entry in document.options.columns):
        for block in blocks:
            block.section = ", ".join(filter(None, [block.variant, block.section]))
            block.variant = ""
    if len({(block.variant, block.section) for block in blocks}) < 2:
        return whole
    return _read_apart(document, blocks, formats, headers)


def _may_pool(part: Part) -> bool:
    marks = [f'"{name}"' for name in _NAMELESS]
    return bool(part.rows["repeat"].any() or part.facts.metadata) or any(
        case.run or any(mark in case.params for mark in marks) for case in part.cases
    )


def _blocks(
    document: Document, labels: list[Label], formats: list[Format], headers: dict[int, int]
) -> list[Block]:
    pieces: list[tuple[list[Label], Found]] = []
    above: list[Label] = []
    start = document.first_line
    for end in [*labels, None]:
        piece, found = _between(document, start, end and end.line, headers), Found()
        if any(map(str.isdigit, piece.text)):
            with suppress(BenchloomError):
                found = read_tools(piece, formats)
        if found.parts:
            pieces.append((above, found))
            above = []
        # A tool's output may need a line below it, such as the one that gives its unit.
        is_unfinished = not found.parts and any(f.order < CATCH_ALL_ORDER for f in found.formats)
        if end and not (is_unfinished and not side_of(end.text)[0]):
            above.append(end)
            start = end.line
    # What also follows the last block is a footer.
    footers = {label.text for label in above if label.level >= PLAIN and not side_of(label.text)[0]}
    blocks, path = [], list[Label]()
    for own, found in pieces:
        own = [label for label in own if label.text not in footers]
        path = _nested(path, own)
        texts = [label for label in path if not is_run(label.text)]
        work = set().union(*map(work_of, found.parts))
        blocks.append(Block(own, texts, work, any(map(compares, found.parts))))
    return blocks


def _between(document: Document, start: int, end: int | None, headers: dict[int, int]) -> Document:
    """The lines from `start` up to `end`, under their table's header if that stands further up."""
    first = document.first_line
    lines = document.lines[start - first : end and end - first]
    top = next((headers[at] for at in range(start, start + len(lines)) if at in headers), start)
    if top < start:
        lines = [document.lines[top - first], *[""] * (start - top), *lines[1:]]
    text = "\n".join([*lines, ""] if end else lines)
    return replace(document, text=text, first_line=min(top, start))


def _nested(path: list[Label], new: list[Label]) -> list[Label]:
    """The labels in force after `new`: a heading ends those of its level and below."""
    if all(label.level >= PLAIN for label in new):
        plain = sum(label.level >= PLAIN for label in path)
        kept = path[: len(path) - min(plain, len(new))]
        if any(side_of(label.text)[0] for label in new):
            kept = [label for label in kept if label.level < PLAIN or not side_of(label.text)[0]]
        return kept + new
    for label in new:
        if label.level < PLAIN:
            # A side that has had no block yet outlasts a tool's own headings.
            path = [
                outer
                for outer in path
                if outer.level < label.level
                or (outer in new and side_of(outer.text)[0] and not side_of(label.text)[0])
            ]
        path = [*path, label]
    return path


def work_of(part: Part) -> set[object]:
    def key(text: str) -> str:
        params = decode_params(text).items()
        return encode_params({k: v for k, v in params if k not in _NAMELESS + part.facts.metadata})

    cases = [(*case[:3], key(case.params)) for case in part.cases]
    pairs = set(part.rows[["case", "metric"]].tolist())
    return {(cases[case], part.metrics[metric].name) for case, metric in pairs}


def _read_apart(
    document: Document, blocks: list[Block], formats: list[Format], headers: dict[int, int]
) -> Found:
    """Read each run of blocks of one name as a document, and label its cases."""
    firsts = [next(same) for _, same in groupby(blocks, lambda b: (b.variant, b.section))]
    used = set().union(*(block.used for block in blocks))
    lines = list(document.lines)
    # A reader must not take a label for its own title.
    for label in (label for block in blocks for label in block.above if label.text in used):
        lines[label.line - document.first_line] = ""
    blank = replace(document, text="\n".join(lines))
    starts = [
        next((label for label in block.above if label.text in used), block.above[0]).line
        if block.above
        else document.first_line
        for block in firsts
    ]
    # What stands above the first label, such as the device's name, holds for every block.
    preamble = _between(blank, document.first_line, starts[0], {}).text
    if not any(label.text in used for label in firsts[0].above):
        preamble, starts[0] = "", document.first_line
    is_short = preamble.count("\n") < _LONGEST_PREAMBLE
    whole, named = Found(), []
    seen: dict[object, list[set[object]]] = defaultdict(list)
    for block, (start, end) in zip(firsts, pairwise([*starts, None]), strict=True):
        piece = _between(blank, start or 0, end, headers)
        if preamble.strip() and is_short and piece.first_line == start:
            gap = piece.first_line - document.first_line - preamble.count("\n")
            piece = replace(document, text=preamble + "\n" * gap + piece.text)
        piece.caption = "\n".join(label.text for label in block.labels[::-1])
        found = read_tools(piece, formats)
        for label in (label for label in block.above if label.text in used):
            role = f"side {block.variant}" if block.variant else "section"
            found.notes.append(Note(label.line, label.text, role, "a label tells blocks apart"))
        earlier = seen[block.variant, block.section]
        turn = 1 + sum(not block.work.isdisjoint(work) for work in earlier)
        earlier.append(block.work)
        named += [(part, block, turn) for part in found.parts]
        whole.extend(found)
    has_sections = any(
        block.section or any('"section"' in case.params for case in part.cases)
        for part, block, _ in named
    )
    variants = list(dict.fromkeys(block.variant for block in blocks if block.variant))
    others = [name for name in variants if not side_of(name)[0]]
    if others[1:] or (others and variants[2:]) or UNLABELLED in variants[1:]:
        names = ", ".join(map(repr, variants[:2])) + (", …" if variants[2:] else "")
        message = f"the blocks under {names} are taken as variants"
        message += ", though they may be different work"
        remedies = {"if they are": {"columns": [{"name": "section", "role": "param"}]}}
        whole.problems.append(problem(starts[1], "warning", message, OF_SIDES, remedies))
    is_settled = any(entry.name == TURN for entry in document.options.columns)
    for _, block, turn in () if is_settled else named:
        if turn == 2 and block.above and not any(is_run(label.text) for label in block.above):
            message = "this label comes again, and its block counts as another run of the same work"
            other = {"if it is other work": {"columns": [{"name": TURN, "role": "param"}]}}
            whole.problems.append(problem(block.above[-1].line, "warning", message, remedies=other))
    _match_commands([(part, block) for part, block, _ in named])
    key = "label" if has_sections else "section"
    for part, block, turn in named:
        _label_cases(part, key, block, turn)
        part.facts.details.setdefault(READ_AS, {})
        if variants:
            part.facts.compared_param, part.facts.details[LISTED_FIRST] = key, variants[0]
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
