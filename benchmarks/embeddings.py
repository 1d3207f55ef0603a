"""Word vectors: our trainers against each other and gensim's, and a large file against gensim.

python benchmarks/embeddings.py word2vec CORPORA  # Word2Vec against gensim's, under VLAC
python benchmarks/embeddings.py glove    # GloVe against Word2Vec under VLAC, on R8's standard split
python benchmarks/embeddings.py large    # the cost of a made-up file of 3 million words
"""

import argparse
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from vectorduel.features.embeddings.glove import GloVe
from vectorduel.features.embeddings.sources import load_embeddings
from vectorduel.features.embeddings.word2vec import Word2Vec

WORDS, DIM, LOOKED_UP = 3_000_000, 16, 50_000


def word2vec(corpora: Path) -> None:
    import pandas as pd
    from gensim import models
    from sklearn.metrics import f1_score

    from vectorduel import VLAC, LinearSVM, Tokenizer

    Word2Vec(epochs=1).train(Tokenizer()(["to compile it"]), 0)
    print("macro F1 and CPU seconds, as the mean of two seeds")
    for name, rows in {"bbc_news": 700, "webkb": 1000, "ag_news_test": 3500, "trec": 3500}.items():
        table = pd.read_csv(corpora / f"{name}.csv.gz", keep_default_na=False).sample(frac=1, random_state=0)
        train, test = table[:rows], table[rows : rows + 2000]
        tokens, found = Tokenizer()(list(train["text"])), []
        texts = [tokens.words[ids].tolist() for ids in np.split(tokens.ids, tokens.offsets[1:-1])]
        settings = {"sg": 1, "epochs": Word2Vec().passes(tokens, 9), "min_count": 1, "workers": 1}
        for trainer, seed in product(("ours", "gensim"), (0, 1)):
            start = time.process_time()
            if trainer == "ours":
                vectors = Word2Vec().train(tokens, seed)
            else:
                vectors = models.Word2Vec(texts, seed=seed, **settings).wv
            seconds, vlac = time.process_time() - start, VLAC(vectors, n_concepts=10).fit(train["text"])
            head = LinearSVM().fit(vlac.transform(train["text"]), train["label"])
            score = f1_score(test["label"], head.predict(vlac.transform(test["text"])), average="macro")
            found.append({"trainer": trainer, "score": 100 * score, "seconds": seconds})
        print(name, pd.DataFrame(found).groupby("trainer").mean().round(1).to_dict("index"), flush=True)


def glove() -> None:
    from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score

    from vectorduel import VLAC, LinearSVM, Tokenizer, read_corpus

    corpus = read_corpus("r8")
    train, test = (corpus.take(np.flatnonzero(np.array(corpus.held_out) == held)) for held in (False, True))
    tokens = Tokenizer()(train.texts)
    vectors, losses = GloVe().train_with_losses(tokens, 0)
    print(f"{len(train)} training and {len(test)} test texts. GloVe's loss by epoch:", np.round(losses, 4))
    for name, table in (("glove", vectors), ("word2vec", Word2Vec().train(tokens, 0))):
        vlac = VLAC(embeddings=table, n_concepts=30).fit(train.texts)
        found = LinearSVM().fit(vlac.transform(train.texts), train.labels).predict(vlac.transform(test.texts))
        print(
            f"{name:9} accuracy {accuracy_score(test.labels, found):.2%}, "
            f"balanced accuracy {balanced_accuracy_score(test.labels, found):.2%}, "
            f"macro-F1 {f1_score(test.labels, found, average='macro'):.2%}"
        )


def large() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["VECTORDUEL_HOME"] = folder
        path, random = Path(folder, "large.bin"), np.random.default_rng(0)
        with path.open("wb") as file:
            file.write(b"%d %d\n" % (WORDS, DIM))
            for start in range(0, WORDS, 10_000):
                rows = enumerate(random.random((10_000, DIM), np.float32), start)
                file.writelines(_word(i).encode() + b" " + row.tobytes() for i, row in rows)
        for label, peer in (("first use", False), ("later use", False), ("gensim, every use", True)):
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                seconds, megabytes = fresh.submit(_cost, path, peer).result()
            print(f"{label:18} {seconds:6.2f} CPU-seconds, peak memory +{megabytes:.0f} MB")


def _word(number: int) -> str:
    return f"Word{number}" if number % 2 else f"word{number}"


def _cost(path: Path, peer: bool) -> tuple[float, float]:
    """Of loading the file and looking words up, without imports. Memory includes mapped pages (Linux)."""
    from gensim.models import KeyedVectors

    words = [_word(i) for i in np.random.default_rng(1).integers(WORDS, size=LOOKED_UP)]
    start, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    if peer:
        vectors = KeyedVectors.load_word2vec_format(path, binary=True)[words]
    else:
        vectors = load_embeddings(path).lookup(words)
    assert vectors.any(axis=1).all()
    return time.process_time() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1e3


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figure", choices=["word2vec", "glove", "large"])
    parser.add_argument("corpora", type=Path, nargs="?")
    options = parser.parse_args()
    {"word2vec": lambda: word2vec(options.corpora), "glove": glove, "large": large}[options.figure]()
