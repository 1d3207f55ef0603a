"""Descriptions of code and settings that are the same in every process, and change when a result could."""

import uuid
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from importlib.metadata import version
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from vectorduel.features.embeddings.base import Pretrained
from vectorduel.utils.source import code_digest, digest, with_imports

_LIBRARIES = "gensim numba numpy onnxruntime pystemmer regex scikit-learn scipy tokenizers"
_VERSIONED = ("builtins", "_operator", "numpy", "scipy", "sklearn")


def describe(value: Any) -> str:
    """Describe a value and its class's code, for a cache key. An unknown kind gets a random key."""
    if value is None or isinstance(value, bool | int | float | str | np.generic):
        return repr(value)
    if isinstance(value, tuple | list):
        return f"[{','.join(map(describe, value))}]"
    if isinstance(value, Mapping):
        return "{" + ",".join(sorted(f"{describe(key)}:{describe(value[key])}" for key in value)) + "}"
    if hasattr(value, "__qualname__"):
        return _code(value)
    if isinstance(value, Pretrained):
        return _code(type(value)) + value.folder.name
    if isinstance(value, BaseEstimator):
        if type(value).__sklearn_clone__ is not BaseEstimator.__sklearn_clone__:
            return uuid.uuid4().hex  # Its settings do not tell what a clone keeps, such as a frozen fit.
        return _code(type(value)) + describe(value.get_params(deep=False))
    if is_dataclass(value):
        return _code(type(value)) + describe({part.name: getattr(value, part.name) for part in fields(value)})
    return uuid.uuid4().hex


def _code(definition: Any) -> str:
    """Describe a class or function. A user's own may have changed unseen, so it gets a random key."""
    module = getattr(definition, "__module__", None) or ""
    package, name = module.partition(".")[0], definition.__qualname__
    if not isinstance(getattr(definition, "__self__", None), ModuleType | None):  # A method of some object.
        return uuid.uuid4().hex
    if package == "vectorduel":
        return f"{name}@{_with_its_imports(module)}"
    return f"{module}.{name}@{_libraries()}" if package in _VERSIONED else uuid.uuid4().hex


@cache
def _libraries() -> str:
    return digest(" ".join(map(version, _LIBRARIES.split())))


@cache
def _with_its_imports(module: str) -> str:
    return digest(_libraries() + code_digest(with_imports([module])))
