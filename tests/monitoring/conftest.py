import random

import pandas as pd
import pytest

from vectorduel import compare

TOPICS = {
    "billing": "invoice refund charge payment card price receipt overcharged fee bank",
    "delivery": "parcel courier late tracking address shipped box missing van street",
    "login": "password account locked reset email code username blocked token browser",
    "garden": "roses compost mulch prune tulips hedge spade seedling weeds lawn",
}
KNOWN = ("billing", "delivery", "login")
FILLER = "please help my the is was today again thanks hello need with order problem"


@pytest.fixture(scope="session")
def draw():
    """Made-up tickets. Each has two words of its topic, two of any known one, and one that is rare."""

    def draw(count, seed, topics=KNOWN):
        rng, anything = random.Random(seed), " ".join(TOPICS[topic] for topic in KNOWN).split()
        rows = []
        for label in rng.choices(topics, k=count):
            rare = "".join(rng.choices("aeiou", k=2) + rng.choices("bcdfg", k=2))
            words = [*rng.sample(TOPICS[label].split(), 2), *rng.sample(FILLER.split(), 3), rare]
            words += rng.sample(anything if label in KNOWN else TOPICS[label].split(), 2)
            rows.append((" ".join(rng.sample(words, len(words))), label))
        return pd.DataFrame(rows, columns=["body", "queue"])

    return draw


@pytest.fixture(scope="session")
def train(tmp_path_factory):
    store = str(tmp_path_factory.mktemp("store"))

    def train(rows, **settings):
        defaults = {"candidates": ["tfidf"], "classifiers": ["svm"], "text": "body"}
        return compare(rows, store=store, **{**defaults, "label": "queue", **settings})

    return train


@pytest.fixture(scope="session")
def trained_on(draw):
    return draw(600, seed=0)


@pytest.fixture(scope="session")
def result(train, trained_on):
    return train(trained_on)


@pytest.fixture(scope="session")
def model(result):
    return result.model


@pytest.fixture(scope="session")
def tagged(draw):
    """Tickets of one or two topics."""

    def tagged(count, seed):
        first, second = draw(count, seed), draw(count, seed + 1000)
        both = first.index % 3 == 0
        first.loc[both, "body"] += " " + second.body[both]
        first.loc[both, "queue"] += "|" + second.queue[both]
        return first

    return tagged


@pytest.fixture(scope="session")
def tagger(train, tagged):
    return train(tagged(300, seed=0), multi_label=True).model


@pytest.fixture(scope="session")
def routed_result(train, trained_on):
    return train(trained_on, target_precision=0.95)


@pytest.fixture(scope="session")
def router(routed_result):
    return routed_result.model
