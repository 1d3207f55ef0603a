"""Flags made from declared options, and the arguments that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from types import NoneType
from typing import Annotated, Any, get_args

import typer
from pydantic.fields import FieldInfo

from vectorduel.utils.options import Flag, Options, added_fields, flag_of, help_of, set_keywords

Command = Callable[..., None]


def option(metavar: str, purpose: str, panel: str | None = None) -> Any:
    """A flag that only the command line has, and that may be left out."""
    return typer.Option(metavar=metavar, help=purpose, show_default=False, rich_help_panel=panel)


Dask = Annotated[str | None, option("ADDRESS", "A Dask scheduler, or `local` to start one here.")]
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", help="Replace files that vectorduel did not write, or that were edited."),
]
ModelArgument = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A results folder, a model folder, or a URI such as models:/NAME@champion."
    ),
]


def flags(options: type[Options], *only: str) -> Callable[[Command], Command]:
    """Give a command the flags of ``options``, or ``only`` some. Its ``**options`` gets the given ones."""

    def decorate(command: Command) -> Command:
        fields = added_fields(command, options)
        declared = {name: flag for name in only or fields if (flag := flag_of(fields[name]))}

        @wraps(command)
        def with_flags(**arguments: Any) -> None:
            for name, flag in declared.items():
                value = arguments.pop(name, None)
                if flag.repeat:
                    value = _items(value or [], flag, fields[name])
                if value is not None:
                    arguments[name] = value
            command(**arguments)

        set_keywords(with_flags, (_parameter(name, fields[name], flag) for name, flag in declared.items()))
        return with_flags

    return decorate


def _items(given: list[str], flag: Flag, field: FieldInfo) -> list[str] | str | None:
    """The values of a repeated flag. A single one stands alone, if the option allows that."""
    if flag.commas:
        given = [item.strip() for item in ",".join(given).split(",") if item.strip()]
    return given[0] if len(given) == 1 and str in get_args(field.annotation) else given or None


def _parameter(name: str, field: FieldInfo, flag: Flag) -> inspect.Parameter:
    """The flag as Typer reads it. Its default is None, so that a config file's value can stand."""
    types = set(get_args(field.annotation) or [field.annotation]) - {NoneType}
    kind: Any = list[str] if flag.repeat else types.pop() if types in ({bool}, {int}, {float}) else str
    spelling = name.rstrip("_").replace("_", "-")
    negation = f"/--no-{spelling}" if kind is bool and field.default is not False else ""
    purpose = flag.help or help_of(field)
    if flag.repeat and not flag.commas:
        purpose += " Repeat it for several."
    if field.default and field.default_factory is None:
        purpose += f" Default: {'yes' if field.default is True else field.default}."
    declaration = typer.Option(
        f"--{spelling}{negation}",
        metavar=flag.metavar,
        help=purpose,
        show_default=False,
        rich_help_panel=flag.panel,
    )
    annotation = Annotated[kind | None, declaration]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
