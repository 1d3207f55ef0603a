"""A deployment is started from a form, which has parameters where the command has flags."""

import inspect
import re
from collections.abc import Callable, Collection
from functools import wraps
from typing import ParamSpec, TypeVar

from vectorduel.utils.errors import InputError, Unavailable

P = ParamSpec("P")
R = TypeVar("R")

_FLAG = re.compile(r"(?<![\w/.-])--([a-z]+(?:-[a-z]+)*)")
_OTHER_NAMES = {"register": ("register_as", "name")}


def naming_parameters(settings: Collection[str] = ()) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Make a flow's errors say ``out`` for ``--out``, and ``config.label`` for a flag among ``settings``."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        parameters = inspect.signature(function).parameters

        def field(flag: re.Match[str]) -> str:
            key = flag[1].replace("-", "_")
            for name in (key, *_OTHER_NAMES.get(key, ())):
                if name in parameters:
                    return f"`{name}`"
            return f"`config.{key}`" if key in settings else flag[0]

        @wraps(function)
        def reworded(*arguments: P.args, **keywords: P.kwargs) -> R:
            try:
                return function(*arguments, **keywords)
            except InputError as error:
                kind = Unavailable if isinstance(error, Unavailable) else InputError
                raise kind(_FLAG.sub(field, str(error))) from None

        return reworded

    return decorate
