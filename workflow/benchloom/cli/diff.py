"""`benchloom diff`: the working tree against another commit, side by side."""

import functools
import sys
from collections.abc import Callable, Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchloom.cli.answering import Asked, analysed, answer, answer_options

if TYPE_CHECKING:
    from benchloom.analysis import Study
    from benchloom.model.results import Results
    from benchloom.run.events import Caution

_OPTIONS = (
    click.option(
        "--configfile",
        "files",
        metavar="FILE",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Lay this config over the project's.",
    ),
    click.option(
        "--workflow-profile",
        "profile",
        metavar="DIR",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="Measure through Snakemake with this profile, as on Slurm.",
    ),
    click.option("--retry", is_flag=True, help="Measure the cases that failed earlier again."),
)


def measuring_options(command: Callable[..., None]) -> Callable[..., None]:
    return functools.reduce(lambda inner, add: add(inner), reversed(_OPTIONS), command)


class WithCommand(click.Command):
    """Hands the words after `--` to its function as `command`, as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["command"] = tuple(args[end + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]


@click.command(cls=WithCommand)
@click.argument("ref", required=False)
@click.option(
    "--with",
    "specs",
    metavar="SPEC",
    multiple=True,
    help="In place of REF: this environment against the same with SPEC, such as numpy==2.2.6.",
)
@measuring_options
@answer_options
def diff(
    ref: str | None,
    specs: tuple[str, ...],
    command: tuple[str, ...],
    files: tuple[Path, ...],
    profile: Path | None,
    retry: bool,
    asked: Asked,
) -> None:
    """Measure the working tree against its merge base with REF, by default the main branch.

    It runs COMMAND, or else the config's benchmarks, or else those of pytest or asv that it finds.
    """
    from benchloom.pipeline.commits import coverage, packages, unconfigured
    from benchloom.pipeline.commits import diff as comparing
    from benchloom.pipeline.commits.side_by_side import SideMeasurer
    from benchloom.pipeline.measure import INTERRUPTED, INTERRUPTED_NOTE, ending_cleanly, to_stderr

    if ref and specs:
        raise click.UsageError("REF compares commits and --with compares packages: choose one")
    bench = SideMeasurer(
        to_stderr, asked.threshold, retry, profile and profile.resolve(), keeps_partial=True
    )
    with chdir(unconfigured.project_folder(files, command)), ending_cleanly():
        whole = unconfigured.lineup_for(files, command, to_stderr)
        lineup = whole.selected(asked.select)
        if specs:
            sides = packages.sides_with(lineup, specs, bench.note)
        else:
            sides = comparing.sides_of(lineup.repository, ref)
        base, doubts = next(iter(sides.values())).commit, []
        if base and not command:
            doubts = [*coverage.left_config(lineup.repository, base, asked.select)]
            doubts += coverage.left_suites(whole, base, asked.select)
        measure = functools.partial(comparing.diff, sides=sides, bench=bench)
        compared = unconfigured.with_fallback(lineup, measure, bench.keep)
        if bench.interrupted:
            # No gate is asked, as it could pass on half of the runs.
            partial = replace(asked, fail_on=())
            answer(explained(compared.study, partial), partial, lead=[INTERRUPTED_NOTE])
            sys.exit(INTERRUPTED)
        if base:
            doubts += [*coverage.failing_in_copies(compared), *coverage.unbuilt_in_copies(compared)]
        results = explained(compared.study, asked)
        if base:
            doubts += coverage.failing_on_both_sides(compared, results, base)
        cautions = [*coverage.uncovered(compared, sides)] if base else []
        cautions += coverage.about_suites(compared)
    cautions += bench.cautions()
    answer(with_notes(results, cautions), asked, more={"notes": notes_of(cautions)}, doubts=doubts)


def explained(study: "Study", asked: Asked) -> "Results":
    """Analyse the chosen cases and metrics, but keep the whole profiles that explain them."""
    from benchloom.model.selection import chosen_rows

    # Drop an exclusion that fits nothing, which would be refused: it may have kept its cases from
    # being measured at all.
    rows = study.measurements
    select = [
        each
        for each in asked.select
        if each[:1] != "!"
        or each.startswith(("!against=", "!candidate="))
        or chosen_rows(rows, (), [each[1:]]).any()
    ]
    results = analysed(study, replace(asked, select=tuple(select)))
    if (asked.metrics or asked.select) and (study.measurements["kind"] != "benchmark").any():
        from benchloom.analysis import analyse

        whole = analyse(study)
        return replace(
            results, attribution=whole.attribution, operator_changes=whole.operator_changes
        )
    return results


def notes_of(cautions: Sequence["Caution"]) -> list[str]:
    return [f"{caution.text}." for caution in cautions]


def with_notes(results: "Results", cautions: Sequence["Caution"]) -> "Results":
    """Add the cautions to the report's note, and print those that bear on a gate's verdict."""
    from benchloom.run.events import CautionKind

    for caution in cautions:
        if caution.kind not in (CautionKind.REUSED, CautionKind.STALE, CautionKind.NOT_TAKEN_OVER):
            click.echo(f"{caution.text}.", err=True)
    note = " ".join(filter(None, [*notes_of(cautions), results.settings.note]))
    return replace(results, settings=replace(results.settings, note=note))
