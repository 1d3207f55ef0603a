"""Find the text representation and classifier for your labelled texts, and ship the model.

The names in ``__all__`` are the public Python surface. Everything in the sub-packages is private.
They load on first use, so that the command line starts without NumPy or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vectorduel.api.comparing import compare
    from vectorduel.api.evaluating import evaluate
    from vectorduel.api.models import load_model
    from vectorduel.classifiers.svm import LinearSVM
    from vectorduel.data.reading import read_corpus
    from vectorduel.features.methods.bag_of_concepts import BagOfConcepts
    from vectorduel.features.methods.pooled import PooledEmbeddings
    from vectorduel.features.methods.registry import make_vectorizer
    from vectorduel.features.methods.vlac import VLAC
    from vectorduel.features.text.tokenizer import Tokenizer
    from vectorduel.utils.errors import InputError

__version__ = "0.2.0"
__all__ = [
    "VLAC",
    "BagOfConcepts",
    "InputError",
    "LinearSVM",
    "PooledEmbeddings",
    "Tokenizer",
    "compare",
    "evaluate",
    "load_model",
    "make_vectorizer",
    "read_corpus",
]

_HOMES = {
    "VLAC": "features.methods.vlac",
    "BagOfConcepts": "features.methods.bag_of_concepts",
    "PooledEmbeddings": "features.methods.pooled",
    "make_vectorizer": "features.methods.registry",
    "LinearSVM": "classifiers.svm",
    "Tokenizer": "features.text.tokenizer",
    "InputError": "utils.errors",
    "compare": "api.comparing",
    "evaluate": "api.evaluating",
    "load_model": "api.models",
    "read_corpus": "data.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vectorduel' has no attribute {name!r}")
    return getattr(import_module(f"vectorduel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
