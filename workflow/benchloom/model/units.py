"""Units as files spell them, and values as people read them."""

import math
import re
from functools import cache
from typing import NamedTuple


class Unit(NamedTuple):
    base: str
    factor: float


_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15}
_TIMES = {
    1e-9: "ns nsec nsecond nanosecond",
    1e-6: "us µs μs usec µsec usecond microsecond micros 微秒",
    1e-3: "ms msec msecond millisecond millis 毫秒",
    1.0: "s sec second 秒",
    60.0: "min minute",
    3600.0: "h hr hour",
}
_COUNTED = "1 item it iter iteration op sample token tok t img image req request seq step elem"


@cache
def _spellings() -> dict[str, Unit]:
    units = {"": Unit("", 1.0), "x": Unit("", 1.0), "×": Unit("", 1.0), "%": Unit("", 0.01)}
    for factor, names in _TIMES.items():
        for name in names.split():
            units[name] = Unit("s", factor)
            if len(name) > 2:
                units[f"{name}s"] = Unit("s", factor)
    for power, (prefix, factor) in enumerate(_PREFIXES.items()):
        sizes = {f"{prefix}{name}": factor for name in ("b", "byte", "bytes")}
        if prefix:
            sizes[f"{prefix}ib"] = 1024.0**power
        for name, size in sizes.items():
            units[name] = Unit("B", size)
            units[f"{name}/s"] = Unit("B/s", size)
        for name in ("flops", "flop/s", "flops/s"):
            units[prefix + name] = Unit("FLOP/s", factor)
        for name in ("bit/s", "bps"):
            units[prefix + name] = Unit("B/s", factor / 8)
    for name in _COUNTED.split():
        units[f"{name}/s"] = Unit("1/s", 1.0)
        if len(name) > 1:
            units[f"{name}s/s"] = Unit("1/s", 1.0)
    units |= dict.fromkeys(("/s", "hz", "fps", "qps", "rps"), Unit("1/s", 1.0))
    units |= {"khz": Unit("1/s", 1e3), "mhz": Unit("1/s", 1e6), "ghz": Unit("1/s", 1e9)}
    return units | {"j": Unit("J", 1.0), "mj": Unit("J", 1e-3), "kj": Unit("J", 1e3)}


def parse_unit(spelling: str) -> Unit | None:
    """The base unit and the factor that leads to it, or None for an unknown unit.

    `MB` is 10⁶ bytes and `MiB` 2²⁰. A format that means otherwise scales for itself.
    """
    text = re.sub(r"(?i)(\s*/\s*|[\s_-]per[\s_-])(s|sec|second)$", "/s", spelling.strip())
    # Letter case carries meaning in these few.
    if bits := re.fullmatch(r"([kKMGT])b/s", text):
        return Unit("B/s", _PREFIXES[bits[1].lower()] / 8)
    if rate := re.fullmatch(r"([kKMGT])Bps", text):
        return Unit("B/s", _PREFIXES[rate[1].lower()])
    if text == "MJ":
        return Unit("J", 1e6)
    return _spellings().get(text.lower())


def _decimal(unit: str, prefixes: str = "kMGTP") -> list[tuple[str, float]]:
    return [(unit, 1.0), *((p + unit, 1e3 ** (i + 1)) for i, p in enumerate(prefixes))]


_DISPLAY = {
    "s": [("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0)],
    "B": [("B", 1.0), *((f"{p}iB", 1024.0 ** (i + 1)) for i, p in enumerate("KMGT"))],
    "B/s": _decimal("B/s"),
    "FLOP/s": _decimal("FLOP/s"),
    "1/s": _decimal("/s"),
    "J": [("mJ", 1e-3), *_decimal("J", "kM")],
}


def display_unit(value: float, unit: str) -> tuple[str, float]:
    """The name and size of the unit in which people would write `value`."""
    steps = _DISPLAY.get(unit)
    if not steps or not value or not math.isfinite(value):
        return unit, 1.0
    return next((step for step in reversed(steps) if abs(value) >= step[1]), steps[0])


def format_value(value: float, unit: str) -> str:
    """`0.0564` seconds as `56.4 ms`; nothing for a missing value."""
    if math.isnan(value):
        return ""
    name, size = display_unit(value, unit)
    scaled = value / size
    number = f"{scaled:,.0f}" if abs(scaled) >= 1e4 else f"{scaled:.5g}"
    return f"{number} {name}".strip()
