"""ELMo's bidirectional language model, in NumPy, from the files that AllenNLP published."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from vectorduel.features.embeddings.base import Pretrained, TokenVectors
from vectorduel.features.embeddings.folders import converted, manifest
from vectorduel.features.embeddings.windows import encode_words
from vectorduel.utils.errors import InputError, require_extra

# The characters that follow the 256 bytes.
_SENTENCE_START, _SENTENCE_END, _WORD_START, _WORD_END, _PADDING = range(256, 261)
_WORDS_AT_ONCE = 256


class Elmo(Pretrained):
    """The mean of ELMo's layers for each word. Every window of every text starts from a zero state."""

    @property
    def dim(self) -> int:
        return 2 * manifest(self.folder)["options"]["lstm"]["projection_dim"]

    def encode(self, texts: Sequence[str]) -> TokenVectors:
        return encode_words(texts, self.dim, lambda batch: [part.mean(axis=0) for part in self.layers(batch)])

    def layers(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """For each sentence, layers x words x dim, with the forward half first. Layer 0 has no context."""
        return _opened(self.folder).layers(sentences)


class _Network:
    def __init__(self, folder: Path, options: dict[str, Any]) -> None:
        with np.load(folder / "weights.npz") as stored:
            self.weights = dict(stored)
        self.cnn, self.lstm = options["char_cnn"], options["lstm"]

    def layers(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        longest = self.cnn["max_characters_per_token"] - 2
        spellings: dict[tuple[int, ...], int] = {(_SENTENCE_START,): 0, (_SENTENCE_END,): 1}

        def number(word: str) -> int:
            return spellings.setdefault(tuple(word.encode(errors="ignore")[:longest]), len(spellings))

        framed = [[0, *map(number, sentence), 1] for sentence in sentences]
        distinct = list(spellings)
        starts = range(0, len(distinct), _WORDS_AT_ONCE)
        table = np.concatenate([self._spelt(distinct[at : at + _WORDS_AT_ONCE]) for at in starts])
        halves = []
        for direction, step in enumerate((1, -1)):
            # In either direction the padding comes last, where it cannot reach a word.
            ids = np.zeros((max(map(len, framed)), len(framed)), np.int64)
            for column, sentence in enumerate(framed):
                ids[: len(sentence), column] = sentence[::step]
            outputs = [table[ids]]
            for layer in range(self.lstm["n_layers"]):
                skip = outputs[-1] if layer and self.lstm["use_skip_connections"] else 0
                outputs.append(self._recurrent(outputs[-1], direction, layer) + skip)
            stacked = np.stack(outputs)
            halves.append([stacked[:, 1 : len(ids) - 1, at][:, ::step] for at, ids in enumerate(framed)])
        return [np.concatenate(pair, axis=2) for pair in zip(*halves, strict=True)]

    def _spelt(self, spellings: list[tuple[int, ...]]) -> np.ndarray:
        """Each word's vector from its characters: convolutions, highways and a projection."""
        weights = self.weights
        ids = np.full((len(spellings), self.cnn["max_characters_per_token"]), _PADDING)
        for row, spelling in zip(ids, spellings, strict=True):
            row[: len(spelling) + 2] = _WORD_START, *spelling, _WORD_END
        characters = weights["char_embed"][ids]
        pooled = []
        for i, (width, _) in enumerate(self.cnn["filters"]):
            patches = sliding_window_view(characters, width, axis=1)
            responses = np.tensordot(patches, weights[f"CNN/W_cnn_{i}"][0], axes=([3, 2], [0, 1]))
            pooled.append(responses.max(axis=1) + weights[f"CNN/b_cnn_{i}"])
        x = np.hstack(pooled)
        x = np.tanh(x) if self.cnn["activation"] == "tanh" else np.maximum(x, 0)
        for i in range(self.cnn["n_highway"]):
            gate, changed = (
                x @ weights[f"CNN_high_{i}/W_{part}"] + weights[f"CNN_high_{i}/b_{part}"]
                for part in ("carry", "transform")
            )
            x = x + expit(gate) * (np.maximum(changed, 0) - x)
        return x @ weights["CNN_proj/W_proj"] + weights["CNN_proj/b_proj"]

    def _recurrent(self, inputs: np.ndarray, direction: int, layer: int) -> np.ndarray:
        """TensorFlow's LSTM cell with a projection, over steps x sentences x width."""
        prefix = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell/"
        kernel, bias, projection = (self.weights[prefix + name] for name in ("W_0", "B", "W_P_0"))
        cell_limit, output_limit = (self.lstm.get(key) or np.inf for key in ("cell_clip", "proj_clip"))
        cell = np.zeros((inputs.shape[1], len(projection)), np.float32)
        output, outputs = np.zeros_like(inputs[0]), np.empty_like(inputs)
        for step, x in enumerate(inputs):
            admit, new, keep, show = np.split(np.hstack([x, output]) @ kernel + bias, 4, axis=1)
            cell = (expit(keep + 1) * cell + expit(admit) * np.tanh(new)).clip(-cell_limit, cell_limit)
            output = ((expit(show) * np.tanh(cell)) @ projection).clip(-output_limit, output_limit)
            outputs[step] = output
        return outputs


@lru_cache(maxsize=2)
def _opened(folder: Path) -> _Network:
    return _Network(folder, manifest(folder)["options"])


def elmo_from_weights(weights: Path) -> Elmo:
    """Convert ``X_weights.hdf5``. The options lie beside it, as ``X_options.json`` or ``options.json``."""
    names = dict.fromkeys([weights.name.removesuffix("weights.hdf5") + "options.json", "options.json"])
    options = next((path for name in names if (path := weights.with_name(name)).is_file()), None)
    if options is None:
        raise InputError(f"ELMo needs its options beside {weights}. Save them there as options.json.")

    def write(folder: Path) -> dict[str, Any]:
        require_extra("h5py", "elmo")
        import h5py

        arrays: dict[str, Any] = {}

        def keep(name: str, node: Any) -> None:
            if isinstance(node, h5py.Dataset):
                arrays[name] = np.asarray(node, np.float32)

        try:
            settings = json.loads(options.read_bytes())
            with h5py.File(weights) as file:
                file.visititems(keep)
            np.savez(folder / "weights.npz", **arrays)
            sample = _Network(folder, settings).layers([["a"]])[0]
            if sample.shape[2] != 2 * settings["lstm"]["projection_dim"] or not np.isfinite(sample).all():
                raise ValueError("its output is not finite, or not as wide as the options say")
        except (OSError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                f"{weights} and {options.name} are not a whole ELMo model ({type(error).__name__}: {error}). "
                "Download the weights and the options of one model again."
            ) from error
        return {"options": settings}

    return Elmo(converted("elmo", {"weights": weights, "options": options}, write))
