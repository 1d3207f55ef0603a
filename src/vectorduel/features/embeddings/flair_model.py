"""Flair's character language models, run by the flair package. Their checkpoints are pickles."""

import shutil
import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from vectorduel.features.embeddings.base import Pretrained, TokenVectors
from vectorduel.features.embeddings.folders import announce, cached_text, converted, is_built, manifest, root
from vectorduel.features.embeddings.windows import encode_words
from vectorduel.utils.credentials import signing_key
from vectorduel.utils.errors import InputError, Unavailable, require_extra

_CHECKPOINT = "model.pt"


class Flair(Pretrained):
    """The language model's state once it has read a word. One model reads in one direction."""

    @property
    def requirements(self) -> tuple[str, ...]:
        return "flair", "torch"

    @property
    def dim(self) -> int:
        return manifest(self.folder)["dim"]

    def encode(self, texts: Sequence[str]) -> TokenVectors:
        require_extra("flair", "flair")
        from flair.data import Sentence

        dim, model = self.dim, _opened(self.folder, manifest(self.folder)["lower"])

        def run(batch: list[list[str]]) -> list[np.ndarray]:
            sentences = model.embed([Sentence(words) for words in batch])
            return [np.stack([token.embedding.cpu().numpy() for token in tokens]) for tokens in sentences]

        return encode_words(texts, dim, run)


@lru_cache(maxsize=2)
def _opened(folder: Path, lower: bool) -> Any:
    from flair.embeddings import FlairEmbeddings

    return FlairEmbeddings(folder / _CHECKPOINT, is_lower=lower)


def load_flair(name: str) -> Flair:
    """Load a checkpoint by its path, or by one of Flair's own names, such as ``news-forward``."""
    require_extra("flair", "flair")
    path = Path(name).expanduser()
    if path.is_file():
        return _from_file(path)
    if path.suffix or len(path.parts) != 1 or path.exists():
        raise InputError(f"There is no Flair checkpoint at {path}. Give a file, or a name like news-forward.")
    key = f"flair {name} {signing_key()!r}"
    return Flair(root() / cached_text(key, lambda: _from_name(name).folder.name, is_built))


def _from_file(path: Path, lower: bool = False) -> Flair:
    """Copy and check a checkpoint. ``lower`` is for the few named models trained in lower case."""

    def write(copy: Path) -> dict[str, Any]:
        shutil.copyfile(path, copy / _CHECKPOINT)
        try:
            return {"dim": _opened.__wrapped__(copy, lower).embedding_length, "lower": lower}
        except Exception as error:  # Unpickling the wrong bytes can raise anything.
            raise InputError(
                f"{path} is not a Flair language model ({type(error).__name__}). "
                "Give a file that LanguageModel.save or Flair's LanguageModelTrainer wrote."
            ) from error

    # With the key in its name, a folder that came with the project is never taken for this copy, and run.
    return Flair(converted("flair-lower" if lower else "flair", {_CHECKPOINT: path}, write, signing_key()))


def _from_name(name: str) -> Flair:
    from flair.embeddings import FlairEmbeddings

    announce(f"Loading Flair's {name}, which Flair downloads on first use.")
    try:
        model = FlairEmbeddings(name)
    except OSError as error:  # The errors of requests are of this kind too.
        raise Unavailable(
            f"Flair could not download {name} ({type(error).__name__}). "
            "Try again, or download its checkpoint elsewhere and write flair:PATH."
        ) from error
    except ValueError as error:
        raise InputError(f"Flair has no model {name!r}. Give a file, or a name like news-forward.") from error
    with tempfile.TemporaryDirectory() as folder:
        model.lm.save(Path(folder, _CHECKPOINT))
        return _from_file(Path(folder, _CHECKPOINT), model.is_lower)
