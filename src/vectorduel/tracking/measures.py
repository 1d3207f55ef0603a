"""A comparison's settings and scores, as MLflow's parameters and metrics."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from mlflow.entities import Dataset, DatasetInput, InputTag, Param

from vectorduel.data.corpus import Corpus
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.utils.credentials import without_secrets

Measure = tuple[str, float, int]
"""Key, value and step."""

_MOST_CLASSES = 100


def valid_key(name: str) -> str:
    """The name if MLflow takes it as a key. If not, the nearest that it takes, with a digest of the name."""
    if re.fullmatch(r"[\w\-]([\w\-. ]{0,198}[\w\-])?", name):
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return re.sub(r"[^\w\-]", "_", name[:100]) + f"-{digest}"


def params(settings: Mapping[str, Any]) -> list[Param]:
    """Nested settings get dotted keys. Those that are ``None`` were not set, and are left out."""
    return [
        Param(valid_key(key), without_secrets(text)[:6000]) for key, text in dict(_flat(settings)).items()
    ]


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple):
            yield f"{prefix}{key}", json.dumps(value, ensure_ascii=False, default=str)
        elif value is not None:
            yield f"{prefix}{key}", str(value)


def dataset(corpus: Corpus) -> DatasetInput:
    classes = {label for labels in corpus.label_sets for label in labels}
    profile = json.dumps({"num_rows": len(corpus), "num_classes": len(classes)})
    source = json.dumps({"uri": corpus.name})
    record = Dataset(corpus.name[:500], corpus.digest, "local", source, profile=profile)
    return DatasetInput(record, [InputTag("mlflow.data.context", "cross-validation")])


def means(comparison: Comparison, entry: Pairing) -> list[Measure]:
    """The numbers in the entry's row of the leaderboard.

    The scores of one with fewer folds than the best are ``partial/<metric>``, so that sorting by a metric
    does not set them among those from all folds.
    """
    row = _numbers(comparison.leaderboard, entry).iloc[0]
    behind = len(entry.fit_seconds) < len(comparison.ranked[0].fit_seconds)
    partial = {*comparison.target.metrics, "ci_low", "ci_high"} if behind else set()
    return [
        (f"partial/{key}" if key in partial else str(key), float(value), 0)
        for key, value in row.items()
        if np.isfinite(value)
    ]


def by_fold(comparison: Comparison, entry: Pairing) -> list[Measure]:
    """``fold/<metric>``, with the fold as the step.

    MLflow's tables show a metric's last step, so the leaderboard's value follows as one more.
    """
    table = _numbers(comparison.scores, entry).set_index("fold")
    table.loc[comparison.n_folds] = _numbers(comparison.leaderboard, entry).iloc[0]
    return [
        (f"fold/{key}", float(value), int(fold))
        for key, column in table.items()
        for fold, value in column.items()
        if np.isfinite(value)
    ]


def status(entry: Pairing) -> dict[str, str]:
    """A child run's tags: the leaderboard's ``status``, and under ``stopped`` the reason."""
    if entry.stopped:
        return {"status": "stopped", "stopped": without_secrets(entry.stopped)[:5000]}
    return {"status": "finished"}


def held_out(verdict: Verdict) -> list[Measure]:
    scores = verdict.held_out_scores.items()
    return [(f"held_out/{key}", float(value), 0) for key, value in scores if np.isfinite(value)]


def class_keys(comparison: Comparison) -> dict[str, str]:
    """Each class's metric key. A comparison with very many classes has them only in its report."""
    classes = comparison.classes if len(comparison.classes) <= _MOST_CLASSES else ()
    return {name: f"class_f1/{valid_key(name)}" for name in classes}


def by_class(comparison: Comparison, entry: Pairing) -> list[Measure]:
    """Each class's F1 over all out-of-fold predictions."""
    scored, target = comparison.rows_of(entry), comparison.target
    table = target.by_class(comparison.y[scored], target.decide(entry.scores_of(scored)))
    keys = class_keys(comparison).values()
    return [(key, float(table["f1"][at]), 0) for at, key in enumerate(keys) if table["texts"][at]]


def _numbers(table: pd.DataFrame, entry: Pairing) -> pd.DataFrame:
    rows = (table["candidate"] == entry.candidate) & (table["classifier"] == entry.classifier)
    return table[rows].select_dtypes("number")
