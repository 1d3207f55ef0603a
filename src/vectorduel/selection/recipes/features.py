"""The recipe of a representation and a classifier on its features."""

import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from vectorduel.classifiers.limits import Size, bytes_to_fit, obstacle, seconds_to_fit
from vectorduel.engine.steps import Call, Shared, Step
from vectorduel.features.columns import Column, with_columns
from vectorduel.features.matrix import Features
from vectorduel.features.methods.base import Vectorizer
from vectorduel.features.representation import Representation
from vectorduel.features.rows import combine
from vectorduel.features.service import Service, address
from vectorduel.features.text.documents import Documents
from vectorduel.model.packing import saved_size
from vectorduel.model.scorer import FeatureScorer
from vectorduel.selection.recipes.base import Fit, Recipe
from vectorduel.selection.recipes.costs import (
    Cost,
    CostByPhase,
    FeatureTiming,
    feature_seconds,
    measured_cost,
    representation_cost,
    time_features,
    transform_seconds,
)
from vectorduel.selection.recipes.data import INNER_FOLDS, TrainingData, given
from vectorduel.selection.recipes.tuning import Training
from vectorduel.task.inputs import Cells, Inputs
from vectorduel.task.splits import Split
from vectorduel.task.target import Target
from vectorduel.utils.threads import work_clock

_TREES, _SECONDS_FOR_TREES = ("forest", "boosting", "adaboost", "histboost"), 1.5e-4


@dataclass(frozen=True)
class Variant:
    """A candidate's vectorizer, for one choice of its tuned settings."""

    vectorizer: Vectorizer
    tuned: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class FeaturesAndHead(Recipe):
    """A vectorizer and a classifier. Where settings are tuned, each fold chooses among the ``variants``."""

    variants: Sequence[Variant]
    kind: str | None
    """The classifier's name in the registry, unless it is a user's own."""
    training: Training
    reading: str = ""
    """Which of the inputs' ``readings`` it uses."""

    takes_partial_labels = True

    @property
    def services(self) -> list[Service]:
        return _services(*(variant.vectorizer for variant in self.variants))

    def requests(self, data: TrainingData, split: Split) -> list[tuple[Service, list[str]]]:
        texts = self._inputs(data).texts(data.cells(np.concatenate([split.train, split.test])).value)
        return [(service, list(texts)) for service in self.services]

    def for_inputs(self, inputs: Inputs) -> list[Recipe]:
        return [
            replace(self, candidate=self.candidate + name, reading=name, apart_of=self.candidate)
            if name
            else self
            for name in inputs.readings()
        ]

    def obstacle(self, data: TrainingData) -> str | None:
        if self.services:
            address()  # It raises Unavailable without the extra, or without a server.
        for size in self._sizes(data, len(data.problem.final.train)):
            if self.kind and (reason := obstacle(self.kind, size)):
                return reason
        return None

    def cost(self, data: TrainingData, split: Split) -> CostByPhase:
        texts, sizes = self._inputs(data).texts_a_row, self._sizes(data, len(split.train))
        before = representation_cost(
            [variant.vectorizer for variant in self.variants],
            texts * len(data.problem.final.train),
            texts * len(split.train),
            data.words_per_text,
        )
        kind = self.kind or "linearsvc"  # It stands in for a user's own.
        fits = [seconds_to_fit(kind, size) for size in sizes]
        tuning = (INNER_FOLDS - 1) * len(self.training.grid) * sum(fits) if self.training.metric else 0
        seconds = sum(map(feature_seconds, sizes)) + tuning + max(fits)
        return {**before, "fitting": Cost(seconds, memory=max(bytes_to_fit(kind, size) for size in sizes))}

    def estimated_latency_ms(self, data: TrainingData) -> float | None:
        texts, rows = self._inputs(data).texts_a_row, len(data.problem.final.train)
        a_text = transform_seconds(self.variants[0].vectorizer, texts * rows, data.words_per_text)
        if a_text is None or self.kind is None:
            return None
        size = self._sizes(data, rows)[0]
        linear = 1e-9 * size.stored_values / rows * size.problems
        return 1000 * (texts * a_text + (_SECONDS_FOR_TREES if self.kind in _TREES else linear))

    def trial(self, data: TrainingData, split: Split, measure: bool) -> Step:
        inputs = _unnamed(self._inputs(data))
        variants = []
        for variant, fitted in zip(self.variants, self._representations(data, split), strict=True):
            analyses = variant.vectorizer.analyses()
            rows = split.train if split.texts_from is None else split.texts_from
            features: Call = Shared(_features, inputs, fitted, data.documents(inputs, analyses, rows))
            if split.texts_from is not None:
                features = Call(operator.getitem, features, given(np.searchsorted(rows, split.train)))
            timing = None
            if measure:
                timing = Step(
                    "measure",
                    f"time {self.candidate}",
                    time_features,
                    inputs,
                    fitted,
                    data.typical_cells(split.test),
                )
            test = data.documents(inputs, analyses, split.test)
            services = _services(variant.vectorizer)
            variants.append(Call(_Prepared, variant.tuned, fitted, features, test, timing, services))
        inner = data.inner_folds(split.train) if self.training.metric else None
        labels = (data.problem.target, data.labels(split.train), inner)
        kind = "classify" if len(split.test) else "refit"
        label = f"{kind} {self.name}, {split.name}"
        others = Call(
            _Others, data.encoded_columns(split.train), *map(data.other_cells, (split.train, split.test))
        )
        return Step(kind, label, _fit, inputs, tuple(variants), others, self.training, self.kind, *labels)

    def scorer(self, data: TrainingData, split: Split, trial: Step) -> Call:
        fitted = self._representations(data, split), data.encoded_columns(split.train)
        return Call(_scorer, self._inputs(data), *fitted, trial)

    def _sizes(self, data: TrainingData, rows: int) -> list[Size]:
        """The expected size of each variant's feature matrix."""
        inputs, n_classes, sizes = self._inputs(data), len(data.problem.target.classes), []
        multi_label = data.problem.corpus.multi_label
        for variant in self.variants:
            one = variant.vectorizer.output_size(rows * inputs.texts_a_row, data.words_per_text)
            columns, values = inputs.width * one.columns, rows * inputs.width * one.values_per_text
            sizes.append(Size(rows, columns, values, one.sparse, one.signed, n_classes, multi_label))
        return sizes

    def _inputs(self, data: TrainingData) -> Inputs:
        return data.problem.inputs.readings()[self.reading]

    def _representations(self, data: TrainingData, split: Split) -> tuple[Call, ...]:
        rows, where = (
            (split.train, split.name) if split.texts_from is None else (split.texts_from, "all rows")
        )
        inputs = _unnamed(self._inputs(data))
        return tuple(
            data.representation(variant.vectorizer, inputs, rows, where) for variant in self.variants
        )


@dataclass(frozen=True)
class _Prepared:
    """A variant, fitted on a split."""

    tuned: Mapping[str, Any]
    representation: Representation
    train: Features
    test: Documents
    timing: FeatureTiming | None
    services: Sequence[Service]


@dataclass(frozen=True)
class _Others:
    """The columns that are not texts."""

    columns: Sequence[Column]
    train: Cells
    test: Cells


def _services(*vectorizers: Vectorizer) -> list[Service]:
    analyses: list[object] = [analysis for vectorizer in vectorizers for analysis in vectorizer.analyses()]
    return [analysis for analysis in dict.fromkeys(analyses) if isinstance(analysis, Service)]


def _unnamed(inputs: Inputs) -> Inputs:
    """Drop the columns' names, which change no score and so stay out of the steps' keys."""
    return replace(inputs, names=(None,) * len(inputs.names))


def _features(inputs: Inputs, representation: Representation, documents: Documents) -> Features:
    return combine(inputs, representation.features(documents))


def _fit(
    inputs: Inputs,
    variants: Sequence[_Prepared],
    others: _Others,
    training: Training,
    kind: str | None,
    target: Target,
    y: np.ndarray,
    inner: np.ndarray | None,
) -> Fit:
    start = work_clock()
    on_train = [with_columns(variant.train, others.columns, others.train) for variant in variants]
    position, settings = training.choose(on_train, target, y, inner)
    chosen = variants[position]
    head = training.fit(on_train[position], target, y, settings)
    fit = Fit(
        scores=np.empty((0, head.n_classes), np.float32),
        cost=Cost(work_clock() - start),
        tuned={**chosen.tuned, **{f"{kind}.{key}": value for key, value in settings.items()}},
        coverage=min(method.coverage for method in chosen.representation.methods()),
        kept=(position, head),
    )
    if len(chosen.test):
        on_test = _features(inputs, chosen.representation, chosen.test)
        fit = replace(fit, scores=head.scores(with_columns(on_test, others.columns, others.test)))
    if chosen.timing is None:
        return replace(fit, kept=None) if len(chosen.test) else fit
    timing, n_rows = chosen.timing, chosen.timing.features.shape[0]
    batch = with_columns(timing.features, others.columns, [column[:n_rows] for column in others.test])
    row = batch[np.array([n_rows // 2])]
    of_batch = timing.in_a_batch + measured_cost(lambda: head.scores(batch), may_wait=kind is None)
    of_row = timing.alone + measured_cost(lambda: head.scores(row), may_wait=kind is None)
    size_mb = saved_size((chosen.representation, head)) / 1e6
    fit = replace(fit, latency_ms=1000 * of_batch.seconds / n_rows, request_ms=1000 * of_row.seconds)
    usage = [service.usage(chosen.test.texts, len(fit.scores)) for service in chosen.services]
    return replace(fit, size_mb=size_mb).with_usage(usage)


def _scorer(
    inputs: Inputs, representations: Sequence[Representation], columns: tuple[Column, ...], fit: Fit
) -> FeatureScorer:
    position, head = fit.kept
    return FeatureScorer(inputs, representations[position], head, columns)
