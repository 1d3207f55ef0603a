import subprocess
import sys

import pytest

from vectorduel import compare
from vectorduel.classifiers.registry import CLASSIFIERS
from vectorduel.cli import main
from vectorduel.engine.store import Store
from vectorduel.features.embeddings.sources import PRETRAINED, TRAINERS
from vectorduel.features.methods.registry import METHODS


@pytest.fixture
def run(monkeypatch, capsys):
    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["vectorduel", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        assert end.value.code == 0
        return capsys.readouterr().out

    return call


@pytest.mark.parametrize("arguments", [["--help"], ["compare", "--help"]])
def test_help_imports_no_heavy_library(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "vectorduel", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pandas", "sklearn", "numba", "prefect", "mlflow", "gensim"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.csv"], "No such file"),
        (["one.csv", "--label", "topic"], "topic"),
        (["one.csv"], "class"),
    ],
)
def test_bad_input_exits_with_2_and_no_traceback(tmp_path, arguments, message):
    (tmp_path / "one.csv").write_text("text,label\nfirst text,a\nsecond text,a\n")
    done = subprocess.run(
        [sys.executable, "-m", "vectorduel", "compare", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_list_shows_every_name(run):
    shown = {line.split()[0].partition(":")[0] for line in run("list").splitlines() if line.strip()}
    assert shown >= {name.partition(":")[0] for name in (*METHODS, *TRAINERS, *PRETRAINED, *CLASSIFIERS)}


def test_cache_shows_and_prunes_the_store(run, tickets):
    compare(tickets, candidates=["tfidf"])
    entries = len(Store().contents())
    assert f"holds {entries} entries" in run("cache")
    assert "Deleted 0 entries" in run("cache", "--keep", 100)
    assert f"Deleted {entries} entries" in run("cache", "--prune")
    assert Store().contents() == []
