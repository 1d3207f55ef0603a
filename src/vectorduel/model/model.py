"""``Model``: a fitted classifier of raw texts, with its class names and its calibration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from vectorduel.data.schema import Schema
from vectorduel.model.answers import AnswerOptions, Answers, check_kept
from vectorduel.model.explanations import Explanation, explain
from vectorduel.model.familiarity import Familiarity, row_texts
from vectorduel.model.lenient import NO_SCHEMA, lenient_schema
from vectorduel.model.routing import Routing, audit_draws
from vectorduel.model.scorer import Scorer
from vectorduel.model.training_record import TrainingRecord
from vectorduel.task.calibration import Calibration
from vectorduel.task.inputs import Cells, Inputs, column_of
from vectorduel.task.target import SEPARATOR, Target
from vectorduel.task.thresholds import Thresholds
from vectorduel.utils.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted classifier of raw texts. Get one from ``compare(...).model`` or from ``load_model``.

    Its methods take ``X``: a list or a Series of texts, or a table, from which they pick the columns that the
    model was trained on, by name. A table of one column may call it anything. A model of pairs also takes a
    list of tuples. The model works where scikit-learn expects a fitted classifier, such as in a scorer.

    Examples
    --------
    >>> from vectorduel import compare
    >>> texts = [f"{word} number {n}" for word in ("refund", "parcel") for n in range(10)]
    >>> labels = ["billing"] * 10 + ["delivery"] * 10
    >>> model = compare((texts, labels), candidates=["tfidf"], classifiers=["ridge"]).model
    >>> model.predict(["My parcel has not arrived"]).tolist()
    ['delivery']
    >>> model.predict_table(["a refund, please"], top=1).columns.tolist()
    ['prediction', 'confidence', 'top_1', 'top_1_probability']
    """

    candidate: str
    """The representation's name, as in the leaderboard."""
    classifier: str
    target: Target
    scorer: Scorer
    calibration: Calibration | Thresholds
    trained_on_held_out: bool = False
    """Whether it learnt from the held-out rows too, after a model without them had been scored on them."""
    known: Familiarity | None = None
    """What its labelled texts were like. A model of format 1 has neither this nor a record."""
    record: TrainingRecord | None = None
    routing: Routing | None = None
    """The threshold for ``target_precision``, which applies unless ``min_confidence`` is given."""
    schema: Schema = NO_SCHEMA
    """What each column meant in training. Models of formats 1 and 2 get a lenient one."""
    picker: Scorer | None = None
    """The same recipe, fitted on the picked rows alone. ``suggest`` chooses further rows by its doubt."""

    def __post_init__(self) -> None:
        schema = self.schema if self.schema.inputs else lenient_schema(self.scorer, self.record)
        object.__setattr__(
            self, "schema", schema.with_classes(self.target.classes, not self.target.exclusive)
        )

    def __repr__(self) -> str:
        return f"<Model {self.candidate} with {self.classifier}, {len(self.target.classes)} classes>"

    @property
    def classes_(self) -> np.ndarray:
        """The labels, sorted. They have the type that training was given; those of a file are text."""
        return self._labels[self._order]

    @cached_property
    def _labels(self) -> np.ndarray:
        """The label of each of the target's classes, in the target's order."""
        labels = self.schema.labels
        return np.array(
            list(map(labels.value, self.target.classes)), object if labels.type == "str" else None
        )

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self._labels, kind="stable")

    @property
    def inputs(self) -> Inputs:
        return self.scorer.inputs

    def cells(self, X: Any) -> Cells:
        """The columns of ``X`` that the scorer takes, parsed as in training. A misfit is refused."""
        return self.schema.parse(self.inputs.select(X))

    def predict(
        self, X: Any, *, min_confidence: float | None = None, min_familiarity: float = 0
    ) -> np.ndarray:
        """Each row's label, or list of labels.

        Under a threshold, given or saved, it is empty: None, where the labels are numbers or booleans.
        A path in a tree is cut off after the last level that reaches the threshold.
        """
        options = AnswerOptions(min_confidence=min_confidence, min_familiarity=min_familiarity)
        return self.answers(X, options).predictions()

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, in the order of ``classes_``. Of several labels, each has its own."""
        return self.answers(X, AnswerOptions()).probabilities[:, self._order]

    def predict_table(
        self,
        X: Any,
        *,
        keep: str | Sequence[str] = (),
        top: int = 0,
        probabilities: bool = False,
        familiarity: bool = False,
        min_confidence: float | None = None,
        min_familiarity: float = 0,
        audit: float = 0,
    ) -> "pd.DataFrame":
        """The table that the command and the served model give: ``prediction`` and ``confidence``.

        Parameters
        ----------
        X : list, Series or table
            The rows to classify.
        keep : str or list of str
            Columns of ``X`` to put first.
        top : int
            Adds that many of the likeliest classes, each with its probability.
        probabilities : bool
            Adds a column ``p:CLASS`` for each class.
        familiarity : bool
            Adds the column ``familiarity``.
        min_confidence, min_familiarity : float
            Under either threshold the prediction is empty, and ``declined`` is true. If ``min_confidence`` is
            left out, the model's own threshold applies, if it has one.
        audit : float
            Marks this share of the decided rows for labelling, in the column ``audit``.
        """
        import pandas as pd

        X = list(X) if isinstance(X, Iterator) else X
        kept = [keep] if isinstance(keep, str) else list(keep)
        columns = self.answers(
            X, AnswerOptions(top, probabilities, familiarity, min_confidence, min_familiarity, audit)
        ).columns()
        check_kept(kept, list(columns))
        table = pd.DataFrame(columns, index=X.index if isinstance(X, pd.Series | pd.DataFrame) else None)
        for position, name in enumerate(kept):
            values = column_of(X, name)  # Beside None, pandas would round an id to a float.
            table.insert(position, name, pd.Series(values, table.index, object if None in values else None))
        return table

    def familiarity(self, X: Any) -> np.ndarray:
        """For each row, the share of the labelled texts that looked less familiar, out of fold.

        About 5% of ordinary texts are under 0.05, and so are most texts that belong to no class.
        """
        cells = self.cells(X)
        return self._familiarity(cells, self.scorer.scores(cells))

    def explain(self, row: Any) -> Explanation:
        """The words that pushed the prediction for one text, pair or dict of columns."""
        if hosted := self.scorer.hosted_models:
            raise InputError(
                f"Explaining would send hundreds of copies of the text to {hosted[0]}, so it is refused."
            )
        cells = self.cells([row.to_dict() if hasattr(row, "to_dict") else row])
        return explain(self.scorer, self.target, self.calibration, [column[0] for column in cells])

    def scores(self, X: Any) -> np.ndarray:
        """The margins or log-probabilities that it decides on, with columns in the order of ``classes_``."""
        return self.calibration.margins(self.scorer.scores(self.cells(X)))[:, self._order]

    def answers(self, X: Any, options: AnswerOptions) -> Answers:
        """The arrays that every way to predict starts from. Programs should use ``predict_table``."""
        cells, calibration = self.cells(X), self.calibration
        raw, blank = self.scorer.read(cells)
        return Answers(
            self.target,
            self._labels,
            self.target.decide(calibration.margins(raw)),
            self.target.confidence_by_level(calibration, raw, blank),
            lambda: calibration.probabilities(raw, blank),
            self._familiarity(cells, raw) if options.familiarity or options.min_familiarity else None,
            options,
            self.routing,
            audit_draws(row_texts(self.inputs, cells)) if options.audit else None,
        )

    def warm_up(self) -> None:
        """Load and compile now what the first prediction would. No text goes to a hosted model."""
        if not self.scorer.hosted_models:
            self.scores([["the" if field.is_text else "" for field in self.schema.inputs]])

    def _familiarity(self, cells: Cells, raw: np.ndarray) -> np.ndarray:
        if self.known is None:
            raise InputError("This model is from a release without familiarity. Train it again.")
        return self.known.of(row_texts(self.inputs, cells), raw)

    # What scikit-learn asks of a fitted classifier. Its base classes would import it with every model.

    def score(self, X: Any, y: Any) -> float:
        """The share of rows whose prediction equals ``y``. Several labels are a list, joined, or flags."""
        spelling = self.schema.labels
        if spelling.several and getattr(y, "shape", ())[1:] == (spelling.width,):
            y = [np.flatnonzero(flags) for flags in np.asarray(y)]

        def names(labels: Any) -> set[str]:
            if spelling.several and isinstance(labels, str) and labels not in spelling.classes:
                labels = list(filter(str.strip, labels.split(spelling.joiner or SEPARATOR)))
            several = np.iterable(labels) and not isinstance(labels, str)
            return set(map(spelling.name_of, labels if several else [labels]))

        pairs = zip(self.predict(X, min_confidence=0), y, strict=True)
        return float(np.mean([names(predicted) == names(true) for predicted, true in pairs]))

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Refuse: a fit that did nothing would let cross-validation score a model on its training rows."""
        raise InputError(
            "This model is fitted for good. Train another with compare(), or wrap this one in "
            "scikit-learn's FrozenEstimator."
        )

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(),
            input_tags=InputTags(string=True, one_d_array=True),
        )
