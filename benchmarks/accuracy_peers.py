"""The peers of accuracy.py. Each is fitted on the training part, and labels the held-out part."""

from collections.abc import Callable
from functools import cache, partial

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from vectorduel.data.corpus import Corpus

Predict = Callable[[Corpus, Corpus], list[str]]


def joined(corpus: Corpus) -> list[str]:
    """The peers read a pair as one text."""
    return list(map(" ".join, zip(*corpus.sides, strict=True)))


def by_tfidf(train: Corpus, test: Corpus, class_weight: str | None = None) -> list[str]:
    pipeline = make_pipeline(TfidfVectorizer(), LinearSVC(class_weight=class_weight, random_state=0))
    return pipeline.fit(joined(train), train.labels).predict(joined(test)).tolist()


@cache
def sentence_transformers() -> Predict:
    """The model of its quickstart, and a class-weighted logistic regression with C tuned on 3 folds."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")

    def predict(train: Corpus, test: Corpus) -> list[str]:
        head = LogisticRegression(class_weight="balanced", max_iter=1000)
        search = GridSearchCV(head, {"C": [1, 10, 100]}, scoring="f1_macro", cv=3)
        search.fit(model.encode(joined(train)), train.labels)
        return search.predict(model.encode(joined(test))).tolist()

    return predict


# Each entry loads what its peer needs, outside the time that is measured.
PEERS: dict[str, Callable[[], Predict]] = {
    "tfidf": lambda: by_tfidf,
    "tfidf_balanced": lambda: partial(by_tfidf, class_weight="balanced"),
    "sentence_transformers": sentence_transformers,
}
