"""What a diff leaves out: changed files that nothing used, and cases that left the config."""

import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from benchloom import git
from benchloom.chart.data.names import printable
from benchloom.chart.text.words import count, listing
from benchloom.gate.doubts import Doubt, Reason, new_and_failing
from benchloom.model.errors import BenchloomError
from benchloom.model.labels.params import encode_params
from benchloom.model.metrics import WHOLE_PROCESS
from benchloom.model.results import Results
from benchloom.model.selection import chosen_rows
from benchloom.model.settings.project import CONFIG_FILE
from benchloom.model.settings.study_yaml import load_settings
from benchloom.model.settings.validation import load_yaml, validate
from benchloom.pipeline.commits.lineup import (
    Lineup,
    LineupUnit,
    SideSpec,
    enabled_benchmarks,
    units_of,
)
from benchloom.pipeline.commits.side_by_side import Compared
from benchloom.run.events import Caution, CautionKind
from benchloom.run.launch.copies import lent_files, own_files
from benchloom.run.observe.used import WHOLE_TREE
from benchloom.run.revision import changed_since, is_saved_report, working_files
from benchloom.run.spec import CaseSpec, Workload
from benchloom.run.suites.finding import lost_files
from benchloom.run.suites.listing import label

_MOST_LISTED = 10


def uncovered(compared: Compared, sides: Mapping[str, SideSpec]) -> Iterator[Caution]:
    name = next(iter(sides))
    base = sides[name].commit
    first = compared.lineup.first
    top = git.require_top_level(first.repository)
    changed = changed_since(first, base, working_files(first))
    if not changed:
        is_same = base == git.head(top)
        same = f"are one commit, {base[:12]}, with no change" if is_same else "have the same files"
        text = f"Both sides {same}. To compare with an earlier one: benchloom diff REF"
        yield Caution(CautionKind.CHANGE_NOT_COVERED, text)
    records = [header.used for side in sides for header in compared.runs(side) if header.used]
    used = {file for record in records for file in (*record.own, *record.built_from)}
    if unused := [printable(f) for f in changed if f not in used and not is_saved_report(top / f)]:
        text = (
            f"No benchmark used {count(len(unused), 'changed file')}, so this says nothing of "
            f"{listing(unused, _MOST_LISTED)}"
        )
        if any(WHOLE_TREE in record.files for record in records):
            text += ", unless a build in the working tree was made from them"
        yield Caution(CautionKind.CHANGE_NOT_COVERED, text)
    jobs = (job for unit in compared.lineup.units for job in unit.benchmark(sides).jobs())
    own = {file for job in jobs for file in own_files(job, top)} & set(changed)
    new = own - set(git.committed_blobs(top, base)) if own else set()
    for files, what in (
        (new, f"Both sides ran the working tree's {{}}, as {name} has none"),
        (own - new, "Each side ran its own {}, and the two differ"),
    ):
        if files:
            text = what.replace("{}", listing(list(map(printable, sorted(files))), _MOST_LISTED))
            yield Caution(CautionKind.OWN_CODE_DIFFERS, text)


def about_suites(compared: Compared) -> Iterator[Caution]:
    """The cases whose own code differs, and a command that was timed for want of results."""
    headers = (header for _, header in compared.files.values())
    differing = [label(h.listed[index]) for h in headers if h.listed for index in h.differing]
    if differing:
        text = (
            f"The benchmark's own code differs between the sides in {count(len(differing), 'case')}"
            f": {listing(list(map(printable, differing)), _MOST_LISTED)}"
        )
        yield Caution(CautionKind.OWN_CODE_DIFFERS, text)
    is_whole = compared.study.measurements["method"] == WHOLE_PROCESS
    if compared.lineup.is_unconfigured and is_whole.any():
        text = "The command printed no results that benchloom reads, so it was timed as a whole"
        yield Caution(CautionKind.NOT_TAKEN_OVER, text)


def failing_in_copies(compared: Compared) -> Iterator[Doubt]:
    """Doubts about cases that fail on both sides of a benchmark with a `build`.

    Neither copy has the files that git ignores, so such a case may well work for the user.
    """
    for unit in (unit for unit in compared.lineup.units if unit.origin.build):
        for workload in unit.workloads:
            runs = [
                h
                for n, h in compared.files.values()
                if (n, h.workload) == (unit.name, workload.name) and h.run
            ]
            works = {case for header in runs for case in set(header.cases) - set(header.failed)}
            if failed := [header for header in runs if set(header.failed) - works]:
                yield Doubt(
                    Reason.MISSING,
                    f"{workload.name} fails on both sides ({printable(failed[0].cause)}). If it "
                    "needs files that git ignores, list them under `data:`; or leave it out with "
                    "`--select '!NAME'`",
                )


def failing_on_both_sides(compared: Compared, results: Results, base: str) -> Iterator[Doubt]:
    """A doubt about new cases that fail at the base too, as it borrows their config and files."""
    rows = results.comparisons
    rows = rows[(rows["kind"] == "benchmark") & (rows["caveat"] != "flaky")]
    if len(failing := rows[rows["verdict"] == "failing"]):
        yield from new_and_failing(map(printable, _new_among(compared, failing, base)))


def _new_among(compared: Compared, rows: pd.DataFrame, base: str) -> Iterator[str]:
    """The names of those of these cases that `base` has not in its config, or has no file for."""
    top = git.require_top_level(compared.lineup.repository)
    new_files = set(working_files(compared.lineup.first)) - set(git.committed_blobs(top, base))
    configured = [] if compared.lineup.is_unconfigured else _units_at(top, base)
    had = {_key(u, w, case) for u in configured for w in u.workloads for case in w.cases}
    workloads = {key[:-1] for key in had}
    for unit in compared.narrowed_to(rows).units:
        own = {job.workload.name: own_files(job, top) for job in unit.origin.jobs()}
        for workload in unit.workloads:
            for case in workload.cases:
                key, files = _key(unit, workload, case), own[workload.name]
                is_known = key[:-1] in workloads if workload.is_listed else key in had
                if place := case.params.get("in") if workload.is_listed else None:
                    files = {os.path.relpath(str(place).partition("::")[0], top)}
                if (had and not is_known) or files & new_files:
                    yield label(case.params) if workload.is_listed else f"{key[2]} {case}".strip()


def _key(unit: LineupUnit, workload: Workload, case: CaseSpec) -> tuple[str, str, str, str]:
    """What a configured case is known by, from one commit to another."""
    return unit.origin.name, unit.variant.name, workload.name, str(case)


def unbuilt_in_copies(compared: Compared) -> Iterator[Doubt]:
    """A doubt where the working tree has a compiled extension that the unbuilt copies lack.

    Both sides may then have run a fallback in its place.
    """
    first = compared.lineup.first
    if first.build or not first.copies_working_tree:
        return
    top, working = git.require_top_level(first.repository), working_files(first)
    lent = lent_files(first, top, working)
    records = (header.used for _, header in compared.files.values() if header.used)
    for folder in sorted({(top / name).parent for used in records for name in used.own}):
        for name in (file.relative_to(top) for file in sorted(folder.glob("*.so"))):
            if not {*map(str, (name, *name.parents))} & {*working, *lent.copied, *lent.linked}:
                yield Doubt(
                    Reason.MISSING,
                    f"neither side had {printable(str(name))}, which git ignores and which lies "
                    f"beside the code that ran. In {CONFIG_FILE}, give `build:` the command that "
                    "makes it; `benchloom init` writes that file",
                )
                return


def left_config(repository: str, base: str, select: Sequence[str]) -> Iterator[Doubt]:
    """The cases that the config had at `base`, and that neither side has measured."""
    if not (then := _units_at(git.require_top_level(repository), base)):
        return
    now = units_of(enabled_benchmarks(load_yaml(Path(CONFIG_FILE)) or {}))
    have = {_key(u, w, case) for u in now for w in u.workloads for case in w.cases}
    lost = []
    for unit in then:
        accepted = load_settings(unit.origin.folder).decisions.accepted
        for workload in unit.workloads:
            rows = unit.cases(workload)
            is_gated = chosen_rows(
                rows, (), [each for each in select if not each.startswith("device=")]
            )
            for each in (each for each in accepted if not each.revision):
                is_gated &= ~chosen_rows(rows, (), each.select)
            lost += [
                printable(
                    " ".join(filter(None, [workload.name, str(case), unit.params.get("variant")]))
                )
                for case, gated in zip(workload.cases, is_gated, strict=True)
                if gated and _key(unit, workload, case) not in have
            ]
    if lost:
        yield Doubt(
            Reason.MISSING,
            f"no longer in {CONFIG_FILE}, and so not measured: {listing(lost, _MOST_LISTED)}. If "
            "that is intended, let go with `--select '!NAME'`",
        )


def left_suites(lineup: Lineup, base: str, select: Sequence[str]) -> Iterator[Doubt]:
    """A doubt about benchmark files that only `base` has.

    Suites are found in the working tree, so neither side runs those.
    """
    if not lineup.is_unconfigured:
        return
    workloads = [workload for unit in lineup.units for workload in unit.workloads]
    files = lost_files(Path(), base, workloads)
    rows = pd.DataFrame({"params": [encode_params({"in": file}) for file in files]}, dtype=object)
    # Of a case that was never listed, only the file is known.
    by_file = [each for each in select if each.removeprefix("!").startswith("in=")]
    is_gated = chosen_rows(rows, (), by_file)
    if lost := [printable(file) for file, gated in zip(files, is_gated, strict=True) if gated]:
        yield Doubt(
            Reason.MISSING,
            f"the base's benchmarks in {listing(lost, _MOST_LISTED)} are gone, and so were not "
            "measured. If that is intended, let go with `--select '!in=FILE'`",
        )


def _units_at(top: Path, commit: str) -> list[LineupUnit]:
    """What the project's config had at a commit; nothing if that cannot be used any more."""
    if not ((path := Path(CONFIG_FILE).resolve()).is_file() and path.is_relative_to(top)):
        return []
    name = str(path.relative_to(top))
    with tempfile.NamedTemporaryFile() as file:
        file.write(git.file_at(top, commit, name))
        file.flush()
        try:
            validate(config := load_yaml(Path(file.name)) or {}, "config", name)
            return units_of(enabled_benchmarks(config))
        except BenchloomError:
            return []
