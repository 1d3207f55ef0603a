"""The command line. Commands are thin, and import what is heavy only when they run."""

import errno
import os
import shutil
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from vectorduel.utils.credentials import without_secrets
from vectorduel.utils.errors import InputError, NoModel
from vectorduel.utils.escaping import for_terminal


def main() -> None:
    """Exit with 1 for a fault such as a full disk, 2 for bad input, 3 for no model, and 130 for Ctrl-C."""
    from vectorduel.cli.app import app

    keep_state_outside_a_copy()
    try:
        app(prog_name="vectorduel")
    except InputError as error:
        _leave(3 if isinstance(error, NoModel) else 2, f"Error: {error}")
    except BrokenPipeError:
        os._exit(141)
    except OSError as error:
        place = error.filename2 or error.filename or (error.errno == errno.ENOSPC and _on_a_full_disk())
        _leave(1, f"Error: {error.strerror or error}" + (f": {place}" if place else ""))
    except MemoryError:
        _leave(1, "Error: Out of memory. Finished steps are kept. Try --sample, or fewer threads.")
    except SystemExit as end:
        if end.code != 130:  # Typer's answer to Ctrl-C.
            raise
        _leave(130, "Stopped.")


def keep_state_outside_a_copy() -> None:
    """DVC runs a queued experiment in a copy that it deletes, so use the real project's runs and steps."""
    root = Path(os.environ.get("DVC_ROOT") or ".").resolve()
    if Path.cwd().is_relative_to(root / ".dvc" / "tmp"):
        database = (root / "mlruns" / "mlflow.db").as_posix().replace("%", "%25").replace("?", "%3F")
        real = {"MLFLOW_TRACKING_URI": f"sqlite:///{database}", "VECTORDUEL_HOME": str(root / ".vectorduel")}
        os.environ.update({name: value for name, value in real.items() if not os.environ.get(name)})


def _on_a_full_disk() -> str | None:
    """A failed write names no file, so look at the places that a command writes to."""
    places = {"standard output": "/dev/stdout", os.getcwd(): ".", tempfile.tempdir: tempfile.tempdir}
    for name, path in places.items():
        with suppress(OSError):
            if path and (usage := shutil.disk_usage(path)).total and usage.free < 1 << 20:
                return name
    return None


def _leave(code: int, message: str) -> None:
    print(for_terminal(without_secrets(message)), file=sys.stderr, flush=True)
    if any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread()):
        sys.stdout.flush()
        os._exit(code)  # Python would wait for the steps that are still running. The store is safe without.
    sys.exit(code)
