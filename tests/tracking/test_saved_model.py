import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import requests
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import vectorduel.model
from vectorduel import load_model
from vectorduel.tracking.models import save_model
from vectorduel.tracking.runs import tracked_comparison
from vectorduel.utils.files import home

TEXTS = ["refund my card", "", "parcel\nis\r\nlate", "zzz qqq", "मेरा खाता बंद है", "null", "007"]

PREDICT_WITHOUT = """
import json, sys
from importlib.machinery import BuiltinImporter, FrozenImporter, PathFinder
folder, texts, absent = json.load(sys.stdin)

class Without(PathFinder):
    def find_spec(name, *rest):
        return None if name in absent else PathFinder.find_spec(name, *rest)

sys.meta_path[:] = [BuiltinImporter, FrozenImporter, Without]
import mlflow.pyfunc
print(mlflow.pyfunc.load_model(folder).predict(texts).to_json(orient="records"))
"""


def assert_same(records, expected):
    pd.testing.assert_frame_equal(pd.DataFrame(records), expected, check_dtype=False, atol=1e-6)


def installed_with(requirements):
    """The distributions that installing these would bring."""
    found, waiting = set(), [Requirement(line) for line in requirements]
    while waiting:
        if (name := canonicalize_name(waiting.pop().name)) not in found:
            found.add(name)
            needs = map(Requirement, requires(name) or ())
            waiting += [need for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    return found


def test_mlflow_takes_a_list_a_series_and_a_table_and_leaves_the_installed_package_alone(fit):
    model = fit()
    save_model(model, Path("model"))
    loaded, expected = mlflow.pyfunc.load_model("model"), model.predict_table(TEXTS)
    for texts in (TEXTS, pd.Series(TEXTS), pd.DataFrame({"body": TEXTS}), np.array(TEXTS)):
        assert_same(loaded.predict(texts), expected)
    with_gap = loaded.predict(pd.Series(["refund my card", None], index=[7, 3]))
    assert_same(with_gap, expected[:2].set_axis([7, 3]))
    assert loaded.metadata.get_output_schema().input_names() == ["prediction", "confidence"]
    assert sys.modules["vectorduel.model"] is vectorduel.model
    assert not Path("model/code/vectorduel").exists()


def test_a_served_model_refuses_a_huge_text(fit):
    save_model(fit(), Path("model"))
    with pytest.raises(ValueError, match="takes 1,000,000"):
        mlflow.pyfunc.load_model("model").predict(["word " * 200_001])


def test_a_model_of_terms_carries_and_requires_little(fit):
    save_model(fit("ngrams+chars", "svm"), Path("model"))
    required = {line.partition("==")[0] for line in Path("model/requirements.txt").read_text().split()}
    assert not required & {"numba", "gensim", "scikit-learn", "cloudpickle"}
    carried = {part for path in Path("model/code").rglob("*.py") for part in path.parts}
    assert "terms_fitted.py" in carried
    assert not carried & {"terms.py", "solvers", "readers", "selection"}


def test_a_model_of_pairs_takes_two_columns(fit, tickets):
    model = fit(texts=[("hello", text) for text in tickets.texts])
    save_model(model, Path("model"))
    pairs = [("hello", text) for text in TEXTS]
    loaded = mlflow.pyfunc.load_model("model")
    for texts in (pairs, pd.DataFrame(pairs, columns=["text", "text_pair"])):
        assert_same(loaded.predict(texts), model.predict_table(pairs))


def test_a_failed_save_leaves_the_earlier_model_whole(fit, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    save_model(fit("bow"), Path("model"))
    monkeypatch.setattr("vectorduel.tracking.models.copy_code", full_disk)
    with pytest.raises(OSError, match="No space"):
        save_model(fit("tfidf"), Path("model"))
    assert load_model(Path("model")).candidate == "bow"
    assert os.listdir() == ["model"]


@pytest.mark.slow
def test_a_logged_model_predicts_in_a_new_process_with_only_its_requirements(client, fit, tickets):
    words = sorted({word for text in tickets.texts for word in text.split()})
    vectors = np.random.default_rng(0).normal(size=(len(words), 8)).round(3).astype(str)
    Path("v.txt").write_text("".join(f"{w} {' '.join(row)}\n" for w, row in zip(words, vectors, strict=True)))
    model = fit(
        "chars+vlac(n_concepts=3):v.txt+mean:fasttext(dim=8)+boc(n_concepts=5):word2vec(dim=8)", "svm"
    )
    expected = model.predict_table(TEXTS)
    with tracked_comparison("tickets", {}) as run:
        model_id = run.logged_model(model).model_id
    folder = Path(shutil.copytree(next(Path("mlruns").rglob(model_id)) / "artifacts", "shipped"))
    for gone in (home(), "mlruns"):
        shutil.rmtree(gone)
    Path("v.txt").unlink()

    requirements = (folder / "requirements.txt").read_text().split()
    assert all("==" in line for line in requirements)
    present = installed_with(requirements)
    absent = [
        module
        for module, owners in packages_distributions().items()
        if present.isdisjoint(map(canonicalize_name, owners))
    ]
    assert {"vectorduel", "gensim", "prefect", "matplotlib", "sklearn"} <= set(absent)
    # With this, Numba finds no folder for a cache, as on a disk that is read-only throughout.
    environment = {
        **os.environ,
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": "",
    }
    done = subprocess.run(
        [sys.executable, "-c", PREDICT_WITHOUT],
        input=json.dumps([str(folder), TEXTS, absent]),
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert_same(json.loads(done.stdout), expected)


@pytest.mark.slow
def test_mlflow_serves_the_model_over_http(fit, serving):
    model = fit()
    save_model(model, Path("model"))
    command = ["-m", "mlflow", "models", "serve", "-m", "model", "--env-manager=local", "--host=127.0.0.1"]
    bodies = [
        {"inputs": TEXTS},
        {"instances": TEXTS},
        {"dataframe_records": [{"text": text} for text in TEXTS]},
        {"dataframe_records": [{"id": "parcel late", "text": text} for text in TEXTS]},
        {"inputs": [{"id": 17, "text": text} for text in TEXTS]},
        {"instances": [{"text": text} for text in TEXTS]},
        {"inputs": {"text": TEXTS}},
        {"dataframe_split": {"columns": ["body"], "data": [[text] for text in TEXTS]}},
    ]
    with serving(*command) as (address, _):
        for body in bodies:
            response = requests.post(f"{address}/invocations", json=body, timeout=60)
            assert response.ok, response.text
            assert_same(response.json()["predictions"], model.predict_table(TEXTS))
        refused = requests.post(
            f"{address}/invocations", json={"inputs": [{"id": "7", "body": "x"}]}, timeout=60
        )
        assert refused.status_code == 400 and "reads the column 'text'" in refused.text
