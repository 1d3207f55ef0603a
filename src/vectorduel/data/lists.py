"""The labels in a cell that holds a list or an object, be it typed or written out as text."""

import ast
import json
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from vectorduel.data import names
from vectorduel.data.cells import cell

Labels = tuple[str, ...]

YES = names.vocabulary("1 1.0 true yes y t x ✓ checked")
NO = names.vocabulary("0 0.0 false no n f unchecked") | {""}
NOT_ACCEPTED = names.vocabulary(
    "reject rejected ignore ignored skip skipped discarded cancelled canceled pending draft"
)
# The keys under which an object keeps its labels, the likeliest first.
_KEYS = (
    *("choices", "label", "labels", "name", "result", "value", "values", "rating"),
    *sorted(names.ANY_LABEL),
    *("title", "text", "nodes", "id"),
)
_QUOTED = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[\d.]+|True|False)(\s+(?=['"\dTF]))?""")
_ARRAY = re.compile(r"(?:array|tensor)\((\[.*\])(?:,\s*dtype=[^()]*)?\)", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"""np\.(True|False)_|np\.\w+\(('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^()]*)\)""")


class NotLabels(ValueError):
    """A list of something else, such as the spans of named entities."""


def parsed(text: str) -> Any:
    """The list or object that JSON, Python or NumPy wrote as this text. None if it is not one."""
    text = text.strip()
    if array := _ARRAY.fullmatch(text):
        text = array[1]
    if text[:1] + text[-1:] not in ("[]", "{}", "()"):
        return None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    text = _NUMPY_SCALAR.sub(lambda scalar: scalar[1] or scalar[2], text)
    try:  # NumPy leaves out the commas, and Python would read ['a' 'b'] as ['ab'].
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(_QUOTED.sub(lambda item: item[1] + ("," if item[2] else ""), text))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    if isinstance(value, list | tuple | set):
        return None if ... in value else list(value)
    return value if isinstance(value, dict) else None


def labels_in(value: Any) -> Labels | None:
    """The labels in a value, in their order. None if all were rejected, or its annotators disagree."""
    if isinstance(value, dict):
        return _in_object(value)
    if not isinstance(value, list | tuple):
        return (label,) if (label := cell(value).strip()) else ()
    by_annotator: dict[str, list[str]] = defaultdict(list)
    for item in value:
        if isinstance(item, list | tuple) and len(item) > 2 and all(cell(end).isdigit() for end in item[:2]):
            raise NotLabels
        if (labels := labels_in(item)) is not None:
            by_annotator[_annotator(item)].extend(labels)
    if len(by_annotator) > 1:
        return agreed(map(tuple, by_annotator.values()))
    return next(map(tuple, by_annotator.values()), None) if value else ()


def agreed(votes: Iterable[Labels | None]) -> Labels | None:
    """The answer that more annotators gave than any other."""
    ranked = Counter(tuple(sorted(set(vote))) for vote in votes if vote is not None).most_common(2)
    is_tie = len(ranked) == 2 and ranked[0][1] == ranked[1][1]
    return ranked[0][0] if ranked and not is_tie else None


def is_withdrawn(annotation: dict[str, Any]) -> bool:
    """Whether an annotation says that it was rejected, skipped or never submitted."""
    flags = (annotation.get(key) for key in ("was_cancelled", "skipped", "rejected", "discarded"))
    states = (annotation.get(key) for key in ("status", "state", "answer"))
    return True in flags or any(str(state).lower() in NOT_ACCEPTED for state in states)


def _in_object(value: dict[Any, Any]) -> Labels | None:
    if {"start", "end"} <= value.keys() or "start_offset" in value:
        raise NotLabels
    flags = {str(key): cell(flag).lower() for key, flag in value.items()}
    key = next((key for key in _KEYS if key in value), None)
    is_name = len(value) == 1 and isinstance(value.get("name"), str)
    if set(flags.values()) <= YES | NO and key not in ("label", "value", "rating", "id") and not is_name:
        return tuple(name for name, flag in flags.items() if flag in YES)
    if is_withdrawn(value):
        return None
    if isinstance(paths := value.get("taxonomy"), list):
        return tuple(" > ".join(labels_in(path) or ()) for path in paths)
    if key is None and len(value) > 1:
        raise NotLabels
    return labels_in(value[key or next(iter(value))])


def _annotator(item: Any) -> str:
    fields = item.items() if isinstance(item, dict) else ()
    return str([who for key, who in fields if names.is_one_of(str(key).removesuffix("_id"), names.ANNOTATOR)])
