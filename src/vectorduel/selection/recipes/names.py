"""The recipe ``names:ENCODER``: a head learns from any labels, and from guesses by the classes' names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from vectorduel.classifiers.self_training import fit_self_trained
from vectorduel.engine.steps import Call, Step
from vectorduel.features.matrix import unit_rows
from vectorduel.features.methods.pooled import PooledEmbeddings
from vectorduel.features.representation import Representation
from vectorduel.features.text.documents import Documents
from vectorduel.features.text.language import corpus_language
from vectorduel.model.scorer import FeatureScorer
from vectorduel.selection.recipes.base import Fit, Recipe
from vectorduel.selection.recipes.costs import Cost, CostByPhase, representation_cost, transform_seconds
from vectorduel.selection.recipes.data import TrainingData
from vectorduel.selection.recipes.declaration import Declaration
from vectorduel.task.inputs import Cells, Inputs
from vectorduel.task.splits import Split
from vectorduel.utils.errors import InputError
from vectorduel.utils.threads import work_clock

ENGLISH_ENCODER = "minilm(precision=int8)"


@dataclass(frozen=True)
class NamesSettings:
    """What may stand in the brackets of ``names(...):ENCODER``."""

    weight: float = 20
    """The guesses for a class together count as this many labelled texts."""

    def __post_init__(self) -> None:
        if not isinstance(self.weight, int | float) or self.weight <= 0:
            raise InputError(f"The weight of names must be a number above 0, not {self.weight!r}.")


def names_candidates(texts: Sequence[str]) -> list[str]:
    """The candidates that ``--classes`` adds. Names say much about topics, and little about sentiment."""
    language = corpus_language(texts)
    encoder = ENGLISH_ENCODER if language is None or language.english else "multilingual"
    return [f"names:{encoder}", f"names(weight=2):{encoder}"]


def asks_for_names(candidate: str) -> bool:
    return re.match(r"\s*names\s*($|[(:])", candidate, re.IGNORECASE) is not None


def from_names(declared: Declaration[NamesSettings, str]) -> "FromNames":
    """Build the recipe of ``names:ENCODER``."""
    if declared.config.classes is None:
        raise InputError(
            f"{declared.candidate} starts from the names of the classes. Give them with --classes."
        )
    vectorizer = PooledEmbeddings(declared.argument, normalize=True)
    if vectorizer.trainer():
        raise InputError(f"names needs a pretrained encoder, such as minilm, and not {declared.argument}.")
    return FromNames(
        declared.candidate, "ridge", declared.flat_settings, vectorizer, declared.settings.weight
    )


@dataclass(frozen=True, eq=False)
class FromNames(Recipe):
    """Self-training from the names. A split's scored rows, and their copies, are not among its texts."""

    vectorizer: PooledEmbeddings
    weight: float
    reads_labels: bool = True

    def obstacle(self, data: TrainingData) -> str | None:
        if data.problem.inputs.texts_a_row > 1 or data.problem.inputs.n_features:
            return "It reads one text a row, and no pair or other feature."
        self.vectorizer.given()  # This raises if the encoder cannot be had.
        return None

    def cost(self, data: TrainingData, split: Split) -> CostByPhase:
        texts = len(data.problem.final.train) + len(data.unlabelled)
        width = self.vectorizer.output_size(texts, data.words_per_text).columns
        costs = representation_cost([self.vectorizer], texts, len(split.train), data.words_per_text)
        return {**costs, "fitting": Cost(2e-10 * texts * width**2, memory=32 * texts * width)}

    def estimated_latency_ms(self, data: TrainingData) -> float | None:
        seconds = transform_seconds(self.vectorizer, len(data.problem.final.train), data.words_per_text)
        return None if seconds is None else 1000 * seconds

    def trial(self, data: TrainingData, split: Split, measure: bool) -> Step:
        problem, fitted, analyses = data.problem, self._representation(data), self.vectorizer.analyses()
        inputs, anchors = _unnamed(data), self.anchors(data)
        teaches = len(split.test) and split.test[0] >= len(problem.corpus)  # It scores the unlabelled rows.
        rows = np.concatenate([split.train, split.test if teaches else data.unlabelled_rows(split)])
        train, test = (data.documents(inputs, analyses, own) for own in (rows, split.test))
        y = data.labels(split.train if self.reads_labels else split.train[:0])
        timed = data.typical_cells(split.test) if measure else None
        kind = "classify" if len(split.test) else "refit"
        label = f"{kind} {self.name}, {split.name}"
        return Step(kind, label, _fit, inputs, fitted, anchors, train, y, self.weight, test, timed)

    def scorer(self, data: TrainingData, split: Split, trial: Step) -> Call:
        head = Call(getattr, trial, "kept")
        return Call(FeatureScorer, data.problem.inputs, self._representation(data), head)

    def anchors(self, data: TrainingData) -> Step:
        """The step that gives a vector for each class's name."""
        described = [(data.problem.corpus.class_list or {})[name] for name in data.problem.target.classes]
        return Step("vectorize", "encode the class names", _anchors, self._representation(data), described)

    def vectors(self, data: TrainingData) -> Call:
        """The vectors of all training rows."""
        documents = data.documents(_unnamed(data), self.vectorizer.analyses(), data.problem.final.train)
        return Call(Representation.matrix, self._representation(data), documents)

    def _representation(self, data: TrainingData) -> Call:
        """It learns nothing, so all splits share one."""
        return data.representation(self.vectorizer, _unnamed(data), data.problem.final.train, "all rows")


def _unnamed(data: TrainingData) -> Inputs:
    return replace(data.problem.inputs, names=(None,) * len(data.problem.inputs.names))


def _anchors(representation: Representation, described: Sequence[Sequence[str]]) -> np.ndarray:
    """For each class, the mean direction of its name and its examples."""
    vectors = representation.matrix(Documents([text for texts in described for text in texts]))
    return unit_rows(np.add.reduceat(vectors, np.cumsum([0, *map(len, described)])[:-1]))


def _fit(
    inputs: Inputs,
    representation: Representation,
    anchors: np.ndarray,
    train: Documents,
    y: np.ndarray,
    weight: float,
    test: Documents,
    timed: Cells | None,
) -> Fit:
    start = work_clock()
    head = fit_self_trained(anchors, representation.matrix(train), y, weight)
    fit = Fit(np.empty((0, head.n_classes), np.float32), Cost(work_clock() - start), kept=head)
    if len(test):
        fit = replace(fit, scores=head.scores(representation.features(test)))
    return fit if timed is None else fit.measured(FeatureScorer(inputs, representation, head), timed)
