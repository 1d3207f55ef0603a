"""Why some cells of the VLAC paper's Table 3 differ from ours. See docs/vlac.md.

python benchmarks/vlac_gaps.py solver     # Bag-of-Words on 20 Newsgroups: our SVM beside LinearSVC
python benchmarks/vlac_gaps.py counts     # Bag-of-Words with other folds, and with more regularisation
python benchmarks/vlac_gaps.py vectors    # the same methods on Word2Vec with gensim's default training
python benchmarks/vlac_gaps.py split      # TF-IDF on the standard splits, without the paper's preprocessing
"""

import argparse
import time
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from vectorduel import LinearSVM, Tokenizer, make_vectorizer, read_corpus
from vectorduel.engine.running import run_on_threads
from vectorduel.selection.config import load_config
from vectorduel.selection.search.exhaustive import exhaustive
from vectorduel.selection.search.plan import make_plan
from vectorduel.selection.verdict.collecting import collect
from vectorduel.studies.vlac import paper_folds

STEMMED = {"stop_words": "english", "stem": "porter", "min_length": 3}
GENSIMS = "word2vec(dim=300,epochs=5,min_count=5,architecture=cbow)"


def features(name: str, candidate: str) -> tuple[Any, np.ndarray]:
    corpus, tokenizer = read_corpus(name), Tokenizer() if name == "webkb" else Tokenizer(**STEMMED)
    return make_vectorizer(candidate, tokenizer=tokenizer).fit_transform(corpus.texts), np.array(
        corpus.labels
    )


def solver() -> None:
    bow, y = features("20ng", "bow")
    (train, test), answers = next(StratifiedKFold(10).split(bow, y)), []
    LinearSVM(max_iter=1).fit(bow[::50], y[::50])  # Compiles both of its solvers.
    for svm in (LinearSVM(), LinearSVC(random_state=0)):
        with warnings.catch_warnings(record=True, action="always", category=ConvergenceWarning) as warned:
            start = time.process_time()
            answers.append(svm.fit(bow[train], y[train]).predict(bow[test]))
        print(
            f"First fold, {type(svm).__name__}: {balanced_accuracy_score(y[test], answers[-1]):.2%}, "
            f"{time.process_time() - start:.1f} CPU-seconds, {'not ' * bool(warned)}converged"
        )
    print(f"The same predictions: {np.mean(answers[0] == answers[1]):.1%}")


def counts() -> None:
    def show(title: str, X: Any, y: np.ndarray, C: float = 1.0, shuffle: bool = False) -> None:
        folds = StratifiedKFold(10, shuffle=shuffle, random_state=0 if shuffle else None)
        scores = cross_val_score(LinearSVC(C=C, random_state=0), X, y, cv=folds, scoring="balanced_accuracy")
        print(f"{title}: {scores.mean():.2%}", flush=True)

    for name in ("r8", "webkb", "20ng"):
        bow, y = features(name, "bow")
        show(f"{name}, counts, C = 0.01", bow, y, C=0.01)
        show(f"{name}, counts of unit length", normalize(bow), y)
    for candidate in ("bow", "tfidf"):
        show(f"20ng, {candidate}, shuffled folds", *features("20ng", candidate), shuffle=True)


def vectors() -> None:
    methods = ("mean(normalize=false)", "vlac(n_concepts=1)", "vlac(n_concepts=10)")
    candidates = [f"{method}:{GENSIMS}" for method in methods]
    config = load_config(candidates=candidates, classifiers=["svm"], tokenizer=STEMMED, balanced=False)
    for name in ("r8", "20ng"):
        corpus = replace(read_corpus(name), held_out=None)
        plan = make_plan(corpus, config, protocol="published", fold=paper_folds(corpus, 10), measure=False)
        for row in collect(plan, exhaustive(plan, run_on_threads)).leaderboard.itertuples():
            print(f"{name}, {row.candidate}: {row.balanced_accuracy:.2%}")


def split() -> None:
    for name in ("r8", "20ng"):
        corpus = read_corpus(name)
        train, test = (
            corpus.take(np.flatnonzero(np.array(corpus.held_out) == held)) for held in (False, True)
        )
        model = make_pipeline(make_vectorizer("tfidf"), LinearSVM()).fit(train.texts, train.labels)
        print(f"{name}: accuracy {model.score(test.texts, test.labels):.2%}")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (solver, counts, vectors, split)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("check", choices=checks)
    warnings.simplefilter("ignore", ConvergenceWarning)  # LinearSVC's, on counts. `solver` reports it.
    checks[parser.parse_args().check]()
