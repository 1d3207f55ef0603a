"""Which kinds of a model's parts can be exported, and by which function."""

from collections.abc import Callable
from typing import Any, TypeVar

from vectorduel.model.exporting.graph import cannot_export
from vectorduel.model.kinds import word_for
from vectorduel.utils.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

_EXPORTERS: dict[type, Callable[..., Any]] = {}


def exports(*kinds: type) -> Callable[[F], F]:
    """Register how these classes export. A subclass may answer otherwise, so it inherits nothing."""

    def register(function: F) -> F:
        _EXPORTERS.update(dict.fromkeys(kinds, function))
        return function

    return register


def exported(part: object, *arguments: Any) -> Any:
    """Add a part's nodes to the graph. A kind without an exporter is refused by its name."""
    if type(part) not in _EXPORTERS:
        raise refusal(part)
    return _EXPORTERS[type(part)](part, *arguments)


def refusal(part: object) -> InputError:
    name = type(part.estimator).__name__ if hasattr(part, "estimator") else word_for(part)
    return cannot_export(f"{name or type(part).__name__!r}, which has no form in ONNX")
