"""What holds for every registered format. A new one needs a sample named after it."""

import gzip
import re
from pathlib import Path

import pytest

from benchloom.parse.documents.found import UNFORESEEN
from benchloom.parse.registry import all_formats
from tests.parse.reads import SAMPLES, clean, read

every_sample = pytest.mark.parametrize("name", SAMPLES)

PREFIXES = [
    "2026-01-05T10:00:00.1234567Z ",
    "bench\tRun it\t2026-01-05T10:00:00.1234567Z ",
    "[2026-01-05 10:00:00,123] [INFO] ",
    "2026-01-05 10:00:00,123 - bench - INFO - ",
    "INFO 01-05 10:00:00 [serve.py:12] ",
    "I0105 10:00:00.123456 4100 bench.cc:12] ",
    "INFO:root:",
    "Jan  5 10:00:00 ",
    "10:00:00 ",
    " 0: ",
    "[rank0]:",
    "[1,0]<stdout>:",
    "\x1b[36m(Worker pid=41)\x1b[0m ",
    "[10:00:00] [rank3]: ",
    "[rank0]:2026-01-05 10:21:30,798 INFO train.py:57 | ",
    "2026-01-05 10:21:30.798 | INFO     | __main__:main:57 - ",
    "worker-1  | ",
    "[pod/bench-7f/main] ",
    "Jan  5 10:00:00 node12 bench[4100]: ",
    "#12 3.456 ",
    "> ",
    "(worker pid=3, ip=10.0.0.4) I0105 10:21:30.798 140 bench.py:57] ",
    "[MainThread] DEBUG bench:: ",
    "     1\t",
]
SAVED = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16, as PowerShell writes": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252", "replace"),
    "colours": lambda text: re.sub(r"(?m)^(.+)$", "\x1b[1;32m\\1\x1b[0m", text),
    "no last line end": lambda text: text.rstrip("\n"),
    "empty lines": lambda text: f"\n\n{text}\n\n",
    "text around": lambda text: f"$ ./bench --all\nWarming up\n\n{text}\nDone, goodbye\n",
}


def test_every_format_has_a_sample():
    # The first two read only when the settings say so, and the others are not read as text.
    without = {
        "patterns",
        "bare-values",
        "nsys-sqlite",
        "xla-trace",
        "cuda-binary",
        "benchloom-kernels",
    }
    names = {found.name for found in all_formats()} - without
    assert {Path(name).stem for name in SAMPLES} == names


@every_sample
def test_it_is_recognised_by_content_and_can_be_named(name):
    found = clean(SAMPLES[name], "results.dat")
    assert set(found.formats) == {Path(name).stem}
    assert clean(SAMPLES[name], "results.dat", f"format: {Path(name).stem}").rows == found.rows


@every_sample
def test_values_are_in_base_units_and_on_a_line_of_the_file(name):
    found = clean(SAMPLES[name])
    assert {unit for unit, _ in found.metrics.values()} <= {"", "s", "B", "B/s", "FLOP/s", "1/s"}
    assert found.parsed.parts[0].rows["line"].max() <= SAMPLES[name].count("\n")


@every_sample
@pytest.mark.parametrize("way", SAVED)
def test_how_it_was_saved_changes_nothing(name, way):
    assert clean(SAVED[way](SAMPLES[name])).rows == clean(SAMPLES[name]).rows


@every_sample
@pytest.mark.slow
def test_a_prefix_on_each_line_changes_nothing(name):
    plain = clean(SAMPLES[name]).rows
    lines = SAMPLES[name].splitlines(keepends=True)
    logs = {prefix: "".join(prefix + line for line in lines) for prefix in PREFIXES}
    assert [prefix for prefix, log in logs.items() if read(log).rows != plain] == []
    assert clean(gzip.compress(logs[PREFIXES[0]].encode())).rows == plain


@every_sample
@pytest.mark.slow
def test_a_file_cut_off_within_a_line_gives_no_wrong_value_in_silence(name):
    """A row that lost only part of its last cell can look whole: test_bad_input.py has those."""
    text = SAMPLES[name]
    whole = set(clean(text).rows)
    wrong = []
    for end in range(1, len(text), 3):
        if re.match(r".*[,|}\]]|.*\S +\S", text[end:]) and text[end - 1] != "\n":
            found = read(text[:end])
            assert not any(UNFORESEEN in message for _, message in found.errors), text[:end]
            # A profiler's table notes how many of its rows there are.
            kept = {row for row in found.rows if row.metric != "rows_shown"}
            if not found.parsed.problems and not kept <= whole:
                wrong.append(text[:end].rpartition("\n")[2])
    assert wrong == []


@every_sample
def test_another_formats_reader_refuses_it_with_a_message(name):
    for other in all_formats():
        found = read(SAMPLES[name], settings=f"format: {other.name}")
        assert found.rows or found.errors
        assert [message for _, message in found.errors if UNFORESEEN in message] == []
