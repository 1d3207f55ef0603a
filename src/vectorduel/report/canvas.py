"""The look of every figure, and its way into a page. No pyplot, so no window and no state between figures."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.figure import Figure

INK, MUTED, RULE, BLUE, GREEN = "#1c2530", "#5d6875", "#dfe3e8", "#2563a8", "#13795b"
GREY = "#7b8591"
SERIES = (BLUE, "#d9730d", GREEN, "#b5397d", "#6f54b5", "#1f9fb5", "#8c6d1f", "#c23b32")

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # The browser draws the text, in any script that it has a font for.
    "svg.hashsalt": "vectorduel",
    "text.parse_math": False,
    "text.usetex": False,
    "font.family": "DejaVu Sans",
    "font.size": 9,
    "text.color": INK,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "legend.frameon": False,
}
_settings_lock = threading.RLock()  # Matplotlib's settings belong to the whole process.


@contextmanager
def canvas(width: float, height: float) -> Iterator[Figure]:
    """A new figure, of this size in inches, to draw on inside the block."""
    with _settings_lock, rc_context(_STYLE):
        yield Figure(figsize=(width, height))


def inline(figure: Figure) -> Markup:
    """The figure as an ``<svg>`` element. Matplotlib escapes its text."""
    buffer = io.StringIO()
    with _settings_lock, rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(buffer, format="svg", bbox_inches="tight", pad_inches=0.05, metadata=no_metadata)
    svg = buffer.getvalue()
    return Markup(svg[svg.index("<svg") :])


def shorten(name: str, most: int = 60) -> str:
    """Shorten a name in the middle, which keeps its method and its classifier."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-(most // 2 - 1) :]}"
