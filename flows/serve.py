"""The process that ``prefect_server`` starts: Prefect's API on a loopback port.

Early requests wait in the socket's queue while Prefect loads. The process ends with its parent, however
that ends, and not before: after Ctrl-C or SIGTERM, the run still has to report its end.
"""

import gc
import json
import multiprocessing
import os
import signal
import socket
import sqlite3
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vectorduel.utils.credentials import SECRET_ADVICE, holds_a_secret

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Message, Receive, Scope, Send

_MEMORY = "file::memory:?cache=shared"


def serve(listener: socket.socket, lasting: bool, log: Path) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with log.open("ab") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)

    def run() -> None:
        try:
            _run(listener, lasting)
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(1)

    threading.Thread(target=run, daemon=True).start()  # On the main thread, uvicorn would take the signals.
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(0)


def _run(listener: socket.socket, lasting: bool) -> None:
    port = listener.getsockname()[1]
    # Prefect's defaults would let any web page that the user opens start processes through this port.
    os.environ.update(
        PREFECT_SERVER_CORS_ALLOWED_ORIGINS=f"http://127.0.0.1:{port}",
        PREFECT_SERVER_CSRF_PROTECTION_ENABLED="true",
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_ENABLED=str(lasting),
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=os.path.join(os.environ["PREFECT_HOME"], "ui"),
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
        PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION="false",  # The memo imports every integration.
    )
    if not lasting:
        os.environ.update(
            PREFECT_SERVER_DATABASE_CONNECTION_URL=f"sqlite+aiosqlite:///{_MEMORY}&uri=true",
            PREFECT_SERVER_DATABASE_MIGRATE_ON_START="false",
        )
    gc.disable()  # Loading makes millions of objects and almost no garbage.
    import uvicorn
    from prefect.context import refresh_global_settings_context

    refresh_global_settings_context()  # A fork holds its parent's settings.
    from prefect.server.api.server import create_app
    from prefect.server.models import events

    # Automations hold an event for 15 minutes while they lack the one that it closely follows, as they do
    # after a restart and for a newly scheduled run. One process gets its events in order, so link none.
    vars(events)["_timing_is_tight"] = lambda *arguments, **keywords: False
    app = create_app(webserver_only=not lasting)
    database = None if lasting else _database_in_memory()
    gc.freeze()
    gc.enable()
    guarded = _for_own_origin(_without_typed_secrets(app))
    uvicorn.Server(uvicorn.Config(guarded, log_level="warning")).run([listener])
    if database:
        database.close()


def _for_own_origin(app: "ASGIApp") -> "ASGIApp":
    """Refuse the requests and web sockets of other sites' pages. CORS would only hide the answers."""

    async def guarded(scope: "Scope", receive: "Receive", send: "Send") -> None:
        headers = dict(scope.get("headers", ()))
        if b"origin" not in headers or headers[b"origin"].partition(b"://")[2] == headers.get(b"host"):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await send({"type": "http.response.start", "status": 403})
            await send({"type": "http.response.body", "body": b"Requests from other sites are refused."})

    return guarded


def _without_typed_secrets(app: "ASGIApp") -> "ASGIApp":
    """Refuse a deployment, schedule or run whose parameters hold a secret, before anything stores it."""
    from starlette.requests import Request
    from starlette.responses import JSONResponse

    async def guarded(scope: "Scope", receive: "Receive", send: "Send") -> None:
        takes_parameters = scope.get("path", "").startswith(("/api/deployments", "/api/flow_runs"))
        if not takes_parameters or scope.get("method") not in ("POST", "PATCH"):
            return await app(scope, receive, send)
        body = await Request(scope, receive).body()
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> "Message":
            return unread.pop() if unread else await receive()

        objects: list[dict[str, Any]] = []

        def note(found: dict[str, Any]) -> dict[str, Any]:
            objects.append(found)
            return found

        with suppress(ValueError):  # Prefect answers a body that is not JSON.
            json.loads(body, object_hook=note)
        is_refused = any(holds_a_secret(found.get("parameters")) for found in objects)
        answer = JSONResponse({"detail": SECRET_ADVICE}, 422) if is_refused else app
        return await answer(scope, again, send)

    return guarded


def _database_in_memory() -> sqlite3.Connection:
    """The tables, made from the models: a hundred migrations would double the start-up time.

    They last as long as the returned connection.
    """
    from prefect.server.database.orm_models import Base
    from sqlalchemy.dialects import sqlite
    from sqlalchemy.schema import CreateIndex, CreateTable

    connection = sqlite3.connect(_MEMORY, uri=True)
    for table in Base.metadata.tables.values():
        indexes = (CreateIndex(index, if_not_exists=True) for index in table.indexes)  # Some names repeat.
        statements: list[CreateTable | CreateIndex] = [CreateTable(table), *indexes]
        for statement in statements:
            connection.execute(str(statement.compile(dialect=sqlite.dialect())))
    return connection
