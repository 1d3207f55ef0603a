"""The value of ``--rename``, which ``compare`` and ``evaluate`` share."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pydantic import BeforeValidator

from vectorduel.utils.errors import InputError


def _as_mapping(value: object) -> object:
    """``["a=b"]`` and ``{"a": "b"}`` both give the latter. Labels that are numbers become text."""
    pairs: list[Sequence[object]]
    if isinstance(value, Mapping):
        pairs = list(value.items())
    elif isinstance(value, str | list | tuple):
        pairs = [str(item).split("=", 1) for item in ([value] if isinstance(value, str) else value)]
    else:
        return value
    renames: dict[str, str] = {}
    for pair in pairs:
        names = ["" if name is None else str(name).strip() for name in pair]
        if len(names) != 2 or not all(names):
            raise InputError(f"Cannot read the rename {'='.join(names)!r}. Write OLD=NEW.")
        if renames.setdefault(*names) != names[1]:
            raise InputError(f"{names[0]!r} is renamed twice. Give it one new name.")
    return renames


Renames = Annotated[dict[str, str] | None, BeforeValidator(_as_mapping)]
