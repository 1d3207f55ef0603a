"""Downloading models from the Hugging Face hub, through its client, its cache and its settings."""

import glob
import math
import os
import time
from contextlib import suppress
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
from vectorduel.features.embeddings.folders import announce, cached_text
from vectorduel.features.embeddings.vector_files import SAFETENSORS_FILES
from vectorduel.utils.errors import InputError, Unavailable

_READY_TO_RUN = (*GRAPHS, SAFETENSORS_FILES[0])
_SETTINGS = (
    *("*config.json", "config_sentence_transformers.json", "modules.json"),
    *("merges.txt", "added_tokens.json", "special_tokens_map.json"),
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
        return all(any(Path(folder, file).is_file() for file in files) for files in (kinds, TOKENIZERS))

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
            if is_whole(cached := snapshot_download(name, revision=revision, local_files_only=True)):
                return Path(cached)
        raise Unavailable(
            f"Could not get {name} from the Hugging Face hub ({type(error).__name__}). Check the name and "
            "the connection, or download the model elsewhere and give its folder."
        ) from error
    finally:
        if not quiet:
            enable_progress_bars()


def _download(name: str, revision: str | None, weights: bool) -> Path:
    """Fetch the settings, one form of the weights, and the tokenizer, all from one commit."""
    from huggingface_hub import snapshot_download

    sizes = _file_sizes(name, revision)
    folder = Path(snapshot_download(name, revision=revision, allow_patterns=list(_SETTINGS)))

    def fetch(*files: str, large: bool = True) -> None:
        if missing := [file for file in files if not (folder / file).is_file()]:
            if large:
                total = sum(sizes.get(file, 0) for file in missing)
                announce(f"Downloading {name} ({total / 1e6:,.0f} MB) from Hugging Face. This happens once.")
            snapshot_download(name, revision=folder.name, allow_patterns=list(map(glob.escape, missing)))

    config = read_json(folder / "config.json")
    preferred = (*(SAFETENSORS if is_supported(config) else ()), *(() if weights else _READY_TO_RUN))
    main = next((file for file in (*preferred, *WEIGHTS) if file in sizes), None)
    tokenizer = next((file for file in TOKENIZERS if file in sizes), None)
    if not (main and tokenizer):
        wanted = SAFETENSORS[0] if weights else f"{SAFETENSORS[0]} or {GRAPHS[0]}"
        raise Unavailable(f"The Hugging Face hub has no {name} with tokenizer.json and {wanted}. {EXPORT}")
    if main not in preferred:
        exports.require_transformers(name, config.get("model_type"))

    fetch(main, large=not main.endswith(".json"))
    if main.endswith(".json"):
        fetch(*shards(folder / main))
    elif main in GRAPHS:
        fetch(*(str(PurePosixPath(main).parent / file) for file in exports.data_files(folder / main)))
    for module in read_json(folder / "modules.json"):
        if module["path"] and (dense := f"{module['path']}/{SAFETENSORS[0]}") in sizes:
            fetch(dense, large=False)
    fetch(tokenizer, large=False)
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
