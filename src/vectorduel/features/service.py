"""A hosted model behind OpenAI's protocol: sending it texts, each only once."""

import hashlib
import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from vectorduel.features.ledger import CURRENT, Ledger, Reply, TokenCount
from vectorduel.utils.credentials import without_secrets
from vectorduel.utils.errors import InputError, Unavailable, require_extra

RETRIES = 5
"""The client's own, after a time-out, a lost connection, HTTP 429 or 5xx. It follows ``Retry-After``."""
_READINGS = 3
"""A reply that arrives whole and cannot be read is asked for so many times."""
_SENT_ALONE = 3
"""A comparison's first texts go one by one, which times a request and finds a wrong key early."""
BYTES_A_TOKEN = 4
"""For estimates. A token is never shorter than one byte, which gives the limits."""


@dataclass(frozen=True)
class Usage:
    """What one text takes of a hosted model, on average."""

    tokens: TokenCount
    seconds: float
    """Its share of a request's time."""
    seconds_alone: float


@dataclass(frozen=True, kw_only=True)
class Service(ABC):
    """A hosted model, and what it is asked about each text.

    Texts go only to ``OPENAI_BASE_URL``. A saved model's own address is never used, as it would get the key.
    """

    model: str
    trained_at: str = ""
    """The address in training, without any secrets."""
    max_bytes: int = 8000
    """A longer text is cut. OpenAI's embeddings take 8,192 tokens."""
    concurrency: int = 4
    timeout: float = 120.0

    requirements = ("openai",)

    def __post_init__(self) -> None:
        for name in ("max_bytes", "concurrency"):
            if type(value := getattr(self, name)) is not int or value < 1:
                raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
        if not isinstance(self.timeout, int | float) or self.timeout <= 0:
            raise InputError(f"timeout must be a number of seconds, not {self.timeout!r}.")

    @abstractmethod
    def prompt(self) -> Any:
        """All that decides a reply, but for the text and the model, as JSON can hold it."""

    @abstractmethod
    def messages(self, texts: Iterable[str]) -> list[str]:
        """What is sent for these texts, in any order."""

    @abstractmethod
    def expected_tokens(self, messages: Sequence[str]) -> TokenCount:
        """Estimate what these messages take."""

    @abstractmethod
    def _most_tokens(self, batch: Sequence[str]) -> TokenCount:
        """The most that one request can take."""

    @abstractmethod
    def _request(self, client: Any, batch: Sequence[str]) -> Any:
        """Send one request, and return the client's response."""

    @abstractmethod
    def _contents(self, response: Any, count: int) -> list[bytes]:
        """The reply for each message, in order. Any error means that the response cannot be read."""

    def _batches(self, messages: Sequence[str]) -> Iterable[Sequence[str]]:
        return ([message] for message in messages)

    def cut(self, text: str) -> str:
        return text.encode(errors="replace")[: self.max_bytes].decode(errors="ignore")

    def question(self) -> str:
        asked = [without_secrets(address()), self.model, self.prompt()]
        return hashlib.sha256(json.dumps(asked).encode()).hexdigest()[:32]

    def replies(self, messages: Sequence[str]) -> list[Reply]:
        """The reply to each message. Only those that the ledger lacks are sent."""
        ledger, question = CURRENT.get() or Ledger(), self.question()
        with ledger.turn:
            known = ledger.replies(question, messages)
            missing = [message for message in dict.fromkeys(messages) if message not in known]
            n_alone = max(_SENT_ALONE - len(ledger.seconds_alone(question)), 0) if ledger.file else 0
            for message in missing[:n_alone]:
                self._send(ledger, question, [message], alone=True)
            with ThreadPoolExecutor(self.concurrency) as pool:
                list(pool.map(partial(self._send, ledger, question), self._batches(missing[n_alone:])))
            known |= ledger.replies(question, missing)
        return [known[message] for message in messages]

    def usage(self, texts: Sequence[str], n_rows: int) -> Usage:
        """What a row took, of the ``n_rows`` with these texts. A comparison has their replies already."""
        replies = self.replies(self.messages(texts))
        read, written, seconds = np.sum([reply[1:4] for reply in replies] or [(0, 0, 0)], axis=0) / n_rows
        alone = (CURRENT.get() or Ledger()).seconds_alone(self.question())
        return Usage(TokenCount(self.model, read, written), seconds, float(np.median(alone or [np.nan])))

    def _send(self, ledger: Ledger, question: str, batch: Sequence[str], alone: bool = False) -> None:
        if self.model in ledger.failures:  # Each further request would sit through the same retries.
            raise Unavailable(ledger.failures[self.model])
        try:
            contents, tokens, seconds = self._answer(ledger, batch)
        except Unavailable as error:
            raise Unavailable(ledger.failures.setdefault(self.model, str(error))) from None
        shares = np.array([n_bytes([message]) for message in batch]) / n_bytes(batch)
        replies = (
            Reply(content, share * tokens.read, share * tokens.written, seconds / len(batch), alone)
            for content, share in zip(contents, shares.tolist(), strict=True)
        )
        ledger.keep(question, dict(zip(batch, replies, strict=True)))

    def _answer(self, ledger: Ledger, batch: Sequence[str]) -> tuple[list[bytes], TokenCount, float]:
        """A request's contents, tokens and seconds. Where no tokens are reported, the most is charged."""
        import openai

        key, where = os.environ.get("OPENAI_API_KEY", ""), f"{self.model} at {without_secrets(address())}"
        client = _client(address(), key, self.timeout, RETRIES)
        for _ in range(_READINGS):
            with ledger.reserving(tokens := self._most_tokens(batch)):
                start = time.perf_counter()
                try:
                    response = self._request(client, batch)
                    if usage := getattr(response, "usage", None):
                        written = getattr(usage, "completion_tokens", None) or 0
                        tokens = TokenCount(self.model, float(usage.prompt_tokens), float(written))
                    return self._contents(response, len(batch)), tokens, time.perf_counter() - start
                except (openai.APIStatusError, openai.APIConnectionError) as error:
                    said = str(error).replace(key, "...") if key else str(error)
                    raise Unavailable(f"{where} failed: {said[:300].rstrip('.')}.{_advice(error)}") from None
                except (openai.APIError, ValueError, TypeError, LookupError, AttributeError):
                    continue
                finally:
                    ledger.charge(tokens)
        raise Unavailable(f"{where} sent {_READINGS} replies that do not follow OpenAI's protocol.")


def address() -> str:
    """Where texts go. There is no default, so that none leaves the machine by an oversight."""
    require_extra("openai", "openai")
    if not (url := os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/")):
        raise Unavailable(
            "A hosted model gets your texts, so name its server: set OPENAI_BASE_URL, for OpenAI to "
            "https://api.openai.com/v1, and any key in OPENAI_API_KEY."
        )
    return url


def present_address() -> str:
    """For ``trained_at``. A missing address is reported where a comparison looks for obstacles."""
    return without_secrets(os.environ.get("OPENAI_BASE_URL", "").strip().rstrip("/"))


def n_bytes(texts: Iterable[str]) -> int:
    return sum(len(text.encode()) for text in texts)


@lru_cache(maxsize=4)
def _client(url: str, key: str, timeout: float, retries: int) -> Any:
    import openai

    return openai.OpenAI(base_url=url, api_key=key or "none", timeout=timeout, max_retries=retries)


def _advice(error: Exception) -> str:
    status = getattr(error, "status_code", None)
    if status in (401, 403):
        return " Check OPENAI_API_KEY."
    if status in (400, 413):
        return " If a text or a request is too long for it, lower the setting max_bytes or batch."
    if status == 429:
        return " Lower the setting concurrency, or check your quota."
    return " Check OPENAI_BASE_URL and the model's name." if status in (None, 404) else ""
