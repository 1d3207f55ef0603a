"""``vectorduel inspect``: how a file is read, and its audit."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from datetime import date, timedelta
from typing import TYPE_CHECKING, Annotated, Any

import typer

from vectorduel.cli.options import flags
from vectorduel.data.options import ReadOptions
from vectorduel.utils.escaping import for_terminal

if TYPE_CHECKING:
    from vectorduel.data.corpus import Corpus
    from vectorduel.data.schema import Field
    from vectorduel.task.audit import Audit

CLASSES_SHOWN = 20
_LAYOUTS = {
    "vector": " (flags, by position)",
    "flags": " (a column a class)",
    "slots": " (a column a label)",
    "levels": " (a column a level)",
    "votes": " (the raters' majority)",
}


@flags(ReadOptions)
def inspect(
    data: Annotated[str, typer.Argument(metavar="DATA", help="A file, a folder or a built-in name (r8).")],
    folds: Annotated[int, typer.Option(min=2, metavar="N", help="Name classes with fewer rows.")] = 5,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    **options: Any,
) -> None:
    """Show how data is read, its classes, and what in it could mislead."""
    from vectorduel.data.reading import read_corpus
    from vectorduel.task.audit import audit

    corpus = read_corpus(data, **options)
    found = audit(corpus, folds)
    if as_json:
        print(json.dumps(found.as_dict() | {"schema": asdict(corpus.schema)}, indent=2))
    else:
        _show(corpus, found)


def _one_line(text: str) -> str:
    return for_terminal(text).replace("\n", " ")


def _describe_columns(corpus: "Corpus") -> Iterator[str]:
    """The schema, a role a line."""
    schema, labels = corpus.schema, corpus.schema.labels
    texts = ", ".join(repr(field.name) for field in schema.texts)
    layout = _LAYOUTS.get(labels.layout, f" (joined by {labels.joiner!r})" if labels.joiner else "")
    plural = "s" if len(schema.texts) > 1 else ""
    yield f"Text column{plural}: {texts}. Label column: {labels.name!r}{layout}."
    if corpus.multi_label:
        sizes = list(map(len, corpus.labels))
        yield f"Labels a text: {min(sizes)} to {max(sizes)}, and {sum(sizes) / len(sizes):.2f} on average."
    if schema.features:
        yield f"Features: {', '.join(f'{field.name!r} ({_kind(field)})' for field in schema.features)}."
    if corpus.times and schema.time:
        first, last = (date(1970, 1, 1) + timedelta(seconds=end(corpus.times)) for end in (min, max))
        written = f" ({schema.time.format})" if schema.time.format else ""
        yield f"Time column: {schema.time.name!r}{written}, from {first} to {last}."
    for field in filter(None, (schema.group, schema.id)):
        yield f"{field.role.capitalize()} column: {field.name!r}."


def _kind(field: "Field") -> str:
    kind = "number and category" if field.role == "code" else field.role
    written = {",": "decimal comma", ".": ""}.get(field.format, field.format)
    return f"{kind}, {written}" if written else kind


def _show(corpus: "Corpus", found: "Audit") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(markup=False, emoji=False, highlight=False)
    held_out = f", {found.held_out:,} held out" if found.held_out else ""
    groups = f", {len(set(corpus.groups)):,} groups" if corpus.groups else ""
    kind = "pairs of texts" if corpus.schema.is_pair else "texts"
    size = f"{found.documents:,} {kind} in {len(found.class_counts):,} classes{held_out}{groups}"
    console.print(f"{_one_line(found.name)}: {size}", style="bold")
    console.print("\n".join(_describe_columns(corpus)) + "\n")

    classes = list(found.class_counts.items())
    hidden = len(classes) - CLASSES_SHOWN
    examples: dict[str, str] = {}
    for labels, text in zip(corpus.label_sets, corpus.texts, strict=True):
        for label in labels:
            examples.setdefault(label, text)
    table = Table(
        Column("class", no_wrap=True, max_width=32),
        Column("rows", justify="right", no_wrap=True),
        Column("share", justify="right", no_wrap=True),
        Column("first text", no_wrap=True, ratio=1, style="dim"),
        box=None,
        expand=True,
        pad_edge=False,
    )
    for position, (label, rows) in enumerate(classes):
        if hidden < 2 or not CLASSES_SHOWN - 5 <= position < len(classes) - 5:
            share = f"{rows / found.documents:.1%}"
            table.add_row(_one_line(label), f"{rows:,}", share, _one_line(examples[label].strip()[:300]))
        elif position == CLASSES_SHOWN - 5:
            table.add_row(f"({hidden:,} more: see --json)", style="dim")
    console.print(table)
    console.print()

    notes = Table.grid(Column(style="yellow"), Column(overflow="fold"), padding=(0, 1))
    for warning in found.warnings:
        notes.add_row("!", _one_line(warning))
    console.print(notes if found.warnings else "The audit found nothing amiss.")
