"""Starting a server and its workers."""

import os
import shutil
import socket
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from vectorduel.model.loading import data_folder, is_uri, read_model
from vectorduel.model.stored import MANIFEST, link_or_copy
from vectorduel.serving.log import claim_log
from vectorduel.serving.versions import Follower, Version
from vectorduel.utils.errors import InputError
from vectorduel.utils.files import sha256


@dataclass
class Worker:
    """What each process makes its application from."""

    source: str
    name: str | None
    most_bytes: int
    log: Path | None
    loaded: Version | None = None

    def __call__(self) -> Any:
        from vectorduel.serving.app import make_app  # Prometheus reads the environment as it is imported.

        first, self.loaded = self.loaded or Version.of(self.source, self.name), None
        return make_app(Follower(self.source, first), self.most_bytes, self.log)


def run_server(
    source: str,
    host: str,
    port: int,
    workers: int,
    most_bytes: int,
    log: Path | None,
    on_start: Callable[[str, str], None],
) -> None:
    """Serve until a signal. ``on_start`` hears the version's name and the address."""
    with _bound(host, port) as listener, tempfile.TemporaryDirectory(prefix="vectorduel-serve-") as scratch:
        worker = Worker(source, None, most_bytes, log)
        if not is_uri(source):
            # A model opens its vectors as it goes, and the next comparison may replace its folder.
            folder, worker.source = data_folder(Path(source).expanduser()), f"{scratch}/model"
            read_model(folder)  # So that an error names the user's folder.
            shutil.copytree(folder, worker.source, copy_function=link_or_copy)
            worker.name = f"sha256:{sha256(Path(worker.source, MANIFEST))[:12]}"
        worker.loaded = Version.of(worker.source, worker.name)
        if log:
            claim_log(log)
        listener.listen(2048)
        shown = f"[{host}]" if ":" in host else host
        on_start(worker.loaded.name, f"http://{shown}:{listener.getsockname()[1]}")
        config = uvicorn.Config(
            worker,
            factory=True,
            workers=workers,
            timeout_worker_healthcheck=60,
            log_level="warning",
            access_log=False,
            server_header=False,
        )
        if workers == 1:
            uvicorn.Server(config).run([listener])
        else:
            worker.loaded, os.environ["PROMETHEUS_MULTIPROC_DIR"] = None, tempfile.mkdtemp(dir=scratch)
            Multiprocess(config, sockets=[listener]).run()


def _bound(host: str, port: int) -> socket.socket:
    # Only on a socket that is named as TCP does asyncio turn off Nagle's delay of 40 ms.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    if os.name == "posix":
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(
            f"Cannot listen on {host}:{port} ({error.strerror}). Choose another --port or --host."
        ) from None
    return listener
