"""What the thorough preset would probably add to a default comparison, and how long it would take."""

from vectorduel.selection.verdict.choice import Choice
from vectorduel.selection.verdict.formatting import amount

_USUAL_GAIN = "about a point"
"""Of macro F1, by ``benchmarks/presets.py --preset thorough``."""
_LEAST_ROOM = 0.05
_SMALL_ENCODER = "e5-small"
_LARGER, _FINE_TUNING = 6, 21
"""Times the small encoder's reading of all rows: the larger one with its heads, and one fine-tuning."""


def what_thorough_adds(verdict: Choice) -> str:
    """Said only where the English encoder has the top score, and that leaves room."""
    comparison, best = verdict.comparison, verdict.best
    config, rows = comparison.config, len(comparison.problem.final.train)
    if (
        config.get("preset", "standard") != "standard"
        or config.get("candidates")
        or not verdict.beats_guessing
    ):
        return ""
    if best is None or _SMALL_ENCODER not in best.candidate or comparison.metric != "macro_f1":
        return ""
    if verdict.scale.shortfall(verdict.score(best)) < _LEAST_ROOM:
        return ""
    minutes = best.latency_ms * rows / 60_000
    frozen, tuned = (
        amount(max(1, round(times * minutes)))
        for times in (_LARGER, _LARGER + _FINE_TUNING * comparison.n_folds)
    )
    return (
        f"--preset thorough adds {_USUAL_GAIN} on average. It would take about {frozen} min more on one "
        f"core, or up to {tuned} with the finetune extra."
    )
