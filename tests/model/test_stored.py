import json
import os
import pickle
import shutil
from pathlib import Path
from pydoc import locate

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer

from vectorduel import InputError, load_model
from vectorduel.classifiers.registry import CLASSIFIERS
from vectorduel.features.methods.combined import OwnTransformer
from vectorduel.features.methods.registry import METHODS
from vectorduel.model.kinds import PATHS_IN_0_2
from vectorduel.model.packing import saved_size
from vectorduel.model.stored import FORMAT, write_model
from vectorduel.utils.files import home

TEXTS = ["refund my card", "", "parcel\nis\r\nlate", "zzz qqq", "मेरा खाता बंद है"]
DATA = Path("data")
FEW = {
    "forest": {"n_estimators": 3},
    "boosting": {"n_estimators": 3},
    "adaboost": {"n_estimators": 3},
    "histboost": {"max_iter": 3},
}


def assert_round_trip(model, **options):
    write_model(model, DATA)
    np.testing.assert_array_equal(
        load_model(DATA, **options).predict_proba(TEXTS), model.predict_proba(TEXTS)
    )
    assert {path.suffix for path in DATA.iterdir()} <= {".json", ".safetensors", ".skops", ""}


@pytest.mark.filterwarnings("ignore:There are fewer words")
@pytest.mark.parametrize("method", [name for name in METHODS if name != "layers"])
def test_every_method_is_stored_as_data(fit, method):
    assert_round_trip(
        fit(f"{method}:fasttext(dim=4,epochs=1)" if METHODS[method].takes_embeddings else method)
    )
    assert not list(DATA.glob("*.skops"))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("classifier", [name for name, kind in CLASSIFIERS.items() if not kind.ordinal])
def test_every_classifier_is_stored_as_data(fit, tickets, classifier, n_classes):
    labels = [label if n_classes == 3 or label == "billing" else "other" for label in tickets.labels]
    candidate = "lsa(dim=4)" if classifier == "histboost" else "tfidf"
    assert_round_trip(fit(candidate, classifier, labels=labels, **FEW.get(classifier, {})))
    assert bool(list(DATA.glob("*.skops"))) == (classifier in FEW)


def test_a_users_function_loads_only_when_it_is_trusted(fit):
    assert_round_trip(
        fit(vectorizer=OwnTransformer(CountVectorizer(preprocessor=os.path.normpath))),
        trusted=["posixpath.normpath"],
    )
    with pytest.raises(InputError, match=r"would run code.*normpath"):
        load_model(DATA)


def test_a_users_pipeline_of_our_classes_opens_as_release_0_2_saved_it():
    shutil.unpack_archive(Path(__file__).with_name("own_pipeline_0.2.0.zip"), DATA)
    expected = json.loads((DATA / "expected.json").read_text())
    types = json.loads((DATA / "model.json").read_text())["skops_types"]
    assert "vectorduel.vectorizers.vlac.VLAC" in types
    probabilities = load_model(DATA, trusted=types).predict_proba(expected["texts"])
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=1e-6)
    assert [path for path in PATHS_IN_0_2.values() if locate(f"vectorduel.{path}") is None] == []


def test_what_cannot_be_data_is_refused_and_leaves_nothing(fit):
    with pytest.raises(InputError, match="cannot be saved as data"):
        write_model(fit(vectorizer=OwnTransformer(CountVectorizer(analyzer=lambda text: text.split()))), DATA)
    assert not DATA.exists()


def test_pretrained_vectors_go_with_the_model_and_take_no_second_copy(fit, vector_file):
    model = fit(f"mean:{vector_file}+max:{vector_file}")
    expected, size = model.scores(TEXTS), saved_size(model)
    write_model(model, DATA)
    files = [path for path in DATA.rglob("*") if path.is_file() and path.name != "model.json"]
    assert size == pytest.approx(sum(path.stat().st_size for path in files), abs=400)
    assert {path.stat().st_nlink for path in files if "pretrained" in path.parts} == {2}

    shutil.rmtree(home())
    vector_file.unlink()
    moved = DATA.rename("elsewhere")
    np.testing.assert_array_equal(load_model(moved).scores(TEXTS), expected)
    shutil.rmtree(moved / "pretrained")
    with pytest.raises(InputError, match="Copy the whole model folder"):
        load_model(moved)


def test_a_changed_byte_in_any_file_is_refused(fit, vector_file):
    write_model(fit(f"tfidf+mean:{vector_file}", "forest", n_estimators=2), DATA)
    files = [path for path in DATA.rglob("*") if path.is_file()]
    assert len(files) == 8
    for path in files:
        whole = path.read_bytes()
        at = whole.index(b"billing") if path.name == "model.json" else len(whole) // 2
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(InputError, match="damaged"):
            load_model(DATA)
        path.write_bytes(whole)
    load_model(DATA)


def test_a_newer_format_and_a_missing_model_are_named():
    DATA.mkdir()
    (DATA / "model.json").write_text(json.dumps({"format": FORMAT + 1, "release": "9.0"}))
    with pytest.raises(InputError, match=r"vectorduel 9\.0 saved .* Upgrade vectorduel"):
        load_model(DATA)
    with pytest.raises(InputError, match="no model in nowhere"):
        load_model("nowhere")


def test_a_format_1_pickle_may_name_only_what_that_format_held():
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("ran",)

    DATA.mkdir()
    (DATA / "model.json").write_text(json.dumps({"format": 1}))
    (DATA / "model.pkl").write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(InputError, match="mkdir"):
        load_model(DATA)
    assert not Path("ran").exists()
