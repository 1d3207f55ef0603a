"""Write what follows from the declared options: their reference, and the keywords that an editor offers."""

import json
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

import vectorduel
from vectorduel.api.options import EvaluateOptions, PredictOptions, SuggestOptions
from vectorduel.selection.config import Config
from vectorduel.utils.options import Options, flag_of, help_of

ROOT = Path(__file__).parents[1]
COMMANDS: dict[str, tuple[type[Options], str]] = {
    "compare": (
        Config,
        "Each is a key of `--config`, of `params.yaml` and of a deployment's `config`, and a keyword of "
        "`vectorduel.compare()`. The pages on [input](input.md), [tasks](tasks.md), [methods](methods.md), "
        "[the search](search.md) and [the verdict](verdict.md) say more.",
    ),
    "predict": (PredictOptions, "Each is also a parameter of the `predict` deployment."),
    "evaluate": (
        EvaluateOptions,
        "Each is also a keyword of `vectorduel.evaluate()` and a parameter of the `monitor` deployment.",
    ),
    "suggest": (SuggestOptions, "It picks [the rows to label next](labelling.md#3-label-what-helps-most)."),
}
PATHS = ("DATA", "DIR", "FILE", "PATH")
STUB = '''"""The options as keywords, for editors. Do not edit: ``make options`` writes this."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict
'''


def reference() -> str:
    """A table of each command's options. One that an earlier table has in the same words is only named."""
    lines = ["# Options", "", "<!-- Do not edit: `make options` writes this page. -->", ""]
    lines.append("An option with a value under *flag* is also a flag: `text_pair` is `--text-pair`.")
    shown = set()
    for command, (options, introduction) in COMMANDS.items():
        rows = {name: row(name, field) for name, field in options.model_fields.items()}
        repeated = ", ".join(f"`{name}`" for name, line in rows.items() if line in shown)
        lines += ["", f"## {command}", "", introduction + (f" As above: {repeated}." if repeated else "")]
        lines += ["", "| option | flag | default | meaning |", "|---|---|---|---|"]
        lines += [line for line in rows.values() if line not in shown]
        shown.update(rows.values())
    return "\n".join(lines) + "\n"


def row(name: str, field: FieldInfo) -> str:
    flag = flag_of(field)
    value = "" if flag is None else (flag.metavar or "on or off") + (", repeatable" if flag.repeat else "")
    plain = isinstance(field.default, str | int | float)
    default = f"`{json.dumps(field.default).strip(chr(34))}`" if plain else ""
    return f"| `{name.rstrip('_')}` | {value} | {default} | {help_of(field).replace('|', chr(92) + '|')} |"


def stub() -> str:
    """A ``TypedDict`` for the ``**options`` of each public function."""
    lines = [STUB]
    for public in vectorduel.__all__:
        function = getattr(vectorduel, public)
        function = function.__init__ if isinstance(function, type) else function
        if fields := getattr(function, "option_fields", None):
            title = "".join(word[0].upper() + word[1:] for word in public.split("_"))
            lines.append(f"\nclass {title}Keywords(TypedDict, total=False):")
            for name, field in fields.items():
                is_path = (flag := flag_of(field)) and flag.metavar in PATHS
                lines.append(f"    {name}: {'Path | ' if is_path else ''}{spelt(field.annotation)}")
            lines.append("")
    return "\n".join(lines)


def spelt(annotation: Any) -> str:
    """A type as source code. Any sequence or mapping may stand for a list or a dict."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return spelt(parts[0])
    if origin in (Union, UnionType):
        return " | ".join(map(spelt, parts))
    if origin is Literal:
        return f"Literal{json.dumps(parts)}"
    if origin in (list, dict):
        return f"{'Sequence' if origin is list else 'Mapping'}[{', '.join(map(spelt, parts))}]"
    if isinstance(annotation, type) and issubclass(annotation, Options):
        return "Mapping[str, Any]"
    return "None" if annotation is NoneType else annotation.__name__


FILES = {ROOT / "docs/options.md": reference, ROOT / "src/vectorduel/utils/keywords.py": stub}

if __name__ == "__main__":
    for path, content in FILES.items():
        path.write_text(content(), encoding="utf-8")
