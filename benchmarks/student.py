"""How much of the gap from n-grams to a slow teacher a student closes, and how fast it is.

    python benchmarks/student.py CORPORA [--sets A,B] [--teacher CANDIDATE]

CORPORA is a folder of NAME.csv.gz files with text and label columns. Repeated texts go, and random rows give
1,000 labelled texts and 4,000 unlabelled ones. Scores are macro F1 over five folds. "shuffled" is the
student's accuracy on shuffled labels, and "commonest" the share of the largest class.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from vectorduel import compare

SETS = "trec,banking77,airline_tweets,subjectivity,clickbait"
LABELLED, UNLABELLED, CHEAP = 1000, 4000, "ngrams+chars"


def measure(file: Path, teacher: str) -> dict[str, float]:
    table = pd.read_csv(file, dtype=str, keep_default_na=False).drop_duplicates("text")
    table = table.sample(LABELLED + UNLABELLED, random_state=0)
    texts, labels = table["text"].tolist(), table["label"].tolist()[:LABELLED]
    options = {"classifiers": "ridge", "unlabelled": texts[LABELLED:]}
    student = f"student:{teacher}"
    board = compare(texts[:LABELLED], label=labels, candidates=[CHEAP, teacher], **options).leaderboard
    board = board.set_index("candidate")
    cheap, taught, slow = 100 * board["macro_f1"][[CHEAP, student, teacher]]
    shuffled = np.random.default_rng(0).permutation(labels).tolist()
    by_chance = compare(
        texts[:LABELLED], label=shuffled, candidates=[student], folds=2, **options
    ).leaderboard
    return {
        "n-grams": cheap,
        "student": taught,
        "teacher": slow,
        "closed": 100 * (taught - cheap) / (slow - cheap),
        **{f"{name}_ms": board[f"{name}_ms"][student] for name in ("latency", "request")},
        "teacher_request_ms": board["request_ms"][teacher],
        "shuffled": 100 * by_chance["accuracy"][0],
        "commonest": 100 * pd.Series(labels).value_counts(normalize=True).max(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--sets", default=SETS)
    parser.add_argument("--teacher", default="ngrams+chars+layers(weight=1.5):minilm")
    arguments = parser.parse_args()
    for number, name in enumerate(arguments.sets.split(",")):
        row = pd.DataFrame([measure(arguments.corpora / f"{name}.csv.gz", arguments.teacher)], [name])
        print(row.round(2).to_csv(header=not number), end="", flush=True)


if __name__ == "__main__":
    main()
