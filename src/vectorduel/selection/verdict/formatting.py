"""Numbers and lists as the verdict writes them."""

from collections.abc import Sequence

import numpy as np

from vectorduel.data.table import counted
from vectorduel.task.metrics import Scale


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def points(share: float) -> str:
    return f"{100 * share:z.1f}" if np.isfinite(share) else "n/a"


def as_shown(value: float, scale: Scale) -> float:
    """A score or a gap, rounded as it is written."""
    return float(scale.digits(value)) / scale.factor if np.isfinite(value) else value


def shown_lead(score: float, other: float, scale: Scale) -> float:
    """How much better ``score`` is than ``other``, as a reader gets it from the two written figures."""
    return round(scale.sign * (as_shown(score, scale) - as_shown(other, scale)), 9)


def shown_change(before: float, change: float, scale: Scale) -> float:
    """The ``change`` to a score, as the difference of the written scores before and after it."""
    return scale.sign * shown_lead(before + change, before, scale)


def estimated_score(top: float, gap: float, scale: Scale) -> float:
    """What stands for a stopped pairing's score, whose folds may be easier or harder than the rest."""
    return float(scale.improved(as_shown(top, scale), -as_shown(gap, scale)))


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def amount(value: float) -> str:
    """Two significant digits, or all those before the point."""
    if value >= 10:
        return f"{value:,.0f}"
    return np.format_float_positional(value, precision=2, fractional=False, trim="-")


def steps_off(steps: int) -> str:
    return f"{counted(steps, 'step')} off" if steps else "exactly right"


def some(names: Sequence[str]) -> str:
    """Up to three names, or two and a count of the rest."""
    return "; ".join(names if len(names) <= 3 else [*names[:2], f"and {len(names) - 2} more"])
