"""What hosted models have answered, and what a comparison has spent on them."""

import hashlib
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vectorduel.utils.errors import InputError, Unavailable

Prices = Mapping[str, tuple[float, float]]
"""By model: the price of a million input tokens, and of a million output tokens."""


@dataclass(frozen=True)
class TokenCount:
    """What a hosted model reads and writes."""

    model: str
    read: float
    written: float = 0.0

    def money(self, prices: Prices) -> float:
        """NaN for a model without a price."""
        of_input, of_output = prices.get(self.model, (np.nan, np.nan))
        return (self.read * of_input + self.written * of_output) / 1e6


class Reply(NamedTuple):
    """The answer for one text, with the text's share of its request's tokens and time."""

    content: bytes
    read: float
    written: float
    seconds: float
    alone: bool
    """Whether it was sent by itself, with no other request under way."""


class Ledger:
    """Keeps each reply as soon as it arrives, and lets no request start that could pass the ``limit``.

    Without a ``file``, the replies last as long as the ledger. Texts are kept as hashes only.
    """

    def __init__(self, file: Path | None = None, prices: Prices | None = None, limit: float | None = None):
        self.file, self.prices, self.limit = file, prices or {}, limit
        self.turn = threading.Lock()
        """Held from looking texts up to storing their replies, so that two steps never send the same one."""
        self.failures: dict[str, str] = {}
        """By model, why no more is sent to it."""
        self._spent = 0.0
        self._under_way: list[float] = []
        self._is_open, self._change = True, threading.Condition()

    def replies(self, question: str, texts: Iterable[str]) -> dict[str, Reply]:
        """The replies that are known. ``question`` names the server, the model and the prompt."""
        query = "SELECT content, read, written, seconds, alone FROM replies WHERE question = ? AND text = ?"
        with self._change:
            rows = {text: self._database.execute(query, (question, _hash(text))).fetchone() for text in texts}
        return {text: Reply(*row) for text, row in rows.items() if row}

    def seconds_alone(self, question: str) -> list[float]:
        """The time of each request that was sent alone."""
        query = "SELECT seconds FROM replies WHERE question = ? AND alone"
        with self._change:
            return [seconds for (seconds,) in self._database.execute(query, (question,))]

    def keep(self, question: str, replies: Mapping[str, Reply]) -> None:
        rows = [(question, _hash(text), *reply) for text, reply in replies.items()]
        with self._change, self._database:
            self._database.executemany("INSERT OR IGNORE INTO replies VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    @contextmanager
    def reserving(self, most: TokenCount) -> Iterator[None]:
        """Set aside the most that a request can cost, until the block has charged what it did cost."""
        money, limit = (0.0, np.inf) if self.limit is None else (most.money(self.prices), self.limit)
        if np.isnan(money):
            raise no_price(most.model)

        def fits() -> bool:
            return self._spent + sum(self._under_way) + money <= limit

        with self._change:
            self._change.wait_for(lambda: fits() or not self._under_way)
            if not self._is_open:
                raise Unavailable("The comparison was stopped.")
            if not fits():
                raise Unavailable(
                    f"The next request could pass --max-cost {limit:g}, of which {self._spent:.3g} is spent. "
                    "The replies so far are kept, so another run goes on from here."
                )
            self._under_way.append(money)
        try:
            yield
        finally:
            with self._change:
                self._under_way.remove(money)
                self._change.notify_all()

    def charge(self, tokens: TokenCount) -> None:
        with self._change:
            self._spent += float(np.nan_to_num(tokens.money(self.prices)))

    def close(self) -> None:
        """Let no further request start, as steps run on after Ctrl-C."""
        self._is_open = False

    @cached_property
    def _database(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.file or ":memory:", timeout=60, check_same_thread=False)
        database.execute(
            "CREATE TABLE IF NOT EXISTS replies "
            "(question, text, content, read, written, seconds, alone, PRIMARY KEY (question, text))"
        )
        return database


CURRENT: ContextVar[Ledger | None] = ContextVar("ledger", default=None)
"""The ledger of the comparison that is running. A saved model that predicts has none."""


def no_price(model: str) -> InputError:
    return InputError(f"--max-cost needs the price of {model}. Give --price {model}=INPUT/OUTPUT.")


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
