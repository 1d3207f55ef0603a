"""``vectorduel cache``"""

from collections import Counter
from typing import Annotated

import typer


def cache(
    prune: Annotated[bool, typer.Option("--prune", help="Delete the stored steps.")] = False,
    keep: Annotated[
        float | None, typer.Option(metavar="MB", min=0, help="Prune only the oldest, down to this size.")
    ] = None,
    store: Annotated[
        str | None, typer.Option(metavar="PATH", help="The store, if not the usual one.")
    ] = None,
) -> None:
    """Show the size of the store of cached steps, and prune it. Results and models are not in it."""
    from rich.console import Console
    from rich.filesize import decimal
    from rich.table import Table

    from vectorduel.engine.store import Store
    from vectorduel.utils.files import home

    steps = Store(store)
    if prune or keep is not None:
        gone = steps.prune((keep or 0) * 1e6)
        typer.echo(f"Deleted {len(gone):,} entries, {decimal(sum(file.size for file in gone))}.")
    files, sizes = steps.contents(), Counter[str]()
    for file in files:
        sizes[file.kind] += file.size
    typer.echo(f"{steps.location} holds {len(files):,} entries, {decimal(sizes.total())}.")
    if files:
        table = Table("kind", box=None, pad_edge=False)
        for header in ("entries", "size"):
            table.add_column(header, justify="right")
        for kind, size in sizes.most_common():
            table.add_row(kind, f"{sum(file.kind == kind for file in files):,}", decimal(size))
        Console().print(table)
    converted = home() / "embeddings"
    if size := sum(path.stat().st_size for path in converted.rglob("*") if path.is_file()):
        typer.echo(f"{converted} holds {decimal(size)} of pretrained embeddings. It is never pruned.")
