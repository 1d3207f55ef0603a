"""Wrong labels are listed, and a reviewed list corrects them."""

from pathlib import Path

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from vectorduel import InputError, read_corpus
from vectorduel.data.corrections import corrected
from vectorduel.report.predictions import mistakes, predictions
from vectorduel.utils.spreadsheet import write_csv


def test_planted_errors_come_first_and_the_gain_is_taken_apart(train, trained_on):
    truth = trained_on.queue
    wrong = truth.map({"billing": "login", "login": "delivery", "delivery": "billing"})
    noisy = trained_on.assign(queue=truth.where(truth.index % 10 > 0, wrong))
    noisy.to_csv("data.csv", index=False)
    before = train("data.csv").verdict
    reviewed = mistakes(before)[:60]
    assert (reviewed.index % 10 == 0).mean() > 0.5
    write_csv(reviewed.assign(label=truth), "reviewed.csv")

    after = train("data.csv", corrections="reviewed.csv").verdict
    labels = noisy.queue.where(~noisy.index.isin(reviewed.index), truth)
    assert after.comparison.corpus.labels == labels.tolist()
    assert pd.read_csv("data.csv").equals(noisy)
    old, new = (predictions(one.comparison, one.answers).prediction for one in (before, after))
    gain = after.correction
    assert gain.after == pytest.approx(f1_score(labels, new, average="macro"))
    # The corrected labels deal the folds anew, so the old answers are only nearly the same.
    assert gain.before == pytest.approx(f1_score(noisy.queue, old, average="macro"), abs=0.03)
    assert gain.relabelled - gain.before > 0.03 and "Relabelling the scored rows alone" in str(after)


@pytest.fixture
def corpus():
    rows = {"ticket_id": ["007", "7", "=x", "d"], "text": ["one a", "-two b", "three c", "one a"]}
    return read_corpus(pd.DataFrame(rows | {"label": ["bug", "bug", "idea", "idea"]}))


def apply(corpus, content):
    Path("fix.csv").write_text(content)
    return corrected(corpus, "fix.csv").labels


@pytest.mark.parametrize(
    "content",
    [
        "id,label\n7,Idea\n'=x,idea\nd,\n",
        "Ticket ID;label;correction\n7;bug;idea\n007;idea;\n",
        "row,label,text\n2,idea,'-two b\n4,idea,one a\n",
        "text,label\n-TWO b,idea\n",
        "id,label\n7,bug\n7,idea\n",
    ],
)
def test_a_row_is_found_by_id_row_or_text(corpus, content):
    assert apply(corpus, content) == ["bug", "idea", "idea", "idea"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,label\n8,idea\n", "the id '8', which the labelled data does not have"),
        ("id,label\n7,idae\n", "Row 2: Unknown class 'idae'"),
        ("row,label,text\n1,idea,-two b\n", "another text now"),
        ("id,text\n7,-two b\n", "column 'label'"),
        ("id,label\n7,bug|idea\n", "2 labels"),
    ],
)
def test_a_correction_that_does_not_fit_is_refused(corpus, content, message):
    with pytest.raises(InputError, match=f"--corrections.*{message}"):
        apply(corpus, content)


def test_several_labels_may_be_corrected_to_none():
    corpus = read_corpus([("one a", ["a", "b"]), ("two b", ["b"]), ("three c", ["a"])])
    assert apply(corpus, "row,label\n1,\n2,a|b\n") == [(), ("a", "b"), ("a",)]
