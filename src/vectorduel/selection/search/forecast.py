"""How long trials will take here: the recipes' estimates, corrected by the steps that have run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from vectorduel.engine.steps import Step, in_order
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.recipes.costs import Cost, Phase
from vectorduel.selection.search.plan import Plan
from vectorduel.task.splits import Split
from vectorduel.utils.threads import cores

_PHASES: dict[str, Phase] = {
    "preprocess": "tokenising",
    "encode": "encoding",
    "embed": "embedding",
    **dict.fromkeys(("concepts", "vectorize", "measure"), "vectorizing"),
}
"""By kind of step. Any other kind is fitting."""
_PRIOR_SECONDS = 0.5  # The weight of a wider group's correction, against a narrower one's own evidence.
_SECONDS_A_STEP = 0.02  # For the store and the runner.


class Forecast:
    """Estimates the time of steps, and learns this machine's pace from those that have run."""

    def __init__(self) -> None:
        self._estimates: dict[str, Cost] = {}
        self._groups: dict[str, list[tuple[str, ...]]] = {}
        """For each step's key: all steps, those of its phase, and those of its phase and recipe."""
        self._totals: defaultdict[tuple[str, ...], np.ndarray] = defaultdict(lambda: np.zeros(2))
        """For each group, the measured and the estimated seconds of its steps that have run."""
        self._measured: dict[str, float] = {}
        self._known: set[str] = set()

    def pending(self, plan: Plan, wanted: Iterable[tuple[Recipe, Split]]) -> list[Step]:
        """The steps that these trials still need."""
        return plan.pending([self._estimate(plan, *pair) for pair in wanted])

    def learn(self, plan: Plan, finished: Iterable[tuple[Recipe, Split]]) -> None:
        """Take in how long the steps of these trials took, in this run or an earlier one."""
        for pair in finished:
            record = plan.store.get(self._estimate(plan, *pair).key)
            for key, seconds in record.seconds.items() if record else ():
                if key in self._estimates and key not in self._measured:
                    self._measured[key] = seconds
                    for group in self._groups[key]:
                        self._totals[group] += seconds, self._estimates[key].cpu_seconds

    def seconds(self, step: Step) -> float:
        """The step's expected time on one idle core. Only its CPU time is corrected by measurements."""
        estimate = self._estimates[step.key]
        if step.key in self._measured:
            return _SECONDS_A_STEP + self._measured[step.key] + estimate.wait_seconds
        factor = 1.0
        for group in self._groups[step.key]:
            measured, estimated = self._totals[group]
            factor = (measured + _PRIOR_SECONDS * factor) / (estimated + _PRIOR_SECONDS)
        return float(_SECONDS_A_STEP + factor * estimate.cpu_seconds + estimate.wait_seconds)

    def wall_seconds(self, steps: Sequence[Step]) -> float:
        """On idle cores: their share of the work, or the longest chain of steps that wait for each other."""
        ends: dict[str, float] = {}
        for step in steps:
            start = max((ends.get(source.key, 0.0) for source in step.inputs), default=0.0)
            ends[step.key] = start + self.seconds(step)
        return max(sum(map(self.seconds, steps)) / cores(), max(ends.values(), default=0.0))

    def _estimate(self, plan: Plan, recipe: Recipe, split: Split) -> Step:
        """Share each phase's seconds among its steps, and return the trial's last one."""
        last = plan.step(recipe, split)
        if last.key not in self._known:
            self._known.add(last.key)
            by_phase = defaultdict(list)
            for step in in_order([last]):
                by_phase[_PHASES.get(step.kind, "fitting")].append(step.key)
            for phase, keys in by_phase.items():
                for key in keys:
                    self._estimates.setdefault(key, plan.cost(recipe, split, phase) / len(keys))
                    self._groups.setdefault(key, [(), (phase,), (phase, recipe.name)])
        for step in in_order([last], lambda step: step.key not in self._estimates):
            self._estimates[step.key], self._groups[step.key] = Cost(), []
        return last


def in_words(seconds: float) -> str:
    """A rough duration, such as '40 s', '12 min' or '2.5 h'."""
    if seconds < 90:
        return f"{max(5 * round(seconds / 5), 5)} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
