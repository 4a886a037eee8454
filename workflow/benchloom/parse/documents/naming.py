"""Which of the labels above blocks of results name a variant, and which a section."""

from collections import Counter
from dataclasses import dataclass, field

from benchloom.parse.documents.labels import BOLD, PLAIN, WEAK, Label, names_work, side_of

UNLABELLED = "unlabelled"


@dataclass
class Block:
    # The labels between the last block and this one.
    above: list[Label]
    # The line of its table's header, if that stands above an earlier block.
    header: list[int]
    work: set[object]
    compares: bool
    variant: str = ""
    section: str = ""
    # All the labels that hold for it, the outermost first, and those that tell it from others.
    labels: list[Label] = field(default_factory=list)
    used: list[str] = field(default_factory=list)

    def path(self, level: int = WEAK) -> list[str]:
        return [own.text for own in self.labels if own.level <= level or own.side]


def name_blocks(blocks: list[Block]) -> None:
    for alike in _groups(blocks):
        _choose_labels(alike)
        if any(side_of(text)[0] for block in alike for text in block.used):
            _name_by_sides(alike)
        else:
            _name_by_labels(alike)
    _name_the_rest(blocks)


def _groups(blocks: list[Block]) -> list[list[Block]]:
    """Blocks that share a case, if only by way of others."""
    groups: list[tuple[set[object], list[Block]]] = []
    for block in blocks:
        joined = [group for group in groups if not group[0].isdisjoint(block.work)]
        groups = [group for group in groups if group[0].isdisjoint(block.work)]
        members = [member for _, own in joined for member in own]
        groups.append((block.work.union(*(work for work, _ in joined)), [*members, block]))
    return [members for _, members in groups]


def _choose_labels(alike: list[Block]) -> None:
    """Use the plainest labels that tell the blocks apart, less those that all of them have."""
    paths = {at: {tuple(block.path(at)) for block in alike} for at in (BOLD, PLAIN, WEAK)}
    level = max(paths, key=lambda at: (len(paths[at]), () not in paths[at]))
    common = set.intersection(*map(set, paths[level]))
    for block in alike:
        block.used = [text for text in block.path(level) if text not in common]


def _name_by_labels(alike: list[Block]) -> None:
    """A label names a variant, unless it names other work or the blocks compare by themselves."""
    is_work = any(block.compares for block in alike)
    for block in alike:
        ways = [] if is_work else [text for text in block.used if not names_work(text)]
        # An outer label is a section where the inner ones recur under each.
        if len(ways) > 1 and sum(ways[-1] in other.used for other in alike) > 1:
            ways = ways[-1:]
        block.variant = ", ".join(ways)
        block.section = ", ".join(text for text in block.used if text not in ways)
    has_rivals = len({block.section for block in alike}) < len(alike)
    is_comparison = has_rivals and any(block.variant for block in alike)
    for block in alike:
        block.variant = (block.variant or UNLABELLED) if is_comparison else ""


def _name_by_sides(alike: list[Block]) -> None:
    """A block's variant is its side. Its other words are a section, or remarks on that side."""
    sides, rests = zip(*(_side_and_rest(block.used) for block in alike), strict=True)
    spelling = {side.lower(): side for side in sides[::-1]}
    pairs = {(t, side.lower()) for side, rest in zip(sides, rests, strict=True) for t in rest}
    sides_of = Counter(text for text, _ in pairs)
    # Words that stand on several sides are a section, if a side has several blocks to tell apart.
    sections = {text for text in sides_of if sides_of[text] > 1 and len(spelling) < len(sides)}
    sections -= set(rests[0]).intersection(*rests)
    remarks = []
    for block, side, rest in zip(alike, sides, rests, strict=True):
        block.variant = spelling[side.lower()]
        block.section = ", ".join(text for text in rest if text in sections)
        remarks.append(", ".join(text for text in rest if sides_of[text] == 1))
    # Remarks join the name only where nothing else tells two blocks apart.
    places = [(block.variant, block.section) for block in alike]
    kinds = Counter(place for place, _ in set(zip(places, remarks, strict=True)))
    for block, place, remark in zip(alike, places, remarks, strict=True):
        if kinds[place] > 1 or not block.variant:
            block.variant = f"{block.variant} {remark}".strip() or UNLABELLED


def _side_and_rest(labels: list[str]) -> tuple[str, list[str]]:
    """The side that the shortest such label names, and the labels without those words."""
    label = min((text for text in labels[::-1] if side_of(text)[0]), key=len, default="")
    side, left = side_of(label)
    return side, list(filter(None, (left if text == label else text for text in labels)))


def _name_the_rest(blocks: list[Block]) -> None:
    """Give each block that has no variant yet the one it stands under, or else the one before."""
    known = {text: own.variant for own in blocks for text in own.used if text in own.variant}
    if not known:
        labels = (label for block in blocks for label in block.labels)
        known = {own.text: own.side for own in labels if own.side and len(own.text.split()) <= 4}
        # One side is enough if its label says nothing else.
        is_bare = any(side_of(text)[1] in ("", "This") for text in known)
        if len(set(known.values())) < 2 and not is_bare:
            return
    last = ""
    for block in blocks:
        own = [text for text in block.path() if text in known]
        if not block.variant and (own or not last):
            name = (own or block.path() or [UNLABELLED])[-1]
            block.variant = known.get(name, name)
            block.used.append(name)
        last = block.variant = block.variant or last
