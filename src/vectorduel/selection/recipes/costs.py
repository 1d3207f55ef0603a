"""Timing predictions."""

import time
from collections.abc import Callable

from vectorduel.features.matrix import Features
from vectorduel.features.representation import Representation
from vectorduel.features.rows import combine
from vectorduel.features.text.documents import Documents
from vectorduel.task.inputs import Cells, Inputs
from vectorduel.utils.threads import on_this_thread

_LEAST_SECONDS = 0.02
"""Windows counts a thread's time in ticks of 15.6 ms, so a shorter run could seem to take none."""


def time_features(inputs: Inputs, representation: Representation, cells: Cells) -> tuple[float, Features]:
    """The CPU seconds from raw cells to features, and the features."""

    def features(cells: Cells) -> Features:
        return combine(inputs, representation.features(Documents(inputs.texts(cells))))

    features([column[:1] for column in cells])  # Loads the model, and builds its indexes.
    made: list[Features] = []
    return cpu_seconds(lambda: made.append(features(cells))), made[0]


def cpu_seconds(work: Callable[[], object]) -> float:
    """The mean time of ``work`` on one core, over as many runs as it takes for the clock to tell."""
    runs, start = 0, time.thread_time()
    with on_this_thread():
        while (elapsed := time.thread_time() - start) < _LEAST_SECONDS:
            work()
            runs += 1
    return elapsed / runs
