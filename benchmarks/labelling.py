"""Starting from class names, the labelling loop, and the list of wrong labels, on real texts.

    python benchmarks/labelling.py FIGURE CORPORA [SET ...]

CORPORA is a folder of NAME.csv.gz files with text and label columns. None of these sets had a say in the
methods. Scores are macro F1 in % on held-out rows. `errors` needs cleanlab.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from vectorduel import compare, make_vectorizer
from vectorduel.api.suggesting import suggest
from vectorduel.model.model import Model
from vectorduel.report.predictions import mistakes
from vectorduel.selection.recipes.names import ENGLISH_ENCODER

TOPICS = ("tagmynews_titles", "news_aggregator", "huffpost_headlines", "snips", "hwu64", "crisislex_t26")
SENTIMENT = ("senti4sd", "customer_reviews")
FOR_LABELS = ("news_aggregator", "snips", "hwu64", "tagmynews_titles", "crisislex_t26")
CHEAP = {"candidates": "ngrams+chars", "classifiers": "ridge"}
HELD_OUT, FIRST, ROUND, ROUNDS = 1000, 200, 100, 5
Row = dict[str, Any]


def load(file: Path, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Shuffled rows without repeats, and held-out ones. A label such as ``GetWeather`` is spelt as words."""
    table = pd.read_csv(file, dtype=str, usecols=["text", "label"]).dropna()
    table = table[~table.text.str.lower().duplicated()].sample(frac=1, random_state=seed, ignore_index=True)
    table["label"] = [re.sub("(?<=[a-z])(?=[A-Z])|_", " ", label).lower() for label in table.label]
    return table[HELD_OUT:], table[:HELD_OUT]


def macro_f1(test: pd.DataFrame, answers: Any) -> float:
    return 100 * f1_score(test.label, answers, average="macro", labels=test.label.unique())


def score(model: Model, test: pd.DataFrame) -> float:
    return macro_f1(test, model.predict(test.text))


def from_names(file: Path) -> Iterator[Row]:
    """2,000 texts and the bare names. Then 100 of the texts get labels, under the default preset."""
    rows, test = load(file, seed=0)
    classes, rows = sorted(rows.label.unique()), rows[:2000]
    encoder = make_vectorizer(f"mean:{ENGLISH_ENCODER}").fit(classes)
    cosines = encoder.transform(test.text.tolist()) @ encoder.transform(classes).T
    with_names = compare(rows.assign(label=rows.label[:100]).fillna(""), classes=classes, multi_label=False)
    yield {
        "cosine": macro_f1(test, np.array(classes)[cosines.argmax(axis=1)]),
        "names": score(compare(rows.text.tolist(), classes=classes).model, test),
        "100 labels": score(compare(rows[:100], multi_label=False).model, test),
        "and names": score(with_names.model, test),
        "chosen": with_names.verdict.recommended.candidate,
    }


def loop(file: Path) -> Iterator[Row]:
    """Five rounds of ``suggest``, and how many random labels would give the last model's score."""
    for seed in range(2):
        rows, test = load(file, seed)
        pool, labelled, errors = rows[:6000], rows[:FIRST].assign(picked_by=""), []
        result = compare(labelled, text="text", label="label", **CHEAP)
        for _ in range(ROUNDS):
            picked = suggest(result.model, pool.text.reset_index(), count=ROUND).table
            new = pool.loc[picked["index"].astype(int)].assign(picked_by=picked.picked_by.tolist())
            labelled = pd.concat([labelled, new])
            result = compare(labelled, text="text", label="label", **CHEAP)
            errors.append(100 * result.verdict.expected.score - score(result.model, test))
        sizes = [400, 700, 1000, 1400, 2000]
        curve = [score(compare(pool[:size], folds=2, **CHEAP).model, test) for size in sizes]
        reached = score(result.model, test)
        needed = np.interp(reached, np.maximum.accumulate(curve), sizes)
        yield {
            "score": reached,
            "at random": curve[1],
            "fewer labels, %": 100 * (1 - len(labelled) / needed),
            "expected less held out": np.mean(errors),
            "its mean size": np.mean(np.abs(errors)),
            "its largest size": np.max(np.abs(errors)),
        }


def planted_errors(file: Path) -> Iterator[Row]:
    """240 of 3,000 labels are changed. Each list is cut to the length of cleanlab's."""
    from cleanlab.filter import find_label_issues

    rows, random = load(file, seed=0)[0][:3000].reset_index(drop=True), np.random.default_rng(0)
    classes, planted = rows.label.unique(), random.permutation(len(rows))[:240]
    rows.loc[planted, "label"] = [random.choice(classes[classes != old]) for old in rows.label[planted]]
    verdict = compare(rows, **CHEAP).verdict
    comparison, raw = verdict.comparison, verdict.recommended.raw_scores
    probabilities = comparison.problem.calibration(raw, comparison.metric).probabilities(raw)
    theirs = find_label_issues(
        comparison.y, probabilities, return_indices_ranked_by="self_confidence", n_jobs=1
    )
    ours = mistakes(verdict).index[: len(theirs)]
    yield {
        "listed": len(theirs),
        "ours": np.isin(ours, planted).sum(),
        "cleanlab": np.isin(theirs, planted).sum(),
    }


FIGURES = {
    "names": (from_names, TOPICS + SENTIMENT),
    "loop": (loop, FOR_LABELS[:4]),
    "errors": (planted_errors, FOR_LABELS),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figure", choices=FIGURES)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("sets", nargs="*")
    options = parser.parse_args()
    measure, sets = FIGURES[options.figure]
    for number, name in enumerate(options.sets or sets):
        rows = pd.DataFrame(measure(options.corpora / f"{name}.csv.gz")).assign(set=name).set_index("set")
        print(rows.round(1).to_csv(header=not number), end="", flush=True)


if __name__ == "__main__":
    main()
