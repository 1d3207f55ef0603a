"""Cross-validated macro-F1 with and without the one-off addresses, keys and numbers in the vocabulary.

    python benchmarks/one_offs.py CORPORA

CORPORA is a folder of NAME.csv.gz files with text and label columns. Each set gives up to 2,500 texts.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from vectorduel import LinearSVM, make_vectorizer

SETS = (
    *("sms_spam", "airline_tweets", "youtube_spam", "consumer_complaints", "disaster_tweets", "senti4sd"),
    *("financial_phrasebank", "ag_news_test"),
)


def score(candidate: str, rows: pd.DataFrame) -> float:
    pipeline = make_pipeline(make_vectorizer(candidate), LinearSVM(class_weight="balanced"))
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    predicted = cross_val_predict(pipeline, rows["text"].tolist(), rows["label"].tolist(), cv=folds)
    return 100 * f1_score(rows["label"].tolist(), predicted, average="macro")


def keep_all(terms: np.ndarray, *_: object) -> np.ndarray:
    return np.zeros(len(terms), bool)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    folder = parser.parse_args().corpora
    changes = pd.DataFrame(index=list(SETS), columns=["tfidf", "ngrams"], dtype=float)
    for name in SETS:
        rows = pd.read_csv(folder / f"{name}.csv.gz", dtype=str, keep_default_na=False)
        rows = rows.drop_duplicates("text")
        rows = rows.sample(min(len(rows), 2500), random_state=0)
        for candidate in changes:
            with patch("vectorduel.features.methods.terms.one_off_secrets", keep_all):
                with_them = score(candidate, rows)
            changes.loc[name, candidate] = score(candidate, rows) - with_them
    changes.loc["mean"] = changes.mean()
    print(f"Points gained by dropping them:\n{changes.round(2)}")


if __name__ == "__main__":
    main()
