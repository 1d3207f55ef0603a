"""How a transformer reads a text: its prompt, its tokens and its windows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from vectorduel.features.embeddings.windows import TOKEN_LIMIT, WIDEST_WINDOW, warn_if_cut, windows
from vectorduel.utils.errors import InputError


@dataclass(frozen=True)
class Reading:
    """The defaults are those of a model that comes without settings for sentence-transformers."""

    window: int = WIDEST_WINDOW
    """The most tokens that the model sees at once, with the prompt and the special tokens."""
    limit: int | None = TOKEN_LIMIT
    """The most tokens of a text that are read. ``None`` means as many as fit one window."""
    prompt: str = ""
    lowercase: bool = False

    @classmethod
    def of(cls, manifest: Mapping[str, Any]) -> Self:
        return cls(**{field.name: manifest[field.name] for field in fields(cls) if field.name in manifest})


class Splitter:
    """Turns texts into windows of token ids. Any number of threads may use it at once."""

    def __init__(self, tokenizer_file: Path, reading: Reading) -> None:
        from tokenizers import Tokenizer

        described = json.loads(tokenizer_file.read_text("utf-8"))
        tokenizer = Tokenizer.from_str(json.dumps(described | {"truncation": None, "padding": None}))
        # From version 1.0, a tokenizer is compiled before use.
        self.tokenizer: Any = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self.reading = reading
        bare, framed = self._pieces("a"), self.tokenizer.encode("a").ids
        at = framed.index(bare[0])
        self.before, self.after = framed[:at], framed[at + len(bare) :]
        self.prompt_length = len(self._pieces(reading.prompt))
        self.width = reading.window - len(self.before) - self.prompt_length - len(self.after)
        if self.width < 1:
            raise InputError(f"The model's window of {reading.window} tokens leaves no room for a text.")

    def windows(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """For each text, its windows, each with the prompt and the special tokens. An empty text has none."""
        limit = self.reading.limit or self.width
        by_text, lengths = [], []
        for text in texts:
            # The two are split together, as a piece may begin with the space that ends the prompt.
            pieces = self._pieces(self.reading.prompt + text.strip())
            prompt, own = pieces[: self.prompt_length], pieces[self.prompt_length :]
            lengths.append(len(own))
            by_text.append(
                [self.before + prompt + part + self.after for part in windows(own[:limit], self.width)]
            )
        warn_if_cut(lengths, limit)
        return by_text

    def _pieces(self, text: str) -> list[int]:
        without_surrogates = text.strip().encode(errors="replace").decode()
        cased = without_surrogates.lower() if self.reading.lowercase else without_surrogates
        return self.tokenizer.encode(cased, add_special_tokens=False).ids
