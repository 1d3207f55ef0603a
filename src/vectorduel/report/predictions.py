"""One model's predictions as tables: row by row, and class by class."""

from typing import Any

import numpy as np
import pandas as pd

from vectorduel.selection.verdict.answers import Predictions
from vectorduel.selection.verdict.choice import Choice
from vectorduel.selection.verdict.comparison import Comparison
from vectorduel.selection.verdict.wrong_labels import label_probabilities


def predictions(comparison: Comparison, answers: Predictions | None) -> pd.DataFrame:
    """A row for each answer, indexed by its position in the corpus. No rows without answers."""
    target, rows = comparison.target, answers.rows if answers else np.arange(0)
    scored = comparison.corpus.take(rows.tolist())
    columns = {
        "row": rows + 1 if scored.row_numbers is None else scored.row_numbers,
        "id": scored.ids,
        "fold": comparison.fold[rows],
        "label": target.as_cells(comparison.y[rows]),
        "prediction": target.as_cells(answers.decided) if answers else [],
        "confidence": answers.confidence if answers else [],
        "text": scored.texts,
        "text_pair": scored.text_pairs,
        "file": scored.row_files if len(set(scored.row_files or ())) > 1 else None,
    }
    return pd.DataFrame({name: values for name, values in columns.items() if values is not None}, index=rows)


def mistakes(verdict: Choice) -> pd.DataFrame:
    """The ``predictions`` that differ from their label. The label that is least likely comes first."""
    comparison, answers, entry = verdict.comparison, verdict.answers, verdict.recommended or verdict.best
    table = predictions(comparison, answers).drop(columns="fold")
    if answers is None or entry is None:
        return table.assign(label_probability=0.0)
    table["label_probability"] = label_probabilities(comparison, entry, answers.rows)
    return table[~answers.right].sort_values("label_probability", kind="stable")


def per_class(comparison: Comparison, answers: Predictions) -> pd.DataFrame:
    """Precision, recall and F1 over all folds together; in their order, or else the weakest first."""
    scores = comparison.target.by_class(comparison.y[answers.rows], answers.decided)
    table = pd.DataFrame({"label": comparison.classes, **scores})
    table = table[table["texts"] > 0]
    return table if comparison.target.in_order else table.sort_values("f1", kind="stable")


def confusion(comparison: Comparison, answers: Predictions) -> np.ndarray:
    """A row for each true class, and a column for each predicted one."""
    counts = np.zeros((len(comparison.classes),) * 2, dtype=int)
    np.add.at(counts, (comparison.y[answers.rows], answers.decided), 1)
    return counts


def confused_pairs(counts: np.ndarray, classes: list[str]) -> list[dict[str, Any]]:
    """Each label with each class that it was taken for, the commonest first."""
    texts = counts.sum(axis=1)
    pairs = [
        {
            "label": classes[label],
            "taken_for": classes[other],
            "times": int(counts[label, other]),
            "share": counts[label, other] / texts[label],
        }
        for label, other in np.argwhere(counts)
        if label != other
    ]
    return sorted(pairs, key=lambda pair: (-pair["times"], -pair["share"]))
