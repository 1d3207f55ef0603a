"""How an option is declared, once, as a field of an ``Options`` class.

The field's docstring is its help. Flags, config keys, deployments' parameters and Python keywords all come
from the field, and ``make options`` writes the reference and the editors' hints from it.
"""

import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator
from pydantic.fields import FieldInfo

from vectorduel.utils.errors import InputError, unknown

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Flag:
    """Gives an option a flag on the command line: ``folds: Annotated[int, Flag("N", panel)] = 5``."""

    metavar: str | None = None
    """What stands for the value in ``--help``. A yes-or-no option needs none."""
    panel: str | None = None
    """The heading that it stands under, in ``--help`` and in the reference."""
    repeat: bool = False
    """Whether the flag may be given several times, for a list."""
    commas: bool = False
    """Whether commas also separate the items of a repeated flag."""
    help: str | None = None
    """In place of the docstring, where the command line spells the value differently."""


class Options(BaseModel):
    """A checked, unchangeable set of options."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @field_validator("*", mode="before")
    @classmethod
    def _path_as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, Path) else value

    @classmethod
    def of(cls, *sources: Mapping[str, Any]) -> Self:
        """Check the options in ``sources``, or raise ``InputError``. Later ones win; None sets nothing."""
        given = {key: value for source in sources for key, value in source.items() if value is not None}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            sentences: dict[str, str] = {}
            for problem in error.errors():  # A union reports once for each of its types.
                key = _dotted_key(given, problem["loc"])
                sentences.setdefault(key, _sentence(cls, key, problem))
            raise InputError("\n".join(sentences.values())) from None


def flag_of(field: FieldInfo) -> Flag | None:
    """How the command line shows an option. None if the option has no flag."""
    return next((item for item in field.metadata if isinstance(item, Flag)), None)


def help_of(field: FieldInfo) -> str:
    """An option's docstring, on one line."""
    return " ".join((field.description or "").split())


def keywords(options: type[Options], without: Collection[str] = ()) -> Callable[[Function], Function]:
    """Show each option in the signature and docstring of a function that takes ``**options``.

    In the docstring, the entry ``**options`` gives way to an entry for each. A parameter that the function
    declares itself stays as it is, so it can take more than a config file could hold.
    """

    def decorate(function: Function) -> Function:
        fields = {name: one for name, one in added_fields(function, options).items() if name not in without}
        set_keywords(function, (as_parameter(name, field) for name, field in fields.items()))
        entries = "".join(f"{name}\n    {help_of(field)}\n" for name, field in fields.items())
        docstring = inspect.cleandoc(function.__doc__ or "")
        function.__doc__ = re.sub(r"(?m)^\*\*options\n(    .*\n)+", lambda _: entries, docstring)
        vars(function)["option_fields"] = fields
        return function

    return decorate


def added_fields(function: Callable[..., Any], options: type[Options]) -> dict[str, FieldInfo]:
    """The options that are not parameters of ``function`` already."""
    declared = inspect.signature(function).parameters
    return {name: field for name, field in options.model_fields.items() if name not in declared}


def as_parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """An option as a keyword-only parameter, with its type and default."""
    default = field.get_default(call_default_factory=True)
    default = default.model_dump() if isinstance(default, Options) else default
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=field.annotation)


def set_keywords(function: Callable[..., Any], parameters: Iterable[inspect.Parameter]) -> None:
    """Put ``parameters`` in place of ``**options``, for ``inspect``, Typer and Prefect."""
    signature = inspect.signature(function)
    own = [parameter for parameter in signature.parameters.values() if parameter.name != "options"]
    signature = signature.replace(parameters=[*own, *parameters])
    vars(function)["__signature__"] = signature
    function.__annotations__ = {name: one.annotation for name, one in signature.parameters.items()}
    function.__annotations__["return"] = signature.return_annotation


def _dotted_key(given: Any, location: Iterable[str | int]) -> str:
    """The part of pydantic's ``location`` that the user wrote, such as ``tokenizer.stem``."""
    keys = []
    for key in location:
        if not isinstance(given, Mapping) or key not in given:
            break
        keys.append(str(key))
        given = given[key]
    return ".".join(keys)


def _sentence(options: type[Options], key: str, problem: Mapping[str, Any]) -> str:
    if problem["type"] == "extra_forbidden":
        *parents, name = problem["loc"]
        owner: Any = options.model_fields[parents[0]].annotation if parents else options
        return str(unknown("setting", str(name), getattr(owner, "model_fields", ())))
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    return f"Bad value for {key} ({problem['input']!r:.60}): {problem['msg']}."
