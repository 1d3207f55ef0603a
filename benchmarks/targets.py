"""Ordered labels and category trees, against a flat model and HiClass, on held-out rows.

    python benchmarks/targets.py DATA [--cases A,B] [--sample ROWS]

DATA holds tasks/ and corpora/, with the public sets as NAME.csv.gz. A set's own test rows are held out, or
else three tenths. Every run has the candidate ngrams+chars, and three folds. HiClass must be installed.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score, f1_score, mean_absolute_error
from sklearn.svm import LinearSVC

from vectorduel import compare, make_vectorizer
from vectorduel.api.result import Result
from vectorduel.report.predictions import predictions

COMMON: dict[str, Any] = {"candidates": "ngrams+chars", "folds": 3, "search": "race"}
ORDERS = {
    "tasks/zomato_stars": "1,2,3,4,5",
    "corpora/liar": "pants-fire,false,barely-true,half-true,mostly-true,true",
    "corpora/self_driving_tweets": "very negative,slightly negative,neutral,slightly positive,very positive",
}
TREES = ("tasks/hwu64_levels", "tasks/trec_levels")
PRECISION = 0.95


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def ordered(path: Path, order: list[str], sample: int) -> dict[str, Any]:
    table = read(path).rename(columns={"stars": "label"})
    table, figures = table[table["label"].isin(order)], {}
    runs = {"flat": {}, "flat, by accuracy": {"metric": "accuracy"}, "ordered": {"order": order}}
    for name, options in runs.items():
        verdict = compare(table, holdout=0.3, sample=sample, **COMMON, **options).verdict
        written = predictions(verdict.comparison, verdict.held_out_answers)
        true, given = (written[side].map(order.index) for side in ("label", "prediction"))
        figures[name] = {
            "classifier": verdict.recommended.classifier,
            "mae": mean_absolute_error(true, given),
            "qwk": cohen_kappa_score(true, given, weights="quadratic"),
            "macro_f1": verdict.held_out_scores["macro_f1"],
            "rows": len(true),
        }
    figures["ordered"] |= {
        "expected_mae": verdict.expected.score,
        "qwk_less_scikit_learns": verdict.held_out_scores["qwk"] - figures["ordered"]["qwk"],
    }
    return figures


def tree(path: Path) -> dict[str, Any]:
    table, options = read(path), COMMON | {"classifiers": "svm", "target_precision": PRECISION}
    flat = compare(table, text="text", label="level_2", **options)
    ours = compare(table, text="text", levels="level_1,level_2", **options)
    problem = ours.verdict.comparison.problem
    assert (problem.fold == flat.verdict.comparison.fold).all()
    held_out, answers = table.iloc[problem.final.test], ours.verdict.held_out_answers
    paths = set(table["level_1"] + " > " + table["level_2"]) | set(table["level_1"]) | {""}
    right, confidence = (own[:, 0] for own in answers.levels)
    bins = np.minimum(confidence * 10, 9).astype(int)
    further = {
        "outside_the_tree": len(set(ours.model.predict(held_out)) - paths),
        "level_1_accuracy": ours.leaderboard["level_1_accuracy"][0],
        "level_1_calibration_error": np.abs(np.bincount(bins, confidence - right)).sum() / len(right),
        "whole_paths": np.mean(answers.confidence >= (ours.model.routing.min_confidence or np.inf)),
    }
    return {"flat": routed(flat), "tree": routed(ours) | further, "hiclass": hiclass(table, problem.splits)}


def routed(result: Result) -> dict[str, Any]:
    """The leaves' scores in the folds, and what the saved threshold gives on the held-out rows."""
    level = result.verdict.thresholds.get(PRECISION)
    return {
        **{name: result.leaderboard[name][0] for name in ("accuracy", "macro_f1")},
        "held_out_accuracy": result.verdict.held_out_scores["accuracy"],
        "answered": level.held_out.coverage if level else 0,
        "precision": level and level.held_out.precision,
    }


def hiclass(table: pd.DataFrame, splits: Any) -> dict[str, float]:
    """One classifier for each parent, with the same folds, features and class weights."""
    from hiclass import LocalClassifierPerParentNode

    y, true, given = table[["level_1", "level_2"]].to_numpy(str), [], []
    for split in splits:
        vectorizer = make_vectorizer(COMMON["candidates"])
        features = vectorizer.fit_transform(table["text"].iloc[split.train].tolist())
        model = LocalClassifierPerParentNode(LinearSVC(class_weight="balanced")).fit(features, y[split.train])
        given.append(model.predict(vectorizer.transform(table["text"].iloc[split.test].tolist())))
        true.append(y[split.test])
    true, given = np.concatenate(true), np.concatenate(given)
    return {
        "accuracy": np.mean(true[:, 1] == given[:, 1]),
        "macro_f1": f1_score(true[:, 1], given[:, 1], average="macro"),
        "level_1_accuracy": np.mean(true[:, 0] == given[:, 0]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", default=",".join([*ORDERS, *TREES]))
    parser.add_argument("--sample", type=int, default=3500, help="Training rows of an ordered set.")
    arguments = parser.parse_args()
    for name in arguments.cases.split(","):
        path = arguments.data / f"{name}.csv.gz"
        figures = ordered(path, ORDERS[name].split(","), arguments.sample) if name in ORDERS else tree(path)
        for run, own in figures.items():
            rounded = {
                key: round(value, 4) if isinstance(value, float) else value for key, value in own.items()
            }
            print(name, run, json.dumps(rounded), flush=True)


if __name__ == "__main__":
    main()
