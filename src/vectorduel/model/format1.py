"""Model format 1, which release 0.1.0 wrote: one pickle. This module turns it into today's objects.

The format is frozen, and this is the only place that knows it. Each class of that release is unpickled as a
bare record of its attributes. Only NumPy's arrays and scikit-learn's classes are let through as themselves.
"""

import pickle
from collections.abc import Collection
from pathlib import Path
from typing import IO, Any

import numpy as np

from vectorduel.classifiers.estimators import FittedClassifier
from vectorduel.classifiers.heads import Head, Linear
from vectorduel.features.methods.concepts_fitted import ConceptCounts, Concepts
from vectorduel.features.methods.embedded import WordWeights
from vectorduel.features.methods.pooled_fitted import Pooled
from vectorduel.features.methods.terms_fitted import Projected, Terms
from vectorduel.features.representation import Representation, SideBySide
from vectorduel.features.text.counts import CharNgrams, WordNgrams
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.features.text.vocabulary import Vocabulary
from vectorduel.model.kinds import class_of
from vectorduel.model.model import Model
from vectorduel.model.scorer import FeatureScorer
from vectorduel.model.stored import check_pickle
from vectorduel.task.calibration import Calibration
from vectorduel.task.inputs import OneText, TextPair
from vectorduel.task.target import OneLabel
from vectorduel.utils.errors import InputError

_PRETRAINED = {"MappedVectors": "vector_file", "Transformer": "transformer", "Elmo": "elmo", "Flair": "flair"}
_ONLY_READ = {"TfidfTransformer", "FeatureHasher", "LinearSVC", "LogisticRegression", "ComplementNB"}
"""scikit-learn's classes of which only the numbers are wanted, so that its version does not matter."""
_REBUILDERS = {
    *("_frombuffer", "_reconstruct", "scalar", "dtype", "ndarray", "float32", "float64"),
    *("__randomstate_ctor", "__bit_generator_ctor", "__generator_ctor", "MT19937", "PCG64", "SeedSequence"),
    "__pyx_unpickle_SeedSequence",
}


def read_format_1(folder: Path, trusted: Collection[str] = ()) -> Model:
    try:
        with (folder / "model.pkl").open("rb") as file:
            return _model(_Unpickler(file, folder, trusted).load())
    except (InputError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Unpickling damaged bytes can raise anything.
        raise InputError(
            f"Could not load the model in {folder} ({type(error).__name__}: {error}). Either its files are "
            "damaged, or it needs the library versions that its requirements.txt lists."
        ) from error


class _Record:
    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes], folder: Path, trusted: Collection[str]) -> None:
        super().__init__(file)
        self.folder, self.trusted = folder, trusted

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if package == "vectorduel" or (package == "sklearn" and name in _ONLY_READ):
            return type(name, (_Record,), {})
        if package == "numpy" and name in _REBUILDERS:
            return super().find_class(module, name)
        if package in ("sklearn", "_loss") and "." not in name:
            found = super().find_class("sklearn._loss._loss" if package == "_loss" else module, name)
            is_its_class = isinstance(found, type) and found.__module__.startswith(("sklearn.", "_loss"))
            if is_its_class or name.startswith("__pyx_unpickle_"):
                return found
        raise pickle.UnpicklingError(f"it holds {module}.{name}, which no model of this format does")

    def persistent_load(self, reference: tuple[type, str]) -> Any:
        kind, name = reference
        check_pickle(_PRETRAINED[kind.__name__], self.trusted)
        folder = self.folder / "pretrained" / name
        if not folder.is_dir():
            raise InputError(f"The model's vectors, {folder}, are missing. Copy the whole model folder.")
        return class_of(_PRETRAINED[kind.__name__])(folder)


def _model(old: Any) -> Model:
    inputs = TextPair((None, None)) if old.pairs else OneText((None,))
    representation = _representation(old.vectorizer.vectorizer_ if old.pairs else old.vectorizer)
    scorer = FeatureScorer(inputs, representation, _head(old.classifier, len(old.classes)))
    target, calibration = OneLabel(tuple(old.classes)), Calibration(**vars(old.calibration))
    return Model(old.candidate, old.classifier_name, target, scorer, calibration)


def _head(old: Any, n_classes: int) -> Head:
    if not isinstance(old, _Record):
        return FittedClassifier(n_classes, old.classes_, old)
    held = vars(old)
    if "feature_log_prob_" in held:
        return Linear.of_naive_bayes(n_classes, held["classes_"], held["feature_log_prob_"], clipped=True)
    return Linear.of(n_classes, held["classes_"], held["coef_"], held["intercept_"])


def _representation(old: Any) -> Representation:
    match type(old).__name__:
        case "Concatenation":
            return SideBySide(tuple(map(_representation, old.parts_)))
        case "TermWeights":
            return _terms(old)
        case "LSA":
            return Projected(_terms(old.terms_), old.projection_)
        case "HashedWords":
            return class_of("hashing")(_tokenizer(old.tokenizer), old.n_features, old.normalize)
        case "PooledEmbeddings":
            direction = getattr(old, "common_direction_", None)
            settings = {"pooling": old.pooling, "normalize": old.normalize, "common_direction": direction}
            return Pooled(word_weights=_word_weights(old), **settings, **_lookup(old))
        case "BagOfConcepts":
            return ConceptCounts(
                concepts=_concepts(old), idf=old.idf_, normalize=old.normalize, **_lookup(old)
            )
        case "VLAC":
            settings = {name: getattr(old, name) for name in ("residuals", "residual_norm", "intra_norm")}
            learnt = {"concepts": _concepts(old), "word_weights": _word_weights(old)}
            return class_of("vlac")(**settings, **learnt, **_lookup(old))
    raise ValueError(f"it holds {type(old).__name__}, which is no method")


def _terms(old: Any) -> Terms:
    tokenizer = _tokenizer(old.tokenizer)
    words = tokenizer if old.ngrams == 1 else WordNgrams(tokenizer, old.ngrams)
    analysis = CharNgrams(tokenizer.lowercase, old.ngrams) if old.characters else words
    idf = old.weighting_.idf_ if old.idf else None
    return Terms(analysis, Vocabulary(*old.vocabulary_.arguments), idf, old.sublinear)


def _tokenizer(old: Any) -> Tokenizer:
    return Tokenizer(**vars(old)) if old else Tokenizer()


def _lookup(old: Any) -> dict[str, Any]:
    embeddings = _embeddings(old.embeddings_)
    return {"embeddings": embeddings, "tokenizer": _tokenizer(old.tokenizer_), "coverage": old.coverage_}


def _embeddings(old: Any) -> Any:
    if not isinstance(old, _Record):
        return old
    held = vars(old)
    if "arguments" in held:
        return class_of("vectors")(*held["arguments"])
    return class_of("subword_vectors")(**held | {"words": _embeddings(held["words"])})


def _concepts(old: Any) -> Concepts:
    return Concepts(old.concepts_, tuple(np.array(words, object) for words in old.concept_words_))


def _word_weights(old: Any) -> WordWeights | None:
    weights = getattr(old, "word_weights_", None)
    return weights and WordWeights(Vocabulary(*weights.vocabulary.arguments), weights.weights)
