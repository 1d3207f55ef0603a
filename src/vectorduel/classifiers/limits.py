"""What a fit will need, and pairings of features and classifier that are known to fail."""

from dataclasses import dataclass
from pathlib import Path

import psutil

from vectorduel.classifiers.linear import MOST_AT_ONCE
from vectorduel.classifiers.logistic import MOST_JOINT_WEIGHTS
from vectorduel.classifiers.pruning import prunable
from vectorduel.classifiers.registry import ORDINAL, lookup
from vectorduel.classifiers.ridge import EXACT_ROWS
from vectorduel.classifiers.solvers.cholesky import worth_factoring
from vectorduel.utils.simd import LANES

_HIDDEN_UNITS = 100
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Size:
    """The size and kind of a classifier's training data."""

    rows: int
    columns: int
    stored_values: int
    sparse: bool
    """Whether a part is CSR, so that scikit-learn gets CSR. Otherwise it gets a dense array."""
    signed: bool
    n_classes: int
    multi_label: bool = False

    @property
    def problems(self) -> int:
        return self.n_classes if self.n_classes > 2 else 1


def obstacle(name: str, size: Size) -> str | None:
    """Why classifier ``name`` cannot be fitted on such features, or ``None``."""
    lookup(name)
    if name == "naivebayes" and size.signed:
        return "Naive Bayes needs features that are never negative, such as bow or tfidf."
    if name == "histboost" and size.sparse:
        return "Histogram boosting needs dense features, such as lsa or mean."
    needed = bytes_to_fit(name, size)
    available = total_memory()
    if needed > available:
        return (
            f"{name} would need about {needed / 1e9:.1f} GB for {size.rows:,} rows by {size.columns:,} "
            f"columns, and there are {available / 1e9:.1f} GB. Use fewer rows or columns"
            + ("." if name == "svm" else ", or svm, which needs least.")
        )
    return None


def bytes_to_fit(name: str, size: Size) -> int:
    """The peak of a fit, with its features."""
    rows, columns, n_classes, stored_values = size.rows, size.columns, size.n_classes, size.stored_values
    cells = stored_values if size.sparse else rows * columns
    matrix = (16 if size.sparse else 4) * cells  # Joining sparse parts holds them twice, with indices.
    weights = columns * size.problems
    kept = weights // 2 if size.sparse and prunable(columns, size.problems) else 8 * weights
    at_once = min(size.problems, max(MOST_AT_ONCE // max(rows, columns), LANES))
    by_chunks = kept + at_once * (20 * columns + 50 * rows)
    factor = worth_factoring(rows, n_classes, size.multi_label) * (
        4 * rows**2 + 4 * stored_values + 20_000 * rows
    )
    working = {
        "svm": by_chunks,
        "linearsvc": matrix + 8 * cells + 16 * stored_values + 16 * weights,  # float64, then its own nodes
        "logreg": by_chunks + (weights <= MOST_JOINT_WEIGHTS) * 4 * (weights + rows * n_classes),
        "ridge": by_chunks + factor + min(rows, EXACT_ROWS) * (24 * EXACT_ROWS + 40 * n_classes),
        "forest": matrix + 100 * rows * (64 + 8 * n_classes),  # 100 trees, with about a node a row
        "boosting": matrix + 24 * rows * n_classes,
        "adaboost": matrix,
        "histboost": matrix + 10 * cells + 31 * 256 * 20 * columns,  # A histogram a leaf and column
        "mlp": matrix + 32 * _HIDDEN_UNITS * (columns + n_classes),  # Weights, gradients and Adam's moments
        "naivebayes": matrix + 24 * columns * n_classes,
    }
    return 4 * stored_values + working[name.removeprefix(ORDINAL)]


def seconds_to_fit(name: str, size: Size) -> float:
    """Rough CPU time on a core of 2024, within a factor of about three. It looks at no clock."""
    rows, values, problems = size.rows, size.stored_values, size.problems
    cells = values if size.sparse else rows * size.columns
    # A pass of our solvers serves eight classes at a time from CSR, and reads blocks eight values at a time.
    a_pass = 1e-9 * (values * (2 * size.sparse + problems / 4) + rows * (40 + 4 * problems))
    return {
        "svm": 15 * a_pass,
        "logreg": 12 * a_pass,
        "ridge": 15 * a_pass + (min(rows, size.columns, EXACT_ROWS) / EXACT_ROWS) ** 3,
        "linearsvc": 1e-7 * cells * problems,
        "forest": 1e-5 * rows * (30 + size.columns**0.5),
        "boosting": 2e-5 * cells * problems,
        "adaboost": 5e-6 * cells,
        "histboost": 1e-4 * problems * (100 * size.columns + cells / 200),
        "mlp": 40 * _HIDDEN_UNITS * (2e-10 * cells + 5e-9 * size.columns * (1 + rows // 200)),  # 40 epochs
        "naivebayes": 1e-8 * (cells + size.columns * problems),
    }[name.removeprefix(ORDINAL)]


def total_memory() -> int:
    """Bytes in this machine or container, or under ``ulimit -v``.

    Not those that are free now: a plan should not change from run to run.
    """
    found = [Path(file).read_text().strip() for file in _CONTAINER_LIMITS if Path(file).is_file()]
    limits = [psutil.virtual_memory().total, *(int(limit) for limit in found if limit.isdigit())]
    if hasattr(psutil, "RLIMIT_AS"):
        limits.append(psutil.Process().rlimit(psutil.RLIMIT_AS)[0])
    return min(limit for limit in limits if limit > 0)
