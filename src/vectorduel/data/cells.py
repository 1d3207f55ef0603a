"""What reading a file and a saved model both do with cells."""

from collections.abc import Iterable


def joined_text(parts: Iterable[str]) -> str:
    """The cells of several text columns as one text."""
    return "\n".join(part for part in parts if part.strip())
