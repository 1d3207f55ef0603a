"""Score many pairings once on samples of public sets, and order the candidates by what each adds.

    python benchmarks/portfolio.py                  # the order, from portfolio.csv
    python benchmarks/portfolio.py CORPORA [SET ...]  # first score these sets, or all of SETS, again

Each pairing learns from 600 rows and scores 600 others, in two halves. One half picks the best pairing of a
portfolio and the other scores it, so a candidate that only wins by luck adds nothing.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from vectorduel.data.reading import read_corpus
from vectorduel.engine.running import run_on_threads
from vectorduel.selection.config import load_config
from vectorduel.selection.presets import PRESETS
from vectorduel.selection.search.exhaustive import exhaustive
from vectorduel.selection.search.plan import make_plan
from vectorduel.task.splits import make_folds

TABLE, ROWS, MOST_WORDS = Path(__file__).with_suffix(".csv"), 1200, 60
SETS = ("trec", "banking77", "tweeteval_emotion", "huffpost_headlines", "ohsumed", "sick")
HALVES = ("first", "second")
CANDIDATES = (
    *("tfidf", "bow", "ngrams", "chars", "hashing", "lsa", "ngrams+chars"),
    *("mean:word2vec", "sif:word2vec", "boc:word2vec", "vlac:word2vec", "tfidf+vlac:word2vec"),
    *("mean:glove", "vlac:glove", "mean:fasttext", "vlac:fasttext", "ngrams+chars+vlac:fasttext"),
    *("mean:e5-small", "layers:e5-small", "ngrams+chars+layers(weight=1.5):e5-small"),
    *("mean:minilm(precision=int8)", "layers:minilm", "ngrams+chars+layers:e5-small+layers:minilm"),
)
CLASSIFIERS = ("svm", "logreg", "ridge", "naivebayes")
FOR_FORESTS = ("tfidf", "mean:e5-small", "ngrams+chars+layers(weight=1.5):e5-small")


def score(folder: Path, name: str) -> pd.DataFrame:
    """A row for each pairing. Texts are cut to ``MOST_WORDS``, as the length is a question of its own."""
    corpus = replace(read_corpus(folder / f"{name}.csv.gz", multi_label=False), held_out=None, name=name)
    corpus = corpus.take(np.random.default_rng(0).permutation(len(corpus))[:ROWS].tolist())
    if max(len(text.split()) for text in corpus.texts) > 2 * MOST_WORDS:
        corpus = replace(corpus, texts=[" ".join(text.split()[:MOST_WORDS]) for text in corpus.texts])
    quarter, rows = make_folds(corpus, 4, seed=0), []
    with TemporaryDirectory() as store:
        for candidates, classifiers in (CANDIDATES, CLASSIFIERS), (FOR_FORESTS, ["forest"]):
            config = load_config(candidates=candidates, classifiers=classifiers, store=store)
            plan = make_plan(corpus, config, fold=np.where(quarter < 2, 0, -1))
            for trial in exhaustive(plan, run_on_threads):
                assert trial.fit, trial.failure
                y, half = plan.problem.y[trial.split.test], quarter[trial.split.test]
                scores = [
                    100 * plan.problem.target.score("macro_f1", y[half == at], trial.fit.scores[half == at])
                    for at in (0, 1)
                ]
                names = name, trial.recipe.candidate, trial.recipe.classifier
                rows.append((*names, *np.round(scores, 1), trial.cost.seconds, trial.fit.latency_ms))
    columns = ["set", "candidate", "classifier", "first", "second", "seconds", "latency_ms"]
    return pd.DataFrame(rows, columns=columns).round(3)


def worth(table: pd.DataFrame, candidates: Sequence[str]) -> float:
    """The mean score of these candidates' pairing that the other half of the rows picks."""
    table = table[table["candidate"].isin(candidates)]
    picks = [table.loc[table.groupby("set")[by].idxmax(), other] for by, other in (HALVES, HALVES[::-1])]
    return float(pd.concat(picks).mean())


def greedy_order(table: pd.DataFrame) -> pd.DataFrame:
    """From ``tfidf`` on, the candidate that adds most to those before it, for its time and a second."""
    chosen, seconds = ["tfidf"], table.groupby("candidate")["seconds"].mean()
    while len(left := seconds.drop(chosen)):
        gains = pd.Series({name: worth(table, [*chosen, name]) for name in left.index}) - worth(table, chosen)
        chosen.append((gains / (1 + left)).idxmax())
    own = table.assign(score=table[list(HALVES)].mean(axis=1))
    best = own.groupby(["set", "candidate"])["score"].max().unstack()
    return pd.DataFrame(
        {
            "portfolio": [worth(table, chosen[: at + 1]) for at in range(len(chosen))],
            "alone": [worth(table, [name]) for name in chosen],
            "least gap to the top": best.rsub(best.max(axis=1), axis=0).min()[chosen],
            "seconds": seconds[chosen],
        },
        index=chosen,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path, nargs="?")
    parser.add_argument("sets", nargs="*", default=SETS)
    options = parser.parse_args()
    for name in options.sets if options.corpora else ():
        others = [pd.read_csv(TABLE).query("set != @name")] if TABLE.exists() else []
        pd.concat([*others, score(options.corpora, name)]).to_csv(TABLE, index=False)
        print(f"Scored {name}.", flush=True)
    table, standard = pd.read_csv(TABLE), PRESETS["standard"]
    print(greedy_order(table).round(1).to_string())
    print(f"\nstandard: {worth(table, standard.candidates):.1f}")
    print(f"With its candidates for many classes: {worth(table, standard.candidates_for(1000)):.1f}")


if __name__ == "__main__":
    main()
