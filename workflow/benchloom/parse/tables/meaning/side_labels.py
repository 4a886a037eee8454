"""Splitting the headings of columns in one unit into a side's label and the quantity."""

import re
from collections import Counter
from typing import NamedTuple

from benchloom.parse.tables.meaning.columns import TableColumn
from benchloom.parse.words import headings
from benchloom.parse.words.headings import MEASURES, QUANTITY_WORDS, STEPS_OR_WAYS
from benchloom.parse.words.names import SIDES, is_baseline, ordinal

_NO_LABELS = QUANTITY_WORDS - STEPS_OR_WAYS


class Labelled(NamedTuple):
    column: TableColumn
    label: str
    # What is left of the heading.
    quantity: headings.Heading

    @property
    def place(self) -> tuple[str, ...]:
        return self.quantity.name, *self.column.keys.values()


def labelled(alike: list[TableColumn]) -> list[Labelled]:
    """The columns that differ in a label, by the first split that explains most of them."""
    everything = set().union(*(column.heading.words for column in alike))
    varying = everything - set.intersection(*(column.heading.words for column in alike))
    compared = [column for column in alike if column.rivals]
    telling = {w for c in compared for r in c.rivals for w in c.heading.words - r.heading.words}
    # `CPU | GPU` are two parts of the work, unless something else shows that they are ways.
    has_ways = len({c.factor for c in alike}) == 1 and (compared or varying - QUANTITY_WORDS)
    by_words = [
        _split(column, {*SIDES, "this", *map(ordinal, (1, 2))} & varying) for column in alike
    ]
    if len(said := {own.label.lower() for own in by_words} - {""}) == 1:
        # In `time | ref time`, `time` is the other side.
        other = "new" if is_baseline(*said) else "old"
        by_words = [own._replace(label=own.label or other) for own in by_words]
    labels = [telling - _NO_LABELS, varying - QUANTITY_WORDS, telling - (_NO_LABELS - MEASURES)]
    labels += [varying - _NO_LABELS] if has_ways else []
    splits = [by_words, *([_split(column, label) for column in alike] for label in labels)]
    # `1.5 | 2.5` is only a piece of the labels `v1.5 | v2.5`.
    splits = [
        s
        for s in splits
        if s is by_words
        or not any(o.label[:1].isdigit() and everything - varying - QUANTITY_WORDS for o in s)
    ]
    splits.append([_split(column, everything - QUANTITY_WORDS) for column in alike])
    return max((_with_others(_shared(split), alike) for split in splits), key=len)


def _shared(found: list[Labelled]) -> list[Labelled]:
    """Those whose quantity stands under several labels, and once under each."""
    places = Counter(own.place for own in found if own.label)
    pairs = Counter((own.label.lower(), own.place) for own in found if own.label)
    is_sound = all(count == 1 for count in pairs.values())
    return [own for own in found if is_sound and own.label and places[own.place] > 1]


def _with_others(found: list[Labelled], alike: list[TableColumn]) -> list[Labelled]:
    """Add the columns that have one of those quantities under a further label."""
    known = {own.column: own for own in found}
    for column in (column for column in alike if column not in known):
        for own in found:
            rest = own.column.heading.words - headings.parse_heading(own.label).words
            label = column.heading.words - rest
            is_way = label - QUANTITY_WORDS or column.factor == own.column.factor
            if rest <= column.heading.words and label and not label & _NO_LABELS and is_way:
                known.setdefault(column, _split(column, label)._replace(quantity=own.quantity))
    return _shared([known[column] for column in alike if column in known]) or found


def under_label(column: TableColumn, label: str) -> Labelled | None:
    """The column as one of that side's, if its heading has the side's label."""
    own = headings.parse_heading(label).words
    return _split(column, own)._replace(label=label) if own <= column.heading.words else None


def _split(column: TableColumn, label: set[str]) -> Labelled:
    """The label as it is spelled, from its first word to its last."""
    text = re.sub(r"(?<=[A-Za-z][a-z]{2})(?=[A-Z])", "\0", column.worded)
    spans = [word.span() for word in re.finditer(r"[^\W_]+", text) if word[0].lower() in label]
    start, end = (spans[0][0], spans[-1][1]) if spans else (0, 0)
    if text[start:end].count("(") > text[start:end].count(")"):
        inside, closed, _ = text[end:].partition(")")
        if closed and not headings.is_measured(headings.parse_heading(inside)):
            end += len(inside) + 1
    end += text[end : end + 1] in (">", "]") and bool(re.search(r"[<\[]", text[start:end]))
    rest = re.sub(r"[(\[] *[)\]]", "", f"{text[:start]} {text[end:]}".replace("\0", " "))
    quantity = headings.parse_heading(rest.strip(" _-,:/"))
    if not quantity.name or headings.unit_in(rest.strip(" _-,:/")):
        quantity = quantity._replace(name=headings.name_of_unit(column.metric.unit))
    return Labelled(column, text[start:end].replace("\0", ""), quantity)
