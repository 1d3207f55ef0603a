"""The figures of docs/performance.md for transformers. CORPORA is as for accuracy.py.

pip install sentence-transformers
python benchmarks/embeddings_encoders.py agreement CORPORA   # real weights against sentence-transformers
python benchmarks/embeddings_encoders.py speed CORPORA       # CPU time against it, on one thread
python benchmarks/embeddings_encoders.py int8 CORPORA        # what int8 costs in macro-F1
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from samples import sample

from vectorduel.features.embeddings.sources import load_checkpoint, load_embeddings

FAMILIES = (
    "e5-small",
    "multilingual",
    "mpnet",
    "distilbert/distilbert-base-uncased",
    "FacebookAI/roberta-base",
)
INT8_SETS = (
    "tweeteval_emotion",
    "trec",
    "uci_sentences",
    "pros_cons",
    "crowdflower_emotion",
    "disaster_tweets",
)


def peer(name: str) -> Callable[[list[str]], np.ndarray]:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(1)
    checkpoint = load_checkpoint(name)
    model = SentenceTransformer(str(checkpoint.folder), device="cpu")
    return lambda texts: model.encode(texts, prompt=checkpoint.tokenization.prompt or None)


def agreement(corpora: Path) -> None:
    sets = {"uci_sentences": 6, "tweeteval_emotion": 6, "hatebr": 4}
    texts = [text for name, rows in sets.items() for text in sample(corpora, name, 200, 10**5).texts[:rows]]
    texts = [text.strip() for text in texts]  # As vectorduel does. RoBERTa has a token for an outer space.
    for name in FAMILIES:
        expected, line = peer(name)(texts), f"{name:36} {load_checkpoint(name).config['model_type']:12}"
        for precision in ("float32", "int8"):
            found = load_embeddings(f"{name}(precision={precision})").pool(texts)[:, : expected.shape[1]]
            line += f" {precision} {_cosines(found.astype(float), expected.astype(float)).min():.6f}"
        print(line, flush=True)


def speed(corpora: Path) -> None:
    """Both read the same tokens. They take turns, and the faster of two rounds counts."""
    ours, theirs = load_embeddings("e5-small").pool, peer("e5-small")
    for name, rows in (("tweeteval_emotion", 256), ("bbc_news", 32)):
        texts = list(sample(corpora, name, rows, 10**6).texts)
        ours(texts[:2]), theirs(texts[:2])
        own, other = np.min([[_seconds(run, texts) for run in (ours, theirs)] for _ in range(2)], axis=0)
        print(f"{len(texts)} of {name}: {own:.1f} against {other:.1f} CPU-seconds, ratio {own / other:.2f}")


def int8(corpora: Path) -> None:
    from vectorduel import compare

    candidates = {"int8": "layers:e5-small", "float32": "layers:e5-small(precision=float32)"}
    scores = {}
    for name in INT8_SETS:
        corpus = sample(corpora, name, 1000, 60_000)
        board = compare(
            corpus, candidates=list(candidates.values()), classifiers=["ridge"], search="exhaustive"
        ).leaderboard
        by_candidate = board.set_index("candidate")["macro_f1"]
        scores[name] = {key: 100 * by_candidate[candidate] for key, candidate in candidates.items()}
        print(name, scores[name], flush=True)
    cost = pd.DataFrame(scores).T.eval("float32 - int8")
    print(f"int8 costs {cost.mean():.2f} points on average, with a standard error of {cost.sem():.2f}")


def _cosines(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a * b).sum(axis=1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1)


def _seconds(run: Callable[[list[str]], Any], texts: list[str]) -> float:
    start = time.process_time()
    run(texts)
    return time.process_time() - start


if __name__ == "__main__":
    figures = {"agreement": agreement, "speed": speed, "int8": int8}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("figure", choices=figures)
    parser.add_argument("corpora", type=Path)
    options = parser.parse_args()
    os.environ.update(VECTORDUEL_THREADS="1", TOKENIZERS_PARALLELISM="false")
    warnings.filterwarnings("ignore", "Some texts have more than")
    figures[options.figure](options.corpora)
