import json
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from prefect import get_client

from vectorduel import load_model
from vectorduel.flows.server import prefect_server
from vectorduel.selection.recipes.tuning import Training
from vectorduel.utils.errors import InputError

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("flows")]

TFIDF = ("--candidates=tfidf", "--classifiers=svm", "--folds=3")


def write(name, texts, labels):
    pd.DataFrame({"text": texts, "label": labels}).to_csv(name, index=False)
    return name


def test_the_flow_scores_as_the_library_does_and_a_second_run_computes_nothing(
    vectorduel, small, stored, comparisons, recwarn
):
    plan = vectorduel(*small.arguments, "--dry-run")
    assert "classify 6 0 6" in plan
    assert not stored() and not Path("results").exists() and not comparisons()

    assert ", 0 of them cached" in vectorduel(*small.arguments)
    small.assert_same_scores()
    first = stored()
    assert re.search(r"(\d+) steps, \1 of them cached", vectorduel(*small.arguments))
    assert stored() == first
    small.assert_same_scores()
    assert not [warning for warning in recwarn if warning.category is UserWarning]

    for run in comparisons():
        assert run.status == "FINISHED" and "report.html" in run.files
        assert [len(child.outputs.model_outputs) for child in run.children.values()] == [1, 1]
    assert len(comparisons()) == 2

    plan = vectorduel(*small.arguments, "--dry-run", "--candidates=tfidf,vlac(n_concepts=4):word2vec")
    assert "embed 3 3 0 concepts 3 0 3" in plan and "classify 6 3 3" in plan


def test_git_takes_none_of_the_state(vectorduel, tickets_csv):
    vectorduel(tickets_csv, *TFIDF, "--store=elsewhere/steps")
    subprocess.run("git init -q && git add -A", shell=True, check=True)
    added = subprocess.check_output(["git", "ls-files"], text=True).split()
    assert {Path(name).parts[0] for name in added} == {"results", "mlflow.db"}  # The second is only a link.


def test_a_dry_run_gives_the_reason_for_a_skip(vectorduel, tickets_csv):
    plan = vectorduel(tickets_csv, "--dry-run", "--candidates=bow,lsa", "--classifiers=svm,naivebayes")
    assert "bow svm, naivebayes lsa svm step" in plan
    assert "Skipped: lsa with naivebayes. Naive Bayes needs features that are never negative" in plan


def test_texts_without_words_fail_only_some_candidates_and_any_class_name_gets_through(
    vectorduel, comparisons
):
    signs = {"C++": "?", "R&D": "!", "खेल": "."}
    rows = [(sign * length, label) for label, sign in signs.items() for length in range(2, 14)]
    data = write("signs.csv", *zip(*rows, strict=True))
    output = vectorduel(data, "--candidates=tfidf,mean:word2vec,chars", "--classifiers=svm", "--folds=3")

    assert "Failed" in output
    board = pd.read_csv("results/leaderboard.csv")
    assert board[["candidate", "macro_f1"]].values.tolist() == [["chars", 1.0]]
    (run,) = comparisons()
    assert run.status == "FINISHED"
    statuses = {name: child.info.status for name, child in run.children.items()}
    assert statuses == {"chars / svm": "FINISHED", "tfidf / svm": "FAILED", "mean:word2vec / svm": "FAILED"}
    assert " ".join(run.children["tfidf / svm"].data.tags["failed"].split()) in output
    assert load_model("results").predict(["??", "!!", ".."]).tolist() == list(signs)


def test_several_data_sets_are_ranked_together_and_one_that_fails_loses_no_other(
    vectorduel, tickets, comparisons
):
    vectorduel(write("single.csv", tickets.texts, tickets.labels), *TFIDF)
    Path("old").mkdir()
    data = [
        write("a.csv", tickets.texts[:60], tickets.labels[:60]),
        write("signs.csv", ["?" * n for n in range(1, 13)], ["x", "y"] * 6),
        write("old/A.csv", tickets.texts[60:], tickets.labels[60:]),
    ]
    with pytest.raises(InputError, match="No candidate ran on 1 of the 3"):
        vectorduel(*data, *TFIDF, "--candidates=tfidf,bow", "--log-models=none")
    assert json.loads(Path("results/summary.json").read_text())["data"] == ["a", "A-2"]
    assert {path.parent.name for path in Path("results").glob("*/verdict.json")} == {"a", "A-2"}
    assert [run.status for run in comparisons()] == ["FINISHED", "FINISHED", "FAILED", "FINISHED"]
    assert load_model("results").score(tickets.texts, tickets.labels) > 0.9  # The single run's is not lost.
    with prefect_server(), get_client(sync_client=True) as client:
        shown = {artifact.key: artifact.data for artifact in client.read_artifacts()}
    assert {"leaderboard-1-a", "leaderboard-3-a-2"} < set(shown) and "| mean rank |" in shown["ranking"]


def test_a_test_file_is_scored_and_a_worse_model_is_registered_but_not_promoted(vectorduel, tickets):
    from sklearn.metrics import f1_score

    texts, labels = list(tickets.texts), list(tickets.labels)
    flags = (*TFIDF, "--register=tickets", "--test", write("test.csv", texts[90:], labels[90:]))
    assert "It is now the champion" in vectorduel(write("good.csv", texts[:90], labels[:90]), *flags)
    output = vectorduel(write("mislabelled.csv", texts[:90], labels[1:91]), *flags)
    assert "Registered tickets version 2. Version 1 stays the champion" in output
    model = load_model("models:/tickets@champion")
    answers = model.predict(texts[90:])
    assert f"{f1_score(labels[90:], answers, average='macro'):.4f} for version 1" in output
    assert load_model("results").predict(texts[90:]).tolist() == answers.tolist()
    assert json.loads(Path("results/verdict.json").read_text())["promotion"]["champion"] == 1


def test_a_failed_refit_loses_the_run_only_if_it_is_the_recommended_models(
    vectorduel, tickets_csv, comparisons, monkeypatch
):
    fit, broken = Training.fit, {"RandomForestClassifier"}

    def failing(training, features, *rest):
        if features.shape[0] == 120 and (not broken or type(training.estimator).__name__ in broken):
            raise MemoryError
        return fit(training, features, *rest)

    monkeypatch.setattr(Training, "fit", failing)
    flags = (*TFIDF, "--classifiers=forest,svm,logreg", "--log-models=all", "--max-size=0.02")
    assert "tfidf with forest could not be fitted" in vectorduel(tickets_csv, *flags)
    (run,) = comparisons()
    models = {name: len(child.outputs.model_outputs) for name, child in run.children.items()}
    assert run.status == "FINISHED"
    assert models == {"tfidf / forest": 0, "tfidf / svm": 1, "tfidf / logreg": 1}

    broken.clear()  # Now all are.
    with pytest.raises(InputError, match="could not be fitted"):
        vectorduel(tickets_csv, *flags, "--store=another")


def test_without_a_model_the_exit_code_is_3_and_the_earlier_one_stays(project, tickets_csv, monkeypatch):
    from vectorduel import cli

    Path("results/model").mkdir(parents=True)
    monkeypatch.setattr(cli, "_leave", lambda code, message: sys.exit(code))
    monkeypatch.setattr("sys.argv", ["vectorduel", "compare", str(tickets_csv), *TFIDF, "--max-size=1e-6"])
    with pytest.raises(SystemExit, match="3"):
        cli.main()
    assert Path("results/model").is_dir() and Path("results/no-model/report.html").is_file()
