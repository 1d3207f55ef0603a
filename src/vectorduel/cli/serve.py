"""``vectorduel serve``"""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from vectorduel.cli.options import ModelArgument


def serve(
    model: ModelArgument,
    host: Annotated[str, typer.Option(help="The address to listen on. There is no login.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 5001,
    workers: Annotated[int, typer.Option(min=1, help="Processes, each with a copy of the model.")] = 1,
    log: Annotated[
        Path | None, typer.Option(metavar="FILE.jsonl", help="Append each row and its answer, for evaluate.")
    ] = None,
    max_request_mb: Annotated[float, typer.Option(min=0.001, help="Refuse a larger request unread.")] = 10,
) -> None:
    """Answer over HTTP, with MLflow's protocol. models:/NAME@champion follows the champion."""
    from vectorduel.serving.running import run_server

    def announce(version: str, address: str) -> None:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Unwind, so that temporary files go.
        typer.echo(f"Serving {version} until Ctrl-C. POST to {address}/invocations, or open {address}/docs")

    run_server(model, host, port, workers, round(max_request_mb * 1e6), log and log.expanduser(), announce)
