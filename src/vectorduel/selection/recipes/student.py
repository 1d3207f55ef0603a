"""The recipe ``student:CANDIDATE``: a fast model that learns from a slow one's scores of unlabelled texts."""

from dataclasses import dataclass, replace

import numpy as np

from vectorduel.classifiers.regression import fit_regression
from vectorduel.engine.steps import Call, Step
from vectorduel.features.columns import Column, with_columns
from vectorduel.features.matrix import Features
from vectorduel.features.methods.base import Vectorizer
from vectorduel.features.methods.registry import make_vectorizer
from vectorduel.features.representation import Representation
from vectorduel.features.rows import combine
from vectorduel.features.service import Service
from vectorduel.features.text.documents import Documents
from vectorduel.model.scorer import FeatureScorer
from vectorduel.selection.recipes.base import Fit, Recipe
from vectorduel.selection.recipes.costs import Cost, CostByPhase, representation_cost, transform_seconds
from vectorduel.selection.recipes.data import TrainingData
from vectorduel.selection.recipes.declaration import Declaration
from vectorduel.task.inputs import Cells, Inputs
from vectorduel.task.splits import Split
from vectorduel.task.target import Target
from vectorduel.utils.errors import InputError
from vectorduel.utils.threads import work_clock

_WIDEST_TARGET = 3.0
"""Labels are 1 and -1. Log-probabilities have no floor, and their outliers would steer the fit."""


@dataclass(frozen=True)
class StudentSettings:
    """What may stand in the brackets of ``student(...):CANDIDATE``."""

    features: str = "ngrams+chars"
    alpha: float = 0.3
    """The penalty of the ridge regression."""

    def __post_init__(self) -> None:
        if not isinstance(self.alpha, int | float) or self.alpha <= 0:
            raise InputError(f"The student's alpha must be a number above 0, not {self.alpha!r}.")


def student(declared: Declaration[StudentSettings, Recipe]) -> "Student":
    """Build the recipe of ``student:CANDIDATE``. It goes by its teacher's classifier."""
    teacher, config, settings = declared.argument.as_teacher(), declared.config, declared.settings
    tokenizer = config.tokenizer.build()
    vectorizer = make_vectorizer(str(settings.features), tokenizer=tokenizer, random_state=config.seed)
    flat = {**teacher.settings, **declared.flat_settings}
    return Student(declared.candidate, teacher.classifier, flat, teacher, vectorizer, settings.alpha)


@dataclass(frozen=True, eq=False)
class Student(Recipe):
    """Ridge regression on the labels and on the teacher's scores. Each split has a teacher of its own."""

    teacher: Recipe
    vectorizer: Vectorizer
    alpha: float

    @property
    def services(self) -> list[Service]:
        return self.teacher.services

    def requests(self, data: TrainingData, split: Split) -> list[tuple[Service, list[str]]]:
        return self.teacher.requests(data, self._lesson(data, split))

    def estimated_latency_ms(self, data: TrainingData) -> float | None:
        texts = data.problem.inputs.texts_a_row
        rows = len(data.problem.final.train) + len(data.unlabelled)
        seconds = transform_seconds(self.vectorizer, texts * rows, data.words_per_text)
        return None if seconds is None else 1000 * texts * seconds

    def for_inputs(self, inputs: Inputs) -> list[Recipe]:
        stem = self.candidate.removesuffix(self.teacher.candidate)
        ways = self.teacher.for_inputs(inputs)
        return [replace(self, candidate=stem + way.candidate, teacher=way) for way in ways]

    def obstacle(self, data: TrainingData) -> str | None:
        if data.problem.corpus.unlabelled is None:
            return "A student learns from texts without labels. Give some with --unlabelled."
        if not len(data.unlabelled):
            return "Each unlabelled text is also a labelled one, or is tied to a held-out row. Give others."
        return self.teacher.obstacle(data)

    def cost(self, data: TrainingData, split: Split) -> CostByPhase:
        labelled, extra = len(data.problem.final.train), len(data.unlabelled)
        texts = data.problem.inputs.texts_a_row * (len(split.train) + extra)
        size, classes = (
            self.vectorizer.output_size(texts, data.words_per_text),
            len(data.problem.target.classes),
        )
        costs = dict(representation_cost([self.vectorizer], texts, texts, data.words_per_text))
        values = texts * size.values_per_text
        costs["fitting"] = Cost(4e-8 * values * (classes + 5), memory=40 * values)
        for phase, cost in self.teacher.cost(data, self._lesson(data, split)).items():
            costs[phase] += cost / (labelled / extra) if phase == "encoding" else cost
        return costs

    def trial(self, data: TrainingData, split: Split, measure: bool) -> Step:
        lesson, inputs = self._lesson(data, split), _unnamed(data)
        rows, analyses = np.concatenate([lesson.train, lesson.test]), self.vectorizer.analyses()
        taught = self.teacher.trial(data, lesson, measure=False) if len(lesson.test) else None
        train, test = (
            Call(_Rows, data.documents(inputs, analyses, own), data.other_cells(own))
            for own in (rows, split.test)
        )
        labels = data.problem.target, data.labels(split.train), taught
        timed = data.typical_cells(split.test) if measure else None
        kind = "classify" if len(split.test) else "refit"
        fitted = self._fitted(data, split)
        label = f"{kind} {self.name}, {split.name}"
        return Step(kind, label, _fit, inputs, *fitted, self.alpha, train, *labels, test, timed)

    def scorer(self, data: TrainingData, split: Split, trial: Step) -> Call:
        representation, columns = self._fitted(data, split)
        return Call(FeatureScorer, data.problem.inputs, representation, Call(getattr, trial, "kept"), columns)

    def _lesson(self, data: TrainingData, split: Split) -> Split:
        """The teacher's split: it learns from the training rows, and scores the unlabelled ones."""
        return replace(split, name=f"the unlabelled texts of {split.name}", test=data.unlabelled_rows(split))

    def _fitted(self, data: TrainingData, split: Split) -> tuple[Call, Call]:
        """The representation, whose words come from both kinds of row, and the other columns' encoding."""
        rows, where = (
            np.concatenate([split.train, data.unlabelled_rows(split)]),
            f"{split.name}, for a student",
        )
        return data.representation(self.vectorizer, _unnamed(data), rows, where), data.encoded_columns(
            split.train
        )


@dataclass(frozen=True)
class _Rows:
    documents: Documents
    other_cells: Cells


def _unnamed(data: TrainingData) -> Inputs:
    """The columns' names change no score, and so stay out of the steps' keys."""
    return replace(data.problem.inputs, names=(None,) * len(data.problem.inputs.names))


def _fit(
    inputs: Inputs,
    representation: Representation,
    columns: tuple[Column, ...],
    alpha: float,
    train: _Rows,
    target: Target,
    y: np.ndarray,
    taught: Fit | None,
    test: _Rows,
    timed: Cells | None,
) -> Fit:
    def features(rows: _Rows) -> Features:
        return with_columns(
            combine(inputs, representation.features(rows.documents)), columns, rows.other_cells
        )

    start, flags = work_clock(), target.flags(y)
    targets = np.vstack([2.0 * flags - 1, *([_as_targets(taught.scores, target)] if taught else [])])
    known = np.flatnonzero(targets.max(axis=1) > -1) if target.exclusive else np.arange(len(targets))
    head = fit_regression(features(train)[known], targets[known], alpha)  # A partial label names no class.
    cost = Cost(work_clock() - start) + (taught.cost if taught else Cost())
    if not len(test.documents):
        return Fit(np.empty((0, head.n_classes), np.float32), cost, kept=head)
    fit = Fit(head.scores(features(test)), cost)
    if timed is None:
        return fit
    return replace(fit, kept=head).measured(FeatureScorer(inputs, representation, head, columns), timed)


def _as_targets(scores: np.ndarray, target: Target) -> np.ndarray:
    """Bring a teacher's margins or log-probabilities to the scale of labels, which are 1 and -1.

    With one label a text, the rows get the labels' mean, and the top score averages 1.
    """
    if target.exclusive:
        centred, floor = scores - scores.mean(axis=1, keepdims=True), 2 / scores.shape[1] - 1
        scaled = floor + (1 - floor) * centred / (centred.max(axis=1).mean() or 1)
    else:
        scaled = scores / (np.median(np.abs(scores)) or 1)
    return scaled.clip(-_WIDEST_TARGET, _WIDEST_TARGET)
