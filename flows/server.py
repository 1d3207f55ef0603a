"""The Prefect server that a command uses. Importing this module does not import Prefect."""

import hashlib
import multiprocessing
import os
import secrets
import socket
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path

from filelock import FileLock, Timeout

from vectorduel.flows.display import loading
from vectorduel.flows.serve import serve
from vectorduel.utils.errors import Unavailable
from vectorduel.utils.files import home, make_state_folder

_TERMINAL_LOG_LEVELS = ("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "PREFECT_INTERNAL_LOGGING_LEVEL")
_MADE_KEY = f"vectorduel:{secrets.token_hex(16)}"
_START_SECONDS = 600
"""A server that dies is noticed at once, so this only has to outlast a very busy machine."""


@contextmanager
def prefect_server(port: int = 0, *, lasting: bool = False) -> Iterator[str]:
    """Yield the address of the server in Prefect's settings, or else start one on loopback for the block.

    A server that is started here always asks for a key: the one in Prefect's settings, or a random one.

    This returns while the server loads: enter it before the other heavy imports. A server that is not
    ``lasting`` keeps its runs in memory and has no UI and no background services. So it starts sooner,
    runs side by side with any other, and cannot be left corrupt. Prefect's logs then stay off the terminal.
    """
    quiet = {} if lasting else {name: os.environ.get(name, "CRITICAL") for name in _TERMINAL_LOG_LEVELS}
    with _environment(quiet):
        given = _configured_url()
        with nullcontext(given) if given else _own_server(port, lasting) as url:
            yield url


@contextmanager
def only_deploy() -> Iterator[None]:
    """Refuse a second ``vectorduel deploy`` of this folder, which would take the first's runs for dead."""
    lock = FileLock(home() / f"deploy-{hashlib.sha256(os.fsencode(Path.cwd())).hexdigest()[:8]}.lock")
    try:
        lock.acquire(timeout=2)
    except Timeout:
        raise Unavailable(
            "vectorduel deploy is running in this folder already. Stop that one first."
        ) from None
    try:
        yield
    finally:
        lock.release()


def is_private() -> bool:
    """Whether the server in use is one that ``prefect_server`` started."""
    return os.environ.get("PREFECT_HOME") == str(_folder())


def made_key() -> str | None:
    """The key of the server in use, if it was made for this process because the user has set none."""
    return _MADE_KEY if os.environ.get("PREFECT_API_AUTH_STRING") == _MADE_KEY else None


def _configured_key() -> str | None:
    from prefect.settings import get_current_settings

    settings = get_current_settings()
    given = filter(None, (settings.server.api.auth_string, settings.api.auth_string))
    return next(filter(None, (key.get_secret_value() for key in given)), None)


def _configured_url() -> str | None:
    """Prefect looks in the environment, ``.env``, ``prefect.toml``, ``pyproject.toml`` and its profile."""
    with nullcontext() if "prefect" in sys.modules else loading("Prefect"), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Failed to create the Prefect home"
        )  # A private server has its own.
        try:
            from prefect.settings import get_current_settings
        except ValueError as error:
            cause = " ".join(str(error).split())[:400]
            raise Unavailable(f"Prefect cannot read its settings: {cause}") from error
        import_module("sqlalchemy.orm")  # MLflow needs it here, and a forked server gets it for nothing.
    return get_current_settings().api.url


@contextmanager
def _own_server(port: int, lasting: bool) -> Iterator[str]:
    from prefect.settings import get_current_settings

    make_state_folder(_folder(), ours=True, private=True)
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise Unavailable(f"Cannot listen on port {port} ({cause}). Choose another with --port.") from error
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
    direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
    key = _configured_key() or _MADE_KEY
    own = {
        "PREFECT_HOME": str(_folder()),
        "PREFECT_PROFILE": None,
        "PREFECT_API_URL": url,
        "PREFECT_SERVER_API_AUTH_STRING": key,
        "PREFECT_API_AUTH_STRING": key,
        # Such a file names code to run, so it must not come from the project's folder.
        "PREFECT_LOGGING_CONFIG_PATH": str(get_current_settings().logging.config_path),
        "no_proxy": direct,
    }

    # A fork has Prefect loaded already. It is safe only on Linux, and only while there is one thread.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    start = multiprocessing.get_context("fork") if can_fork else multiprocessing.get_context("spawn")
    process = start.Process(target=serve, args=(listener, lasting, _log()), daemon=True)
    with _environment(own):
        with listener:
            process.start()
        try:
            yield url
        finally:
            process.kill()
            process.join()


def wait_for_server() -> None:
    """Return when the server answers and lets this process in. Raise ``Unavailable`` if it never will."""
    import httpx
    from prefect import get_client

    timeout = httpx.Timeout(_START_SECONDS, connect=10)
    with get_client(sync_client=True, httpx_settings={"timeout": timeout}) as client:
        url = client.api_url.copy_with(userinfo=b"")
        if (error := client.api_healthcheck()) is None:
            try:
                client.read_flows(limit=1)  # The health check asks for no key.
                return
            except httpx.HTTPError as refusal:
                error = refusal

    status = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else None
    if status in (401, 403):
        raise Unavailable(
            f"The Prefect server at {url} needs a valid key (HTTP {status}). Set PREFECT_API_AUTH_STRING to "
            "USER:PASSWORD, or PREFECT_API_KEY for Prefect Cloud."
        ) from error
    if is_private():
        raise Unavailable(f"The Prefect server stopped as it started. See {_log()}.") from error
    if status in (404, 405):
        raise Unavailable(
            f"There is no Prefect API at {url} (HTTP {status}). PREFECT_API_URL usually ends in /api."
        ) from error
    raise Unavailable(
        f"The Prefect server at {url} does not answer ({f'HTTP {status}' if status else type(error).__name__}"
        "). Start it, or set PREFECT_API_URL to nothing to use a temporary one. "
        "`prefect config view` shows where the address comes from."
    ) from error


def _folder() -> Path:
    return home() / "prefect"


def _log() -> Path:
    return _folder() / "server.log"


@contextmanager
def _environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """Settings go through the environment so that child processes get them too."""
    before = {name: os.environ.get(name) for name in variables}
    _set(variables)
    try:
        yield
    finally:
        _set(before)


def _set(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if context := sys.modules.get("prefect.context"):  # Else Prefect reads them when it is imported.
        context.refresh_global_settings_context()
