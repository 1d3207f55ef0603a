"""Kill a comparison at random moments, and check that the next run gives the same scores.

    python benchmarks/kill.py [--times 20] [--seed 0] [DATA and flags of vectorduel compare]

Without DATA it makes up 150 short texts. Give DATA as an absolute path. Each trial starts in an empty folder,
and gets SIGKILL at a moment drawn evenly from the CPU time of an undisturbed run. Runs are forked from a
process that has done the imports, and share a Prefect server, so that the kills fall where files are written.
"""

import argparse
import multiprocessing
import os
import random
import signal
import sqlite3
import sys
import tempfile
import time
from contextlib import closing, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import pandas as pd
import psutil

from vectorduel import cli
from vectorduel.flows.server import prefect_server

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["vectorduel.flows.compare", "vectorduel.cli.app", "gensim.models", "psutil"])


def made_up(path: Path) -> list[str]:
    draw = random.Random(0)
    labels = list("abc") * 50
    texts = [
        " ".join(f"{draw.choice(['a', 'b', 'c', label, label])}word{draw.randrange(20)}" for _ in range(10))
        for label in labels
    ]
    pd.DataFrame({"text": texts, "label": labels}).to_csv(path, index=False)
    return [str(path), "--candidates=tfidf,vlac(n_concepts=3):word2vec", "--classifiers=svm", "--folds=3"]


def command(arguments: list[str], folder: Path) -> None:
    os.chdir(folder)
    for name in ("VECTORDUEL_HOME", "MLFLOW_TRACKING_URI"):
        os.environ.pop(name, None)
    with open("log", "w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    sys.argv[1:] = ["compare", *arguments]
    try:
        cli.main()
    finally:
        Path("seconds").write_text(str(time.process_time()))


def start(arguments: list[str], folder: Path) -> BaseProcess:
    folder.mkdir(exist_ok=True)
    process = FORKS.Process(target=command, args=(arguments, folder))
    process.start()
    return process


def finish(arguments: list[str], folder: Path) -> pd.DataFrame:
    process = start(arguments, folder)
    process.join()
    if process.exitcode:
        sys.exit((folder / "log").read_text())
    return pd.read_csv(folder / "results" / "scores.csv").drop(columns="fit_seconds")


def kill_after(cpu_seconds: float, process: BaseProcess) -> bool:
    """False if it ended by itself first."""
    with suppress(psutil.NoSuchProcess):
        watched = psutil.Process(process.pid)
        while process.is_alive() and sum(watched.cpu_times()[:2]) < cpu_seconds:
            time.sleep(0.02)
    process.kill()
    process.join()
    return process.exitcode == -signal.SIGKILL


def open_runs(folder: Path) -> int:
    with closing(sqlite3.connect(folder / "mlruns" / "mlflow.db")) as database:
        return database.execute("SELECT count(*) FROM runs WHERE status = 'RUNNING'").fetchone()[0]


def trials(arguments: list[str], scratch: Path, times: int, draw: random.Random) -> int:
    """How many of the killed runs did not recover."""
    finish(arguments, scratch / "first")  # It may have to compile the kernels.
    expected = finish(arguments, scratch / "undisturbed")
    length = float((scratch / "undisturbed" / "seconds").read_text())
    print(f"An undisturbed run takes {length:.1f} CPU-seconds.", flush=True)
    kills = faults = 0
    while kills < times:
        folder, moment = Path(tempfile.mkdtemp(dir=scratch)), draw.uniform(0, length)
        (folder / "log").touch()
        if not kill_after(moment, start(arguments, folder)):
            continue
        kills += 1
        last = ["", *(folder / "log").read_text().splitlines()][-1]
        same, running = finish(arguments, folder).equals(expected), open_runs(folder)
        faults += bool(not same or running)
        print(
            f"{kills:2}. killed at {moment:4.1f} s, after {last[:34]!r:36} "
            f"same scores: {same}, MLflow runs left open: {running}",
            flush=True,
        )
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--times", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options, arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["VECTORDUEL_HOME"] = scratch
        os.environ.pop("PREFECT_API_URL", None)
        arguments = arguments or made_up(Path(scratch, "texts.csv"))
        with prefect_server():
            faults = trials(arguments, Path(scratch), options.times, random.Random(options.seed))
    print(f"{options.times - faults} of {options.times} recovered.")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
