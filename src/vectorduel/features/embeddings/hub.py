"""Models on the Hugging Face hub, through its client, its cache and its settings."""

import math
import os
import time
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from vectorduel.features.embeddings import exports
from vectorduel.features.embeddings.checkpoints import (
    EXPORT,
    GRAPHS,
    SAFETENSORS,
    TOKENIZERS,
    WEIGHTS,
    read_json,
    shards,
)
from vectorduel.features.embeddings.families import is_supported
from vectorduel.features.embeddings.folders import announce, remembered
from vectorduel.features.embeddings.vector_files import SAFETENSORS_FILES
from vectorduel.utils.errors import InputError, Unavailable

_SENTENCE_SETTINGS = ("sentence_bert_config.json", "config_sentence_transformers.json")
_TOKENIZER_SETTINGS = ("merges.txt", "added_tokens.json", "special_tokens_map.json")
_SECONDS_BETWEEN_TRIES = 60

_timed_out: dict[str, float] = {}
"""When a request last got no answer, by endpoint. Else each candidate of a run would wait in its turn."""


def hub_folder(name: str, revision: str | None = None, *, weights: bool = False) -> Path:
    """The folder of the hub's cache that holds the model. With ``weights``, an ONNX export will not do.

    A project asks the hub once. If the hub cannot be reached then, a model that is in the cache is used.
    """
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants
    from huggingface_hub.utils import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True  # The variable is read only on the first import.
    repository = _Repository(name, revision)
    kinds = WEIGHTS if weights else (*WEIGHTS, *GRAPHS, SAFETENSORS_FILES[0])

    def is_whole(folder: str | Path) -> bool:
        """The tokenizer is fetched last."""
        return all(any(Path(folder, file).is_file() for file in files) for files in (kinds, TOKENIZERS))

    quiet = are_progress_bars_disabled()
    try:
        if not quiet:
            disable_progress_bars()
        question = f"hub {constants.HF_HUB_CACHE} {name} {revision} {weights}"
        return Path(remembered(question, lambda: str(repository.download(weights)), is_whole))
    except InputError:
        raise
    except Exception as error:  # The hub's own errors, and those of whichever HTTP client it uses.
        for file in filter(None, map(repository.cached, TOKENIZERS)):
            if is_whole(file.parent):
                return file.parent
        raise Unavailable(
            f"Could not get {name} from the Hugging Face hub ({type(error).__name__}). Check the name and "
            "the connection, or download the model elsewhere and give its folder."
        ) from error
    finally:
        if not quiet:
            enable_progress_bars()


class _Repository:
    """Fetches only the files that are used. It asks for each by name, as mirrors may not list them."""

    def __init__(self, name: str, revision: str | None) -> None:
        self.name, self.revision = name, revision
        self.fetched: dict[str, Path] = {}

    def download(self, weights: bool) -> Path:
        config = read_json(self.fetch("config.json")) if self.has("config.json") else {}
        buildable = SAFETENSORS if is_supported(config) else ()
        ready = () if weights else (*GRAPHS, SAFETENSORS_FILES[0])
        main, tokenizer = self.first((*buildable, *ready, *WEIGHTS)), self.first(TOKENIZERS)
        if not (main and tokenizer):
            wanted = SAFETENSORS[0] if weights else f"{SAFETENSORS[0]} or {GRAPHS[0]}"
            raise Unavailable(
                f"The Hugging Face hub has no {self.name} with tokenizer.json and {wanted}. {EXPORT}"
            )
        if main not in (*buildable, *ready):
            exports.require_transformers(self.name, config.get("model_type"))

        self.fetch_large(shards(self.fetch(main)) if main.endswith(".json") else [main])
        if main in GRAPHS:
            beside = PurePosixPath(main).parent
            self.fetch_large([str(beside / file) for file in exports.data_files(self.fetched[main])])
        self.fetch_settings()
        self.fetch_any(
            ["tokenizer_config.json", *(() if tokenizer == TOKENIZERS[0] else _TOKENIZER_SETTINGS)]
        )
        folder = self.fetch(tokenizer).parent
        # If the branch has moved since some files were cached, those are in an older commit's folder.
        for file in [file for file in self.fetched if not (folder / file).is_file()]:
            self.fetch(file, revision=folder.name)
        return folder

    def fetch_settings(self) -> None:
        if self.has("modules.json"):
            self.fetch_any(_SENTENCE_SETTINGS)
            for module in read_json(self.fetch("modules.json")):
                if module["path"]:
                    self.fetch_any(f"{module['path']}/{file}" for file in ("config.json", SAFETENSORS[0]))

    def fetch_large(self, files: list[str]) -> None:
        if missing := [file for file in files if not self.cached(file)]:
            total = sum(self.size(file) or 0 for file in missing)
            announce(f"Downloading {self.name} ({total / 1e6:,.0f} MB) from Hugging Face. This happens once.")
        for file in files:
            self.fetch(file)

    def fetch_any(self, files: Iterable[str]) -> None:
        for file in filter(self.has, files):
            self.fetch(file)

    def fetch(self, file: str, revision: str | None = None) -> Path:
        from huggingface_hub import hf_hub_download

        cached = None if revision else self.cached(file)
        self.fetched[file] = cached or Path(
            hf_hub_download(self.name, file, revision=revision or self.revision)
        )
        return self.fetched[file]

    def first(self, files: Iterable[str]) -> str | None:
        return next(filter(self.has, files), None)

    def has(self, file: str) -> bool:
        return self.cached(file) is not None or self.size(file) is not None

    def cached(self, file: str) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.name, file, revision=self.revision)
        return Path(found) if isinstance(found, str) else None

    def size(self, file: str) -> int | None:
        """Unlike a download, this does not retry for half a minute when there is no connection."""
        from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
        from huggingface_hub.errors import HfHubHTTPError

        start = time.monotonic()
        if start < _timed_out.get(constants.ENDPOINT, -math.inf) + _SECONDS_BETWEEN_TRIES:
            raise TimeoutError
        try:
            return get_hf_file_metadata(hf_hub_url(self.name, file, revision=self.revision)).size or 0
        except HfHubHTTPError as error:
            if error.response.status_code != 404:  # A mirror's 404 lacks the hub's finer error codes.
                raise
            return None
        except Exception:
            if time.monotonic() > start + 5:
                _timed_out[constants.ENDPOINT] = time.monotonic()
            raise
