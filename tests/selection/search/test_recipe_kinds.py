from dataclasses import dataclass

import pytest

from vectorduel import InputError, compare
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.recipes.language import for_language
from vectorduel.selection.recipes.registry import RECIPES, RecipeKind


@dataclass(frozen=True)
class Settings:
    times: int = 1


@dataclass(frozen=True, eq=False)
class Same(Recipe):
    """Hands everything on to the recipe that it wraps."""

    inner: Recipe

    def cost(self, data, split):
        return self.inner.cost(data, split)

    def obstacle(self, data):
        return self.inner.obstacle(data)

    def trial(self, data, split, measure):
        return self.inner.trial(data, split, measure)

    def scorer(self, data, split, trial):
        return self.inner.scorer(data, split, trial)


@pytest.fixture(autouse=True)
def same(monkeypatch):
    def build(declared):
        inner = declared.argument
        return Same(declared.candidate, inner.classifier, declared.flat_settings, inner)

    monkeypatch.setitem(RECIPES, "same", RecipeKind(build, Settings, takes_recipe=True))


def test_a_registered_kind_takes_another_recipe_and_is_swept(tickets):
    candidates, sweep = ["same:tfidf+bow", "tfidf+bow"], {"same": {"times": [1, 2]}}
    board = compare(tickets, candidates=candidates, classifiers=["svm"], sweep=sweep, folds=2).leaderboard
    assert set(board["candidate"]) == {"tfidf+bow", "same(times=1):tfidf+bow", "same(times=2):tfidf+bow"}
    assert board["macro_f1"].nunique() == 1


@pytest.mark.parametrize(("name", "message"), [("same", "needs an argument"), ("bow+same:bow", "joined")])
def test_a_kind_that_is_misspelt_is_refused(tickets, name, message):
    with pytest.raises(InputError, match=message):
        compare(tickets, candidates=[name])


def test_an_english_encoder_is_noticed_inside_an_argument():
    german = ["Die Rechnung ist nicht richtig, und ich habe das schon mit der Bank besprochen."] * 30
    assert (
        "e5-small can read only English" in for_language("standard", ["same:layers:e5-small"], german)[1][0]
    )
