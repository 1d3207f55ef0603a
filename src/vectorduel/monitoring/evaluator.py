"""Going through a file once, a batch at a time, and keeping only what the findings need."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from vectorduel.data.batches import Batch
from vectorduel.data.columns import Name
from vectorduel.data.limits import MAX_CLASSES
from vectorduel.data.table import counted, listed
from vectorduel.model.familiarity import READ_CHARACTERS, row_texts
from vectorduel.model.model import Model
from vectorduel.monitoring import drift, tally
from vectorduel.monitoring.evaluation import Findings, Promise
from vectorduel.monitoring.labelled import LabelReader, columns_of_classes, label_column
from vectorduel.monitoring.overlap import Keys
from vectorduel.monitoring.reservoir import Reservoir, objects
from vectorduel.monitoring.tally import Labels, Reliability, Tally, answers_of
from vectorduel.selection.verdict.choice import Estimate
from vectorduel.task.inputs import Cells
from vectorduel.task.target import SEPARATOR
from vectorduel.utils.errors import InputError

MOST_MISTAKES = 50


@dataclass(frozen=True)
class Rival:
    """What a model is set against: another model, or else the answers in the column ``name``."""

    name: str
    model: Model | None = None


class Evaluator:
    """``add`` each batch, then ask for the ``findings``."""

    def __init__(self, model: Model, first: Batch, label: Name, rival: Rival | None) -> None:
        self._model, self._rival = model, rival
        self._notices: list[str] = []
        answers = rival.name if rival and not rival.model else None
        if label is None:
            label = label_column(model, first.columns, first.positions, answers)
        if label is None and (alike := columns_of_classes(model, first.columns, first.positions)):
            self._notices.append(
                f"No labels were read, though column {alike[0]!r} holds the model's classes. "
                "If they are true labels, name it with --label."
            )
        self._labels, self._answers = LabelReader(model, label), LabelReader(model, answers)
        self._rows: Counter[str] = Counter()
        self._tally, self._rivals_tally = (
            Tally(model.target),
            Tally(((rival and rival.model) or model).target),
        )
        self._reliability, self._mistakes = Reliability(), Reservoir(MOST_MISTAKES)
        self._fresh = Reservoir(drift.SAMPLE, distinct=True)
        self._has_labels = False

    def add(self, batch: Batch, rivals_cells: Cells | None = None) -> None:
        """``rivals_cells`` are those of the same rows for the rival's model, if it reads other columns."""
        model, other = self._model, self._rival.model if self._rival else None
        texts, numbers = row_texts(model.inputs, batch.cells), objects(map(_shown, batch.columns.rows))
        keys = self._keys(model, batch, texts)
        empty = np.array([not text.strip() for text in texts])
        seen, seen_group = keys.text_seen_by(model.record), keys.group_seen_by(model.record)
        fresh = ~empty & ~seen & self._fresh.may_take(keys.texts) & (model.known is not None)
        rivals_cells = rivals_cells or batch.cells
        if other:
            others = self._keys(other, batch, row_texts(other.inputs, rivals_cells))
            seen, seen_group = (
                seen | others.text_seen_by(other.record),
                seen_group | others.group_seen_by(other.record),
            )

        labels: Sequence[Labels | None] = [None] * len(texts)
        if self._labels.column is not None:
            labels = self._labels.read(batch.columns)
        self._has_labels |= any(labels)
        unlabelled = np.array([own is None for own in labels])
        scored = np.ones(len(texts), bool)
        reasons = {"empty": empty, "seen": seen, "seen_group": seen_group, "unlabelled": unlabelled}
        for reason, rows in reasons.items():
            self._rows[reason] += int(np.count_nonzero(scored & rows))
            scored &= ~rows
        self._rows["all"] += len(texts)

        if not (read := scored | fresh).any():
            return
        raw, blank = model.scorer.read(_take(batch.cells, read))
        starts = objects(text[:READ_CHARACTERS] for text in texts)
        self._fresh.add(keys.texts[fresh], text=starts[fresh], raw=raw[fresh[read]], row=numbers[fresh])
        if scored.any():
            keys = Keys(keys.texts[scored], keys.groups[scored])
            truth = [own or () for own in compress(labels, scored)]
            self._score(keys, truth, raw[scored[read]], blank[scored[read]], starts[scored], numbers[scored])
            if self._rival:
                self._score_rival(keys, truth, batch, rivals_cells, scored)

    def findings(self, name: str, data: str, notices: Sequence[str]) -> Findings:
        """``notices`` are the reader's."""
        model, record, rows = self._model, self._model.record, self._rows
        if not self._has_labels:
            self._check_without_labels()
            rows["unlabelled"] = rows["seen_group"] = 0  # Those rows still count for drift.
        found = None
        if len(fresh := self._fresh):
            found = drift.find_drift(model, fresh["text"].tolist(), fresh["raw"], fresh["row"])
        scored = self._tally.rows if self._has_labels else 0
        findings = Findings(
            model=name,
            data=data,
            metric=record.metric if record else "macro_f1",
            metric_names={name: metric.words for name, metric in model.target.metrics.items()},
            documents=rows["all"],
            scored=scored,
            left_out={reason: rows[reason] for reason in ("empty", "seen", "seen_group", "unlabelled")},
            drift=found,
            notices=[*notices, *self._notices, *self._doubts(name, scored)],
        )
        return self._with_scores(findings) if scored else findings

    def _keys(self, model: Model, batch: Batch, texts: list[str]) -> Keys:
        name, columns = model.record.group_column if model.record else None, batch.columns
        if name is None:
            return Keys.of(texts)
        column = columns.find(name) if isinstance(name, str) else name if name < columns.width else None
        if column is None and self._labels.column is not None and not self._rows:
            self._notices.append(
                f"The column {name!r} is not here, so rows from the groups of training could not be left out."
            )
        return Keys.of(texts, None if column is None else columns.values(column))

    def _score(
        self,
        keys: Keys,
        labels: list[Labels],
        raw: np.ndarray,
        blank: np.ndarray,
        texts: np.ndarray,
        numbers: np.ndarray,
    ) -> None:
        margins = self._model.calibration.margins(raw)
        answers, confidence = answers_of(self._model, margins), self._model.calibration.confidence(raw, blank)
        self._tally.add(keys, labels, answers, margins)
        if len(self._tally.actual) > MAX_CLASSES + len(self._model.target.classes):
            raise self._not_labels()
        wrong = np.array([set(own) != set(answer) for own, answer in zip(labels, answers, strict=True)])
        self._reliability.add(confidence, ~wrong)
        label, prediction = (
            objects(map(SEPARATOR.join, compress(side, wrong))) for side in (labels, answers)
        )
        self._mistakes.add(
            -confidence[wrong], row=numbers[wrong], label=label, prediction=prediction, text=texts[wrong]
        )

    def _score_rival(
        self, keys: Keys, labels: list[Labels], batch: Batch, cells: Cells, scored: np.ndarray
    ) -> None:
        if self._rival and (other := self._rival.model):
            margins = other.calibration.margins(other.scorer.scores(_take(cells, scored)))
            self._rivals_tally.add(keys, labels, answers_of(other, margins), margins)
        else:
            answers = compress(self._answers.read(batch.columns, as_truth=False), scored)
            self._rivals_tally.add(keys, labels, [answer or () for answer in answers], None)

    def _with_scores(self, findings: Findings) -> Findings:
        model, metric = self._model, findings.metric
        if len(self._tally.actual) > 1 and set(self._tally.actual).isdisjoint(model.target.classes):
            raise self._not_labels()
        metrics, promise, worst = self._tally.estimates(), None, self._mistakes
        if model.record and model.record.promise and metric in metrics:
            promise = Promise.of(metric, Estimate(*model.record.promise), metrics[metric])
        mistakes = [
            {"row": row, "label": label, "prediction": prediction, "confidence": -float(key), "text": text}
            for row, label, prediction, key, text in zip(
                *(worst[name] for name in ("row", "label", "prediction", "key", "text")), strict=True
            )
        ]
        return replace(
            findings,
            metrics=metrics,
            promise=promise,
            against=self._tally.against(self._rivals_tally, self._rival.name, metric)
            if self._rival
            else None,
            classes=self._tally.by_class(),
            calibration=self._reliability.calibration(),
            coverage=self._reliability.coverage(),
            mistakes=mistakes,
        )

    def _check_without_labels(self) -> None:
        if self._rival:
            raise InputError(
                "--against needs true labels, and none were found. Name their column with --label."
            )
        if self._model.known is None:
            raise InputError(
                "This model is from a release that kept nothing to measure drift against, and no labels "
                "were found. Name their column with --label, or train the model again."
            )

    def _not_labels(self) -> InputError:
        found, known = (
            listed(list(map(repr, names)), 5) for names in (self._tally.actual, self._model.classes_)
        )
        return InputError(
            f"Column {self._labels.column!r} holds {found}, and the model's classes are {known}. "
            "Name the column of labels with --label."
        )

    def _doubts(self, name: str, scored: int) -> list[str]:
        doubts, rival, actual = [], self._rival, self._tally.actual
        if not scored and not len(self._fresh):
            doubts.append("No row is left to judge the model on. Give texts that it has not seen.")
        elif self._has_labels and not scored:
            doubts.append("No labelled row is left to score. Give texts and groups that it has not seen.")
        for title, model in [(name, self._model), *([(rival.name, rival.model)] if rival else [])]:
            if model and model.record is None:
                doubts.append(
                    f"{title} is from a release that kept no record of its texts, its promised score or its "
                    "usual texts. If it was trained on some of these rows, its score is unfairly high."
                )
        if new := sorted(set(actual) - set(self._model.target.classes)):
            doubts.append(
                f"The model does not have {listed(list(map(repr, new)))}, so it is wrong on "
                f"{counted(sum(actual[label] for label in new), 'label')}."
            )
        given = self._rivals_tally.given
        if strange := sorted(set(given) - set(actual) - set(self._model.target.classes)):
            doubts.append(
                f"{counted(sum(given[answer] for answer in strange), 'answer')} of {rival and rival.name} "
                f"named no class, and counted as wrong: {listed([f'{name!r:.40}' for name in strange], 5)}."
            )
        if scored and (sampled := self._tally.sampled):
            metrics = " and ".join(self._model.target.metrics[metric].words for metric in sampled)
            doubts.append(f"For {metrics}, {tally.SAMPLE:,} of the rows were sampled.")
        return doubts


def _take(cells: Cells, wanted: np.ndarray) -> Cells:
    return [list(compress(column, wanted)) for column in cells]


def _shown(row: tuple[int, list[str]]) -> int | str:
    """A row's number, with its file if there are several."""
    return str(row[0]) if hasattr(row[0], "file") else int(row[0])
