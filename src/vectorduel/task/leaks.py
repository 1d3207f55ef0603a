"""Finding a feature that gives the label away, such as the team that a ticket was sent to."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from vectorduel.data.corpus import label_counts

AGREEMENT = 0.85  # Cohen's kappa, between rows that a feature takes for alike.
LEAST_ROWS = 8


def given_away(values: Sequence[str], label_sets: Sequence[tuple[str, ...]]) -> list[str]:
    """The classes that a row nearly always shares with another row of the same, or the nearest, value.

    A row is never compared with itself, so a column of ids gives nothing away by being unique.
    """
    keys = _numbers(values) or values
    rows = random.Random(0).sample(range(len(values)), len(values))  # Ties must not follow a sorted file.
    rows.sort(key=lambda row: keys[row])
    neighbours = [(a, b) for a, b in pairwise(rows) if keys is not values or values[a] == values[b]]
    sizes = label_counts(label_sets)
    compared = label_counts(label_sets[row] for row, _ in neighbours)
    shared = Counter(label for a, b in neighbours for label in label_sets[a] if label in label_sets[b])
    found = []
    for label, count in compared.most_common():
        chance = count / len(neighbours)
        is_judged = min(count, len(neighbours) - count) >= LEAST_ROWS and count >= sizes[label] / 2
        if is_judged and shared[label] / count - chance >= AGREEMENT * (1 - chance):
            found.append(label)
    return found


def _numbers(values: Sequence[str]) -> list[float] | None:
    try:
        numbers = [float(value or "nan") for value in values]
    except ValueError:
        return None
    return [-math.inf if math.isnan(number) else number for number in numbers]
