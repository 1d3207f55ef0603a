"""Labels that are paths in a tree, such as ``billing > refund``."""

from collections.abc import Iterable, Mapping

from vectorduel.data.cells import plain_value

STEP = " > "
"""What stands between the levels of a class's name."""


def split_path(text: str, separator: str) -> list[str]:
    """The name at each level. A path may always be written as the model writes it."""
    parts = (part.strip() for piece in text.split(STEP) for part in piece.split(separator))
    return [part for part in parts if part]


def nodes(path: str) -> list[str]:
    """The path cut off after each of its levels: ``a``, then ``a > b``."""
    names = path.split(STEP)
    return [STEP.join(names[: level + 1]) for level in range(len(names))]


def upper_nodes(paths: Iterable[str]) -> set[str]:
    """The nodes that have a child among ``paths``."""
    return {node for path in paths for node in nodes(path)[:-1]}


def renamed_path(path: str, renames: Mapping[str, str]) -> str:
    """A renamed node takes its children along. ``renames`` has the old names by their ``plain_value``."""
    for node in reversed(nodes(path)):
        if (new := renames.get(plain_value(node))) is not None:
            return new + path[len(node) :]
    return path
