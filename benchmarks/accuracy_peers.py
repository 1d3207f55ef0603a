"""The peers of accuracy.py. Each is fitted on the training part, and labels the held-out part."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from vectorduel import Tokenizer
from vectorduel.data.corpus import Corpus

Predict = Callable[[Corpus, Corpus], list[str]]


def by_tfidf(train: Corpus, test: Corpus, class_weight: str | None = None) -> list[str]:
    pipeline = make_pipeline(TfidfVectorizer(), LinearSVC(class_weight=class_weight, random_state=0))
    return pipeline.fit(train.texts, train.labels).predict(test.texts).tolist()


def by_fasttext(train: Corpus, test: Corpus) -> list[str]:
    """At a learning rate of 1. At its default of 0.1, so few texts teach it next to nothing."""
    import fasttext

    classes, y = np.unique(train.labels, return_inverse=True)
    seen, unseen = ([" ".join(words) for words in Tokenizer()(part.texts).lists()] for part in (train, test))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "train.txt")
        file.write_text("".join(f"__label__{c} {text}\n" for c, text in zip(y, seen, strict=True)), "utf-8")
        # 12 threads are its command line's default. With fewer than 11 it leaves weights uninitialised.
        model = fasttext.train_supervised(str(file), epoch=25, lr=1.0, thread=12, verbose=0)
    return [classes[int(labels[0].removeprefix("__label__"))] for labels in model.predict(unseen)[0]]


@cache
def sentence_transformers() -> Predict:
    """The model of its quickstart, and a class-weighted logistic regression with C tuned on 3 folds."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")

    def predict(train: Corpus, test: Corpus) -> list[str]:
        head = LogisticRegression(class_weight="balanced", max_iter=1000)
        search = GridSearchCV(head, {"C": [1, 10, 100]}, scoring="f1_macro", cv=3)
        search.fit(model.encode(list(train.texts)), train.labels)
        return search.predict(model.encode(list(test.texts))).tolist()

    return predict


# Each entry loads what its peer needs, outside the time that is measured.
PEERS: dict[str, Callable[[], Predict]] = {
    "tfidf": lambda: by_tfidf,
    "tfidf_balanced": lambda: partial(by_tfidf, class_weight="balanced"),
    "fasttext": lambda: by_fasttext,
    "sentence_transformers": sentence_transformers,
}
