"""What a flow shows while it works. It goes to standard error, as plain lines when that is no terminal."""

import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.text import Text

from vectorduel.utils.escaping import for_terminal

_console = Console(stderr=True)
_SECONDS_BETWEEN_LINES = 10
_SECONDS_BETWEEN_LOOKS = 2
_MOST_NAMED = 8


@dataclass
class _ProgressLine:
    """A line about the whole search, which lasts over its rounds of steps."""

    look: Callable[[], str] = str
    line: str = ""
    looked: float = field(default_factory=time.monotonic)
    said: float = field(default_factory=time.monotonic)

    def refresh(self) -> None:
        if time.monotonic() - self.looked > _SECONDS_BETWEEN_LOOKS:
            self.line, self.looked = self.look(), time.monotonic()


_progress_line: ContextVar[_ProgressLine | None] = ContextVar("summary", default=None)


def say(message: str, style: str = "") -> None:
    """Show one message as it is: neither Rich's markup nor control codes take effect."""
    _console.print(plain(message, style), soft_wrap=True)


@contextmanager
def status(message: str) -> Iterator[None]:
    """Say what the block is waiting for. The line goes away afterwards."""
    if _console.is_interactive:
        with _console.status(plain(message)):
            yield
    else:
        say(f"{message}...")
        yield


@contextmanager
def loading(what: str) -> Iterator[None]:
    """For heavy imports. They make millions of objects and no garbage, so the collector leaves them out."""
    gc.disable()
    try:
        with status(f"Loading {what}"):
            yield
    finally:
        gc.freeze()
        gc.enable()


@contextmanager
def progress_line(look: Callable[[], str]) -> Iterator[None]:
    """Inside the block, each bar of steps also shows what ``look`` says, which is asked now and then."""
    before = _progress_line.set(_ProgressLine(look, look()))
    try:
        yield
    finally:
        _progress_line.reset(before)


@contextmanager
def step_progress(total: int) -> Iterator[Callable[[str], AbstractContextManager[None]]]:
    """A bar for ``total`` steps. Run each, on any thread, inside the yielded ``running(label)``."""
    columns = " ", BarColumn(), MofNCompleteColumn(), "steps", TimeElapsedColumn()
    bar = Progress(*columns, console=_console)
    task = bar.add_task("", total=total)
    labels: list[str] = []
    lock = threading.Lock()
    summary = _progress_line.get() or _ProgressLine()

    @contextmanager
    def running(label: str) -> Iterator[None]:
        with lock:
            labels.append(label)
            summary.refresh()
            if not _console.is_interactive and time.monotonic() - summary.said > _SECONDS_BETWEEN_LINES:
                summary.said, named = time.monotonic(), "; ".join(labels[:_MOST_NAMED])
                say(f"{bar.tasks[0].completed:.0f}/{total} steps. Running: {named}. {summary.line}".strip())
        try:
            yield
        finally:
            with lock:
                labels.remove(label)
                bar.advance(task)

    def render() -> Group:
        lines = [plain(f"  {summary.line}")] if summary.line else []
        return Group(bar, *lines, *(plain(f"  {label}", "dim") for label in labels[:_MOST_NAMED]))

    if _console.is_interactive:
        with Live(console=_console, get_renderable=render, transient=True):
            yield running
    else:
        yield running


def plain(text: str, style: str = "") -> Text:
    return Text(for_terminal(text), style)
