"""pytest-benchmark's JSON, from --benchmark-json or a saved run, and the table that it prints."""

import re
from collections import Counter
from dataclasses import replace

from benchloom.model import metrics
from benchloom.model.labels.params import encode_params
from benchloom.model.metrics import Metric
from benchloom.model.rows import PROCESSOR, Case
from benchloom.model.settings.study_yaml import Column
from benchloom.parse.format import Format
from benchloom.parse.reading import Reading
from benchloom.parse.tables.finding.scan import headed_grids
from benchloom.parse.tables.read import read_grids
from benchloom.parse.text.document import Document
from benchloom.parse.text.json_text import Record, as_number, has_keys, records

_ROUNDS = Metric("rounds")
_STATISTICS = ("Median", "Mean", "Min")
_PRINTED = re.compile(r"-\nName \(time in \w+\) ")


def recognise(document: Document) -> bool:
    return _is_json(document) or bool(_PRINTED.search(document.text))


def _is_json(document: Document) -> bool:
    return has_keys(document, "fullname", "stats", "benchmarks")


def read(document: Document, reading: Reading) -> None:
    if _PRINTED.search(document.text) and not _is_json(document):
        _read_printed(document, reading)
        return
    sessions = [report for report in records(document, reading) if "benchmarks" in report]
    for number, session in enumerate(sessions, 1):
        _read_facts(session, reading)
        tests = [test for test in session.children("benchmarks") if test.whole]
        cases = [_case(test, by_id=False) for test in tests]
        counts = Counter(cases)
        for test, case in zip(tests, cases, strict=True):
            own = _case(test, by_id=True) if counts[case] > 1 else case
            _read_test(own._replace(run=str(number) if len(sessions) > 1 else ""), test, reading)


def _read_printed(document: Document, reading: Reading) -> None:
    """Each test's median, or the first other statistic that the table shows."""
    for grid in headed_grids(document):
        unit = re.fullmatch(r"Name \(time in (\w+)\)", grid.header[0])
        statistic = next((name for name in _STATISTICS if name in grid.header), None)
        if unit and statistic:
            roles = {name: Column(name, name, "ignore") for name in grid.header}
            roles[grid.header[0]] = Column("subject", grid.header[0], "subject")
            roles[statistic] = Column("time", statistic, "metric", unit=unit[1])
            grid.base = Case("test", method="pytest-benchmark")
            read_grids([grid], replace(document.options, decimal="."), reading, roles.values())


def _read_facts(session: Record, reading: Reading) -> None:
    facts, machine = reading.facts, session.child("machine_info")
    facts.time, facts.host = session.text("datetime"), machine.text("node")
    facts.commit = session.child("commit_info").text("id").removeprefix("unversioned")
    if processor := machine.child("cpu").text("brand_raw") or machine.child("cpu").text("brand"):
        facts.details[PROCESSOR] = processor
    named = {"pytest-benchmark": session.text("version"), "python": machine.text("python_version")}
    facts.versions = {name: version for name, version in named.items() if version}


def _case(test: Record, *, by_id: bool) -> Case:
    subject, _, test_id = test.text("name").partition("[")
    params = dict(test.child("params"))
    # An object is saved as its repr, with an address that differs in every run.
    if test_id and (
        by_id or not params or "UNSERIALIZABLE" in str(params) or " at 0x" in str(params)
    ):
        params = {"id": test_id.removesuffix("]")}
    # Tests in other files or classes can have the same name.
    if place := test.text("fullname").partition("[")[0].rpartition("::")[0]:
        params["in"] = place
    return Case(subject, "benchmark", "", encode_params(params), "", "pytest-benchmark")


def _read_test(case: Case, test: Record, reading: Reading) -> None:
    stats = test.child("stats")
    # Both are for one call: they have been divided by `iterations` already.
    for sample in stats.sequence("data") or [stats.get("median")]:
        if (seconds := as_number(sample)) is None:
            reading.error(test.line, f"{case.subject} has {sample!r} in place of a time")
        else:
            reading.add(case, metrics.TIME, seconds, stats.line)
    if (rounds := stats.number("rounds")) is not None:
        reading.add(case, _ROUNDS, rounds, stats.line)


FORMAT = Format("pytest-benchmark", "pytest-benchmark JSON", recognise, read, 30)
