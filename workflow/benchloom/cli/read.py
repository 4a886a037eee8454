"""`benchloom read`: what a file or a study holds."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from benchloom.cli.corrections import ReadingCommand, reading_options, with_commands
from benchloom.model.settings.study_yaml import ReadOptions

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 60
_WIDEST_CELL = 60


@click.command(cls=ReadingCommand)
@click.argument("path", type=click.Path(path_type=Path))
@reading_options
@click.option("--csv", "as_csv", is_flag=True, help="Print every row and column, as CSV.")
@click.option("--explain", is_flag=True, help="Give each column's and line's role, and the rule.")
def read(path: Path, flags: ReadOptions, as_csv: bool, explain: bool) -> None:
    """Show what a file or a study's folder holds. The PATH - is standard input."""
    from benchloom.analysis import load_study
    from benchloom.model.tables import list_problems

    if explain and as_csv:
        raise click.UsageError("--explain and --csv both print: choose one")
    if explain:
        from benchloom.cli.explaining import explain_files

        explain_files(path, flags)
        return
    study = load_study(path, flags).or_refuse(path)
    if as_csv:
        # A CSV is UTF-8 whatever the locale, which may not hold the names.
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        _as_text(study.measurements).to_csv(sys.stdout, index=False, lineterminator="\n")
    else:
        click.echo("\n".join([_overview(study.measurements), *_unread(study.runs)]))
    for problem in list_problems(study.problems):
        click.echo(with_commands(problem), err=True)


def _unread(runs: "pd.DataFrame") -> Iterator[str]:
    """A line for each of the first files that has numbers which were not read."""
    from benchloom.model.rows import READ_AS

    for source, details in (
        runs[["source", "details"]].drop_duplicates("source").values[:_ROWS_SHOWN]
    ):
        if "unread" in (reading := json.loads(details or "{}").get(READ_AS, {})):
            yield f"not read in {source}: {reading['unread']:,} of its numbers ({reading['where']})"


def _as_text(measurements: "pd.DataFrame") -> "pd.DataFrame":
    """A spreadsheet would run a name such as `=1+1`; an apostrophe keeps it text."""
    guarded = {
        name: column.map(lambda text: f"'{text}" if text[:1] in tuple("=+-@\t\r") else text)
        for name, column in measurements.select_dtypes("category").items()
    }
    return measurements.assign(**{str(name): column for name, column in guarded.items()})


def _overview(measurements: "pd.DataFrame") -> str:
    from benchloom.model.labels.params import describe_params
    from benchloom.model.tables import plain_text
    from benchloom.model.units import format_value

    lines = []
    for name in ("format", "revision", "variant", "device", "phase", "metric"):
        if words := [word for word in measurements[name].unique() if word]:
            more = f", … ({len(words)} in all)" if len(words) > 20 else ""
            lines.append(f"{name + ':':10}{', '.join(words[:20])}{more}")
    head = plain_text(measurements.head(_ROWS_SHOWN))
    shown = head[["variant", "run", "line", "subject", "phase", "params", "metric"]].assign(
        params=head["params"].map(describe_params),
        value=[
            format_value(row["value"], row["unit"]) or f"{row['status']} {row['detail']}".strip()
            for row in head.to_dict("records")
        ],
    )
    table = shown.loc[:, (shown != "").any()].to_string(index=False, max_colwidth=_WIDEST_CELL)
    count = f"{len(measurements):,} measurements"
    if len(measurements) > _ROWS_SHOWN:
        count += f", of which these are the first {_ROWS_SHOWN}; --csv prints them all"
    return "\n".join([*lines, "", table, "", count])
