import io
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from vectorduel import InputError, compare, load_model
from vectorduel.cli.app import app
from vectorduel.tracking.models import save_model

TABLE = pd.DataFrame(
    {"id": ["007", "T-2", "=x"], "text": ["refund invoice card", "hello", "parcel password"]}
)
OPTIONS = {"keep": "id", "top": 2, "probabilities": True, "min_confidence": 0.9}


def test_the_options_add_their_columns_and_empty_the_unsure_predictions(fit):
    model = fit()
    table, probabilities = model.predict_table(TABLE, **OPTIONS), model.predict_proba(TABLE)
    tops = "top_1 top_1_probability top_2 top_2_probability"
    assert " ".join(table) == f"id prediction confidence {tops} p:billing p:delivery p:login declined"
    assert (
        table["prediction"].tolist()
        == model.predict(TABLE, min_confidence=0.9).tolist()
        == ["billing", "", ""]
    )
    assert table["top_1"].tolist() == model.predict(TABLE).tolist()
    assert table["top_2"].tolist() == model.classes_[np.argsort(probabilities)[:, -2]].tolist()
    np.testing.assert_array_equal(table.filter(like="p:"), probabilities)
    assert list(model.predict_table(TABLE, top=9))[-1] == "top_3_probability"


def test_python_the_command_and_the_served_model_agree(fit):
    save_model(model := fit(), Path("model"))
    expected = model.predict_table(TABLE, **OPTIONS)
    pd.testing.assert_frame_equal(mlflow.pyfunc.load_model("model").predict(TABLE, params=OPTIONS), expected)
    TABLE.to_csv("new.csv", index=False)
    flags = ["--keep=id", "--top=2", "--probabilities", "--min-confidence=0.9"]
    printed = CliRunner().invoke(app, ["predict", "model", "new.csv", *flags], catch_exceptions=False).stdout
    written = pd.read_csv(io.StringIO(printed), keep_default_na=False)
    pd.testing.assert_frame_equal(written, expected.replace("=x", "'=x"), atol=1e-4, check_dtype=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": -1}, "top must be"),
        ({"min_confidence": 80}, "from 0 to 1"),
        ({"keep": "ticket"}, "keep the column 'ticket'.*'id', 'text'"),
        ({"keep": ["id", "prediction"]}, "two columns called 'prediction'"),
    ],
)
def test_an_option_that_cannot_work_is_refused(fit, options, message):
    with pytest.raises(InputError, match=message):
        fit().predict_table(TABLE, **options)


def test_an_unfamiliar_text_is_turned_away_everywhere(tickets):
    compare(tickets, candidates=["tfidf"], classifiers=["svm"], folds=3).save("results")
    texts = [tickets.texts[0], "qwz xkcd vvv"]
    pd.DataFrame({"text": texts}).to_csv("new.csv", index=False)
    arguments = ["predict", "results", "new.csv", "--familiarity", "--min-familiarity=0.05"]
    written = pd.read_csv(io.StringIO(CliRunner().invoke(app, arguments).stdout), keep_default_na=False)
    options = {"familiarity": True, "min_familiarity": 0.05}
    for table in (written, mlflow.pyfunc.load_model("results/model").predict(texts, params=options)):
        assert table["prediction"].tolist() == ["billing", ""]
        assert table["familiarity"][0] > 0.05 > table["familiarity"][1]
    assert load_model("results").predict(texts, min_familiarity=0.05).tolist() == ["billing", ""]
