"""Which of the labels above blocks of results name a variant, and which a section."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from benchloom.parse.documents.labels import BOLD, PLAIN, WEAK, Label, names_work, side_of

UNLABELLED = "unlabelled"
# In words. A longer label tells of the block, and is no name for a side.
_LONGEST_NAME = 9


@dataclass
class Block:
    # The labels between the last block and this one, and all those that hold for it.
    above: list[Label]
    labels: list[Label]
    work: set[object]
    compares: bool
    variant: str = ""
    section: str = ""
    used: set[str] = field(default_factory=set)

    def path(self, level: int = WEAK) -> list[str]:
        return [own.text for own in self.labels if own.level <= level or side_of(own.text)[0]]


def name_blocks(blocks: list[Block]) -> None:
    for alike in _groups(blocks):
        _name(alike)
    _spread_names(blocks)


def _groups(blocks: list[Block]) -> list[list[Block]]:
    """Blocks that share a case, if only by way of others."""
    groups: list[tuple[set[object], list[Block]]] = []
    for block in blocks:
        joined = [group for group in groups if not group[0].isdisjoint(block.work)]
        groups = [group for group in groups if group[0].isdisjoint(block.work)]
        members = [member for _, own in joined for member in own]
        groups.append((block.work.union(*(work for work, _ in joined)), [*members, block]))
    return [members for _, members in groups if len(members) > 1]


def _name(alike: list[Block]) -> None:
    """Each block's variant and section, from the labels that not all of them have."""
    # The plainest labels that tell the blocks apart are enough.
    paths = {at: {tuple(block.path(at)) for block in alike} for at in (BOLD, PLAIN, WEAK)}
    level = max(paths, key=lambda at: (len(paths[at]), () not in paths[at]))
    common = set(alike[0].path(level)).intersection(*(block.path(level) for block in alike))
    sides, rests = [], []
    for block in alike:
        own = [text for text in block.path(level) if text not in common]
        block.used = set(own)
        label = min((text for text in own[::-1] if side_of(text)[0]), key=len, default="")
        sides.append(side_of(label)[0])
        rests.append(
            [left for text in own if (left := side_of(text)[1] if text == label else text)]
        )
    if not any(sides):
        is_work = any(block.compares for block in alike)
        shared = set.intersection(*(set(", ".join(rest).split(", ")) for rest in rests))
        for block, rest in zip(alike, rests, strict=True):
            ways = [] if is_work else [text for text in rest if not _is_other_work(text, shared)]
            # An outer label is a section where the inner ones recur under each.
            if len(ways) > 1 and sum(ways[-1] in other for other in rests) > 1:
                ways = ways[-1:]
            block.variant = ", ".join(ways)
            block.section = ", ".join(text for text in rest if text not in ways)
        if len({block.section for block in alike}) == len(alike):
            # Each is other work, so there is nothing to compare.
            for block in alike:
                block.variant = ""
    else:
        _name_sides(alike, sides, rests)
    if any(block.variant for block in alike):
        for block in alike:
            block.variant = block.variant or UNLABELLED


def _is_other_work(label: str, shared: set[str]) -> bool:
    """Whether the label, or those of its clauses that are not `shared`, names other work."""
    own = [clause for clause in label.split(", ") if clause not in shared]
    is_sentence = len(label.split()) > _LONGEST_NAME
    return is_sentence or names_work(label) or (bool(own) and all(map(names_work, own)))


def _name_sides(alike: list[Block], sides: list[str], rests: list[list[str]]) -> None:
    """Name each block's side. A label that stands on several sides is a section."""
    spelling = {side.lower(): side for side in sides[::-1]}
    under = defaultdict(set)
    for side, rest in zip(sides, rests, strict=True):
        for text in rest:
            under[text].add(side.lower())
    # Words around the sides, as in `Speed before`, are needed only if a side has several blocks.
    is_needed = len(spelling) < len(sides)
    everywhere = set(rests[0]).intersection(*rests) if is_needed else set().union(*rests)
    remarks = []
    for block, side, rest in zip(alike, sides, rests, strict=True):
        block.variant = spelling[side.lower()]
        block.section = ", ".join(t for t in rest if len(under[t]) > 1 and t not in everywhere)
        remarks.append(", ".join(text for text in rest if len(under[text]) == 1))
    places = [(block.variant, block.section) for block in alike]
    kinds = Counter(place for place, _ in set(zip(places, remarks, strict=True)))
    for block, place, remark in zip(alike, places, remarks, strict=True):
        if kinds[place] > 1 or not block.variant:
            block.variant = f"{block.variant} {remark}".strip()


def _spread_names(blocks: list[Block]) -> None:
    """Give each block that shares no case with another the side that it stands under."""
    known = {
        text: block.variant for block in blocks for text in block.used if text in block.variant
    }
    paths = [set(block.path()) for block in blocks]
    common = set.intersection(*paths) if paths else set()
    if not known:
        sides = {text: side_of(text)[0] for block in blocks for text in block.path()}
        known = {t: side for t, side in sides.items() if side and len(t.split()) <= 4}
        known = {text: side for text, side in known.items() if text not in common}
        # One side is enough if its label says nothing else, and the first block is not under it.
        is_bare = any(not side_of(text)[1].replace("This", "") for text in known)
        is_second = is_bare and known.keys().isdisjoint(paths[0])
        if len(set(known.values())) < 2 and not is_second:
            return
    last = ""
    for block in blocks:
        if not block.variant:
            own = [text for text in block.path() if text in known][-1:]
            block.variant = known[own[0]] if own else last
            block.used |= set(own)
        last = block.variant
    for block in (block for block in blocks if not block.variant):
        block.variant, block.used = (block.path() or [UNLABELLED])[-1], set(block.path()[-1:])
