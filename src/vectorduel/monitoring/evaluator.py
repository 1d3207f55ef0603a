"""Evaluate a model on a file in one pass, a batch at a time, keeping only what the findings need."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from vectorduel.data import picks
from vectorduel.data.batches import Batch
from vectorduel.data.cells import plain_value
from vectorduel.data.columns import Name
from vectorduel.data.limits import MAX_CLASSES
from vectorduel.data.paths import nodes, upper_nodes
from vectorduel.data.table import counted, listed
from vectorduel.model.familiarity import READ_CHARACTERS, row_texts
from vectorduel.model.model import Model
from vectorduel.model.routing import answered
from vectorduel.monitoring import drift, tally
from vectorduel.monitoring.baseline import units_of
from vectorduel.monitoring.classes import Confusions, Labels, Renaming
from vectorduel.monitoring.evaluation import Findings, renames_to_suggest
from vectorduel.monitoring.labelled import (
    LabelReader,
    column_of_other_names,
    columns_of_classes,
    label_column,
)
from vectorduel.monitoring.promises import (
    Promise,
    PromiseCheck,
    RoutingCheck,
)
from vectorduel.monitoring.reservoir import Reservoir, objects
from vectorduel.monitoring.sampling import Picked, are_typical, file_was_picked, labels_were_picked
from vectorduel.monitoring.tally import Reliability, Tally, right_by_level
from vectorduel.task.inputs import Cells
from vectorduel.task.target import SEPARATOR
from vectorduel.task.units import Unit
from vectorduel.utils.errors import InputError

MOST_MISTAKES = 50
_MOST_NAMES_A_CLASS = 3
"""A column with more values than this for each class, and none that is one, holds no renamed labels."""


@dataclass(frozen=True)
class Rival:
    """What a model is set against: another model, or else the answers in the column ``name``."""

    name: str
    model: Model | None = None


class Evaluator:
    """Evaluates a model: ``add`` each batch, then ask for the ``findings``."""

    def __init__(
        self,
        model: Model,
        first: Batch,
        label: Name,
        rival: Rival | None,
        renames: Mapping[str, str],
        random_labels: bool,
        id_column: Name = None,
    ) -> None:
        self._id_column = first.id_column(model.schema.id, id_column)
        self._model, self._rival, self._random_labels = model, rival, random_labels
        self._notices: list[str] = []
        answers = rival.name if rival and not rival.model else None
        if label is None:
            label = label_column(model, first.columns, first.positions, answers)
        if label is None and (alike := columns_of_classes(model, first.columns, first.positions)):
            self._notices.append(
                f"No labels were read, though column {alike[0]!r} holds the model's classes. "
                "If they are true labels, name it with --label."
            )
        elif label is None:
            label = column_of_other_names(model, first.columns, first.positions, answers)
        self._labels, self._answers = LabelReader(model, label), LabelReader(model, answers)
        self._given_renames = renames
        renames = _with_those_of_training(model, renames)
        self._renaming = Renaming(model.target, renames)
        target, other = self._renaming.target, (rival and rival.model) or model
        self._rivals_renaming = Renaming(other.target, renames, target.classes)
        self._tally, self._confusions = Tally(target), Confusions(target.classes)
        self._ours, self._theirs = Tally(target), Tally(self._rivals_renaming.target)
        """Both sides of ``--against``, on the rows that the rival answers."""
        self._upper = set(map(plain_value, upper_nodes(target.classes))) if target.depth > 1 else set()
        self._upper -= set(map(plain_value, target.classes))
        self._rows: Counter[str] = Counter()
        self._reliability, self._mistakes = Reliability(), Reservoir(MOST_MISTAKES)
        self._scored = Reservoir(tally.SAMPLE)
        self._fresh = Reservoir(drift.SAMPLE, distinct=True)
        """Texts that are new to the model, with a label or without."""
        self._is_marked = False
        """Whether ``suggest`` says that it picked a scored row."""
        self._has_labels, self._names = False, set(model.target.classes)
        """Whether any row has a label, and all classes and labels before renaming."""

    def add(self, batch: Batch, rivals_cells: Cells | None = None) -> None:
        """Read a batch. ``rivals_cells`` are the same rows for a rival's model that reads other columns."""
        model, rivals_cells = self._model, rivals_cells or batch.cells
        texts, numbers = row_texts(model.inputs, batch.cells), objects(map(_shown, batch.columns.rows))
        unit, seen, seen_group = self._seen_by(model, batch, batch.cells)
        empty = np.array([not text.strip() for text in texts])
        fresh = ~empty & ~seen & self._fresh.may_take(unit.text) & (model.known is not None)
        if self._rival and self._rival.model:
            _, by_rival, group_by_rival = self._seen_by(self._rival.model, batch, rivals_cells)
            seen, seen_group = seen | by_rival, seen_group | group_by_rival

        labels: Sequence[Labels | None] = [None] * len(texts)
        if self._labels.column is not None:
            labels = self._labels.read(batch.columns)
        self._has_labels |= any(labels)
        self._names.update(name for own in labels for name in own or ())
        partial = np.array([bool(own) and self._is_partial(own or ()) for own in labels])
        self._rows["partial"] += int(partial.sum())
        unlabelled = np.array([own is None for own in labels]) | partial
        scored = np.ones(len(texts), bool)
        reasons = {"empty": empty, "seen": seen, "seen_group": seen_group, "unlabelled": unlabelled}
        for reason, rows in reasons.items():
            self._rows[reason] += int(np.count_nonzero(scored & rows))
            scored &= ~rows
        self._rows["all"] += len(texts)
        self._is_marked |= not {picks.DOUBT, picks.TYPICAL, picks.CLASS}.isdisjoint(
            compress(picks.reasons(batch.columns), scored)
        )

        if not (read := scored | fresh).any():
            return
        raw, blank = model.scorer.read(_take(batch.cells, read))
        by_level = model.target.confidence_by_level(model.calibration, raw, blank)
        columns = {
            "text": objects(text[:READ_CHARACTERS] for text in compress(texts, read)),
            "row": numbers[read],
            "raw": raw,
            "confidence": by_level[:, -1],
            "by_level": by_level,
            "unlabelled": unlabelled[read],
        }
        if self._id_column is not None:
            columns["id"] = objects(compress(batch.columns.trimmed(self._id_column), read))
        self._fresh.add(unit.text[fresh], **{name: column[fresh[read]] for name, column in columns.items()})
        if scored.any():
            keys = unit.text[scored], unit.ids[scored]
            truth = [self._renaming.labels(own or ()) for own in compress(labels, scored)]
            margins = self._renaming.scores(model.calibration.margins(raw[scored[read]]))
            self._score(*keys, truth, margins, {name: own[scored[read]] for name, own in columns.items()})
            if self._rival:
                self._score_rival(*keys, truth, margins, self._rivals_answers(batch, rivals_cells, scored))

    def findings(self, name: str, data: str, notices: Sequence[str]) -> Findings:
        """The result, after the last batch. ``notices`` are the reader's."""
        model, record, rows = self._model, self._model.record, self._rows
        if not self._has_labels:
            self._check_without_labels()
            rows["unlabelled"] = rows["seen_group"] = 0  # Those rows still count for drift.
        found, traffic, picked = None, None, None
        scored = self._tally.rows if self._has_labels else 0
        if len(fresh := self._fresh):
            found = drift.find_drift(model, fresh["text"].tolist(), fresh["raw"], fresh["row"])
            traffic, picked = fresh["by_level"][:, 0], self._how_picked() if scored else None
        if picked in ("audit", "file"):
            found = traffic = None
        findings = Findings(
            model=name,
            data=data,
            metric=record.metric if record else "macro_f1",
            metric_names={key: metric.words for key, metric in model.target.metrics.items()},
            scales={key: metric.scale for key, metric in model.target.metrics.items()},
            in_order=model.target.in_order,
            documents=rows["all"],
            scored=scored,
            left_out={reason: rows[reason] for reason in ("empty", "seen", "seen_group", "unlabelled")},
            drift=found,
            notices=[*notices, *self._labels.notices, *self._notices, *self._doubts(name, scored)],
            picked=picked,
            routing=RoutingCheck.of(model.routing, traffic) if model.routing else None,
        )
        return self._with_scores(findings) if scored else findings

    def _is_partial(self, labels: Labels) -> bool:
        """Whether a path stops above the leaves, so that it cannot score one."""
        return bool(self._upper) and plain_value(self._renaming.name(labels[0])) in self._upper

    def _seen_by(self, model: Model, batch: Batch, cells: Cells) -> tuple[Unit, np.ndarray, np.ndarray]:
        """The rows' units, and which rows have a text, or a group, that the model was trained on."""
        record, columns, groups = model.record, batch.columns, None
        if (field := model.schema.group) and (name := field.name) is not None:
            column = columns.find(name) if isinstance(name, str) else name if name < columns.width else None
            groups = None if column is None else field.parse(columns.values(column))
            if column is None and self._labels.column is not None and not self._rows:
                self._notices.append(
                    f"The column {name!r} is not here, so rows of the training groups were not left out."
                )
        unit, nothing = units_of(model, cells, groups), np.zeros(len(cells[0]), bool)
        return (
            (unit, unit.text_in(record.texts), unit.group_in(record.groups))
            if record
            else (unit, nothing, nothing)
        )

    def _score(
        self,
        texts: np.ndarray,
        unit: np.ndarray,
        labels: list[Labels],
        margins: np.ndarray,
        rows: Mapping[str, np.ndarray],
    ) -> None:
        answers, confidence = self._tally.add(texts, unit, labels, margins), rows["confidence"]
        if len(self._tally.actual) > MAX_CLASSES + len(self._model.target.classes):
            raise self._not_labels()
        right = right_by_level(self._tally.target, labels, answers)
        wrong = ~right[:, -1]
        self._confusions.add(rows["row"], labels, answers, confidence)
        self._reliability.add(rows["by_level"], right)
        self._scored.add(texts, unit=unit, confidence=confidence, by_level=rows["by_level"], right=right)
        label, prediction = (
            objects(map(SEPARATOR.join, compress(side, wrong))) for side in (labels, answers)
        )
        self._mistakes.add(
            -confidence[wrong],
            label=label,
            prediction=prediction,
            **{name: rows[name][wrong] for name in ("row", "id", "text") if name in rows},
        )

    def _rivals_answers(
        self, batch: Batch, cells: Cells, scored: np.ndarray
    ) -> np.ndarray | list[Labels | None]:
        """A model's margins, or a column's answers with None for an empty cell."""
        if self._rival and (other := self._rival.model):
            return self._rivals_renaming.scores(
                other.calibration.margins(other.scorer.scores(_take(cells, scored)))
            )
        answers = compress(self._answers.read(batch.columns, as_truth=False), scored)
        return [None if own is None else self._renaming.labels(own) for own in answers]

    def _score_rival(
        self,
        texts: np.ndarray,
        unit: np.ndarray,
        labels: list[Labels],
        margins: np.ndarray,
        said: np.ndarray | list[Labels | None],
    ) -> None:
        given = np.array([own is not None for own in said])
        if given.any():
            rows = texts[given], unit[given], list(compress(labels, given))
            self._ours.add(*rows, margins[given])
            self._theirs.add(
                *rows, said if isinstance(said, np.ndarray) else [own for own in said if own is not None]
            )

    def _how_picked(self) -> Picked | None:
        if self._random_labels:
            return None
        texts, confidence, unlabelled = (self._fresh[name] for name in ("text", "confidence", "unlabelled"))
        of_file = file_was_picked(self._model, texts, self._fresh["raw"], self._fresh["by_level"])
        differ = labels_were_picked(self._scored["confidence"], confidence[unlabelled])
        # A hard file that has many unlabelled rows too is traffic that has become harder.
        if of_file == "file" and (differ or unlabelled.mean() > 0.5):
            of_file = None
        return of_file or ("labels" if differ else "file" if self._is_marked else None)

    def _with_scores(self, findings: Findings) -> Findings:
        record, worst, unknown = self._model.record, self._mistakes, self._confusions.unknown()
        if len(unknown) == len(self._tally.actual) > _MOST_NAMES_A_CLASS * len(self._model.target.classes):
            raise self._not_labels()
        findings = replace(findings, unknown_classes=unknown)
        if renames_to_suggest(unknown):  # Any score would only measure the names.
            return findings
        shares = self._renaming.counts(record.usual_shares) if record else None
        mistakes = [
            {"row": row, "label": label, "prediction": prediction, "confidence": -float(key), "text": text}
            for row, label, prediction, key, text in zip(
                *(worst[name] for name in ("row", "label", "prediction", "key", "text")), strict=True
            )
        ]
        if self._id_column is not None:
            mistakes = [mistake | {"id": own} for mistake, own in zip(mistakes, worst["id"], strict=True)]
        findings = replace(
            findings,
            metrics=self._tally.estimates(),
            routing=findings.routing and self._with_precision(findings.routing, findings.picked),
            missing_classes=() if shares is None else self._confusions.missing(shares, bool(findings.picked)),
            classes=self._tally.by_class(),
            distances=self._tally.distances(),
            calibration=self._reliability.calibration(),
            coverage=self._reliability.coverage(),
            mistakes=mistakes,
        )
        if self._rival:
            if not self._theirs.rows:
                raise InputError(f"Column {self._rival.name!r} has no answer for any labelled row.")
            findings = replace(
                findings, against=self._ours.against(self._theirs, self._rival.name, findings.metric)
            )
        return replace(findings, promise=self._promise(findings))

    def _promise(self, findings: Findings) -> Promise | None:
        present = np.array([name in self._tally.actual for name in self._tally.target.classes])
        units = len(np.unique(self._scored["unit"]))
        check = PromiseCheck(self._model, self._renaming, findings.metrics, units)
        if findings.picked:
            return check.by_confidence(self._scored["confidence"])
        return check.by_classes(present, lacks_classes=bool(findings.missing_classes))

    def _with_precision(self, check: RoutingCheck, picked: Picked | None) -> RoutingCheck:
        routing, record, scored = self._model.routing, self._model.record, self._scored
        assert routing
        least = np.inf if routing.min_confidence is None else routing.min_confidence
        (decided, right), fair = answered(scored["right"], scored["by_level"], least), picked is None
        if picked and record and record.out_of_fold:
            others = self._fresh["by_level"] if picked == "labels" else record.out_of_fold.by_level
            fair = are_typical(scored["confidence"][decided], others[routing.decides(others[:, 0]), -1])
        unit = np.unique(scored["unit"][decided], return_inverse=True)[1]
        return check.with_labels(right, unit, fair)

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
        sides = self._tally.actual, self._model.target.classes
        found, known = (listed([f"{name!r:.40}" for name in names], 5) for names in sides)
        return InputError(
            f"Column {self._labels.column!r} holds {found}, and the model's classes are {known}. "
            "Name the column of labels with --label."
        )

    def _doubts(self, name: str, scored: int) -> list[str]:
        doubts, rival, given = [], self._rival, self._theirs.given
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
        if strange := sorted(set(given) - set(self._tally.actual) - set(self._tally.target.classes)):
            doubts.append(
                f"{counted(sum(given[answer] for answer in strange), 'answer')} of {rival and rival.name} "
                f"named no class, and counted as wrong: {listed([f'{name!r:.40}' for name in strange], 5)}."
            )
        if partial := self._rows["partial"]:
            doubts.append(f"{counted(partial, 'label')} with only an upper level counted as no label.")
        names = {plain_value(node) for name in self._names for node in nodes(name)}
        if unused := [repr(old) for old in self._given_renames if plain_value(old) not in names]:
            doubts.append(f"--rename names {listed(unused)}, which is neither a class nor a label.")
        if scored and (sampled := self._tally.sampled):
            metrics = " and ".join(self._model.target.metrics[metric].words for metric in sampled)
            doubts.append(f"For {metrics}, {tally.SAMPLE:,} of the rows were sampled.")
        return doubts


def _with_those_of_training(model: Model, renames: Mapping[str, str]) -> dict[str, str]:
    """``renames``, and those that the model was trained with, for labels that still have the old names."""
    classes, given = set(map(plain_value, model.target.classes)), Renaming(model.target, renames)
    trained = model.record.renames if model.record else ()
    return {old: given.name(new) for old, new in trained if plain_value(old) not in classes} | dict(renames)


def _take(cells: Cells, wanted: np.ndarray) -> Cells:
    return [list(compress(column, wanted)) for column in cells]


def _shown(row: tuple[int, list[str]]) -> int | str:
    """A row's number, with its file if there are several."""
    return str(row[0]) if hasattr(row[0], "file") else int(row[0])
