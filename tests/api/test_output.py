import os
import shutil
import time
from pathlib import Path

import pytest

from vectorduel.utils import output
from vectorduel.utils.errors import InputError

OUT = Path("results")


def write(files):
    with output.replacing(OUT) as new:
        for name, content in files.items():
            (new / name).parent.mkdir(exist_ok=True)
            (new / name).write_text(content)


def contents():
    files = (path.relative_to(OUT) for path in OUT.rglob("*") if path.is_file())
    return {path.as_posix(): (OUT / path).read_text() for path in files if path.as_posix()[0] != "."}


FIRST = {"verdict.json": "1", "leaderboard.csv": "1", "model/MLmodel": "1"}


def test_new_results_replace_all_earlier_ones_and_nothing_else():
    write(FIRST)
    (OUT / "notes.txt").write_text("mine")
    write({"verdict.json": "2", "leaderboard.csv": "2"})
    assert contents() == {"verdict.json": "2", "leaderboard.csv": "2", "notes.txt": "mine"}


@pytest.mark.parametrize("renames", range(6))
def test_an_interruption_after_any_rename_leaves_the_earlier_results(renames, monkeypatch):
    write(FIRST)
    rename, done = Path.rename, []

    def interrupted(source, target):
        rename(source, target)
        done.append(source)
        if len(done) == renames + 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write(dict.fromkeys(FIRST, "2"))
    assert contents() == FIRST


def test_two_runs_are_never_mixed_and_the_verdict_marks_a_whole_set(monkeypatch):
    """What kill -9 would leave between any two renames."""
    write(FIRST)
    rename, seen = Path.rename, []

    def watched(source, target):
        rename(source, target)
        seen.append({name: text for name, text in contents().items() if name in FIRST})

    monkeypatch.setattr(Path, "rename", watched)
    write(dict.fromkeys(FIRST, "2"))
    assert len(seen) == 6
    for state in seen:
        assert len(set(state.values())) <= 1
        assert "verdict.json" not in state or state.keys() == FIRST.keys()


def test_a_failed_write_leaves_the_earlier_results():
    write(FIRST)
    with (
        pytest.raises(OSError, match=r"in results \(No space"),
        output.locked(OUT),
        output.replacing(OUT) as new,
    ):
        (new / "leaderboard.csv").write_text("2")
        raise OSError("No space left on device")
    assert contents() == FIRST


def test_somebody_elses_model_folder_is_refused():
    (OUT / "model").mkdir(parents=True)
    (OUT / "model/weights").write_text("mine")
    with pytest.raises(InputError, match="did not put it there"):
        output.claim(OUT)
    assert [path.name for path in OUT.iterdir()] == ["model"]


@pytest.mark.parametrize("renames", range(5))
def test_after_a_kill_nothing_is_lost_and_the_next_run_needs_no_flag(renames, monkeypatch):
    write(FIRST)
    rename, done = Path.rename, []

    def copied(source, target):
        rename(source, target)
        done.append(source)
        if len(done) == renames + 1:
            shutil.copytree(OUT, "as killed")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", copied)
        write(dict.fromkeys(FIRST, "2"))
    shutil.rmtree(OUT)
    Path("as killed").rename(OUT)
    with pytest.raises(OSError), output.replacing(OUT):
        raise OSError("No space left on device")
    assert contents() == FIRST
    write(dict.fromkeys(FIRST, "3"))
    assert set(contents().values()) == {"3"}


def test_in_results_without_checksums_a_later_time_shows_an_edit():
    for name in ("verdict.json", "likely_wrong.csv", ".vectorduel-results/lock"):
        (OUT / name).parent.mkdir(exist_ok=True)
        (OUT / name).write_text("1")
    output.claim(OUT)
    os.utime(OUT / "likely_wrong.csv", (time.time() + 60,) * 2)
    with pytest.raises(InputError, match=r"likely_wrong\.csv would be replaced"):
        output.claim(OUT)
