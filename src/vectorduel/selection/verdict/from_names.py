"""The verdict on a model that has had class names and no labels. It describes, and promises no score."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from vectorduel.data.table import counted
from vectorduel.selection.verdict.formatting import some
from vectorduel.selection.verdict.verdict import Verdict

TYPICAL = 3
_FEW = 0.1
"""A name claims next to nothing if it gets under this part of an even share."""
_OVERLAP, _LEAST_OVERLAP = 0.6, 0.15
"""Two of many classes overlap from the first cosine up. Taking the mean off few classes pushes them all
apart, so with few the bar falls towards the second."""


@dataclass(frozen=True, repr=False)
class NamesVerdict(Verdict):
    """``comparison`` has no entries, and its labels are the model's guesses."""

    candidate: str = ""
    scores: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """The model's scores for the texts that it learnt from."""
    likeness: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))
    """Classes x classes: the cosine between their names or between their mean texts, whichever is larger."""

    @cached_property
    def classes(self) -> list[dict[str, Any]]:
        """Each class, the largest first, with its number of texts and those that score highest for it."""
        guessed, texts, found = self.scores.argmax(axis=1), self.comparison.corpus.texts, []
        for at, name in enumerate(self.comparison.classes):
            rows = np.flatnonzero(guessed == at)
            typical = dict.fromkeys(texts[row] for row in rows[np.argsort(-self.scores[rows, at])])
            found.append({"label": name, "texts": len(rows), "typical": list(typical)[:TYPICAL]})
        return sorted(found, key=lambda one: -one["texts"])

    @property
    def unclaimed(self) -> list[str]:
        """The names that claim no text, or next to none."""
        least = _FEW * len(self.scores) / len(self.classes)
        return [one["label"] for one in reversed(self.classes) if one["texts"] < least]

    @cached_property
    def overlaps(self) -> list[dict[str, Any]]:
        """The pairs of names that claim much the same kind of text, the most alike first."""
        classes, likeness = self.comparison.classes, np.triu(self.likeness, k=1)
        least = max(_OVERLAP - 2 / (len(classes) - 1), _LEAST_OVERLAP)
        pairs = [
            {"labels": [classes[first], classes[second]], "cosine": round(float(likeness[first, second]), 2)}
            for first, second in np.argwhere(likeness >= least)
        ]
        return sorted(pairs, key=lambda pair: -pair["cosine"])

    @property
    def sentences(self) -> list[str]:
        said = [
            f"{self.candidate} has sorted {counted(len(self.scores), 'text')} into "
            f"{len(self.classes)} classes by their names alone.",
            "There is no score, as no text has a label, and its confidence only ranks its answers. Names "
            "work for topics and intents, and poorly for sentiment.",
        ]
        if self.unclaimed:
            said.append(
                f"Few or no texts went to {some(list(map(repr, self.unclaimed)))}. Describe or drop them."
            )
        if pairs := [" and ".join(map(repr, pair["labels"])) for pair in self.overlaps]:
            said.append(f"These claim much the same texts: {some(pairs)}. Describe how they differ.")
        return [
            *said,
            "Next: fill in a copy of label_first.csv, put it in one folder with these texts, and compare "
            "that folder, with the same --classes.",
        ]

    def as_dict(self) -> dict[str, Any]:
        sizes = {one["label"]: one["texts"] for one in self.classes}  # This file quotes no text.
        found = {
            "candidate": self.candidate,
            "texts": sizes,
            "unclaimed": self.unclaimed,
            "overlaps": self.overlaps,
        }
        return super().as_dict() | {"notices": list(self.comparison.corpus.notices), "from_names": found}
