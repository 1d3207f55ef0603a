"""What became of the recommended model in the registry."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Promotion:
    """The registry's decision on a model, as the verdict gives it."""

    name: str
    version: int
    """The model's version."""
    added: bool
    """False if the registry had this very model already."""
    promoted: bool
    """Whether the alias moved to it."""
    champion: int | None
    """The version that has the alias afterwards."""
    reason: str
    next: str | None = None
    """Where no fair contest was possible: what would settle it."""

    @property
    def is_champion(self) -> bool:
        return self.champion == self.version

    @property
    def outcome(self) -> str:
        """``promoted``, ``refused``, or ``unchanged`` if this very model was the champion already."""
        return "promoted" if self.promoted else "unchanged" if self.is_champion else "refused"

    @property
    def title(self) -> str:
        return f"{self.outcome.title()}: {self.name} version {self.version}"

    @property
    def sentence(self) -> str:
        version = f"{self.name} version {self.version}"
        entered = f"Registered {version}." if self.added else f"This model is {version} already."
        if self.is_champion:
            standing = "It is now the champion" if self.promoted else "It stays the champion"
        else:
            standing = (
                f"Version {self.champion} stays the champion" if self.champion else "It is not promoted"
            )
        return " ".join([entered, f"{standing}: {self.reason}.", *([self.next] if self.next else [])])

    def as_dict(self) -> dict[str, Any]:
        return asdict(self) | {"sentence": self.sentence}
