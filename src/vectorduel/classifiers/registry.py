"""The classifiers that a comparison can name."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.naive_bayes import ComplementNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC

from vectorduel.classifiers.logistic import Logistic
from vectorduel.classifiers.ridge import Ridge
from vectorduel.classifiers.svm import LinearSVM
from vectorduel.utils.errors import InputError, unknown


@dataclass(frozen=True)
class Classifier:
    """An entry of the registry."""

    description: str
    estimator: type[BaseEstimator]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Where the defaults differ from scikit-learn's."""
    ordinal: bool = False
    """Whether it is fitted for each cut of a scale, and not for each class."""


CLASSIFIERS = {
    "svm": Classifier("Linear SVM: the model of LinearSVC, fitted faster", LinearSVM),
    "linearsvc": Classifier("Linear SVM by scikit-learn's LinearSVC", LinearSVC),
    "logreg": Classifier("Logistic regression", Logistic, {"C": 10.0, "solver": "sdca"}),
    "ridge": Classifier("Ridge regression on the classes, with its penalty chosen by leave-one-out", Ridge),
    "forest": Classifier("Random forest", RandomForestClassifier),
    "boosting": Classifier(
        "Gradient boosting; slow with many classes or columns", GradientBoostingClassifier
    ),
    "adaboost": Classifier("AdaBoost on decision stumps", AdaBoostClassifier),
    "histboost": Classifier(
        "Histogram gradient boosting, for dense features", HistGradientBoostingClassifier
    ),
    "mlp": Classifier(
        "A neural network with one hidden layer of 100 units; slow with many columns",
        MLPClassifier,
        {"learning_rate_init": 0.01, "tol": 1e-3, "n_iter_no_change": 5},
    ),
    "naivebayes": Classifier("Complement naive Bayes, for features that are never negative", ComplementNB),
}
ORDINAL = "ordinal_"
CLASSIFIERS |= {
    ORDINAL + name: replace(
        CLASSIFIERS[name], description=f"For ordered labels: {name} for each cut of the scale", ordinal=True
    )
    for name in ("svm", "logreg", "ridge")
}


def lookup(name: str) -> Classifier:
    if name not in CLASSIFIERS:
        raise unknown("classifier", name, CLASSIFIERS)
    return CLASSIFIERS[name]


def make_classifier(name: str, settings: Mapping[str, Any], *, seed: int) -> BaseEstimator:
    """An unfitted, seeded estimator. ``settings`` may hold any parameter of its scikit-learn class."""
    classifier = lookup(name)
    estimator = classifier.estimator(**classifier.defaults)
    known = estimator.get_params(deep=False)
    for setting in settings:
        if setting not in known:
            raise unknown(f"{name} setting", setting, known)
    if "random_state" in known:
        estimator.set_params(random_state=seed)
    estimator.set_params(**settings)
    try:
        estimator._validate_params()
    except ValueError as error:
        raise InputError(f"Bad setting for {name}: {error}") from error
    return estimator
