"""Held-out macro-F1 of VLAC under all 16 combinations of its options.

    python benchmarks/defaults.py CORPORA

CORPORA is a folder of NAME.csv.gz files with text and label columns. No set here is in the VLAC paper.
Word2Vec and the 30 concepts are fitted once a set, on its training part.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd
from samples import parts, sample
from sklearn.metrics import f1_score

from vectorduel import VLAC, LinearSVM, PooledEmbeddings
from vectorduel.features.text.documents import as_documents

SETS = ("ade", "banking77", "davidson_hate", "fake_br", "goemotions", "imdb")
OPTIONS = {
    "residuals": ("raw", "unit"),
    "residual_norm": (False, True),
    "intra_norm": (False, True),
    "idf": (False, True),
}


def measure(folder: Path, name: str) -> list[float]:
    train, test = parts(sample(folder, name, rows=3000, words=500_000))
    print(f"{name}: {len(train)} training and {len(test)} held-out texts", flush=True)
    seen, unseen = as_documents(train.texts), as_documents(test.texts)
    trained = PooledEmbeddings("word2vec").fit(seen).fitted_.embeddings
    scores = []
    for values in product(*OPTIONS.values()):
        vlac = VLAC(trained, **dict(zip(OPTIONS, values, strict=True))).fit(seen)
        svm = LinearSVM(class_weight="balanced").fit(vlac.features(seen), train.labels)
        scores.append(100 * f1_score(test.labels, svm.predict(vlac.features(unseen)), average="macro"))
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    folder = parser.parse_args().corpora
    index = pd.MultiIndex.from_product(list(OPTIONS.values()), names=list(OPTIONS))
    table = pd.DataFrame({name: measure(folder, name) for name in SETS}, index)
    print(table.assign(mean=table.mean(axis=1)).round(1).to_string(sparsify=False))
    print("\nThe gain from each option, averaged over the other three:")
    gains = pd.DataFrame(
        {
            option: (table.xs(on, level=option) - table.xs(off, level=option)).mean()
            for option, (off, on) in OPTIONS.items()
        }
    ).T
    print(gains.assign(mean=gains.mean(axis=1)).round(1).to_string())


if __name__ == "__main__":
    main()
