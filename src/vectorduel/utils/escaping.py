"""Users' text, made to stay text in a terminal, in Markdown and in a notebook."""

import html
import re


def for_terminal(text: str) -> str:
    """Put a space for each control character that a terminal would obey. Line breaks stay."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def for_markdown(text: str) -> str:
    """Escape text and put it on one line, for a cell or a sentence. ``a_b`` and ``< 1`` need no escape."""
    return re.sub(r"[\\`*\[\]|&~$#]|<(?! )|\b_|_\b", r"\\\g<0>", " ".join(text.split()))


def in_a_frame(page: str) -> str:
    """Wrap an HTML page in an iframe, so that its style and a notebook's stay apart."""
    style = "width: 100%; height: 720px; border: 0"
    return f'<iframe sandbox srcdoc="{html.escape(page)}" style="{style}"></iframe>'
