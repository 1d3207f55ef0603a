"""The errors that a user can mend. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """A file, name or setting that cannot be used. The message names the cause and the fix.

    Examples
    --------
    >>> from vectorduel import Tokenizer
    >>> Tokenizer(min_length="two")
    Traceback (most recent call last):
    vectorduel.utils.errors.InputError: min_length must be a whole number, not 'two'.
    """


class Unavailable(InputError):
    """Something that cannot run here: a missing extra, an unreachable model, too little memory.

    A comparison lists such a candidate as skipped, with this message as the reason.
    """


class NoModel(InputError):
    """A comparison has ended, but recommends no model. The command exits with code 3."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt name: the nearest known one, then all of them."""
    names = list(known)
    nearest = get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names) or 'none'}.")


def require_extra(module: str, extra: str) -> None:
    """Raise ``Unavailable``, with the install command, unless ``module`` is installed."""
    if find_spec(module) is None:
        raise Unavailable(
            f"This needs the '{extra}' extra. In your clone of vectorduel, run: pip install \".[{extra}]\""
        )
