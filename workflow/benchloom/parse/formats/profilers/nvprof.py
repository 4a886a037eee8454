"""The summary that nvprof prints."""

import re
from collections import Counter

from benchloom.model.labels.params import encode_params
from benchloom.model.metrics import Kind
from benchloom.model.rows import Case
from benchloom.model.units import parse_unit
from benchloom.parse.format import Format
from benchloom.parse.logs.patterns import Line, matching_grids
from benchloom.parse.reading import Reading
from benchloom.parse.text.document import Document
from benchloom.parse.totals import Totals

_HEADER = r"Time\(%\) +Time +Calls +Avg +Min +Max +Name"
_SHARE = r"(?P<share>\d+\.?\d*)% +(?P<time>\d+\.?\d*)(?P<unit>[nmu]?s|ks)\b"
_LINES = (
    Line(r"Profiling result:", scope="start"),
    # In an NVTX range, the kernels that were listed above are listed again.
    Line(r'Range "(?P<range>.*)"', scope="below"),
    Line(r"(?P<type>GPU activities|API calls|Range|Open\w+ \(\w+\)):", scope="below"),
    Line(rf"{_SHARE} +(?P<calls>\d+)(?: +[\d.]+[a-z]+){{3}} +(?P<name>\S.*)"),
)
_WHOLE = 10_000  # in hundredths of a percent, of which each row may have lost one
_KINDS: dict[str, Kind] = {"": "kernel", "GPU activities": "kernel", "API calls": "operator"}


def recognise(document: Document) -> bool:
    return "Time(%)" in document.text and bool(re.search(_HEADER, document.text))


def read(document: Document, reading: Reading) -> None:
    starts = [line for line, text in document.numbered() if "Profiling result:" in text]
    starts = starts or [line for line, text in document.numbered() if re.search(_HEADER, text)]
    totals, taken, shares = Totals(), set(), Counter[str]()
    for grid in matching_grids(document, _LINES):
        for line, cells, _ in grid.rows:
            row = dict(zip(grid.header, cells, strict=True))
            if document.is_unended(line) and re.search(r"[(\[<][^)\]>]*$", row["name"]):
                continue
            taken.add(line)
            kind = _KINDS.get(row.get("type", ""), "annotation")
            if row.get("range") and kind != "annotation":
                continue
            shares[row.get("type", "")] += round(float(row["share"]) * 100) + 1
            # Nothing says that two profiles of one file are of the same work.
            params = {"table": sum(start < line for start in starts)} if starts[1:] else {}
            case = Case(row["name"], kind, "", encode_params(params), "cuda", "nvprof")
            unit = parse_unit(row["unit"])
            totals.add(
                case, float(row["calls"]), float(row["time"]) * (unit.factor if unit else 1e3), line
            )
    totals.record(reading)
    if min(shares.values(), default=_WHOLE) < _WHOLE:
        reading.warn(
            max(taken, default=None),
            "the shares add up to under 100%: rows are cut off or left out",
        )
    for line, text in document.numbered():
        if line not in taken and re.search(_SHARE, text):
            reading.error(line, "the row is damaged or cut off")


FORMAT = Format("nvprof", "The summary that nvprof prints", recognise, read, 25)
