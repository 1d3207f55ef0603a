"""A transformer's files as Hugging Face and sentence-transformers save them, and the settings in them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from vectorduel.features.embeddings.pooling import ACTIVATIONS, MODES, NORMALIZE, Pooling
from vectorduel.features.embeddings.windows import TOKEN_LIMIT, WIDEST_WINDOW, Tokenization
from vectorduel.utils.errors import InputError

SAFETENSORS = ("model.safetensors", "model.safetensors.index.json")
WEIGHTS = (*SAFETENSORS, "pytorch_model.bin", "pytorch_model.bin.index.json")
GRAPHS = ("onnx/model.onnx", "model.onnx")
TOKENIZERS = (
    "tokenizer.json",
    "vocab.txt",
    "vocab.json",
    "sentencepiece.bpe.model",
    "spiece.model",
    "spm.model",
)
EXPORT = "Give a model with safetensors weights, or export it: optimum-cli export onnx --model NAME FOLDER"

# Older versions of sentence-transformers save a flag for each mode. The modes are joined in this order.
_MODE_FLAGS = {
    "cls": "cls_token",
    "max": "max_tokens",
    "mean": "mean_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}
_FAMILIES_IN_FILE_NAMES = ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta", "xlnet")
_RESERVE_TWO_POSITIONS = ("roberta", "xlm-roberta", "camembert", "mpnet")


@dataclass(frozen=True)
class Checkpoint:
    """A folder with ``config.json``, weights or an ONNX export, and a tokenizer; and how to use them."""

    folder: Path
    tokenization: Tokenization
    pooling: Pooling = Pooling()  # noqa: RUF009
    dense: tuple[Path, ...] = ()
    """The weights of each dense layer among the pooling's steps."""
    declares_pooling: bool = False

    @classmethod
    def read(cls, folder: Path) -> Self:
        modules = read_json(folder / "modules.json")
        if not modules:
            # Two positions are spared, as some families that are not known here reserve them.
            return cls(folder, Tokenization(window=min(WIDEST_WINDOW, _positions(folder) - 2)))
        try:
            kinds = [module["type"].rpartition(".")[2] for module in modules]
            places = [folder / module["path"] for module in modules]
        except (KeyError, TypeError) as error:
            raise InputError(
                f"{folder / 'modules.json'} is not a list of modules with type and path."
            ) from error
        if kinds[:2] != ["Transformer", "Pooling"] or not set(kinds[2:]) <= {"Dense", "Normalize"}:
            raise InputError(
                f"The model in {folder} has the modules {', '.join(kinds)}. "
                "vectorduel runs Transformer and Pooling, followed by any of Dense and Normalize."
            )
        later = list(zip(kinds[2:], places[2:], strict=True))
        steps = tuple(_activation(place) if kind == "Dense" else NORMALIZE for kind, place in later)
        dense = tuple(_dense_weights(place) for kind, place in later if kind == "Dense")
        shared = read_json(folder / "config_sentence_transformers.json")
        pooling = replace(_pooling(places[1], steps), truncate_dim=shared.get("truncate_dim"))
        return cls(places[0], _tokenization(shared, places[0]), pooling, dense, True)

    def with_settings(self, prompt: str | None = None, max_tokens: int | None = None) -> Self:
        """Put a user's settings in place of the model's. More tokens than it has positions go in windows."""
        tokenization = self.tokenization if prompt is None else replace(self.tokenization, prompt=prompt)
        if max_tokens and max_tokens <= _positions(self.folder):
            tokenization = replace(tokenization, window=max_tokens, limit=None)
        elif max_tokens:
            tokenization = replace(tokenization, limit=max_tokens)
        return replace(self, tokenization=tokenization)

    @property
    def tokenizer_class(self) -> str:
        """The kind of tokenizer that transformers would load, in lower case, such as ``bert``."""
        stated = read_json(self.folder / "tokenizer_config.json").get("tokenizer_class")
        name = stated or self.config.get("tokenizer_class") or self.config.get("model_type", "")
        return name.lower().removesuffix("fast").removesuffix("tokenizer")

    @property
    def config(self) -> dict[str, Any]:
        return read_json(self.folder / "config.json")

    def first(self, names: tuple[str, ...]) -> Path | None:
        """The first of these files that the folder has."""
        return next((self.folder / name for name in names if (self.folder / name).is_file()), None)

    def weight_files(self) -> list[Path]:
        """One file, the shards that an index names, or none."""
        found = self.first(WEIGHTS)
        if found is None:
            return []
        return [self.folder / name for name in shards(found)] if found.suffix == ".json" else [found]


def check_weights_are_usable(config: dict[str, Any], model: object) -> None:
    """Refuse a model whose weights would load without an error, and give wrong vectors."""
    if "AutoModel" in (config.get("auto_map") or {}):
        cause = "needs its own code (auto_map in config.json), which vectorduel never runs"
    elif config.get("quantization_config"):
        cause = "has quantised weights (quantization_config in config.json), which vectorduel cannot read"
    else:
        return
    raise InputError(f"{model} {cause}. Give another model, or with mean an ONNX export of this one.")


def shards(index: Path) -> list[str]:
    return sorted(set(read_json(index).get("weight_map", {}).values()))


def read_json(path: Path) -> Any:
    """The file's content, or an empty dict if there is no such file."""
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}.") from error


def _positions(transformer: Path) -> int:
    """The most tokens that the model can see at once. With relative positions, it may state no limit."""
    config = read_json(transformer / "config.json")
    reserved = 2 if config.get("model_type") in _RESERVE_TWO_POSITIONS else 0
    stated = config.get("max_position_embeddings") or -1
    return min(stated - reserved, TOKEN_LIMIT) if stated > 0 else TOKEN_LIMIT


def _tokenization(shared: dict[str, Any], transformer: Path) -> Tokenization:
    """Read the prompt and the limits. As in sentence-transformers, a text is cut at the maximum length."""
    files = (transformer / f"sentence_{family}_config.json" for family in _FAMILIES_IN_FILE_NAMES)
    own: dict[str, Any] = next(filter(None, map(read_json, files)), {})
    tokenizer = read_json(transformer / "tokenizer_config.json")
    stated = own.get("max_seq_length") or tokenizer.get("model_max_length") or TOKEN_LIMIT
    return Tokenization(
        window=int(min(stated, _positions(transformer))),
        limit=None,
        prompt=(shared.get("prompts") or {}).get(shared.get("default_prompt_name")) or "",
        lowercase=bool(own.get("do_lower_case")),
        keeps_end=tokenizer.get("truncation_side") == "left",
    )


def _pooling(place: Path, steps: tuple[str, ...]) -> Pooling:
    config = read_json(place / "config.json")
    if not config:
        raise InputError(f"{place / 'config.json'} is missing, so the model's pooling is not known.")
    flagged = [mode for mode, flag in _MODE_FLAGS.items() if config.get(f"pooling_mode_{flag}")]
    modes = config.get("pooling_mode") or flagged or "mean"
    modes = (modes,) if isinstance(modes, str) else tuple(modes)
    if not set(modes) <= MODES.keys():
        raise InputError(
            f"{place} asks for the pooling {', '.join(modes)}. vectorduel has {', '.join(MODES)}."
        )
    return Pooling(modes, config.get("include_prompt", True), steps)


def _activation(place: Path) -> str:
    config = read_json(place / "config.json")
    name = config.get("activation_function", "Tanh").rpartition(".")[2]
    if name not in ACTIVATIONS:
        raise InputError(f"{place} has the activation {name}. vectorduel has {', '.join(ACTIVATIONS)}.")
    if (
        config.get("use_residual")
        or config.get("module_input_name", "sentence_embedding") != "sentence_embedding"
    ):
        raise InputError(f"{place} is not a plain dense layer on the sentence's vector.")
    return name


def _dense_weights(place: Path) -> Path:
    if not (place / "model.safetensors").is_file():
        raise InputError(
            f"The dense layer in {place} has no model.safetensors. "
            "Load the model in sentence-transformers, save it again, and give that folder."
        )
    return place / "model.safetensors"
