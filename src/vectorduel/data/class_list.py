"""Reading ``--classes``: the names of the classes, each with any description and examples."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from vectorduel.data import names
from vectorduel.data.cells import cell, plain_value
from vectorduel.data.columns import Columns
from vectorduel.data.corpus import Corpus, label_counts
from vectorduel.data.limits import MAX_CLASSES
from vectorduel.data.readers.decoding import read_text
from vectorduel.data.readers.sources import naming, open_table
from vectorduel.data.table import listed
from vectorduel.utils.errors import InputError

ClassList = dict[str, tuple[str, ...]]
"""For each class, the texts that stand for it: its name with any description, then any examples."""
Given = str | Sequence[Any] | Mapping[Any, Any]
_Entry = tuple[str, str, list[str]]
"""A name, a description and examples."""

_NAME = ("name", "class", "label", "category", "topic", "intent")
_ABOUT = ("description", "definition", "example", "examples")


def read_class_list(given: Given, encoding: str | None = None) -> ClassList:
    """The classes in a file, a list or a mapping."""
    try:
        return _checked(_in_file(given, encoding) if isinstance(given, str) else list(_in_object(given)))
    except InputError as error:
        raise InputError(f"--classes: {error}") from error


def with_class_list(corpus: Corpus, classes: ClassList) -> Corpus:
    """The corpus with all these classes, also those that no row has. Its own spelling of a name stands."""
    labels = corpus.schema.labels
    if corpus.multi_label or labels.path_separator:
        raise InputError("--classes needs one plain label a text, and not several or a tree. Leave it out.")
    own = {key(name): name for name in (*labels.order, *label_counts(corpus.label_sets))}
    known = set(map(key, classes))
    if missing := [repr(name) for name in label_counts(corpus.label_sets) if key(name) not in known]:
        raise InputError(
            f"--classes lacks {listed(missing)}, which column {corpus.label_column!r} has as a label. Add it "
            "there, merge it into a class with --rename, or name another column with --label."
        )
    if labels.order and (off := [repr(name) for name in classes if key(name) not in own]):
        raise InputError(
            f"--classes has {listed(off)}, which is not on the scale. Give all steps with --order."
        )
    spelt = {own.get(key(name), name): texts for name, texts in classes.items()}
    unmatched = {name: (name,) for name in label_counts(corpus.label_sets) if name not in spelt}
    notices = list(corpus.notices)
    if unused := [repr(name) for name in spelt if key(name) not in own]:
        notices.append(f"No row has the label {listed(unused, 5)}, so only a names model can give it.")
    return replace(corpus, class_list=spelt | unmatched, notices=notices)


def key(name: str) -> str:
    """What the spellings of a name have in common."""
    return re.sub(r"[\s_]+", " ", plain_value(name))


def _checked(entries: list[_Entry]) -> ClassList:
    classes: ClassList = {}
    first: dict[str, str] = {}
    for name, description, examples in entries:
        if not name:
            raise InputError(f"A class has no name, but only the text {[description, *examples][0][:60]!r}.")
        if key(name) in first:
            raise InputError(f"It names {first[key(name)]!r} twice. Give each class once.")
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|_+", " ", name).strip()
        if not any(map(str.isalpha, words + description + "".join(examples))):
            raise InputError(f"The name {name!r} says nothing about its texts. Give it a description.")
        said = [words] * any(map(str.isalpha, words)) + [description] * bool(description)
        first[key(name)], classes[name] = name, tuple(filter(None, [": ".join(said), *examples]))
    if len(classes) < 2:
        found = f"only one class, {next(iter(classes))[:60]!r}" if classes else "no class"
        raise InputError(f"It names {found}. Give two or more, one a line, such as 'billing: refunds'.")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"It names {len(classes):,} classes, over the limit of {MAX_CLASSES:,}.")
    return classes


def _in_file(source: str, encoding: str | None) -> list[_Entry]:
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"No such file: {source}. Give a file with one class a line.")
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet") and path.stat().st_size:
        with open_table(path, encoding, [*_NAME, *_ABOUT]) as table:
            rows = list(table.rows)
            return _in_table(Columns(table.header, rows)) if rows else []
    with naming(path):
        content = read_text(path, encoding)
        if path.suffix.lower() in (".yaml", ".yml", ".json"):
            return list(_in_object(_from_yaml(content.expandtabs(2))))
    lines = (line.strip().removeprefix("- ") for line in content.splitlines())
    pairs = (re.split(r"\t|:(?:\s|$)", line, maxsplit=1) for line in lines if line[:2] not in ("", "# "))
    return [(name.strip(), "".join(rest).strip(), []) for name, *rest in pairs]


class _Loader(yaml.BaseLoader):
    """Keeps ``no`` and ``007`` as they are written, and refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [str(name.value) for name, _ in node.value]
        if twice := next((name for name in keys if keys.count(name) > 1), None):
            raise InputError(f"It names {twice!r} twice. Give each class once.")
        return super().construct_mapping(node, deep)


def _from_yaml(content: str) -> Any:
    try:
        return yaml.load(content, _Loader) or []
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"It is not valid YAML or JSON: {error}") from error


def _in_object(given: Any) -> Iterator[_Entry]:
    if isinstance(given, Mapping) and list(given) in (["classes"], ["labels"]):
        (given,) = given.values()
    if isinstance(given, Mapping):
        yield from (_entry(name, about) for name, about in given.items())
        return
    for item in given if isinstance(given, list | tuple) else [given]:
        if not isinstance(item, Mapping):
            yield _entry(item, None)
        elif named := next((field for field in _NAME if field in item), None):
            yield _entry(item[named], {field: item[field] for field in item if field in _ABOUT})
        else:
            yield from _in_object(item)


def _entry(name: Any, about: Any) -> _Entry:
    """``about`` is a description, a list of examples, or a mapping with both."""
    if not isinstance(about, Mapping):
        about = {"examples" if isinstance(about, list | tuple) else "description": about}
    if strange := [repr(field) for field in about if field not in _ABOUT]:
        raise InputError(f"Under {name!r} it has {listed(strange)}, but takes 'description' and 'examples'.")
    examples = about.get("examples") or about.get("example")
    texts = list(map(_text, examples if isinstance(examples, list | tuple) else [examples]))
    description = _text(about.get("description") or about.get("definition"))
    return cell(name).strip(), description, list(filter(None, texts))


def _text(value: Any) -> str:
    if isinstance(value, Mapping | list | tuple):  # As YAML reads a text with a colon.
        raise InputError(f"It has {value!r:.60} where a text belongs. Put quotes round the text.")
    return "" if (text := cell(value).strip()) in ("null", "~") else text


def _in_table(columns: Columns) -> list[_Entry]:
    """Names, then descriptions. Under a header, a class may have a row for each of its examples."""
    header = [names.plain(title) for title in columns.header or []]
    if not set(header) & {*_NAME, *_ABOUT}:
        grid = [*([columns.header] if columns.header else []), *(cells for _, cells in columns.rows)]
        return [_entry(name, ", ".join(filter(str.strip, rest))) for name, *rest in grid]
    about = [j for j, title in enumerate(header) if title in ("description", "definition")]
    shown = [j for j, title in enumerate(header) if title.startswith("example") or title == "text"]
    free = [j for j in range(columns.width) if j not in (*about, *shown)]
    named = [j for name in _NAME for j in free if header[j].split("_")[-1] == name] or free
    if not named:
        raise InputError(f"Give it a column 'name'. {columns.describe()}")
    entries: list[_Entry] = []
    by_name: dict[str, _Entry] = {}
    descriptions = columns.trimmed(about[0]) if about else [""] * len(columns.rows)
    for name, description, *cells in zip(
        columns.trimmed(named[0]), descriptions, *map(columns.trimmed, shown), strict=True
    ):
        examples = [text.strip() for own in cells for text in re.split(r"[|\n]", own) if text.strip()]
        if examples and name in by_name and description in ("", by_name[name][1]):
            by_name[name][2].extend(examples)
        elif name or description or examples:
            entries.append(by_name.setdefault(name, (name, description, examples)))
    return entries
