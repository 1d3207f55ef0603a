"""No command writes over its input, or over a file that is not its own untouched output."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from typer.testing import CliRunner

from vectorduel import InputError, compare, evaluate
from vectorduel.cli.app import app

SMALL = {"candidates": "tfidf", "classifiers": "ridge", "folds": 2}


@pytest.fixture(scope="module")
def result(tickets, tmp_path_factory):
    return compare(tickets, **SMALL, holdout=0.2, store=tmp_path_factory.mktemp("store"))


@pytest.fixture(scope="module")
def saved(result, tmp_path_factory):
    return result.save(tmp_path_factory.mktemp("saved") / "results")


@pytest.fixture
def run(saved):
    shutil.copytree(saved, "results", copy_function=shutil.copyfile)
    Path("new").mkdir()
    Path("new/a.csv").write_text("text\nmy parcel is late\nrefund me now\n")
    Path("words.txt").write_text("late parcel\n")

    def run(line):
        assert CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code == 0

    return run


@pytest.mark.parametrize(
    "command",
    [
        "predict results new/a.csv",
        "suggest results new/a.csv",
        "data tokenize new/a.csv",
        "data embed words.txt --trainer word2vec(dim=2,epochs=1)",
    ],
)
def test_only_an_untouched_output_is_replaced_without_the_flag(run, command):
    out, line = Path("out.csv"), f"{command} --out out.csv"
    for edit in (lambda: "text,label\nmine,a\n", lambda: out.read_text() + "my note\n"):
        out.write_text(mine := edit())
        with pytest.raises(InputError, match="--overwrite"):
            run(line)
        assert out.read_text() == mine
        run(f"{line} --overwrite")
        assert out.read_text() != mine
        out.chmod(0o600)
        run(line)
        assert out.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "line",
    [
        "predict results new --out new/a.csv",
        "predict results new --out new/b.csv",
        "predict results new/a.csv --out link.csv",
        "predict results new/a.csv --out results/model/MLmodel",
        "data tokenize new --out new/a.csv",
        "suggest results new --out new/a.csv",
        "evaluate results new/report.html --out new",
    ],
)
def test_an_input_is_never_replaced(run, line):
    os.link("new/a.csv", "link.csv")
    os.link("new/a.csv", "new/report.html")
    with pytest.raises(InputError, match="the input"):
        run(f"{line} --overwrite")
    assert Path("new/a.csv").read_text().startswith("text\nmy parcel")


@pytest.mark.parametrize("name", ["likely_wrong.csv", "model/notes.txt", "model/data/notes.txt"])
def test_edits_in_the_results_are_refused_before_any_training(run, result, tickets_csv, name):
    from vectorduel.flows.plan import make_job
    from vectorduel.selection.config import load_config

    Path("results", name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} would be replaced"):
        make_job([str(tickets_csv)], load_config(**SMALL), Path("results"), None, None).prepare()
    with pytest.raises(InputError, match="--overwrite"):
        result.save("results")
    assert Path("results", name).read_text() == "mine" and not Path(".vectorduel/store").exists()
    make_job([str(tickets_csv)], load_config(**SMALL, overwrite=True), Path("results"), None, None).prepare()


def test_a_copied_and_served_model_is_still_ours_but_its_report_is_no_evaluations(run, result):
    Path("results/model/code/__pycache__").mkdir()
    Path("results/model/code/__pycache__/a.pyc").write_text("")
    result.save("results")
    with pytest.raises(InputError, match=r"report\.html would be replaced"):
        evaluate(result.model, "new/a.csv").save("results")


def test_a_comparison_without_a_model_leaves_the_earlier_results(run, tickets):
    before = {path: path.read_bytes() for path in Path("results").rglob("*") if path.is_file()}
    folder = compare(tickets, **SMALL, max_size=1e-6).save("results")
    assert folder == Path("results/no-model") and (folder / "report.html").is_file()
    assert all(path.read_bytes() == content for path, content in before.items())


def test_git_takes_the_scores_and_the_model_but_no_text(run, result, tickets):
    Path("evaluation").mkdir()
    Path("evaluation/.gitignore").write_text("mine.txt")
    for _ in range(2):
        evaluate(result.model, tickets).save()
    subprocess.run("git init -q && git add -A", shell=True, check=True)
    added = subprocess.check_output(["git", "ls-files"], text=True).split()
    assert {"results/verdict.json", "results/leaderboard.csv", "results/model/MLmodel"} <= set(added)
    for name in added:
        content = Path(name).read_text(errors="replace")
        assert not any(text in content for text in tickets.texts), name
    ignored = Path("evaluation/.gitignore").read_text().splitlines()
    assert ignored[0] == "mine.txt" and ignored.count("/report.html") == 1
