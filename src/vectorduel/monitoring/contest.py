"""A challenger against the champion, on held-out rows that neither has learnt from.

The challenger wins if it scores no worse, and the rows rule out that it is truly three points worse.
"""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from vectorduel.data.corpus import Corpus
from vectorduel.data.table import counted, listed
from vectorduel.model.model import Model
from vectorduel.monitoring.baseline import units_of
from vectorduel.monitoring.classes import Renaming, surely_missing
from vectorduel.monitoring.tally import Difference, Tally
from vectorduel.task.inputs import Cells
from vectorduel.task.metrics import Scale
from vectorduel.task.units import Unit, groups_of
from vectorduel.utils.errors import InputError

LEAST_ROWS = 20
"""With fewer independent rows than this to score on, nothing is promoted."""
LARGEST_LOSS = 0.03
"""The rows must rule out that the challenger is this much worse."""
_MOST_UNTESTED = 0.25
"""The share of the champion's usual texts whose classes the rows may lack."""
_MORE_ROWS = "give a few hundred newly labelled rows with --test"


@dataclass(frozen=True)
class Decision:
    """Whether a model takes the alias, and why."""

    promoted: bool
    reason: str
    remedy: str | None = None
    """What would settle it, if no fair contest was possible."""


def objection(model: Model, beats_guessing: bool) -> Decision | None:
    """Why a model must not be a champion, whatever it would replace."""
    if not beats_guessing:
        return Decision(False, "it does not clearly beat guessing", "check the columns, or label more texts")
    if model.routing and model.routing.min_confidence is None:
        return Decision(False, "it declines every text", "label more texts, or lower --target-precision")
    return None


def contest(
    challenger: Model,
    champion: Model,
    name: str,
    held_out: Corpus,
    metric: str,
    met: np.ndarray | None = None,
) -> Decision:
    """Decide whether ``challenger`` replaces ``champion``, which sentences call ``name``.

    ``met`` marks the rows that a champion without a record may have learnt from, if that is known.
    """
    if champion.target.exclusive != challenger.target.exclusive:
        return Decision(False, f"it and {name} give different kinds of label", "train both on the same kind")
    renames = dict(challenger.record.renames) if challenger.record else {}
    renaming = Renaming(champion.target, renames, challenger.target.classes)
    if lost := _what_would_be_lost(challenger, champion, name, renaming):
        return lost

    cells, unit = held_out.cells, Unit.of_corpus(held_out)
    champions_cells = _cells_for(champion, challenger, cells)
    margins, usable = _champions_margins(champion, champions_cells, held_out, met)
    rows = np.flatnonzero(usable & ~_seen_by(challenger, cells, held_out))
    units = len(np.unique(unit.ids[rows]))
    if champions_cells is None and units < LEAST_ROWS:
        reason = f"{name} takes {champion.inputs.description}, so it cannot be scored on these rows"
        return Decision(False, reason, "train with those columns too")
    if units < LEAST_ROWS:
        reason = f"only {len(rows)} of {counted(len(held_out), 'held-out row')} are new to it and to {name}"
        return Decision(False, reason, _MORE_ROWS)

    fair = held_out.take(rows.tolist())
    ours, theirs = Tally(challenger.target), Tally(renaming.target)
    ours.add(unit.text[rows], unit.ids[rows], fair.label_sets, _margins(challenger, cells, rows))
    theirs.add(unit.text[rows], unit.ids[rows], fair.label_sets, renaming.scores(margins[rows]))
    if untested := _untested_classes(champion, renaming, theirs):
        reason = f"the held-out rows have no text of {untested}, which {name} often gives"
        return Decision(False, reason, "give rows of every class with --test")
    recorded = champions_cells is None or champion.trained_on_held_out  # Such answers have no ROC curve.
    gap = ours.against(theirs, name, "macro_f1" if recorded and metric == "macro_auc" else metric)
    notes = _notes(champion, name, held_out, len(held_out) - len(rows), met)
    return _by_evidence(gap, challenger.target.metrics[gap.metric].scale, units, notes)


def _by_evidence(gap: Difference, scale: Scale, units: int, notes: str) -> Decision:
    reason = (
        f"{gap.metric} on {gap.rows:,} held-out rows is {gap.score:.4f} for the new version and "
        f"{gap.other_score:.4f} for {gap.name}, a difference of {gap.difference:+.4f} "
        f"(95% interval {gap.ci_low:+.4f} to {gap.ci_high:+.4f})"
    )
    gain = scale.sign * gap.difference
    # Two models can agree on a few rows by luck, and the interval then has no width: add the rule of three.
    reach = np.hypot(max(gap.ci_high - gap.difference, gap.difference - gap.ci_low), 3 * scale.span / units)
    if gain >= 0 and gain - reach <= -LARGEST_LOSS * scale.span:
        loss = scale.show_gap(LARGEST_LOSS * scale.span)
        return Decision(False, f"{reason}, too unsure to rule out a loss of {loss}{notes}", _MORE_ROWS)
    return Decision(gain >= 0, reason + notes)


def _what_would_be_lost(challenger: Model, champion: Model, name: str, renaming: Renaming) -> Decision | None:
    """Refuse a challenger that lacks a class or the threshold, which its own rows would not show."""
    given = renaming.counts(champion.record.usual_answers) if champion.record else None
    classes = [own for at, own in enumerate(renaming.target.classes) if given is None or given[at]]
    if lost := [repr(own) for own in classes if own not in challenger.target.classes]:
        remedy = "add labelled texts of each class, or say what a class became with --rename OLD=NEW"
        return Decision(False, f"it lacks {listed(lost, 5)}, which {name} gives", remedy)
    if champion.routing and not challenger.routing:
        reason = f"{name} hands doubtful texts to a person, and it would decide them all"
        return Decision(False, reason, f"train with --target-precision {champion.routing.target_precision:g}")
    return None


def _champions_margins(
    champion: Model, cells: Cells | None, held_out: Corpus, met: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The champion's margins, and the rows on which they are fair.

    Where it has learnt a row or cannot read it, the answer that it gave when that row was held out stands in.
    """
    margins = np.zeros((len(held_out), len(champion.target.classes)), np.float32)
    usable = np.zeros(len(held_out), bool)
    if cells is not None:
        usable = ~_seen_by(champion, cells, held_out) & (True if met is None else ~met)
        margins[usable] = _margins(champion, cells, np.flatnonzero(usable))
    if champion.record and (recorded := champion.record.held_out):
        texts = Unit.of_corpus(held_out).text
        at = recorded.texts.searchsorted(texts).clip(max=len(recorded.texts) - 1)
        stands_in = ~usable & (recorded.texts[at] == texts)
        margins[stands_in] = np.where(champion.target.flags(recorded.answers[at[stands_in]]), 1, -1)
        usable |= stands_in
    return margins, usable


def _margins(model: Model, cells: Cells, rows: np.ndarray) -> np.ndarray:
    return model.calibration.margins(model.scorer.scores([[column[row] for row in rows] for column in cells]))


def _seen_by(model: Model, cells: Cells, held_out: Corpus) -> np.ndarray:
    if (record := model.record) is None:
        return np.zeros(len(held_out), bool)
    unit = units_of(
        model, cells, groups_of(held_out) if record.group_column == held_out.group_column else None
    )
    return unit.text_in(record.texts) | unit.group_in(record.groups)


def _untested_classes(champion: Model, renaming: Renaming, tally: Tally) -> str:
    """The champion's classes that the rows lack, if they are much of its work."""
    if champion.record is None:
        return ""
    shares, classes = renaming.counts(champion.record.usual_shares), renaming.target.classes
    lacking = surely_missing(shares * tally.rows, np.array([tally.actual[name] for name in classes]))
    if shares[lacking].sum() <= _MOST_UNTESTED * shares.sum():
        return ""
    return listed([repr(classes[at]) for at in np.flatnonzero(lacking)], 5)


def _cells_for(champion: Model, challenger: Model, cells: Cells) -> Cells | None:
    """The champion's columns among the challenger's: by name, or else a renamed text by its place."""
    old, new = champion.inputs, challenger.inputs
    if champion.schema.is_pair != challenger.schema.is_pair:
        return None
    by_name = dict(zip(new.names, cells, strict=True))
    if None not in old.names and set(old.names) <= set(by_name):
        with suppress(InputError):  # One of its numbers is now a category.
            return champion.schema.parse([by_name[name] for name in old.names])
        return None
    return cells[: old.n_texts] if not old.n_features and old.n_texts == new.n_texts else None


def _notes(champion: Model, name: str, held_out: Corpus, left_out: int, met: np.ndarray | None) -> str:
    notes = (
        f". Left out {counted(left_out, 'row')} that one of them has seen or cannot read" if left_out else ""
    )
    if champion.record is None and met is None:
        return f"{notes}. The contest may be unfair: {name} keeps no record of the texts it has seen"
    if champion.record and (column := champion.record.group_column) not in (None, held_out.group_column):
        return f"{notes}. The contest may be unfair: {name} was grouped by {column!r}, and these rows are not"
    return notes
