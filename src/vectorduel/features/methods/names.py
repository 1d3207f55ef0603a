"""The grammar of candidates: ``METHOD[(key=value,...)][:EMBEDDINGS]``, joined by ``+``."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar
from urllib.parse import quote

from vectorduel.utils.credentials import USER, hide
from vectorduel.utils.errors import InputError, unknown

T = TypeVar("T")

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_OUTSIDE_BRACKETS = r"(?![^(]*\))"


@dataclass(frozen=True)
class Term:
    """A name with settings, such as ``svm(C=0.3)``."""

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*([\w-]+)\s*(?:\((.*)\))?\s*", text)
        items = [item.partition("=") for item in ((match and match[2]) or "").split(",") if item.strip()]
        if not match or not all(equals for _, equals, _ in items):
            raise InputError(
                f"Cannot read {text!r}. Write a name, or one with settings: vlac(n_concepts=10)."
            )
        return cls(match[1].lower(), {key.strip(): _value(value.strip()) for key, _, value in items})

    def __str__(self) -> str:
        settings = ",".join(f"{key}={_spelling(value)}" for key, value in self.settings.items())
        return f"{self.name}({settings})" if settings else self.name

    def over(self, defaults: Mapping[str, Any]) -> "Term":
        """The same term, with ``defaults`` for the settings that it lacks."""
        return Term(self.name, {**defaults, **self.settings})

    def build(self, factory: Callable[..., T], **supplied: Any) -> T:
        """Call ``factory`` with the settings, and with those of ``supplied`` that it takes."""
        accepted = inspect.signature(factory).parameters
        for key in self.settings.keys() - (accepted.keys() - supplied.keys()):
            raise unknown(f"setting of {self.name}", key, [name for name in accepted if name not in supplied])
        return factory(**self.settings, **{key: value for key, value in supplied.items() if key in accepted})


def split_names(text: str) -> list[str]:
    """Split a list at its commas. ``"a,b(x=1,y=2)"`` is two names."""
    text = _with_quoted_passwords(text)
    return [name.strip() for name in re.split("," + _OUTSIDE_BRACKETS, text) if name.strip()]


def split_candidate(candidate: str, methods: Collection[str]) -> list[tuple[Term, str | None]]:
    """Each part's method and embeddings. In a path, a ``+`` that no method follows is part of the path."""
    pieces: list[str] = []
    cut = re.split(r"\+" + _OUTSIDE_BRACKETS, _with_quoted_passwords(candidate))
    for at, piece in enumerate(cut):
        rest = "+".join(cut[at:]).partition(":")[0]
        in_path = bool(pieces) and ":" in pieces[-1] and bool(re.search(r"[./\\]", rest))
        in_query = bool(pieces) and "?" in pieces[-1]
        if (in_path or in_query) and re.split(r"[(:]", piece)[0].strip().lower() not in methods:
            pieces[-1] += "+" + piece
        else:
            pieces.append(piece)
    halves = [piece.partition(":") for piece in pieces]
    return [(Term.parse(method), embeddings.strip() or None) for method, _, embeddings in halves]


def join_candidate(parts: list[tuple[Term, str | None]]) -> str:
    return "+".join(f"{method}:{embeddings}" if embeddings else str(method) for method, embeddings in parts)


def hide_secrets(candidate: str, methods: Collection[str]) -> str:
    """Take the passwords and queries out of a candidate's URLs. A download gets them back by ``reveal``."""
    if "://" not in candidate:
        return candidate
    parts = split_candidate(candidate, methods)
    return join_candidate([(method, embeddings and hide(embeddings)) for method, embeddings in parts])


def _with_quoted_passwords(text: str) -> str:
    """Percent-encode the signs of this grammar where they are part of a URL's user or password."""
    return USER.sub(lambda user: re.sub("[,+()/#?]", lambda sign: quote(sign[0], safe=""), user[0]), text)


def _value(text: str) -> Any:
    if re.fullmatch(r"[-+]?\d+", text):
        return int(text)
    if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text):
        return float(text)
    return _WORDS.get(text.lower(), text)


def _spelling(value: Any) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
