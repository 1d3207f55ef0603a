from pathlib import Path

import pytest

from vectorduel.selection.config import load_config
from vectorduel.selection.recipes.grid import make_recipes
from vectorduel.studies.config import load_study
from vectorduel.studies.page import publish
from vectorduel.studies.request import StudyRun
from vectorduel.utils.errors import InputError


def test_the_short_vlac_study_needs_only_r8_and_trains_its_own_vectors():
    study = load_study("vlac", short=True)
    parts = (study.concepts, study.roc.embeddings, study.paired.embeddings, study.strict.embeddings)
    assert list(study.datasets) == ["r8"]
    assert set().union(*parts) == {"Self: W2V"}


def test_the_packaged_candidates_are_well_spelt():
    sparse, recipe = load_study("sparse-victory"), load_study("vlac").recipe
    names = {name for arm in sparse.arms.values() for name in arm.vectorizers.values()}
    names |= {recipe.candidate, recipe.without_vlac}
    recipes = make_recipes(load_config(candidates=list(names), classifiers=list(sparse.classifiers.values())))
    assert len(recipes) == len(names) * 6


def test_a_config_changes_only_its_keys():
    Path("c.yaml").write_text("embeddings: {'Pre: GloVe': {english: my.txt}}\ndatasets: {20ng: null}")
    study = load_study("vlac", file="c.yaml")
    assert study.embeddings == load_study("vlac").embeddings | {"Pre: GloVe": {"english": "my.txt"}}
    assert list(study.datasets) == ["r8", "webkb", "cade12", "hatebr"]


@pytest.mark.parametrize(
    ("name", "folder", "config", "message"),
    [
        ("vlad", None, "", "Did you mean 'vlac'"),
        ("vlac", ".", "", "takes no folder"),
        ("sparse-victory", None, "", "catalog.csv"),
        ("vlac", None, "fold: 3", "fold: Extra inputs"),
        ("vlac", None, "folds: 1", "folds: Input should be greater"),
        ("vlac", None, "concepts: {W2V: {r8: [1]}}", "Unknown embeddings 'W2V'"),
        ("vlac", None, "- a", "must hold settings"),
        ("vlac", None, "a: [", "not valid YAML"),
        ("sparse-victory", ".", "arms: {published: null}", "need the arm"),
        ("sparse-victory", ".", "arms: {published: {classifiers: [Trees]}}", "Unknown classifier"),
    ],
)
def test_a_bad_request_is_refused_and_leaves_nothing(name, folder, config, message):
    Path("c.yaml").write_text(config)
    with pytest.raises(InputError, match=message):
        StudyRun.checked(name, folder, False, "c.yaml", None)
    assert not Path("results").exists()


def test_results_replace_an_earlier_studys_and_nobody_elses():
    for name in ("first/old.csv", "second/new.csv"):
        Path(name).parent.mkdir()
        Path(name).write_text(name)
    with pytest.raises(InputError, match="did not put it there"):
        StudyRun.checked("vlac", None, True, None, "first")
    out = StudyRun.checked("vlac", None, True, None, None).out
    publish(Path("first"), out)
    (out / "notes.txt").write_text("mine")
    publish(Path("second"), StudyRun.checked("vlac", None, True, None, None).out)
    assert sorted(path.name for path in out.glob("*.*")) == [
        ".study",
        ".vectorduel-results",
        "new.csv",
        "notes.txt",
    ]
    (out / "new.csv").write_text("edited")
    with pytest.raises(InputError, match="--overwrite"):
        StudyRun.checked("vlac", None, True, None, None)


def test_a_full_disk_leaves_the_earlier_study_whole(monkeypatch):
    Path("made").mkdir()
    Path("made/a.csv").write_text("first")
    publish(Path("made"), Path("out"))

    def full(source, target):
        Path(target).write_text("sec")
        raise OSError("No space left on device")

    monkeypatch.setattr("shutil.copyfile", full)
    with pytest.raises(OSError, match="No space"):
        publish(Path("made"), Path("out"))
    assert Path("out/a.csv").read_text() == "first" and "a.csv" in Path("out/.study").read_text()
