"""A model's parts, sorted into what each file of its folder holds."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np

from vectorduel.features.embeddings.base import Pretrained
from vectorduel.model.kinds import word_for


@dataclass
class Packed:
    """The arrays, words, folders and estimators of a model, which are too large for its JSON."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    words: dict[str, list[str]] = field(default_factory=dict)
    folders: dict[str, Path] = field(default_factory=dict)
    estimators: dict[str, object] = field(default_factory=dict)
    modules: set[str] = field(default_factory=set)
    """The modules of vectorduel that define the parts."""
    requirements: set[str] = field(default_factory=set)
    """The distributions that the parts need, beyond those that every model has."""
    _names: dict[int, str] = field(default_factory=dict)

    def add(self, value: Any, name: str) -> Any:
        """Describe a part as JSON, and keep its large values here under names that start with ``name``."""
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, tuple | list):
            return [self.add(item, f"{name}.{at}") for at, item in enumerate(value)]
        if isinstance(value, np.ndarray):
            name = self._names.setdefault(id(value), name)  # Parts may share their vectors.
            if value.dtype == object:
                self.words[name] = value.tolist()
                return {"words": name}
            self.arrays[name] = np.ascontiguousarray(value)
            return {"array": name}
        if (kind := word_for(value)) is None:
            self.estimators[file := f"estimator-{len(self.estimators)}.skops"] = value
            self.requirements |= {"scikit-learn", "skops"}
            return {"skops": file}
        self.modules.add(type(value).__module__)
        self.requirements.update(getattr(value, "requirements", ()))
        content = {"kind": kind}
        for part in fields(value):
            if isinstance(value, Pretrained) and part.name == "folder":
                self.folders[value.folder.name] = value.folder
                content["folder"] = {"pretrained": value.folder.name}  # type: ignore[assignment]
            else:
                content[part.name] = self.add(getattr(value, part.name), f"{name}.{part.name}")
        return content

    def word_file(self) -> bytes:
        return json.dumps(self.words, ensure_ascii=False, separators=(",", ":")).encode(
            errors="surrogatepass"
        )


def saved_size(part: object) -> int:
    """The bytes that a part takes in a model's folder. For an estimator, its pickle's size stands in."""
    import cloudpickle

    packed = Packed()
    packed.add(part, "model")
    files = (path for folder in packed.folders.values() for path in folder.rglob("*") if path.is_file())
    return (
        sum(array.nbytes for array in packed.arrays.values())
        + len(packed.word_file())
        + sum(path.stat().st_size for path in files)
        + sum(len(cloudpickle.dumps(estimator)) for estimator in packed.estimators.values())
    )
