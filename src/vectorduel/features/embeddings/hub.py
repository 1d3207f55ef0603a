"""Downloading models from the Hugging Face hub, through its client, its cache and its settings."""

import glob
import math
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from vectorduel.features.embeddings import exports
from vectorduel.features.embeddings.checkpoints import (
    EXPORT,
    GRAPHS,
    SAFETENSORS,
    TOKENIZERS,
    WEIGHTS,
    check_weights_are_usable,
    read_json,
    shards,
)
from vectorduel.features.embeddings.families import is_supported
from vectorduel.features.embeddings.folders import announce, cached_text
from vectorduel.features.embeddings.vector_files import SAFETENSORS_FILES
from vectorduel.utils.errors import InputError, Unavailable

_READY_TO_RUN = (*GRAPHS, SAFETENSORS_FILES[0])
_SETTINGS = (
    *("*config.json", "config_sentence_transformers.json", "modules.json"),
    *("*merges.txt", "*added_tokens.json", "*special_tokens_map.json"),
)
_SECONDS_BETWEEN_TRIES = 60

_timed_out: dict[str, float] = {}
"""When a request last got no answer, by endpoint. Else each candidate of a run would wait in its turn."""


def hub_folder(name: str, revision: str | None = None, *, weights: bool = False) -> Path:
    """Download a model to the hub's cache, and return its folder. With ``weights``, ONNX will not do.

    A project asks the hub once. If the hub cannot be reached then, a model that is in the cache is used.
    """
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

    constants.HF_HUB_DISABLE_TELEMETRY = True  # The variable is read only on the first import.
    kinds = WEIGHTS if weights else (*WEIGHTS, *_READY_TO_RUN)

    def is_whole(folder: str) -> bool:
        """Whether a download has ended. The tokenizer is fetched last."""
        inner = _transformer_folder(Path(folder))
        return all(any((inner / file).is_file() for file in files) for files in (kinds, TOKENIZERS))

    quiet = are_progress_bars_disabled()
    try:
        if not quiet:
            disable_progress_bars()
        key = f"hub {constants.HF_HUB_CACHE} {name} {revision} {weights}"
        return Path(cached_text(key, lambda: str(_download(name, revision, weights)), is_whole))
    except InputError:
        raise
    except Exception as error:  # The hub's own errors, and those of whichever HTTP client it uses.
        with suppress(OSError):
            cached = snapshot_download(name, revision=revision, local_files_only=True)
            if is_whole(cached) and _knows_its_modules(name, revision):
                return Path(cached)
        raise _failure(name, error) from error
    finally:
        if not quiet:
            enable_progress_bars()


def _knows_its_modules(name: str, revision: str | None) -> bool:
    """Whether the cache has ``modules.json``, or knows that there is none. transformers never asks for it."""
    from huggingface_hub import try_to_load_from_cache

    return try_to_load_from_cache(name, "modules.json", revision=revision) is not None


def _failure(name: str, error: BaseException) -> Unavailable:
    cause: BaseException | None = error
    while cause and not hasattr(getattr(cause, "response", None), "status_code"):
        cause = cause.__cause__
    status = cause and vars(cause)["response"].status_code
    fix = "Check the name and the connection, or download the model elsewhere and give its folder."
    if status in (401, 403):
        fix = (
            "Check the name. If the model is gated or private, accept its terms on its page and set HF_TOKEN."
        )
    why = f"HTTP {status}" if status else type(error).__name__
    return Unavailable(f"Could not get {name} from the Hugging Face hub ({why}). {fix}")


def _transformer_folder(folder: Path) -> Path:
    """Older sentence-transformers models keep the transformer in a sub-folder."""
    return folder / next((module["path"] for module in read_json(folder / "modules.json")), "")


def _download(name: str, revision: str | None, weights: bool) -> Path:
    """Fetch the settings, one form of the weights, and the tokenizer, all from one commit."""
    from huggingface_hub import snapshot_download

    sizes = _file_sizes(name, revision)
    folder = Path(snapshot_download(name, revision=revision, allow_patterns=list(_SETTINGS)))

    def fetch(*paths: Path, large: bool = True) -> None:
        if missing := [path.relative_to(folder).as_posix() for path in paths if not path.is_file()]:
            if large:
                total = sum(sizes.get(file, 0) for file in missing)
                announce(f"Downloading {name} ({total / 1e6:,.0f} MB) from Hugging Face. This happens once.")
            snapshot_download(name, revision=folder.name, allow_patterns=list(map(glob.escape, missing)))
        if not all(map(Path.is_file, paths)):  # When it is refused, the client returns what it has cached.
            raise ConnectionError

    settings = [file for file in sizes if any(fnmatch(file, pattern) for pattern in _SETTINGS)]
    fetch(*(folder / file for file in settings), large=False)
    if "modules.json" not in sizes:  # This is how the client's cache notes a file that does not exist.
        absent = folder.parents[1] / ".no_exist" / folder.name / "modules.json"
        absent.parent.mkdir(parents=True, exist_ok=True)
        absent.touch()
    inner = _transformer_folder(folder)
    config = read_json(inner / "config.json")

    def first(files: Iterable[str]) -> str | None:
        return next((file for file in files if (inner / file).relative_to(folder).as_posix() in sizes), None)

    def fetch_weights(file: str) -> None:
        is_index = file.endswith(".json")
        fetch(inner / file, large=not is_index)
        if is_index:
            fetch(*(inner / shard for shard in shards(inner / file)))

    preferred = (*(SAFETENSORS if is_supported(config) else ()), *(() if weights else _READY_TO_RUN))
    main, tokenizer = first((*preferred, *WEIGHTS)), first(TOKENIZERS)
    if not (main and tokenizer):
        wanted = SAFETENSORS[0] if weights else f"{SAFETENSORS[0]} or {GRAPHS[0]}"
        raise Unavailable(f"The Hugging Face hub has no {name} with tokenizer.json and {wanted}. {EXPORT}")
    if main not in preferred:
        check_weights_are_usable(config, name)
        exports.require_transformers(name, config.get("model_type"))

    fetch_weights(main)
    if main in GRAPHS:
        fetch(*((inner / main).parent / file for file in exports.data_files(inner / main)))
        if (original := first(WEIGHTS)) and exports.is_classifier(inner / main):
            fetch_weights(original)
    for module in read_json(folder / "modules.json"):
        if folder / module["path"] != inner and (dense := f"{module['path']}/{SAFETENSORS[0]}") in sizes:
            fetch(folder / dense, large=False)
    fetch(inner / tokenizer, large=False)
    return folder


def _file_sizes(name: str, revision: str | None) -> dict[str, int]:
    """List a repository's files. Unlike a download, this does not retry when there is no connection."""
    from huggingface_hub import HfApi, constants

    start = time.monotonic()
    if start < _timed_out.get(constants.ENDPOINT, -math.inf) + _SECONDS_BETWEEN_TRIES:
        raise TimeoutError
    try:
        listing = HfApi().model_info(name, revision=revision, files_metadata=True, timeout=10)
    except Exception:
        if time.monotonic() > start + 5:
            _timed_out[constants.ENDPOINT] = time.monotonic()
        raise
    return {file.rfilename: file.size or 0 for file in listing.siblings}
