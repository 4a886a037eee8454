"""The flags that say how to read, and remedies worded as commands with those flags."""

import json
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from functools import reduce, wraps
from typing import TYPE_CHECKING, Any

import click

from benchloom.model.errors import BenchloomError
from benchloom.model.settings.study_yaml import Column, ReadOptions, check_column, read_patterns

if TYPE_CHECKING:
    from benchloom.model.rows import Problem

_TYPED = "benchloom.typed"
_KEYS = [key.name for key in fields(Column) if key.name != "name"]
_BEFORE_KEY = rf"(?= *(?:{'|'.join(_KEYS)})=)"
_CHOICES = {
    "role": ("subject", "phase", "param", "variant", "run", "device", "metric", "ignore"),
    "better": ("lower", "higher", "none"),
    "exact": ("true", "false"),
}


class ReadingCommand(click.Command):
    """A command that keeps its arguments as typed, to print them again with a correction."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[_TYPED] = list(args)
        return super().parse_args(ctx, args)


def _column(text: str) -> Column:
    name, *rest = re.split(f":{_BEFORE_KEY}", text, maxsplit=1)
    if not (name and rest):
        raise click.BadParameter(
            f"{text!r} is not like 'NAME:KEY=VALUE'; the keys are {', '.join(_KEYS)}"
        )
    pairs = (pair.strip().partition("=") for pair in re.split(f",{_BEFORE_KEY}", rest[0]))
    given: dict[str, Any] = {key: value for key, _, value in pairs}
    for key, choices in _CHOICES.items():
        if given.get(key, choices[0]) not in choices:
            raise click.BadParameter(f"{key} is {given[key]!r}, not one of {', '.join(choices)}")
    if "exact" in given:
        given["exact"] = given["exact"] == "true"
    check_column(column := Column(name, **given), f"--column {name}")
    return column


_OPTIONS = (
    click.option(
        "--format",
        "format_name",
        metavar="NAME",
        help="Read as this format, whatever it looks like.",
    ),
    click.option(
        "--column",
        "columns",
        metavar="NAME:KEY=VALUE[,...]",
        multiple=True,
        callback=lambda _, __, given: tuple(map(_column, given)),
        help="Say what a column or a metric is, as in 'keep:role=param' or 'value:unit=ms'.",
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option(
        "--pattern",
        "regexes",
        metavar="REGEX",
        multiple=True,
        help="Read the lines that match; each named group is a column.",
    ),
    click.option(
        "--skip",
        type=click.IntRange(0),
        default=0,
        metavar="N",
        help="Leave out the first N matches of each pattern, as warm-up.",
    ),
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the flags to a ReadingCommand, which gets them as one argument, `flags`."""

    @wraps(command)
    def gathering(
        format_name: str | None,
        columns: tuple[Column, ...],
        decimal: str | None,
        regexes: tuple[str, ...],
        skip: int,
        **others: Any,
    ) -> None:
        from benchloom.analysis import NothingReadError

        if skip and not regexes:
            raise click.UsageError("--skip counts the matches of a --pattern: give one")
        patterns = read_patterns(({"regex": regex, "skip": skip} for regex in regexes), "--pattern")
        try:
            command(flags=ReadOptions(format_name, columns, decimal, patterns), **others)
        except NothingReadError as error:
            raise BenchloomError(error.worded(with_commands)) from None

    return reduce(lambda inner, add: add(inner), reversed(_OPTIONS), gathering)


def with_commands(problem: "Problem") -> str:
    """The problem in words. Its remedies are commands, where the running one takes their flags."""
    context = click.get_current_context(silent=True)
    if context is None or _TYPED not in context.meta:
        return str(problem)
    commands = as_commands(json.loads(problem.remedies or "{}"), context)
    return "\n".join([str(problem._replace(remedies="")), *commands])


def as_commands(remedies: Mapping[str, Any], context: click.Context) -> Iterator[str]:
    """For each remedy, the running command with its flags added."""
    typed = context.meta[_TYPED]
    end = typed.index("--") if "--" in typed else len(typed)
    for when, settings in remedies.items():
        words = ["benchloom", str(context.info_name), *typed[:end], *_flags(settings), *typed[end:]]
        if "baseline" not in settings or context.info_name == "compare":
            yield f"  {when}: {shlex.join(words)}"


def _flags(settings: Mapping[str, Any]) -> Iterator[str]:
    for entry in settings.get("columns", ()):
        keys = ",".join(f"{key}={value}" for key, value in entry.items() if key != "name")
        yield from ("--column", f"{entry['name']}:{keys}")
    for regex in settings.get("patterns", ()):
        yield from ("--pattern", regex)
    for key in ("format", "decimal", "baseline"):
        if key in settings:
            yield from (f"--{key}", settings[key])
