"""Faults, against the real command."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("faults")]

COMPARE = ("-m", "vectorduel", "compare")

WAIT_TO_BE_STOPPED = """
import time
from pathlib import Path
from vectorduel.cli import main
from vectorduel.selection.recipes.tuning import Training
Training.fit = lambda *_: (Path("hanging").touch(), time.sleep(3600))
main()
"""
"""The command, with classifiers that never finish: a signal is sure to come in the middle of a step."""

ON_A_SMALL_DISK = """
import ctypes, os, shutil, subprocess, sys
from vectorduel.cli import main
if ctypes.CDLL(None).unshare(0x20000):  # Mounts of its own.
    sys.exit("cannot mount")
subprocess.run("mount --make-rprivate / && mkdir disk && mount -t tmpfs -o size=9m none disk", shell=True)
shutil.copytree("mlruns", "disk/mlruns")
os.chdir("disk")
with open("filler", "wb") as file:
    file.write(bytes(shutil.disk_usage(".").free - int(os.environ["ROOM"])))
main()
"""


def results():
    return {path: path.read_bytes() for path in Path("results").rglob("*") if path.is_file()}


def test_two_first_runs_at_once_both_finish(start, small, comparisons):
    for process in [start(*COMPARE, *small.arguments, cold=True) for _ in range(2)]:
        assert not re.search(r"\wWarning|WARNING|INFO|ERROR", process.finish())
    small.assert_same_scores()
    assert [(run.status, len(run.children)) for run in comparisons()] == [("FINISHED", 2)] * 2


def test_after_ctrl_c_and_kill_9_the_next_run_resumes(project, start, small, stored, comparisons):
    def interrupt(how, **environment):
        process = start("-c", WAIT_TO_BE_STOPPED, "compare", *small.arguments, **environment)
        process.wait_until(Path("hanging").exists)
        assert process.stop(how), "It had no server of its own."
        shutil.move("hanging", f"hung-{how}")
        return process

    assert interrupt(signal.SIGINT, PREFECT_API_URL="").finish(130).endswith("Stopped.")
    assert [run.status for run in comparisons()] == ["KILLED"]
    interrupt(signal.SIGKILL, PREFECT_API_URL="")
    assert [run.status for run in comparisons()] == ["KILLED", "RUNNING"]

    kept = stored()
    assert any(name.startswith("vectorize") for name in kept)
    start(*COMPARE, *small.arguments).finish()
    small.assert_same_scores()
    assert kept.items() <= stored().items()
    assert [run.status for run in comparisons()] == ["KILLED", "KILLED", "FINISHED"]


def test_a_full_disk_a_move_and_a_damaged_or_deleted_store_lose_nothing(
    vectorduel, start, small, stored, comparisons, tmp_path_factory, monkeypatch
):
    vectorduel(*small.arguments)
    before, kept = results(), stored()

    large = "--candidates=bow,hashing(n_features=1000000)"  # Its weights outgrow the limit.
    output = start(*COMPARE, *small.arguments, large, limits={"RLIMIT_FSIZE": 3_000_000}).finish(1)
    assert "Cannot write to the store" in output and "Finished steps are kept" in output
    assert results() == before
    assert kept.items() < stored().items()

    moved = Path.cwd().rename(tmp_path_factory.mktemp("elsewhere") / "new name")
    monkeypatch.chdir(moved)
    monkeypatch.setenv("VECTORDUEL_HOME", str(moved / ".vectorduel"))
    monkeypatch.setenv("PREFECT_HOME", str(moved / "prefect"))
    for number, path in enumerate(sorted(Path(".vectorduel/store").iterdir())):
        content = path.read_bytes()
        path.write_bytes(content[:-9] if number % 2 else content[:-9] + b"corrupted")
    shutil.rmtree("results")
    start(*COMPARE, *small.arguments).finish()
    small.assert_same_scores()
    runs = comparisons()
    assert [run.status for run in runs] == ["FINISHED", "FAILED", "FINISHED"]
    assert "report.html" in runs[0].files

    shutil.rmtree(".vectorduel")
    assert ", 0 of them cached" in vectorduel(*small.arguments, "--out=again")
    small.assert_same_scores("again")


@pytest.mark.parametrize("room", [0, 200_000])
def test_a_disk_that_fills_gives_one_message_with_the_place(project, start, tickets_csv, room):
    flags = ("--candidates=tfidf", "--classifiers=svm", "--folds=2")
    process = start("-c", ON_A_SMALL_DISK, "compare", tickets_csv, *flags, ROOM=str(room), VECTORDUEL_HOME="")
    output = process.finish(1, 2)
    if output == "cannot mount":
        pytest.skip("needs root, to mount a small disk")
    (message,) = re.findall(r"Error: .*", output)
    assert "ERROR" not in output and re.search("No space left|disk is full", message)
    assert os.path.abspath("disk") in message or "results" in message


def test_an_unwritable_out_is_refused_before_the_work(project, start, small, stored):
    Path("file").touch()  # Permissions would not stop root.
    output = start(*COMPARE, *small.arguments, "--out=file/results").finish(2)
    assert "Cannot write results in file/results" in output and not stored()


def test_an_unreachable_tracking_server_is_named_before_the_work(project, start, small, stored, free_port):
    address = f"http://127.0.0.1:{free_port}"
    output = start(*COMPARE, *small.arguments, MLFLOW_TRACKING_URI=address).finish(2)
    assert f"Could not use MLflow at {address}" in output and not stored()


def test_what_cannot_fit_in_memory_is_refused_without_trying(project, start, tickets_csv):
    flags = ("--candidates=vlac(n_concepts=100000000):word2vec", "--classifiers=svm,logreg")
    limits = {"RLIMIT_DATA": 2_000_000_000, "RLIMIT_CPU": 120}
    output = start(*COMPARE, tickets_csv, *flags, limits=limits).finish(2)
    assert "No candidate ran" in output and "would need about" in output
