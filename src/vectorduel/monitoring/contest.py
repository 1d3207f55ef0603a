"""A challenger against the champion, on the held-out rows that neither has learnt from."""

from dataclasses import dataclass

import numpy as np

from vectorduel.data.corpus import Corpus
from vectorduel.data.table import counted
from vectorduel.model.familiarity import row_texts
from vectorduel.model.model import Model
from vectorduel.monitoring.overlap import Keys
from vectorduel.monitoring.tally import Tally, answers_of
from vectorduel.task.inputs import Cells
from vectorduel.task.problem import cells_of

LEAST_ROWS = 20
"""With fewer different texts than this to score on, nothing is promoted."""


@dataclass(frozen=True)
class Decision:
    promoted: bool
    reason: str


def contest(
    challenger: Model,
    champion: Model,
    name: str,
    held_out: Corpus,
    metric: str,
    met: np.ndarray | None = None,
) -> Decision:
    """The challenger wins if it scores no worse. ``name`` is what to call the champion.

    ``met`` marks the rows that a champion without a record may have learnt from, if that is known.
    """
    cells = cells_of(held_out)
    if type(champion.target) is not type(challenger.target):
        return Decision(False, f"only one of it and {name} gives several labels, so they cannot be compared")
    if (champions_cells := _cells_for(champion, challenger, cells)) is None:
        return Decision(False, f"{name} takes {champion.inputs.description}, so the two cannot be compared")
    sides = (challenger, cells), (champion, champions_cells)

    seen = np.zeros(len(held_out), bool) if met is None else met.copy()
    for model, own in sides:
        same_groups = model.record and model.record.group_column == held_out.group_column
        keys = Keys.of(row_texts(model.inputs, own), held_out.group_cells if same_groups else None)
        seen |= keys.text_seen_by(model.record) | keys.group_seen_by(model.record)
    rows = np.flatnonzero(~seen).tolist()
    fair = held_out.take(rows)
    keys = Keys.of_corpus(fair)
    left_out = f" Left out {counted(int(seen.sum()), 'row')} that one of them has seen." if seen.any() else ""
    if (texts := len(np.unique(keys.texts))) < LEAST_ROWS:
        return Decision(
            False,
            f"too few held-out rows are new to both ({counted(texts, 'different text')}, and {LEAST_ROWS} "
            f"are needed).{left_out} Give newer rows with --test, or hold out more",
        )

    tallies = []
    for model, own in sides:
        raw = model.scorer.scores([[column[row] for row in rows] for column in own])
        margins = model.calibration.margins(raw)
        tallies.append(Tally(model.target))
        tallies[-1].add(keys, fair.label_sets, answers_of(model, margins), margins)
    gap = tallies[0].against(tallies[1], name, metric)
    reason = (
        f"{gap.metric} on {len(fair):,} held-out rows is {gap.score:.4f} for the new version and "
        f"{gap.other_score:.4f} for {name}, a difference of {gap.difference:+.4f} "
        f"(95% interval {gap.ci_low:+.4f} to {gap.ci_high:+.4f}).{left_out}"
    )
    return Decision(gap.difference >= 0, (reason + _doubts(champion, name, held_out, met)).rstrip("."))


def _cells_for(champion: Model, challenger: Model, cells: Cells) -> Cells | None:
    """The champion's columns among the challenger's: by name, or else a renamed text by its place."""
    old, new = champion.inputs, challenger.inputs
    if ("text_pair" in old.roles) != ("text_pair" in new.roles):
        return None
    by_name = dict(zip(new.names, cells, strict=True))
    if None not in old.names and set(old.names) <= set(by_name):
        return [by_name[name] for name in old.names]
    return cells[: old.n_texts] if not old.n_features and old.n_texts == new.n_texts else None


def _doubts(champion: Model, name: str, held_out: Corpus, met: np.ndarray | None) -> str:
    if champion.record is None and met is None:
        return f" The contest may be unfair: {name} keeps no record of its texts, and may have seen these."
    if champion.record and champion.record.group_column not in (None, held_out.group_column):
        column = champion.record.group_column
        return f" The contest may be unfair: {name} was grouped by {column!r}, and these rows are not."
    return ""
