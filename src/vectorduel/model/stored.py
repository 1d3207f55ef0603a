"""Model formats 2 and 3: a model as data. Reading it runs nothing from its folder.

``model.json`` describes the parts, and has a checksum of every other file and of itself. Arrays are in
``arrays.safetensors``, lists of words in ``words.json``, pretrained files under ``pretrained/``, and
scikit-learn objects in skops files. Format 3 adds the schema.
"""

import hashlib
import io
import json
import os
import shutil
import warnings
import zipfile
from collections.abc import Collection, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

from vectorduel import __version__
from vectorduel.model.kinds import KINDS, class_of, present_path
from vectorduel.model.model import Model
from vectorduel.model.packing import Packed
from vectorduel.utils.errors import InputError
from vectorduel.utils.files import sha256

FORMAT = 3
MANIFEST, _ARRAYS, _WORDS = "model.json", "arrays.safetensors", "words.json"
FLAIR = "flair"

_INSIDE_TREES = (
    "sklearn._loss._loss.CyExponentialLoss",
    "sklearn._loss._loss.CyHalfBinomialLoss",
    "sklearn._loss._loss.CyHalfMultinomialLoss",
    "sklearn._loss.link.HalfLogitLink",
    "sklearn._loss.link.IdentityLink",
    "sklearn._loss.link.Interval",
    "sklearn._loss.link.LogitLink",
    "sklearn._loss.link.MultinomialLogit",
    "sklearn._loss.loss.ExponentialLoss",
    "sklearn._loss.loss.HalfBinomialLoss",
    "sklearn._loss.loss.HalfMultinomialLoss",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.tree._tree.Tree",
)
"""The types that the built-in ensembles hold, beyond those that skops trusts."""


def write_model(model: Model, folder: Path) -> Packed:
    """Fill the new ``folder``. The result says which modules and distributions the model needs."""
    packed = Packed()
    described = packed.add(model, "model")
    contents = {_ARRAYS: save(packed.arrays), _WORDS: packed.word_file()}
    types: set[str] = set()
    for name, estimator in packed.estimators.items():
        contents[name], held = _as_skops(estimator)
        types.update(held)

    folder.mkdir(parents=True)
    checksums = {}
    for name, content in contents.items():
        (folder / name).write_bytes(content)
        checksums[name] = hashlib.sha256(content).hexdigest()
    for name, source in packed.folders.items():
        shutil.copytree(source, folder / "pretrained" / name, copy_function=link_or_copy)
        for path in sorted(path for path in source.rglob("*") if path.is_file()):
            checksums[f"pretrained/{name}/{path.relative_to(source).as_posix()}"] = _lasting_checksum(path)
    manifest = {
        "format": FORMAT,
        "release": __version__,
        "candidate": model.candidate,
        "classifier": model.classifier,
        "classes": list(model.target.classes),
        "pairs": model.schema.is_pair,
        "inputs": list(model.inputs.names),
        "trained_on_held_out": model.trained_on_held_out,
        "skops_types": sorted(types),
        "files": checksums,
        "model": described,
    }
    text = json.dumps(manifest | {"checksum": _checksum(manifest)}, indent=1, ensure_ascii=False) + "\n"
    (folder / MANIFEST).write_bytes(text.encode(errors="surrogatepass"))
    return packed


def read_stored(folder: Path, manifest: Mapping[str, Any], trusted: Collection[str] = ()) -> Model:
    """Check and load a model. ``trusted`` names ``flair``, and the types beyond scikit-learn's for skops."""
    if manifest["checksum"] != _checksum({key: manifest[key] for key in manifest if key != "checksum"}):
        raise damaged(folder, f"{MANIFEST} has changed")
    for name, checksum in manifest["files"].items():
        if not (folder / name).is_file():
            raise InputError(f"The model's file {folder / name} is missing. Copy the whole model folder.")
        if sha256(folder / name) != checksum:
            raise damaged(folder, f"{name} has changed")
    arrays, words = load((folder / _ARRAYS).read_bytes()), json.loads((folder / _WORDS).read_bytes())

    def build(described: Any) -> Any:
        match described:
            case list():
                return tuple(map(build, described))
            case {"kind": kind, **settings}:
                _check_kind(kind, manifest)
                check_pickle(kind, trusted)
                return class_of(kind)(**{str(name): build(value) for name, value in settings.items()})
            case {"array": name}:
                return arrays[name]
            case {"words": name}:
                return np.array(words[name], dtype=object)
            case {"pretrained": name}:
                return folder / "pretrained" / Path(name).name
            case {"skops": name}:
                return _from_skops(folder / Path(name).name, trusted)
        return described

    model: Model = build(manifest["model"])
    if hosted := model.scorer.hosted_models:
        sends = f"it sends each text to {' and '.join(hosted)}, at OPENAI_BASE_URL"
        warnings.warn(f"This model needs a service: {sends}.", stacklevel=2)
    return model


def check_pickle(kind: str, trusted: Collection[str]) -> None:
    """Refuse an untrusted Flair part. Its checkpoint is a pickle, which the first prediction would run."""
    if kind == FLAIR and FLAIR not in trusted:
        raise _untrusted("a Flair checkpoint, which is a pickle", [FLAIR])


def _untrusted(what: str, names: list[str]) -> InputError:
    return InputError(
        f"Loading this model would run code that is not vectorduel's: {what}. If you trust it, call "
        f"load_model(..., trusted={names}), or set VECTORDUEL_TRUSTED={','.join(names)} for a command."
    )


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"The model in {folder} is damaged ({cause}). Copy it again, or train it again.")


def link_or_copy(source: str, target: str) -> None:
    """Share a file that nobody changes: a hard link takes no space, and outlives the original."""
    try:
        os.link(os.path.realpath(source), target)
    except OSError:  # Another disk, or one without hard links.
        shutil.copyfile(source, target)


def _check_kind(kind: str, manifest: Mapping[str, Any]) -> None:
    if kind not in KINDS:
        raise InputError(
            f"vectorduel {manifest['release']} saved this model with a part, {kind!r}, that "
            f"{__version__} does not know. Upgrade vectorduel."
        )


def _checksum(manifest: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


@cache
def _lasting_checksum(path: Path) -> str:
    """The checksum of a pretrained file, which is large, never changes, and goes into many models."""
    return sha256(path)


def _as_skops(estimator: object) -> tuple[bytes, list[str]]:
    """The file, and the types in it that need trust. It is read back, as some faults show only then."""
    import skops.io

    try:
        content = skops.io.dumps(estimator)
        types = skops.io.get_untrusted_types(data=content)
        skops.io.loads(content, trusted=types)
    except Exception as error:  # A user's object can raise anything.
        raise InputError(
            f"{type(estimator).__name__} cannot be saved as data ({type(error).__name__}: {error}). "
            "Define its functions and classes at the top of a module, or pickle result.model yourself."
        ) from error
    return content, types


def _from_skops(file: Path, trusted: Collection[str]) -> object:
    import skops.io

    types = skops.io.get_untrusted_types(file=file)
    if foreign := [name for name in types if name not in _INSIDE_TREES and name not in trusted]:
        raise _untrusted(", ".join(foreign), foreign)
    content = _with_present_paths(file)
    return skops.io.loads(content, trusted=skops.io.get_untrusted_types(data=content))


def _with_present_paths(file: Path) -> bytes:
    """A skops file in which each class of vectorduel goes by the path that it has today."""

    def moved(node: dict[str, Any]) -> dict[str, Any]:
        if "__loader__" in node:
            path = present_path(f"{node['__module__']}.{node['__class__']}")
            node["__module__"], _, node["__class__"] = path.rpartition(".")
        return node

    content = io.BytesIO()
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(content, "w") as new:
        for name in old.namelist():
            member = old.read(name)
            if name == "schema.json":
                member = json.dumps(json.loads(member, object_hook=moved)).encode()
            new.writestr(name, member)
    return content.getvalue()
