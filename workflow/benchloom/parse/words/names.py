"""The headings by which people mark a column that is not measured."""

import re
import string
from typing import NamedTuple

from benchloom.model.settings.baseline import BASELINE_WORDS, CANDIDATE_WORDS
from benchloom.model.units import parse_unit
from benchloom.parse.words.headings import (
    MEASURES,
    STATISTICS,
    Heading,
    is_measured,
    parse_heading,
    snake_case,
    unit_in,
    words,
)

_NAMES = {
    "subject": """subject benchmark name model operator op kernel test workload case function graph
        layer task command algorithm""",
    "compared": """variant backend impl implementation provider tag method version config branch
        build commit framework library engine""",
    "phase": "phase",
    "run": "run run_id",
    "device": "device gpu dev gpu_name device_name hardware",
    "status": "status outcome",
    "detail": "detail error error_message reason",
    "repeat": "repeat rep repetition trial iteration iter sample index idx unnamed_0",
    "ignore": """timestamp date datetime host hostname note notes comment comments remark remarks
        range extra pid uuid job_id winner best fastest verdict significance""",
    "param": """batch bs size bytes seq seqlen length len dim dims shape heads threads gpus rank
        seed dtype precision mode width height depth hidden tp pp dp concurrency elements
        revision d_model iters iterations warmup params parameters tile block stages warps workers
        nodes streams layers ctx context dropout lr sparsity tg batchsize headdim numel
        percentile quantile section""",
}
# Of these two lists, a table's column of the earliest name is taken.
SUBJECTS = _NAMES.pop("subject").split()
COMPARED = _NAMES.pop("compared").split()
ROLE_BY_NAME = {
    **dict.fromkeys(COMPARED, "param"),
    **{name: role for role, names in _NAMES.items() for name in names.split()},
    "variant": "variant",
    "subject": "subject",
}
PARAM_NAME = re.compile(r".|.*_(size|len|length|dim|id)|(num|n|x|size|batch|block|tile)_.*")
# Headings that name the build that was measured.
METADATA = re.compile(
    r"(.+_)?(commit|sha|git|revision|version|build|branch)(_(id|hash|number))?|(.+_)?versions_.+"
)
# The keys of JSON objects that describe the set-up.
SET_UP = re.compile(
    r"(?i)(\w+_)?(config\w*|args|opts?|options|settings|param(eter)?s|env|environment|meta|metadata|info"
    r"|shape(?=\.)|hardware|device|system|machine|methodology|assumptions|thresholds)(?:$|\.)"
)
# How often a case was measured, which a harness may decide anew each time.
TALLY = re.compile(r"((num|n)_)?(samples|trials|runs|loops|rounds|repeats|reps)")
# Times and rates that people choose.
CHOSEN = words("length len interval window timeout period qps rps rate freq frequency clock")
# A `trial` says that rows are samples, and a column of these names only numbers them.
ROW_NUMBERS = ("", "unnamed_0", "index", "idx")
# For `columns:`, the place of a row among those that nothing else tells apart.
TURN = "turn"
CHECKS = words("accuracy correct correctness check passed ok")
SIDES = BASELINE_WORDS | CANDIDATE_WORDS
_IMPLEMENTATIONS = words(
    "torch pytorch triton cublas cudnn cutlass numpy jax naive vllm stock aten"
)
_REFERENCES = words(
    "torch pytorch cublas cudnn numpy naive stock aten default current prev previous"
)
_BEFORE = words("base baseline before old main master")
_AFTER = words("after new candidate pr patch patched")
RATIOS = words(
    """speedup speedups slowdown ratio relative change delta δ diff difference improvement gain vs
    uplift boost faster slower regression reduction savings saved factor"""
)
# `speedup over eager` compares, and `compression_ratio` does not.
_BESIDE_RATIOS = MEASURES | SIDES | words("over to x pct percent percentage abs rel perf")
_MARKED = re.compile(r"^[+−-]\d|^[\d.,]+ ?[%x×]$|^[x×]\d")
_SPEEDUP_OVER = re.compile(r"(?i)speedup(?:[\W_]*(?:vs|over|on|from|of)(?![a-z])| *[(:]|.*/)")
_NUMBERED = re.compile(r"(?i)(?<![a-z])(run|trial|repeat|rep|iteration|iter)[ _#]*(\d+)_?")
_SWEPT = re.compile(
    r"(?:(?P<key>[A-Za-z][A-Za-z_ ]*?)(?P<equals> ?[=:] ?)?[ _]?)?"
    r"(?P<number>\d[A-Za-z\d.×²³]*(?: [x×] \d+)*)(?P<rest>[ _,(].*|)"
)
# Percentiles and versions.
_NO_SETTING = re.compile(r"(?i)p\d|\d\d(?:%|p\b)|\d+(?:st|nd|rd|th)\b|v\d|\d+\.\d+\.\d")
_PERCENT = parse_unit("%")


class Swept(NamedTuple):
    """A heading such as `bs=8 (ms)`, `4 GPUs` or `Run 2`. The `key` may be unknown."""

    key: str
    number: str
    rest: str


def swept(heading: str) -> Swept | None:
    if turn := _NUMBERED.search(heading):
        rest = _NUMBERED.sub("", heading).strip(" _")
        return Swept("run" if turn[1].lower() == "run" else "repeat", turn[2], rest)
    found = _SWEPT.fullmatch(heading)
    if not found or parse_heading(heading).words & {"percentile"} or _NO_SETTING.match(heading):
        return None
    key, number, rest = snake_case(found["key"] or ""), found["number"], found["rest"].strip(" _,")
    if key and (is_measured(parse_heading(key)) or not (found["equals"] or is_setting(key))):
        return None
    # A word such as `threads` or `KB` belongs to the number.
    word = found_word[0] if (found_word := re.match(r"[A-Za-z]+\b(?!/)", rest)) else ""
    unit = unit_in(word)
    is_own = word and word.lower() not in MEASURES | STATISTICS | SIDES | RATIOS
    if is_own and not (key or (unit and unit.base != "B")):
        number, rest = f"{number} {word}", rest.removeprefix(word).strip()
    return Swept(key, number, rest)


def is_setting(name: str) -> bool:
    """Whether a name in snake case is one that people give to a param."""
    is_named = ROLE_BY_NAME.get(name) == "param" and name not in COMPARED
    return is_named or bool(PARAM_NAME.fullmatch(name))


def is_ratio(heading: Heading, labels: frozenset[str] = frozenset()) -> bool:
    """Whether the column compares other columns of its table, whose `labels` it may name."""
    is_bare = heading.name in ("", "value") and heading.unit == _PERCENT
    is_named = heading.words & RATIOS and heading.words <= RATIOS | _BESIDE_RATIOS | labels
    is_share = (
        heading.words & {"pct", "percent"} and heading.words - {"pct", "percent", "of"} <= SIDES
    )
    return is_bare or bool(is_named or is_share) or "δ" in heading.name


def comparing_labels(rows: list[list[str]], at: int) -> set[str]:
    """The labels, in column `at`, of the rows that compare the other rows.

    A name is not enough, as `reduction` and `delta` are also kernels. Such a row has a sign, a `%`
    or an `x` that the others lack, or stands beside two sides, or is called a speed-up.
    """
    labels = dict.fromkeys(row[at] for row in rows)
    named = {
        label
        for label in labels
        if label.strip(string.digits) and is_ratio(parse_heading(label.rstrip(string.digits)))
    }
    speedups = set(filter(_SPEEDUP_OVER.match, labels))
    speedups |= {label for label in named if "speedup" in snake_case(label)}
    if speedups:
        speedups |= {label for label in labels if label.lower().startswith("delta (")}
    others = [label for label in labels if label not in named | speedups]
    are_plain = all(set(snake_case(label).split("_")) <= SIDES | {"this"} for label in others)
    if len(others) == 2 and are_plain:
        # `ratio1` is one of several rows of ratios, or else a kernel.
        return {label for label in named if named - {label} or not label[-1].isdigit()} | speedups
    marked = {row[at] for row in (rows if named else ()) if any(map(_MARKED.search, row[at + 1 :]))}
    return speedups | (set() if marked >= set(others) else named & marked)


def is_baseline(variant: str) -> bool:
    return not BASELINE_WORDS.isdisjoint(snake_case(variant).split("_"))


def is_reference(variant: str) -> bool:
    """Whether the name is that of a library or a state that people usually compare with."""
    return snake_case(variant) in _REFERENCES


def is_candidate(variant: str) -> bool:
    return not CANDIDATE_WORDS.isdisjoint(snake_case(variant).split("_"))


def is_same_side(first: str, second: str) -> bool:
    """Whether one label has all of the other's words, or both only say the same side."""
    one, other = (set(snake_case(label).split("_")) - {"this"} for label in (first, second))
    return one <= other or other <= one or one | other <= _BEFORE or one | other <= _AFTER


def are_sides(names: list[str]) -> bool:
    """Whether some of the names say that they are what a change is compared with, or the change."""
    named = [set(snake_case(name).split("_")) for name in names]
    # `bert-base` is a model, and `main_loop` a kernel.
    plain = (SIDES - {"base", "post"}) | {"this"} | (set() if names[2:] else {"pre", "post"})
    is_plain = any(own and own <= plain | {"change"} and own != {"change"} for own in named)
    has_both = sum(map(is_baseline, names)) == sum(map(is_candidate, names)) == 1
    is_sure = any(own & {"baseline", "ours"} for own in named)
    return len(names) > 1 and (is_plain or is_sure or (has_both and len(names) <= 3))


def names_sides(labels: list[str]) -> bool:
    """Whether headings of one quantity name the sides of a change, or known implementations."""
    said = {word for label in labels for word in parse_heading(label).words}
    return are_sides(labels) or bool(
        said & (SIDES | _IMPLEMENTATIONS | {"this"}) - {"base", "main", "post"}
    )


def ordinal(turn: int) -> str:
    """A name for one of several columns that have the same heading."""
    return {1: "1st", 2: "2nd", 3: "3rd"}.get(turn, f"{turn}th")
