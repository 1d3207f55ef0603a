"""Expand a config's candidates, classifiers, sweeps and tuning lists into recipes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import product
from typing import Any

from sklearn.base import BaseEstimator

from vectorduel.classifiers.registry import CLASSIFIERS, ORDINAL, make_classifier
from vectorduel.features.embeddings.sources import TRAINERS
from vectorduel.features.methods.base import Vectorizer
from vectorduel.features.methods.combined import OwnTransformer
from vectorduel.features.methods.hosted import HOSTED
from vectorduel.features.methods.names import Term, join_candidate, split_candidate
from vectorduel.features.methods.on_embeddings import EmbeddingVectorizer
from vectorduel.features.methods.registry import DEFAULT_EMBEDDINGS, METHODS, make_vectorizer
from vectorduel.selection.config import Config
from vectorduel.selection.presets import PRESETS
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.recipes.costs import parts_of
from vectorduel.selection.recipes.features import FeaturesAndHead, Variant
from vectorduel.selection.recipes.registry import RECIPES, named_kind, recipes_of_kind
from vectorduel.selection.recipes.tuning import Training
from vectorduel.task.inputs import APART
from vectorduel.utils.errors import InputError, unknown

Choice = Mapping[tuple[str, str], Any]
"""A value for each of some (name, setting) pairs."""

Terms = Sequence[tuple[Term, Term | str | None]]
"""Each part's method, with its trainer, or the name or path of its embeddings."""


def make_recipes(config: Config, own: Mapping[str, Any] | None = None) -> list[Recipe]:
    """A recipe for each candidate with each classifier. A name or value that cannot work is refused.

    ``own`` holds a user's scikit-learn objects, by the names that the config calls them.
    """
    grid = _Grid(config, own or {})
    names = sorted(config.candidates or PRESETS[config.preset].candidates, key=grid.names_a_kind)
    recipes: dict[str, Recipe] = {}
    for name in names:  # The registry's kinds come last, as they are the slowest.
        for recipe in grid.recipes(name):
            recipes.setdefault(recipe.name, recipe)
    return list(recipes.values())


@dataclass(frozen=True)
class _Candidate:
    name: str
    variants: Sequence[Variant]
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class _Classifier:
    name: str
    kind: str | None
    estimator: BaseEstimator
    grid: Sequence[Mapping[str, Any]]
    settings: Mapping[str, Any]


class _Grid:
    def __init__(self, config: Config, own: Mapping[str, Any]) -> None:
        self._config, self._own = config, own
        self._tune = PRESETS[config.preset].tune if config.tune is None else config.tune
        self._settings = {
            (name, key): value for name, values in config.settings.items() for key, value in values.items()
        }
        known = [*METHODS, *TRAINERS, *CLASSIFIERS, *RECIPES, HOSTED]
        for name in (*config.settings, *config.sweep, *self._tune):
            if name not in known:
                raise unknown("method, trainer or classifier", name, known)
        for name, lists in (*config.sweep.items(), *self._tune.items()):
            for setting in (setting for setting, values in lists.items() if not values):
                raise InputError(f"The list for {name}.{setting} is empty. Give at least one value.")
        names = list(config.classifiers or PRESETS[config.preset].classifiers)
        if config.has_order and not config.classifiers:
            names += [ORDINAL + name for name in names if ORDINAL + name in CLASSIFIERS]
        self._heads = [found for name in names for found in self._classifiers(name)]

    def names_a_kind(self, name: str) -> bool:
        return name not in self._own and named_kind(name) is not None

    def recipes(self, name: str) -> list[Recipe]:
        """All recipes of one candidate."""
        if name not in self._own and (named := named_kind(name)):
            return list(recipes_of_kind(*named, self._config, self.recipes))
        return [self._paired(*pair) for pair in product(self._candidates(name), self._heads)]

    def _paired(self, candidate: _Candidate, head: _Classifier) -> Recipe:
        metric = self._config.metric if len(candidate.variants) * len(head.grid) > 1 else None
        ordinal = head.kind is not None and CLASSIFIERS[head.kind].ordinal
        if ordinal and not self._config.has_order:
            raise InputError(f"{head.kind} needs labels with an order. Add --ordered, or --order A,B,C.")
        training = Training(head.estimator, head.grid, self._config.weighs_classes, metric, ordinal)
        settings = {**candidate.settings, **head.settings}
        return FeaturesAndHead(candidate.name, head.name, settings, candidate.variants, head.kind, training)

    def _candidates(self, name: str) -> Iterator[_Candidate]:
        """Expand a candidate's name into one candidate for each value of a sweep."""
        if name in self._own:
            own = self._own[name]
            vectorizer = own if isinstance(own, Vectorizer) else OwnTransformer(own)
            vectorizer.validate()
            yield _Candidate(name, [Variant(vectorizer)], {})
            return
        name = name.removesuffix(APART)  # Each reading is tried anyway.
        terms = [(method, _embeddings(method, source)) for method, source in split_candidate(name, METHODS)]
        for swept in _choices(terms, self._config.sweep):
            named = _chosen(terms, swept)
            settled = _chosen(named, self._settings)
            choices = _choices(settled, self._tune)
            variants = [Variant(self._build(_chosen(settled, choice)), _flat(choice)) for choice in choices]
            settings = _settings_of([method.name for method, _ in terms], variants[0].vectorizer)
            fixed = {key: value for key, value in settings.items() if key not in variants[0].tuned}
            yield _Candidate(_spelling(named), variants, fixed)

    def _classifiers(self, name: str) -> Iterator[_Classifier]:
        """Expand a classifier's name into one classifier for each value of a sweep."""
        if name in self._own:
            yield _Classifier(name, None, self._own[name], ({},), {})
            return
        terms = [(Term.parse(name), None)]
        for swept in _choices(terms, self._config.sweep):
            named = _chosen(terms, swept)
            settled = _chosen(named, self._settings)
            term = settled[0][0]
            choices = _choices(settled, self._tune)
            grid = [{key: value for (_, key), value in choice.items()} for choice in choices]
            for tuned in grid:  # Refuse a bad value now, not in the middle of the run.
                estimator = make_classifier(term.name, {**term.settings, **tuned}, seed=self._config.seed)
            shown = {**CLASSIFIERS[term.name].defaults, **term.settings}
            settings = {f"{term.name}.{key}": value for key, value in shown.items() if key not in grid[0]}
            yield _Classifier(_spelling(named), term.name, estimator, tuple(grid), settings)

    def _build(self, terms: Terms) -> Vectorizer:
        tokenizer, seed = self._config.tokenizer.build(), self._config.seed
        return make_vectorizer(_spelling(terms), tokenizer=tokenizer, random_state=seed)


def _embeddings(method: Term, source: str | None) -> Term | str | None:
    if source is None and method.name in METHODS and METHODS[method.name].takes_embeddings:
        source = DEFAULT_EMBEDDINGS
    return Term.parse(source) if source and source.partition("(")[0].lower() in TRAINERS else source


def _choices(terms: Terms, lists: Mapping[str, Mapping[str, Sequence[Any]]]) -> list[Choice]:
    """Every combination of the listed values, for the settings that the terms leave open."""
    named = [term for pair in terms for term in pair if isinstance(term, Term)]
    open_ = {
        (term.name, key): values
        for term in named
        for key, values in lists.get(term.name, {}).items()
        if key not in term.settings
    }
    return [dict(zip(open_, values, strict=True)) for values in product(*open_.values())]


def _chosen(terms: Terms, choice: Choice) -> Terms:
    def filled(term: Term) -> Term:
        return term.over({key: value for (name, key), value in choice.items() if name == term.name})

    return [(filled(method), filled(by) if isinstance(by, Term) else by) for method, by in terms]


def _spelling(terms: Terms) -> str:
    return join_candidate([(method, str(by) if by else None) for method, by in terms])


def _flat(choice: Choice) -> dict[str, Any]:
    return {f"{name}.{key}": value for (name, key), value in choice.items()}


def _settings_of(methods: Sequence[str], vectorizer: Vectorizer) -> dict[str, Any]:
    settings = {}
    for method, part in zip(methods, parts_of(vectorizer), strict=True):
        for key, value in part.get_params(deep=False).items():
            if key not in ("embeddings", "tokenizer", "random_state"):
                settings[f"{method}.{key}"] = value
        if isinstance(part, EmbeddingVectorizer) and (trainer := part.trainer()):
            name = Term.parse(part.embeddings).name
            settings |= {f"{name}.{field.name}": getattr(trainer, field.name) for field in fields(trainer)}
    return settings
