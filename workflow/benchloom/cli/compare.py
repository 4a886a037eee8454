"""`benchloom compare`: verdicts on files or folders, with no project."""

from pathlib import Path

import click

from benchloom.cli.answering import Asked, analysed, answer, answer_options
from benchloom.cli.corrections import ReadingCommand, reading_options
from benchloom.model.settings.study_yaml import ReadOptions


@click.command(cls=ReadingCommand)
@click.argument(
    "paths",
    metavar="BASELINE [CANDIDATE]...",
    nargs=-1,
    required=True,
    type=click.Path(path_type=Path),
)
@reading_options
@click.option(
    "--baseline",
    metavar="VARIANT",
    help="Compare the others with this variant, or the latest revision with this one.",
)
@answer_options
def compare(
    paths: tuple[Path, ...],
    flags: ReadOptions,
    baseline: str | None,
    asked: Asked,
) -> None:
    """Compare files or folders, each a variant; or the variants within one of them.

    A path of - is standard input.
    """
    from benchloom.analysis import load_study, load_variants
    from benchloom.cli.offers import show_offers

    study = load_variants(paths, flags) if paths[1:] else load_study(paths[0], flags)
    if asked.fail_on and not baseline:
        study = study.as_checked_out()
    results = analysed(study.or_refuse(paths[0]), asked, baseline)
    del study  # to make room for the report
    show_offers(results)
    answer(results, asked)
