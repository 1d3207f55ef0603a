"""Loading word vectors or an encoder from whatever a user gives as ``embeddings``."""

import os
import re
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from vectorduel.features.embeddings.base import EmbeddingsSource, Encoder, Pretrained, WordVectors
from vectorduel.features.embeddings.checkpoints import Checkpoint
from vectorduel.features.embeddings.conversion import transformer_from_checkpoint
from vectorduel.features.embeddings.elmo import elmo_from_weights
from vectorduel.features.embeddings.fasttext import FastText
from vectorduel.features.embeddings.flair_model import load_flair
from vectorduel.features.embeddings.glove import GloVe
from vectorduel.features.embeddings.hub import hub_folder
from vectorduel.features.embeddings.table import VectorTable
from vectorduel.features.embeddings.training import Trainer
from vectorduel.features.embeddings.transformer import Transformer
from vectorduel.features.embeddings.vector_files import (
    SAFETENSORS_FILES,
    vectors_from_file,
    vectors_from_safetensors,
    vectors_from_spacy,
    vectors_from_url,
)
from vectorduel.features.embeddings.windows import TOKEN_LIMIT
from vectorduel.features.embeddings.word2vec import Word2Vec
from vectorduel.utils.credentials import without_secrets
from vectorduel.utils.errors import InputError, unknown
from vectorduel.utils.files import home


@dataclass(frozen=True)
class NamedModel:
    """A short name for a URL or a model on the hub."""

    source: str
    description: str
    revision: str | None = None
    tokenization: Mapping[str, Any] = field(default_factory=dict)
    """The settings of ``Tokenization`` that replace those in a transformer's files."""


@dataclass(frozen=True)
class EncoderSettings:
    """What may follow a transformer's name, as in ``e5-small(prompt="passage: ",max_tokens=128)``."""

    precision: str | None = None
    prompt: str | None = None
    max_tokens: int | None = None

    @classmethod
    def split(cls, name: str) -> tuple[str, "EncoderSettings"]:
        """Split a name into its source and its settings."""
        source, listed = _WITH_SETTINGS.fullmatch(name).groups("")  # type: ignore[union-attr]
        if os.path.exists(name):
            return name, cls()
        if _SETTING.sub("", listed).strip():
            raise InputError(f'Cannot read the settings of {source}. Write: {source}(prompt="a, b: ")')
        given: dict[str, Any] = {key: "".join(value) for key, *value in _SETTING.findall(listed)}
        known = [setting.name for setting in fields(cls)]
        for key in given.keys() - known:
            raise unknown("setting of an encoder", key, known)
        if "precision" in given:
            given["precision"] = given["precision"].strip()
        if (most := given.get("max_tokens")) is not None:
            if not (most.strip().isdecimal() and 8 <= int(most) <= TOKEN_LIMIT):
                raise InputError(
                    f"max_tokens must be a whole number from 8 to {TOKEN_LIMIT:,}, not {most!r}."
                )
            given["max_tokens"] = int(most)
        return source, cls(**given)

    def convert(self, checkpoint: Checkpoint, layers: bool = False) -> Transformer:
        checkpoint = checkpoint.with_settings(self.prompt, self.max_tokens)
        return transformer_from_checkpoint(checkpoint, self.precision, layers=layers)


TRAINERS: dict[str, type[Trainer]] = {"word2vec": Word2Vec, "glove": GloVe, "fasttext": FastText}

ENCODERS = {
    "e5-small": NamedModel(
        "intfloat/e5-small-v2",
        "An English transformer of 12 layers (130 MB download)",
        "ffb93f3bd4047442299a41ebb6fa998a38507c52",
        {"prompt": "query: "},  # Its model card asks for this, but its files do not.
    ),
    "minilm": NamedModel(
        "sentence-transformers/all-MiniLM-L6-v2",
        "An English transformer of 6 layers, twice as fast (90 MB download)",
        "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    ),
    "mpnet": NamedModel(
        "sentence-transformers/all-mpnet-base-v2",
        "A larger and slower English transformer (440 MB download)",
        "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    ),
    "multilingual": NamedModel(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "A transformer for about 50 languages (470 MB download)",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        {"limit": 512},  # Its one window of 128 tokens would hold only a paragraph.
    ),
}
"""The transformers' own weights, which ``layers`` and ``finetune`` start from."""

PRETRAINED = {
    **ENCODERS,
    # The methods that need only the last layer use this float32 export.
    "minilm": replace(
        ENCODERS["minilm"],
        source="Xenova/all-MiniLM-L6-v2",
        revision="751bff37182d3f1213fa05d7196b954e230abad9",
    ),
    "google-news": NamedModel(
        "https://github.com/piskvorky/gensim-data/releases/download/word2vec-google-news-300/"
        "word2vec-google-news-300.gz",
        "Word2Vec from Google News, 3 million words (1.7 GB download)",
    ),
    "glove-42b": NamedModel(
        "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.42B.300d.zip",
        "GloVe from Common Crawl, 1.9 million uncased words (1.8 GB download)",
    ),
    "glove-840b": NamedModel(
        "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.840B.300d.zip",
        "GloVe from Common Crawl, 2.2 million cased words (2 GB download)",
    ),
    "fasttext-crawl": NamedModel(
        "https://dl.fbaipublicfiles.com/fasttext/vectors-english/crawl-300d-2M.vec.zip",
        "fastText from Common Crawl, 2 million words (large download)",
    ),
    "nilc-word2vec": NamedModel(
        "nilc-nlp/word2vec-skip-gram-300d", "Portuguese Word2Vec from NILC (1.1 GB download)"
    ),
    "nilc-glove": NamedModel("nilc-nlp/glove-300d", "Portuguese GloVe from NILC (1.1 GB download)"),
}

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FILE_ENDINGS = (".txt", ".vec", ".bin", ".gz", ".zip", ".hdf5", ".pt", ".onnx", ".kv", ".model")
_WITH_SETTINGS = re.compile(r"(.*?)(?:\((\s*\w+\s*=.*)\))?", re.DOTALL)
_SETTING = re.compile(r"""\s*(\w+)\s*=\s*(?:"([^"]*)"\s*|'([^']*)'\s*|([^,]*))(?:,|$)""")

_loaded: dict[tuple[Any, ...], Pretrained] = {}
_locks: dict[str, threading.Lock] = {}


def load_embeddings(source: EmbeddingsSource) -> WordVectors | Encoder:
    """Download and convert ``source`` if that has not been done. A second call costs a few ``stat``s."""
    if isinstance(source, str | os.PathLike):
        return _memoised(os.fspath(source), _load)
    if isinstance(source, WordVectors | Encoder):
        return source
    if isinstance(source, Mapping):
        return VectorTable.from_mapping(source)
    if hasattr(source, "index_to_key"):
        return VectorTable.checked(source.index_to_key, source.vectors)
    raise InputError(
        f"embeddings must be a name, a path, a URL, a dict or gensim KeyedVectors, not {source!r:.60}."
    )


def load_layers(source: EmbeddingsSource) -> Transformer:
    """As ``load_embeddings``, but only a transformer that gives its upper layers will do."""
    if isinstance(source, str | os.PathLike):
        return _memoised(os.fspath(source), _load_layers)
    if isinstance(source, Transformer) and source.layers:
        return source
    raise _no_weights(f"{source!r:.60}")


def load_checkpoint(name: str) -> Checkpoint:
    """The weights and settings of a named transformer, a folder, or OWNER/NAME on the hub."""
    source, settings = EncoderSettings.split(name)
    if settings.precision:
        raise InputError(f"This method takes no precision. Write {source} without it.")
    return _checkpoint(source).with_settings(settings.prompt, settings.max_tokens)


def _checkpoint(source: str) -> Checkpoint:
    if source in ENCODERS:
        return _named_checkpoint(ENCODERS[source])
    if (
        source in PRETRAINED
        or source.partition("(")[0] in TRAINERS
        or re.match("(https?|spacy|flair):", source)
    ):
        raise _no_weights(source)
    path = _local(source)[0] or _from_hub(source, weights=True)
    if not path.is_dir():
        raise _no_weights(source)
    return Checkpoint.read(path)


def _no_weights(source: str) -> InputError:
    return InputError(
        f"This method needs a transformer's weights, and {without_secrets(source)} is not that. "
        f"Choose from: {', '.join(ENCODERS)}. Or give a transformer's folder, or OWNER/NAME on Hugging Face."
    )


def _memoised(name: str, load: Callable[[str, EncoderSettings], Pretrained]) -> Any:
    source, settings = EncoderSettings.split(name)
    try:
        key = name, load, home(), () if source in PRETRAINED else _stamp(source)
        with _locks.setdefault(source, threading.Lock()):
            if key not in _loaded or not _loaded[key].folder.is_dir():
                _loaded[key] = load(source, settings)
    except OSError as error:
        raise InputError(f"Cannot load the embeddings {without_secrets(name)}: {error}.") from error
    if settings != EncoderSettings() and not isinstance(_loaded[key], Transformer):
        raise InputError(f"{without_secrets(source)} is no transformer, so it takes no settings.")
    return _loaded[key]


def _stamp(source: str) -> tuple[Any, ...]:
    """What changes when the files behind ``source`` do."""
    path, _ = _local(re.sub("^(flair|spacy):", "", source))
    if path is None:
        return ()
    if path.is_dir():
        files = [*path.glob("*"), *path.glob("*/*"), *path.glob("*/vocab/*")]
    else:
        files = [path, *(path.parent.glob("*options.json") if path.suffix == ".hdf5" else ())]
    found = ((file.resolve(), file.stat()) for file in sorted(files) if file.is_file())
    return tuple((file, status.st_size, status.st_mtime_ns) for file, status in found)


def _local(source: str) -> tuple[Path | None, str]:
    """The path that ``source`` names, if it exists, and the member of an archive that follows a ``#``."""
    for name, member in (source, ""), source.rpartition("#")[::2]:
        if os.path.exists(name := os.path.expanduser(name)):
            return Path(name), member
    return None, ""


def _load_layers(source: str, settings: EncoderSettings) -> Transformer:
    return settings.convert(_checkpoint(source), layers=True)


def _load(source: str, settings: EncoderSettings) -> Pretrained:
    if source in ENCODERS:
        entry = ENCODERS[source] if settings.precision == "int8" else PRETRAINED[source]
        return settings.convert(_named_checkpoint(entry))
    named = source in PRETRAINED
    source = PRETRAINED[source].source if named else source
    scheme, _, rest = source.partition(":")
    if scheme.lower() in ("http", "https"):
        return vectors_from_url(source)
    if scheme == "spacy" and rest:
        return vectors_from_spacy(rest)
    if scheme == "flair" and rest:
        return load_flair(rest)
    path, member = _local(source)
    path = path or (hub_folder(source) if named else _from_hub(source))
    if not path.is_dir():
        return elmo_from_weights(path) if path.suffix == ".hdf5" else vectors_from_file(path, member)
    if all((path / name).is_file() for name in SAFETENSORS_FILES):
        return vectors_from_safetensors(path)
    if weights := sorted(path.glob("*weights.hdf5")):
        if len(weights) > 1:
            raise InputError(f"{path} holds several ELMo models. Give the path of one, such as {weights[0]}.")
        return elmo_from_weights(weights[0])
    return settings.convert(Checkpoint.read(path))


def _named_checkpoint(named: NamedModel) -> Checkpoint:
    weights = named in ENCODERS.values()
    folder = _local(named.source)[0] or hub_folder(named.source, named.revision, weights=weights)
    checkpoint = Checkpoint.read(folder)
    return replace(checkpoint, tokenization=replace(checkpoint.tokenization, **named.tokenization))


def _from_hub(source: str, weights: bool = False) -> Path:
    """A misspelt path is not sent to the hub."""
    like_a_path = source.endswith(_FILE_ENDINGS) or os.path.isdir(source.partition("/")[0])
    if like_a_path or not _HUB_NAME.fullmatch(source):
        raise _not_found(source)
    return hub_folder(source, weights=weights)


def _not_found(source: str) -> InputError:
    if re.search(r"[./\\]", source):
        return InputError(f"There are no embeddings at {source}: no such file or folder in {Path.cwd()}.")
    names = [*TRAINERS, *PRETRAINED]
    nearest = get_close_matches(source.lower(), names, n=1)
    return InputError(
        f"Unknown embeddings {source!r}.{f' Did you mean {nearest[0]!r}?' if nearest else ''} "
        f"Choose from: {', '.join(names)}. Or give a file, a URL, a transformer's folder or OWNER/NAME on "
        "Hugging Face, ELMo's weights.hdf5, spacy:MODEL or flair:MODEL."
    )
