"""The model that a server answers with, and following the registry to the next one."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from vectorduel.model.loading import is_uri, read_model
from vectorduel.model.model import Model
from vectorduel.utils.credentials import without_secrets

POLL_SECONDS = 2.0

logger = logging.getLogger("uvicorn.error")


@dataclass(frozen=True)
class Version:
    name: str
    """A URI that cannot move, such as ``models:/router/3``, or the start of a folder's SHA-256."""
    model: Model

    @cached_property
    def is_quick(self) -> bool:
        """Whether a short text takes about a millisecond: it goes through no encoder and no other server."""
        methods = self.model.scorer.methods()
        return bool(methods) and not any(method.is_slow for method in methods)

    @classmethod
    def of(cls, source: str, name: str | None = None) -> "Version":
        """Load a model. A URI's version is looked up first, so that the name is that of what was loaded."""
        if is_uri(source):
            from vectorduel.tracking.uris import model_at_uri, pinned  # MLflow is slow to import.

            model = model_at_uri(name := name or pinned(source))
        else:
            model = read_model(Path(source))
        model.warm_up()
        return cls(name or source, model)


class Follower:
    """Holds the ``current`` version. A request reads it once, so a change never splits or drops one."""

    def __init__(self, source: str, first: Version) -> None:
        self.source, self.current = source, first

    def follow(self, stop: threading.Event, on_fault: Callable[[], None]) -> None:
        """Until ``stop``, change to each version that the source comes to name, once it is ready."""
        if not is_uri(self.source):
            return
        from vectorduel.tracking.uris import pinned

        wait, fault = POLL_SECONDS, ""
        while not stop.wait(wait):
            try:
                if (name := pinned(self.source)) != self.current.name:
                    self.current = Version.of(self.source, name)
                    logger.warning("Now serving %s.", name)
                wait, fault = POLL_SECONDS, ""
            except Exception as error:  # A lost registry or a damaged version must not stop the answers.
                on_fault()
                if str(error) != fault:
                    logger.error("Still serving %s. %s", self.current.name, without_secrets(str(error)))
                wait, fault = min(2 * wait, 15 * POLL_SECONDS), str(error)
