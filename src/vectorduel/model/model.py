"""The model that users get."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from vectorduel.model.answers import Answers, Options, check_kept
from vectorduel.model.explanations import Explanation, explain
from vectorduel.model.familiarity import Familiarity, row_texts
from vectorduel.model.record import Record
from vectorduel.model.scorer import Scorer
from vectorduel.task.calibration import Calibration
from vectorduel.task.inputs import Cells, Inputs, column_of
from vectorduel.task.target import Target
from vectorduel.task.thresholds import Thresholds
from vectorduel.utils.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted classifier of raw texts. Get one from ``compare(...).model`` or from ``load_model``.

    Its methods take a list or a Series of texts, or a table, from which they pick the columns that the model
    was trained on, by name. A table of one column may call it anything. A model of pairs also takes a list
    of tuples. It works where scikit-learn expects a fitted classifier, such as in a scorer.

    >>> model = load_model("results")
    >>> model.predict(["My card has not arrived"])
    array(['delivery'], dtype=object)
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
    record: Record | None = None

    def __repr__(self) -> str:
        return f"<Model {self.candidate} with {self.classifier}, {len(self.target.classes)} classes>"

    @property
    def classes_(self) -> np.ndarray:
        """The class names, sorted."""
        return np.array(self.target.classes, object)

    @property
    def inputs(self) -> Inputs:
        return self.scorer.inputs

    def predict(self, X: Any, *, min_confidence: float = 0, min_familiarity: float = 0) -> np.ndarray:
        """Each row's label, or list of labels. Under either threshold it is empty."""
        answers = self._answers(X, Options(min_confidence=min_confidence, min_familiarity=min_familiarity))
        labels = self.target.decode(answers.encoded)
        for row in np.flatnonzero(answers.declined):
            labels[row] = labels[row][:0]
        return labels

    def predict_proba(self, X: Any) -> np.ndarray:
        """Calibrated probabilities, in the order of ``classes_``. Of several labels, each has its own."""
        return self._answers(X, Options()).probabilities

    def predict_table(
        self,
        X: Any,
        *,
        keep: str | Sequence[str] = (),
        top: int = 0,
        probabilities: bool = False,
        familiarity: bool = False,
        min_confidence: float = 0,
        min_familiarity: float = 0,
    ) -> "pd.DataFrame":
        """What the command and the served model give: ``prediction``, and its chance as ``confidence``.

        ``keep`` names columns of ``X`` to put first. ``top`` adds that many of the likeliest classes,
        ``probabilities`` a column ``p:CLASS`` for each, and ``familiarity`` that column. Under either
        threshold the prediction is empty.
        """
        import pandas as pd

        X = list(X) if isinstance(X, Iterator) else X
        kept = [keep] if isinstance(keep, str) else list(keep)
        columns = self._answers(
            X, Options(top, probabilities, familiarity, min_confidence, min_familiarity)
        ).columns()
        check_kept(kept, list(columns))
        table = {name: column_of(X, name) for name in kept} | columns
        return pd.DataFrame(table, index=X.index if isinstance(X, pd.Series | pd.DataFrame) else None)

    def familiarity(self, X: Any) -> np.ndarray:
        """For each row, the share of the labelled texts that looked less familiar, out of fold.

        About 5% of ordinary texts are under 0.05, and so are most texts that belong to no class.
        """
        cells = self.inputs.select(X)
        return self._familiarity(cells, self.scorer.scores(cells))

    def explain(self, row: Any) -> Explanation:
        """The words that pushed the prediction for one text, pair or dict of columns."""
        cells = self.inputs.select([row.to_dict() if hasattr(row, "to_dict") else row])
        return explain(self.scorer, self.target, self.calibration, [column[0] for column in cells])

    def scores(self, X: Any) -> np.ndarray:
        """The margins or log-probabilities that it decides on, with columns in the order of ``classes_``."""
        return self.calibration.margins(self.scorer.scores(self.inputs.select(X)))

    def _answers(self, X: Any, options: Options) -> Answers:
        cells, calibration = self.inputs.select(X), self.calibration
        raw, blank = self.scorer.read(cells)
        return Answers(
            self.target,
            self.target.decide(calibration.margins(raw)),
            calibration.confidence(raw, blank),
            calibration.probabilities(raw, blank),
            self._familiarity(cells, raw) if options.familiarity or options.min_familiarity else None,
            options,
        )

    def _familiarity(self, cells: Cells, raw: np.ndarray) -> np.ndarray:
        if self.known is None:
            raise InputError("This model is from a release without familiarity. Train it again.")
        return self.known.of(row_texts(self.inputs, cells), raw)

    # What scikit-learn asks of a fitted classifier. Its base classes would import it with every model.

    def score(self, X: Any, y: Any) -> float:
        """The share of rows whose prediction equals ``y``."""
        truth = (
            sorted(map(str, label)) if np.iterable(label) and not isinstance(label, str) else str(label)
            for label in y
        )
        return float(np.mean([ours == label for ours, label in zip(self.predict(X), truth, strict=True)]))

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """Refused: a fit that did nothing would let cross-validation score the model on its training rows."""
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
