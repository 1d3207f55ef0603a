"""A problem's training rows, as steps take them. Steps that recipes have in common get the same key."""

import json
import operator
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import joblib
import numpy as np

from vectorduel.engine.steps import Call, Given, Step
from vectorduel.engine.store import Store
from vectorduel.features.embeddings.base import Pretrained
from vectorduel.features.methods.base import Fitting, Vectorizer
from vectorduel.features.service import Service
from vectorduel.features.text.counts import CharNgrams, WordNgrams
from vectorduel.features.text.documents import Analysis, Documents
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.model.familiarity import row_texts
from vectorduel.model.routing import audit_draws
from vectorduel.selection.recipes.columns import fit_columns
from vectorduel.selection.recipes.encoding import encoding_step
from vectorduel.task.inputs import Cells, Inputs
from vectorduel.task.problem import Problem
from vectorduel.task.splits import Split, make_folds
from vectorduel.task.unlabelled import Unlabelled
from vectorduel.utils.source import digest

INNER_FOLDS = 3
_TIMED_CHARACTERS = 10_000  # Each candidate with an encoder encodes them anew.


class TrainingData:
    """Turns rows of the corpus into arguments of steps. No step is given a held-out row.

    Unlabelled rows are numbered on from the corpus's last row.
    """

    def __init__(self, problem: Problem, seed: int, store: Store | None = None) -> None:
        self._store = store or Store()
        self._encodings: dict[tuple[Analysis[Any], str], Step] = {}
        self.problem, self._seed, self._rows = problem, seed, problem.final.train
        self._texts: dict[tuple[Inputs, int, int], Given] = {}
        self._fitted: dict[tuple[Any, ...], tuple[Call, Vectorizer]] = {}
        self._data: dict[int, Given] = {}

    @cached_property
    def unlabelled(self) -> Unlabelled:
        return Unlabelled(self.problem.corpus)

    def unlabelled_rows(self, split: Split) -> np.ndarray:
        """The unlabelled rows that the split's model may learn from."""
        return len(self.problem.corpus) + self.unlabelled.apart_from(split.test)

    @cached_property
    def draws(self) -> np.ndarray:
        """A number from 0 to 1 for each labelled row. It is a hash, so a row keeps it in a sample."""
        return audit_draws(row_texts(self.problem.inputs, self.problem.corpus.cells))

    def labels(self, rows: np.ndarray) -> Given:
        return given(self.problem.y[rows])

    def inner_folds(self, rows: np.ndarray) -> Given:
        """Each row's fold for tuning."""
        return given(self._inner[np.searchsorted(self._rows, rows)])

    def documents(self, inputs: Inputs, analyses: Sequence[Analysis[Any]], rows: np.ndarray) -> Call:
        """The ``inputs.texts`` of the rows. Each analysis is one step for all rows, as it learns nothing."""
        pool = self._pool(rows)
        texts, analyses = self._all_texts(inputs, pool), list(dict.fromkeys(analyses))
        results = tuple(self._analysis(analysis, texts) for analysis in analyses)
        starts = np.arange(0, len(texts.value), len(pool))
        positions = (starts[:, None] + np.searchsorted(pool, rows)).ravel()
        return Call(operator.getitem, Call(_analysed, texts, analyses, results), given(positions))

    def representation(self, vectorizer: Vectorizer, inputs: Inputs, rows: np.ndarray, where: str) -> Call:
        """The vectorizer, fitted on the rows."""
        key = id(vectorizer), inputs, given(rows).key
        if key not in self._fitted:  # A user's own object gets a new step each time, so its step is kept.
            self._fitted[key] = vectorizer.fit_in(_Planning(self, inputs, rows, where)), vectorizer
        return self._fitted[key][0]

    def cells(self, rows: np.ndarray, first_column: int = 0) -> Given:
        cells = [[column[row] for row in rows] for column in self._cells[first_column:]]
        return Given(cells, digest(json.dumps(cells)))

    def other_cells(self, rows: np.ndarray) -> Given:
        """The cells of the columns that are not texts."""
        return self.cells(rows, self.problem.inputs.n_texts)

    def encoded_columns(self, rows: np.ndarray) -> Call:
        """The encoding of the columns that are not texts, fitted on the rows."""
        roles = tuple(field.role for field in self.problem.corpus.schema.features)
        return Call(fit_columns, roles, self.other_cells(rows), self.labels(rows))

    def by_content(self, value: Any) -> Given:
        if id(value) not in self._data:
            self._data[id(value)] = Given(value, joblib.hash(value))
        return self._data[id(value)]

    @cached_property
    def words_per_text(self) -> float:
        sample = self.problem.corpus.take(self._rows.tolist()).texts[:: max(1, len(self._rows) // 200)]
        return float(np.mean([len(Tokenizer().split(text)) for text in sample]))

    def typical_cells(self, rows: np.ndarray) -> Given:
        """10 to 100 of the rows, spread by length, for timing. The longest twentieth could drown the rest."""
        cells = self.problem.cells(rows)
        lengths = np.sum([[len(cell) for cell in column] for column in cells], axis=0)
        count = int(np.clip(_TIMED_CHARACTERS / max(1, np.median(lengths)), 10, 100))
        ranks = np.linspace(0, 0.95 * (len(rows) - 1), min(len(rows), count)).astype(int)
        chosen = np.argsort(lengths, kind="stable")[ranks]
        cells = [[column[row] for row in chosen] for column in cells]
        return Given(cells, digest(json.dumps(cells)))

    @cached_property
    def _cells(self) -> Cells:
        columns = zip(self.problem.corpus.cells, self.unlabelled.corpus.cells, strict=True)
        return [[*labelled, *unlabelled] for labelled, unlabelled in columns]

    @cached_property
    def _inner(self) -> np.ndarray:
        return make_folds(self.problem.corpus.take(self._rows.tolist()), INNER_FOLDS, self._seed + 1)

    def _pool(self, rows: np.ndarray) -> np.ndarray:
        """The rows that are analysed together with these: all labelled ones, all unlabelled ones, or both."""
        labelled = rows < len(self.problem.corpus)
        if labelled.all():
            return self._rows
        unlabelled = len(self.problem.corpus) + np.arange(len(self.unlabelled))
        return np.concatenate([self._rows, unlabelled]) if labelled.any() else unlabelled

    def _all_texts(self, inputs: Inputs, pool: np.ndarray) -> Given:
        if (key := (inputs, pool[0], pool[-1])) not in self._texts:
            texts = inputs.texts([[column[row] for row in pool] for column in self._cells])
            self._texts[key] = Given(texts, digest(json.dumps(texts)))
        return self._texts[key]

    def _analysis(self, analysis: Analysis[Any], texts: Given) -> Step:
        if isinstance(getattr(analysis, "encoder", None), Pretrained):
            if (analysis, texts.key) not in self._encodings:
                self._encodings[analysis, texts.key] = encoding_step(self._store, analysis, texts)
            return self._encodings[analysis, texts.key]
        if isinstance(analysis, Service):
            return Step("encode", f"send the texts to {analysis.model}", operator.call, analysis, texts)
        if hasattr(analysis, "encoder"):  # A user's own, whose results are never kept for a later run.
            return Step("encode", "encode the texts", operator.call, analysis, texts)
        what = {CharNgrams: "count character n-grams", WordNgrams: "count word n-grams"}
        return Step("preprocess", what.get(type(analysis), "tokenise"), operator.call, analysis, texts)


class _Planning(Fitting):
    """Makes a step or a call of each thing that a vectorizer does to fit itself."""

    def __init__(self, data: TrainingData, inputs: Inputs, rows: np.ndarray, where: str) -> None:
        self._data, self._inputs, self._rows, self._where = data, inputs, rows, where

    def documents(self, analyses: Sequence[Analysis[Any]]) -> Call:
        return self._data.documents(self._inputs, analyses, self._rows)

    def labels(self) -> Given:
        return self._data.labels(np.tile(self._rows, self._inputs.texts_a_row))

    def data(self, value: Any) -> Given:
        return self._data.by_content(value)

    def step(self, kind: str, label: str, function: Callable[..., Any], *arguments: Any) -> Step:
        return Step(kind, f"{label}, {self._where}", function, *arguments)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Call:
        return Call(function, *arguments)


def given(numbers: np.ndarray) -> Given:
    return Given(numbers, joblib.hash(numbers.astype(np.int64)))


def _analysed(texts: Sequence[str], analyses: Sequence[Analysis[Any]], results: Sequence[Any]) -> Documents:
    return Documents(texts, dict(zip(analyses, results, strict=True)))
