"""The guides' commands and snippets, run as they are written, on made-up tickets."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from vectorduel import compare, load_model
from vectorduel.features.embeddings.sources import ENCODERS, PRETRAINED
from vectorduel.selection.presets import PRESETS, Preset

ROOT = Path(__file__).parents[2]
FOLLOWED = {
    "here": "dvc embeddings finetuning labelling limits methods models monitoring search",
    "test_manual.py": "python tutorial",
    "tests/flows": "prefect scaling",
    "tests/api/test_hosted.py": "hosted",
}

pytestmark = pytest.mark.slow


def test_no_page_has_a_snippet_that_no_test_runs():
    pages = (page for page in (ROOT / "docs").glob("*.md") if re.search("```(sh|python)", page.read_text()))
    assert {page.stem for page in pages} == set(" ".join(FOLLOWED.values()).split())


@pytest.fixture
def later(tickets):
    """The same tickets in other words, so that a model has not seen them."""
    return pd.DataFrame({"text": [f"{text} soon" for text in tickets.texts], "label": tickets.labels})


@pytest.fixture
def results(reader):
    compare("tickets.csv", candidates=["tfidf"], classifiers=["svm"]).save("results")


@pytest.fixture
def small_encoder(tiny, monkeypatch):
    """A toy with random weights goes by the name e5-small, so that nothing is downloaded."""
    toy = replace(ENCODERS["e5-small"], source=str(tiny()), tokenization={})
    monkeypatch.setitem(ENCODERS, "e5-small", toy)
    monkeypatch.setitem(PRETRAINED, "e5-small", toy)


@pytest.fixture
def committer(monkeypatch):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", os.path.abspath("site"))
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.com")


@pytest.fixture
def dvc_project(reader, later, committer, monkeypatch):
    """A clone's pipeline in a folder of its own, with tickets for its data, and without the study."""
    later.to_csv("all-mail.csv", index=False)
    Path("project/data").mkdir(parents=True)
    monkeypatch.chdir("project")
    shutil.copytree(ROOT / ".dvc", ".dvc", ignore=shutil.ignore_patterns("cache", "tmp"))
    for name in ("params.yaml", "datasets.yaml", ".gitignore"):
        shutil.copy(ROOT / name, name)
    pipeline = yaml.safe_load((ROOT / "dvc.yaml").read_text())
    del pipeline["stages"]["study"], pipeline["metrics"][1:]
    for stage in pipeline["stages"].values():
        needs = stage.get("do", stage)["deps"]
        needs[:] = [need for need in needs if not need.startswith(("src", "flows"))]
    Path("dvc.yaml").write_text(yaml.safe_dump(pipeline, sort_keys=False))
    shutil.copy("../tickets.csv", "data/r8.csv")
    shutil.copy("../all-mail.csv", "data/20ng.csv")
    subprocess.run(
        "git init -q && dvc add -q data && git add . && git commit -qm Start", shell=True, check=True
    )


def leaderboard():
    return pd.read_csv("results/leaderboard.csv")


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_shipping_a_model(reader, results, later, capsys):
    later[["text"]].to_csv("new.csv", index=False)
    reader.follow("docs/models.md")
    assert (pd.read_csv("labelled.csv")["prediction"] == later["label"]).mean() > 0.9
    assert json.loads(reader.output_of("curl"))["predictions"][0]["prediction"] == "delivery"
    assert "delivery" in capsys.readouterr().out
    assert load_model("models:/router@champion").candidate == "tfidf"


def test_watching_a_model(reader, results, later):
    later.assign(old_rules="billing").to_csv("march.csv", index=False)
    reader.follow("docs/monitoring.md")
    found = json.loads(Path("evaluation/evaluation.json").read_text())
    assert found["scored"] == len(later) and found["against"]["ci_low"] > 0


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_from_class_names_to_a_served_model(reader, tickets, monkeypatch):
    """Made-up word vectors, in which a topic's words lie together, stand in for the encoders."""
    words = pd.DataFrame({"word": tickets.texts, "topic": tickets.labels})
    words = words.assign(word=words["word"].str.split()).explode("word", ignore_index=True)
    vectors = pd.crosstab(words["word"], words["topic"], normalize="index")
    names = pd.DataFrame(np.eye(3), vectors.columns, vectors.columns)
    vectors.combine_first(names).to_csv("vectors.txt", sep=" ", header=False)
    monkeypatch.setattr("vectorduel.selection.recipes.names.ENGLISH_ENCODER", "vectors.txt")
    monkeypatch.setitem(PRESETS, "standard", Preset("No download", ("tfidf",), ("svm",)))

    random = np.random.default_rng(0)
    topics = random.choice(names.index, 400)
    truth = {" ".join(random.choice(words["word"][words["topic"] == one], 8)): one for one in topics}
    Path("mail").mkdir()
    pd.DataFrame({"text": list(truth)}).to_csv("mail/inbox.csv", index=False)
    Path("classes.csv").write_text(
        re.findall("```csv\n(.*?)```", (ROOT / "docs/labelling.md").read_text(), re.S)[0]
    )
    run = reader.run

    def fill_in(file, to):
        rows = pd.read_csv(file)
        rows.assign(label=rows["text"].map(truth)).to_csv(to, index=False)

    def with_people(line):
        printed = run(line)
        if "compare mail/inbox.csv" in line:
            fill_in("results/label_first.csv", "mail/round-1.csv")
        elif "suggest" in line:
            fill_in("mail/round-2.csv", "mail/round-2.csv")
            fill_in("results/likely_wrong.csv", "reviewed.csv")
        return printed

    reader.run = with_people
    reader.follow("docs/labelling.md")
    assert "no score" in reader.output_of("vectorduel compare mail/inbox.csv")
    assert json.loads(Path("results/verdict.json").read_text())["expected"]["score"] > 0.8
    assert json.loads(reader.output_of("curl"))["predictions"][0]["prediction"] == "delivery"


def test_methods_a_budget_and_the_store(reader, capsys):
    reader.follow("docs/methods.md")
    assert "trigrams" in capsys.readouterr().out
    reader.follow("docs/search.md")
    assert leaderboard()["macro_f1"][0] > 0.8
    reader.follow("docs/limits.md")
    assert "classify" in reader.output_of("vectorduel cache ")
    assert "holds 0 entries" in reader.output_of("vectorduel cache --prune")


def test_embeddings_and_fine_tuning(reader, small_encoder, tickets):
    words = sorted(set(" ".join(tickets.texts).split()))
    Path("data").mkdir()
    vectors = pd.DataFrame(np.random.default_rng(0).normal(size=(len(words), 8)), words)
    vectors.to_csv("data/vectors.vec.gz", sep=" ", header=False)
    for page in ("embeddings", "finetuning"):
        reader.follow(f"docs/{page}.md")
        assert set(leaderboard()["candidate"]) == set([*reader.printed][-1].split()[-1].split(","))


def dvc_guide(part):
    """The page's first part is for a new repository, and its second for a clone of this one."""
    page = Path(f"../dvc-{part}.md").resolve()
    page.write_text((ROOT / "docs/dvc.md").read_text().split("## The demo")[part])
    return page


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_project_of_ones_own_and_its_second_clone(reader, committer, monkeypatch):
    Path("own").mkdir()
    shutil.move("tickets.csv", "own")
    monkeypatch.chdir("own")
    reader.follow(dvc_guide(0))
    metrics, verdict = (
        json.loads(Path(name).read_text()) for name in ("metrics.json", "results/verdict.json")
    )
    assert metrics["macro_f1"] == verdict["expected"]["score"] > 0.8
    assert metrics["model"].startswith(load_model("results").candidate)
    assert "tickets.csv\n" not in reader.run("git ls-files")

    reader.run("git clone -q . ../second")
    monkeypatch.chdir("../second")
    assert "up to date" in reader.run("dvc pull -q && dvc status")
    assert json.loads(Path("metrics.json").read_text()) == metrics
    assert load_model("results").predict(["refund my invoice"]).tolist() == ["billing"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_demos_pipeline(reader, dvc_project):
    reader.follow(dvc_guide(1))
    assert "results/compare/metrics.json" in reader.output_of("dvc metrics show")
    assert Path("dvc_plots/index.html").is_file()
    config = json.loads(Path("results/compare/verdict.json").read_text())["config"]
    assert config["settings"]["vlac"] == {"n_concepts": 30}
    assert "vlac:mail.bin" in set(leaderboard()["candidate"])
