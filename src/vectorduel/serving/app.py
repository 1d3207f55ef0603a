"""The routes. Those that MLflow's scoring server has behave as its do."""

import asyncio
import json
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from vectorduel import __version__
from vectorduel.model.answers import AnswerOptions, check_kept
from vectorduel.serving.log import FIRST_KEY, append
from vectorduel.serving.metrics import Metrics
from vectorduel.serving.openapi import describe
from vectorduel.serving.requests import JSON, Query, Refusal, read_query
from vectorduel.serving.versions import Follower, Version, logger
from vectorduel.utils.errors import InputError

_THREADS = 4
"""Requests that are worked on at once. More would only take memory, as they share Python's lock."""
_SMALL_BODY = 2000
"""Up to this many bytes, handing a request to a thread would cost much of what the answer does."""
_EXPLAINED_ROWS, _EXPLAINED_CHARACTERS = 10, 20_000
"""An explanation may score 2,048 copies of its text."""
_LONGEST_MESSAGE = 400

Work = Callable[[Version, Query], dict[str, Any]]


class Server:
    """Answers requests with the follower's current version."""

    def __init__(self, follower: Follower, most_bytes: int, log: Path | None) -> None:
        self.follower, self.most_bytes, self.log = follower, most_bytes, log
        self.metrics, self._threads = Metrics(), ThreadPoolExecutor(_THREADS)

    async def invocations(self, request: Request) -> Response:
        return await self._respond(request, "/invocations", self._predict)

    async def explain(self, request: Request) -> Response:
        return await self._respond(request, "/explain", self._explain)

    async def ping(self, _: Request) -> Response:
        return Response("\n", media_type=JSON, headers={"Model-Version": _ascii(self.follower.current.name)})

    async def _respond(self, request: Request, path: str, work: Work) -> Response:
        start = time.perf_counter()
        try:
            body, version = await self._body(request), self.follower.current
            job = partial(self._work, work, version, body, request.headers.get("content-type", ""))
            if work == self._predict and version.is_quick and len(body) <= _SMALL_BODY:
                response = job()
            else:
                response = await asyncio.get_running_loop().run_in_executor(self._threads, job)
        except InputError as error:
            response = _error(getattr(error, "status", 400), str(error))
        except ClientDisconnect:
            response = _error(400, "The request ended early.")
        except Exception:
            logger.exception("A request failed.")
            response = _error(500, "The server failed. Its output has the cause.")
        self.metrics.requests.labels(path, response.status_code).inc()
        self.metrics.seconds.labels(path).observe(time.perf_counter() - start)
        return response

    async def _body(self, request: Request) -> bytes:
        body, size = bytearray(), int(request.headers.get("content-length", 0))
        if size <= self.most_bytes:
            async for chunk in request.stream():
                if (size := len(body) + len(chunk)) > self.most_bytes:
                    break
                body += chunk
        if size > self.most_bytes:
            limit = f"{self.most_bytes / 1e6:g} MB"
            raise Refusal(413, f"A request may have {limit}. Split it, or raise --max-request-mb.")
        return bytes(body)

    def _work(self, work: Work, version: Version, body: bytes, content_type: str) -> Response:
        answer = work(version, read_query(body, content_type, version.model.inputs, self.most_bytes))
        content = json.dumps(answer | {"model_version": version.name}, default=str)
        return Response(content, media_type=JSON, headers={"Model-Version": _ascii(version.name)})

    def _predict(self, version: Version, query: Query) -> dict[str, Any]:
        answers = version.model.answers(query.rows, query.options)
        columns = {name: np.asarray(column).tolist() for name, column in answers.columns().items()}
        check_kept(list(query.kept), list(columns))
        self.metrics.count(version.name, answers)
        if self.log:
            now = datetime.now(UTC).isoformat(timespec="milliseconds")
            stamp = {FIRST_KEY: now, "model_version": version.name}
            records = _records(columns | query.kept | query.columns)  # An input wins a clash of names.
            try:
                append(self.log, (stamp | record for record in records))
            except OSError as error:  # The client still gets its answer.
                self.metrics.faults.labels("log").inc()
                logger.error("Cannot write the log: %s", error)
        return {"predictions": _records(query.kept | columns)}

    def _explain(self, version: Version, query: Query) -> dict[str, Any]:
        rows, cells = query.rows, version.model.cells(query.rows)
        characters = sum(len(cell) for column in cells for cell in column)
        if len(rows) > _EXPLAINED_ROWS or characters > _EXPLAINED_CHARACTERS:
            limits = f"{_EXPLAINED_ROWS} rows, with {_EXPLAINED_CHARACTERS:,} characters in all"
            raise Refusal(413, f"/explain takes {limits}.")
        if query.kept or query.options != AnswerOptions():
            raise InputError("/explain takes no params.")
        return {"explanations": [asdict(version.model.explain(row)) for row in rows]}


def make_app(follower: Follower, most_bytes: int, log: Path | None = None) -> FastAPI:
    server = Server(follower, most_bytes, log)

    @asynccontextmanager
    async def following(_: FastAPI) -> AsyncIterator[None]:
        arguments = (stop := threading.Event()), server.metrics.faults.labels("follow").inc
        threading.Thread(target=follower.follow, args=arguments, daemon=True).start()
        yield
        stop.set()

    def wrong_route(request: Request, error: Any) -> Response:
        message = f"There is no {request.method} {request.url.path}. Predictions are at POST /invocations."
        return _error(error.status_code, message, error.headers)

    app = FastAPIOffline(
        title="vectorduel",
        version=__version__,
        redoc_url=None,
        lifespan=following,
        exception_handlers={HTTPException: wrong_route},
        swagger_ui_parameters={"validatorUrl": None},  # Else the page would send its address to swagger.io.
        telemetry=dict.fromkeys(("tracing", "metrics", "logs", "operation_spans", "auto_configure"), False),
    )
    app.add_route("/invocations", server.invocations, ["POST"])
    app.add_route("/explain", server.explain, ["POST"])
    app.add_route("/ping", server.ping)
    app.add_route("/health", server.ping)
    app.add_route("/version", lambda _: Response(metadata.version("mlflow"), media_type=JSON))
    app.add_route("/metrics", lambda _: Response(server.metrics.as_text(), media_type=CONTENT_TYPE_LATEST))
    app.openapi = lambda: describe(follower.current)  # type: ignore[method-assign]
    return app


def _records(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _error(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    """An error in MLflow's shape."""
    code = {404: "ENDPOINT_NOT_FOUND", 500: "INTERNAL_ERROR"}.get(status, "BAD_REQUEST")
    short = " ".join(message[:_LONGEST_MESSAGE].split()) + "..." * (len(message) > _LONGEST_MESSAGE)
    return Response(json.dumps({"error_code": code, "message": short}), status, headers, JSON)


def _ascii(name: str) -> str:
    return quote(name, safe=":/@")
