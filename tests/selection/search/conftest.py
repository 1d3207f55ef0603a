import pytest

from vectorduel.api.comparing import model_of, refit
from vectorduel.engine.running import run_on_threads
from vectorduel.engine.steps import in_order
from vectorduel.selection.config import load_config
from vectorduel.selection.search.exhaustive import all_trials, exhaustive
from vectorduel.selection.search.plan import make_plan
from vectorduel.selection.verdict.collecting import collect

SMALL = {
    "folds": 3,
    "settings": {
        "word2vec": {"dim": 12, "epochs": 5},
        "vlac": {"n_concepts": 3},
        "boc": {"n_concepts": 6},
        "lsa": {"dim": 5},
    },
}


class Watched:
    """A small plan, and a runner that lists in ``computed`` the steps that it has computed."""

    def __init__(self, corpus, protocol="strict", fold=None, **settings):
        self.plan = make_plan(corpus, load_config(**SMALL | settings), protocol=protocol, fold=fold)
        self.computed = []

    def runner(self, store, steps):
        outcomes = run_on_threads(store, steps)
        self.computed += [step for step in steps if outcomes[step.key].computed]
        return outcomes

    @property
    def steps(self):
        return in_order(self.plan.step(*trial) for trial in all_trials(self.plan))

    def run(self):
        return collect(self.plan, exhaustive(self.plan, self.runner))

    def models(self, pairings):
        return [model_of(self.plan, *fitted) for fitted in refit(self.plan, pairings, self.runner)]


@pytest.fixture
def planned():
    return Watched
