"""The kinds of recipe that a candidate names, such as ``finetune:e5-small``.

Every other candidate is features under a classifier, and is made in ``grid.py``.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

from vectorduel.features.methods.names import Term, join_candidate, split_candidate
from vectorduel.features.methods.registry import DEFAULT_ENCODER, METHODS
from vectorduel.selection.config import Config
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.recipes.declaration import Declaration
from vectorduel.selection.recipes.finetune import fine_tuning
from vectorduel.selection.recipes.finetuning.settings import Settings
from vectorduel.selection.recipes.llm import LLMSettings, language_model
from vectorduel.selection.recipes.names import ENGLISH_ENCODER, NamesSettings, from_names
from vectorduel.selection.recipes.student import StudentSettings, student
from vectorduel.utils.errors import InputError


@dataclass(frozen=True)
class RecipeKind:
    """How ``NAME(key=value,...):ARGUMENT`` becomes recipes."""

    build: Callable[[Declaration[Any, Any]], Recipe]
    settings: type
    """A dataclass of the keys in brackets."""
    default_argument: str | None = None
    takes_recipe: bool = False
    """Whether the argument is a candidate. ``build`` is then called for each of that candidate's recipes."""


RECIPES = {
    "finetune": RecipeKind(fine_tuning, Settings, DEFAULT_ENCODER),
    "llm": RecipeKind(language_model, LLMSettings),
    "names": RecipeKind(from_names, NamesSettings, ENGLISH_ENCODER),
    "student": RecipeKind(student, StudentSettings, takes_recipe=True),
}


def named_kind(candidate: str) -> tuple[Term, str] | None:
    """The term and the argument of a candidate that names one of ``RECIPES``."""
    parts = split_candidate(candidate, [*METHODS, *RECIPES])
    term = next((term for term, _ in parts if term.name in RECIPES), None)
    if term is None:
        return None
    kind = RECIPES[term.name]
    if term is not parts[0][0] or (len(parts) > 1 and not (kind.takes_recipe and parts[0][1])):
        raise InputError(f"{term.name} trains its own head, so it cannot be joined with +: {candidate}.")
    if not (argument := candidate.partition(":")[2].strip() or kind.default_argument):
        raise InputError(f"{term.name} needs an argument: write {term.name}:NAME.")
    return term, argument


def recipes_of_kind(
    term: Term, argument: str, config: Config, recipes_of: Callable[[str], Sequence[Recipe]]
) -> Iterator[Recipe]:
    """Build a recipe for each value of a sweep. ``recipes_of`` builds those of an inner candidate."""
    kind, name = RECIPES[term.name], term.name
    if name in (config.tune or {}):
        raise InputError(f"Each setting of {name} takes a training, so list them under sweep, not tune.")
    sweep = {key: values for key, values in config.sweep.get(name, {}).items() if key not in term.settings}
    arguments: Sequence[str | Recipe] = recipes_of(argument) if kind.takes_recipe else [argument]
    for values, given in product(product(*sweep.values()), arguments):
        swept = term.over(dict(zip(sweep, values, strict=True)))
        settings: Any = swept.over(config.settings.get(name, {})).build(kind.settings)
        flat = {f"{name}.{key}": value for key, value in asdict(settings).items()}
        candidate = join_candidate([(swept, given if isinstance(given, str) else given.candidate)])
        yield kind.build(Declaration(candidate, settings, flat, given, config))
