"""What a column's heading says: a name, perhaps a unit, and which way is better."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from benchloom.model import metrics
from benchloom.model.metrics import Better, Metric
from benchloom.model.settings.study_yaml import Column
from benchloom.model.units import Unit, parse_unit


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIME_WORDS = frozenset(
    [
        "time",
        "times",
        "latency",
        "latencies",
        "duration",
        "elapsed",
        "runtime",
        "walltime",
        "tottime",
        "cumtime",
    ]
)
SIZE_WORDS = frozenset(["memory", "mem", "vram", "rss"])
RATE_WORDS = words("throughput bandwidth bw tput thrpt gbps gbs flops")
_LOWER = (
    TIME_WORDS
    | SIZE_WORDS
    | {"loss", "losses", "perplexity", "energy", "power", "cost", "cycles", "allocs"}
)
_HIGHER = RATE_WORDS | words(
    "speedup acceleration accuracy efficiency utilization utilisation mfu f1 recall auc bleu miou"
)
MEASURES = _LOWER | _HIGHER
# `time saved` and `free memory` turn a measure round, and a `change` may have either sign.
_TURNING = words("saved saving savings reduction improvement gain free available delta diff change")
# However they are counted: a rate of these is no throughput.
_UNWANTED = words("misses faults errors failures stalls retries drops")
SPREADS = words("std stdev stddev sd sem var variance iqr cv ci noise")
STATISTICS = SPREADS | words(
    "mean avg average median min max percentile p1 p5 p10 p25 p50 p75 p90 p95 p99"
)
# Parts of one piece of work, whose times are not alternatives.
_TIMED = words(
    """wall total compile compilation load step forward backward fwd bwd cpu gpu host device
    kernel warmup init setup build prefill decode ttft tpot itl e2e user sys system real measured"""
)
STEPS = _TIMED | words(
    """pp tg prompt generation input output read write h2d d2h alloc allocated reserved used
    peak optimizer data train eval preprocess postprocess inference encode first self"""
)
# Parts of a piece of work, or ways to do all of it: `eager | compile`.
STEPS_OR_WAYS = words("compile cpu gpu kernel host device")
# Words that say what was measured, and not of what.
QUANTITY_WORDS = words("per of in speed rate usage value calls tokens best worst").union(
    MEASURES, STATISTICS, STEPS
)

_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_STATED = re.compile(
    r"(?i)(?P<higher>(?:higher|more)(?: is)? better|↑)|(?:lower|less)(?: is)? better|↓"
)
_PERCENTILE = re.compile(r"\d+(?:th)?_percentile")
_CAMEL = re.compile(r"(?<=[A-Za-z][a-z]{2})(?=[A-Z])")
_SHORT_UNITS = {
    **dict.fromkeys(("tps", "wps", "ups", "ips", "per sec"), Unit("1/s", 1.0)),
    **dict.fromkeys(("tf/s", "tflop", "tfs", "tera flops"), Unit("FLOP/s", 1e12)),
    **{
        "gf/s": Unit("FLOP/s", 1e9),
        "giga flops": Unit("FLOP/s", 1e9),
        "gbs": Unit("B/s", 1e9),
        "ps": Unit("s", 1e-12),
        "fs": Unit("s", 1e-15),
    },
}
MULTIPLES = {"k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
# `Mpix/s` has a prefix, and `Messages/s` has none.
_MULTIPLE_RATE = re.compile(
    r"([kKMGT])[ _]?(?i:i?ops|ups|(?:op|elem|element|pix|pixel|px|update|ray|key|item|cell|tok"
    r"|token|sample|row|point|nnz|vec|edge|msg|hash|iter|particle|pos|node)"
    r"(?:e?s)?(?:/|[ _]per[ _])s(?:ec)?)"
)
_FOR_EACH = re.compile(
    r"(?i)(?:/|[ _]per[ _])"
    r"(?:it|iter|iteration|step|call|op|batch|token|tok|t|run|loop|sample|img|gpu|user)$"
)
_COUNTED = re.compile(r"(?i)[a-z]{2,}s(?:/|[ _-]per[ _-])(?:s|sec|second)")
_PER_TIME = re.compile(r"(?i)([a-z]{2,})(?:/|[ _]per[ _])([a-zµμ]{1,12})")
# `tok_s` and `gb_s` are rates, but `step_s` and `preprocess_s` are more likely seconds.
_RATE_WITH_UNDERSCORE = re.compile(r"(?i)([kmgt]i?b|tok|img|req|it|[a-z]+s)_s(?:ec)?")
# Outside brackets these are more likely a dimension, a minimum or a count than a unit.
_NOT_SUFFIXES = frozenset(["min", "h", "b", "x", "j", "t", "flops", "ps", "fs"])
# These are units wherever they stand: `t/s master`, `time_ms_old`.
_PLAINLY_UNIT = re.compile(
    r"(?i)(?<![^\s_])(?:[a-z]+s_per_[nuμm]?s|[nuμm]s|(?<=time.)s|(?<=latency.)s|[^\s_]+/[a-z]+|[gt]flops|[fqt]ps|[kmg]i?b)(?=[\s_:,.])"
)
# Bits or bytes; minutes or a minimum.
_UNCLEAR = frozenset(["gbps", "GBPS", "mbps", "MBPS", "min", "Min", "MIN"])
_BETTER_BY_UNIT: dict[str, Better] = {
    **dict.fromkeys(("s", "B", "J"), "lower"),
    **dict.fromkeys(("B/s", "FLOP/s", "1/s"), "higher"),
}
_NAME_BY_UNIT = {"s": "time", "B/s": "bandwidth", "FLOP/s": "throughput", "1/s": "throughput"}


class Heading(NamedTuple):
    name: str  # in snake case, less the unit
    unit: Unit | None = None
    # What stood in brackets and is no unit that we know.
    unknown_unit: str = ""
    better: Better | None = None

    @property
    def words(self) -> set[str]:
        return set(without_new_tokens(_PERCENTILE.sub("percentile", self.name)).split("_"))


def without_new_tokens(name: str) -> str:
    """`max_new_tokens` names no side, whereas `new_tokens_per_s` may."""
    return re.sub(r"new_(?=tokens?(?:$|_(?!per_|s$|sec)))", "", name)


def snake_case(text: str) -> str:
    parts = re.findall(r"[^\W_]+", _CAMEL.sub(" ", text).lower())
    return "_".join(parts).replace("speed_up", "speedup")


def letters(text: str) -> str:
    """What is left of a heading whichever way it is typed."""
    return re.sub(r"[\W_]", "", text.lower())


@lru_cache(1 << 12)
def unit_in(text: str) -> Unit | None:
    """As `parse_unit`, with the spellings of headings: `ms/iter`, `gb_s`, `frames per second`."""
    text = _FOR_EACH.sub("", text.strip(" #").replace(" / ", "/"))
    if not text or text in _UNCLEAR:
        return None
    if short := _SHORT_UNITS.get(text.lower()):
        return short
    if text[1:] == "/s" and text[0] in "kMG":
        return Unit("1/s", MULTIPLES[text[0]])
    if multiple := _MULTIPLE_RATE.fullmatch(text):
        return Unit("1/s", MULTIPLES[multiple[1]])
    if rate := _RATE_WITH_UNDERSCORE.fullmatch(text):
        return parse_unit(f"{rate[1]}/s")
    if unit := parse_unit(text):
        return unit
    if _COUNTED.fullmatch(text):
        return Unit("1/s", 1.0)
    return _rate_per_time(text) or _for_each_thing(text)


def _for_each_thing(text: str) -> Unit | None:
    """The time or the rate in `ms/query` or `GB/s/core`."""
    first, _, thing = text.rpartition("/")
    unit = (
        unit_in(first)
        if (first[1:] or first == "s") and thing.isalpha() and thing[2:] and not unit_in(thing)
        else None
    )
    return unit if unit and unit.base.endswith("s") else None


def _rate_per_time(text: str) -> Unit | None:
    """The rate in `images/ms` or `GB per hour`. `time/ms` is no rate, but a time in ms."""
    found = _PER_TIME.fullmatch(text)
    time = parse_unit(found[2]) if found else None
    if not (found and time and time.base == "s") or found[1].lower() in TIME_WORDS:
        return None
    each_second = f"{found[1]}/s"
    rate = parse_unit(each_second) or (Unit("1/s", 1.0) if _COUNTED.match(each_second) else None)
    return Unit(rate.base, rate.factor / time.factor) if rate else None


@lru_cache(1 << 12)
def parse_heading(text: str) -> Heading:
    text = unicodedata.normalize("NFKC", text[:200].replace("²", "^2")).rstrip("*†‡§")
    text = re.sub(r"^(25|50|75|9\d)%$", r"p\1", text)
    text = re.sub(r"(?i) / (?=s(?:ec|econd)?\b)", "/", text)
    stated = _STATED.search(text)
    text = re.sub(r"[(\[][ ,;]*[)\]]", "", _STATED.sub("", text)).strip()
    heading = _bracketed(text) or _suffixed(_CAMEL.sub(" ", text))
    return heading._replace(better=("higher" if stated[1] else "lower") if stated else None)


def _bracketed(text: str) -> Heading | None:
    """A heading with brackets, such as `latency (p99, ms)` or `time [us] (forward)`."""
    parts = [p.strip() for inside in _BRACKETED.findall(text) for p in re.split("[,;]", inside)]
    if (parts[2:] and all(len(part) < 3 for part in parts)) or re.search(r"/ ?[(\[]", text):
        return Heading(snake_case(text))  # the dimensions `(b, h, d)`, or `cost/(GB/s)`
    # `(median ms)`
    parts += [p.split()[-1] for p in parts if " " in p and not re.search(r"[\d/]|per ", p)]
    for part in parts:
        if unit := unit_in(re.sub(r"(?i)^in ", "", part)):
            less = re.sub(rf"(?<=[(\[,; ]) *{re.escape(part)} *(?=[)\],;])", "", text, count=1)
            return Heading(snake_case(less) or name_of_unit(unit.base), unit)
    if not (
        parts := [p.strip() for own in _BRACKETED.findall(text) for p in re.split("[,;]", own)]
    ):
        return None
    outside = _suffixed(_BRACKETED.sub("", text).strip())
    if outside.unit:
        parts = [part for part in parts if "%" not in part]  # `RSS MB (% change)`
        return outside._replace(name=snake_case(" ".join([outside.name, *parts])))
    return Heading(snake_case(text), None, "" if parts[-1].isdigit() else parts[-1])


def _suffixed(text: str) -> Heading:
    """A heading whose unit is one of its words: `time_us`, `LatencyMs`, `latency_ms_p99`."""
    *before, last = re.split(r"[\s_]|[-.](?=[a-z]\w+$)", text)
    if last.lower() in STATISTICS and (plain := _suffixed("_".join(before))).unit:
        return plain._replace(name=f"{plain.name}_{last.lower()}")
    starts = [0, *(gap.end() for gap in re.finditer(r"[\s_,/-]+", text))]
    for start in starts:
        suffix = text[start:]
        if start == 0 and len(suffix) < 2:
            continue
        # `predicted_per_s` is a rate, whatever it counts.
        if text[:start].lower().endswith(("per_", "per ")):
            if suffix.lower() in ("s", "sec", "second"):
                return Heading(snake_case(text), Unit("1/s", 1.0))
            continue
        if suffix.lower() not in _NOT_SUFFIXES and (unit := unit_in(suffix)):
            name = snake_case(re.sub(r"(?i)[ _]in[ _]$", "", text[:start]))
            if unit == Unit("s", 1.0) and text[start - 1] == "/" and not _is_time(name):
                return Heading(snake_case(text), Unit("1/s", 1.0))
            if suffix.lower() == "s" and text[start - 1] != " " and not _is_time(name):
                # `rows_s` is a rate as often as `load_s` is a time.
                break
            is_counted = name or _UNWANTED & set(snake_case(text).split("_"))
            if is_counted and unit.base == "1/s" and not RATE_WORDS & set(name.split("_")):
                name = snake_case(text)
            return Heading(name or _NAME_BY_UNIT.get(unit.base) or snake_case(text), unit)
    for found in _PLAINLY_UNIT.finditer(text):
        if unit := unit_in(found[0]):
            first = text[: found.start()] or _NAME_BY_UNIT.get(unit.base, "")
            return Heading(snake_case(f"{first} {text[found.end() :]}"), unit)
    return Heading(snake_case(text))


def name_of_unit(base: str) -> str:
    """What to call a metric of which only the unit is known."""
    return _NAME_BY_UNIT.get(base, "memory" if base == "B" else "value")


def _is_time(name: str) -> bool:
    parts = name.split("_")
    return parts[-1] in STATISTICS | _TIMED or bool(TIME_WORDS & set(parts))


def is_measured(heading: Heading) -> bool:
    """Whether the heading alone shows that its column holds measurements."""
    known = heading.words & MEASURES or heading.name in metrics.SHARED
    return bool(heading.unit or known)


def names_kernel(heading: Heading) -> bool:
    """Whether it names a kernel, as `block reduction` does and `latency reduction` does not."""
    is_kernel = "reduction" in heading.words or {"delta", "rule"} <= heading.words
    return is_kernel and not heading.words & MEASURES


def direction(heading: Heading, unit: str) -> Better | None:
    """Which way is better, or None if nothing tells. A spread has the direction `none`."""
    if heading.better or (heading.words & _TURNING and not names_kernel(heading)):
        return heading.better
    if heading.words & SPREADS:
        return "none"
    if heading.words & _UNWANTED:
        return "lower"
    if unit in _BETTER_BY_UNIT:
        return _BETTER_BY_UNIT[unit]
    if heading.name in metrics.SHARED and heading.name != "accuracy":
        return metrics.SHARED[heading.name].better
    lower, higher = heading.words & (_LOWER | {"ttft", "tpot", "itl"}), heading.words & _HIGHER
    return None if bool(lower) == bool(higher) else "lower" if lower else "higher"


def spelling(unit: Unit | None) -> str:
    """The usual way to write the unit, or nothing for none."""
    usual = "s ms µs ns min h B kB MB GB KiB MiB GiB MB/s GB/s TB/s GiB/s GFLOPS TFLOPS 1/s J %"
    return next((name for name in usual.split() if unit and parse_unit(name) == unit), "")


def needs_unit(heading: Heading) -> bool:
    is_pure = heading.words & {"count", "ratio", "share"}
    return bool(heading.words & (TIME_WORDS | SIZE_WORDS | RATE_WORDS)) and not is_pure


def fits_unit(heading: Heading, spelled: str) -> bool:
    """Whether the heading names the kind of quantity that the unit measures."""
    base = unit.base if (unit := unit_in(spelled)) else ""
    kinds = {"s": TIME_WORDS | {"ttft", "tpot", "itl"}, "B": SIZE_WORDS, "": frozenset[str]()}
    is_other = heading.words & (
        {"count", "ratio", "share", "pct", "percent", "util"} | _HIGHER - RATE_WORDS
    )
    return bool(heading.words & kinds.get(base, RATE_WORDS | {"speed", "perf"})) and not is_other


def plain_metric(name: str, unit: str, better: Better | None) -> Metric:
    # The shared `accuracy` is a check, and has no value.
    name = "accuracy_value" if name == "accuracy" else name
    # Nor is `peak_memory` exact here: a table does not say how it was taken.
    return Metric(name, unit, better or "none", name == "calls")


@lru_cache(1 << 12)
def named_metric(name: str, spelled_unit: str) -> tuple[Metric, float, str]:
    """The metric that a row names, its factor to base units, and any doubt about its unit."""
    heading = parse_heading(name)
    unit = unit_in(spelled_unit) if spelled_unit else heading.unit
    base, unknown = unit.base if unit else "", spelled_unit or heading.unknown_unit
    own = heading.name or name_of_unit(base)
    doubt = ""
    if not unit and unknown:
        own = snake_case(f"{own} {spelled_unit}")  # two unknown units must not be pooled
        doubt = f"{name or 'value'} has the unknown unit {unknown!r}, so it is kept as written"
    elif not unit and needs_unit(heading):
        doubt = f"{name} has no unit, so it is kept as written"
    return plain_metric(own, base, direction(heading, base)), unit.factor if unit else 1, doubt


def describes(column: Column, text: str) -> bool:
    """Whether an entry of `columns:` is for the column with this heading."""
    if column.header is not None:
        return column.header.strip().casefold() == text.casefold()
    return snake_case(column.name) in (snake_case(text), parse_heading(text).name)
