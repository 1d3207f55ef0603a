import csv
import gc
import os
import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from vectorduel.data.corpus import Corpus
from vectorduel.features.rows import combine

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(50_000)
os.environ["VECTORDUEL_STORE_KEY"] = "for tests"  # Else one would be made in the developer's home.

TOPICS = {
    "billing": "invoice refund charge payment card price receipt overcharged",
    "delivery": "parcel courier late tracking address shipped box missing",
    "login": "password account locked reset email code username blocked",
}
FILLER = "please help my the is was today again thanks hello need with order problem"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share servers and results, so they go to one worker. The slowest folders go first."""
    slow = Counter(item.path.parent for item in items if item.get_closest_marker("slow"))
    items.sort(key=lambda item: -slow[item.path.parent])
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.parent.name))


def pytest_collection_finish():
    gc.freeze()  # Else every full collection walks through the millions of objects that imports make.


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the outside data in ../shared")
    return folder


@pytest.fixture(scope="session")
def tickets():
    """120 made-up tickets. Each has two words of its own topic and one of any, so it is not too easy."""
    draw = random.Random(0)
    anything = " ".join(TOPICS.values()).split()
    labels = list(TOPICS) * 40
    texts = []
    for label in labels:
        words = [
            *draw.sample(TOPICS[label].split(), 2),
            draw.choice(anything),
            *draw.sample(FILLER.split(), 4),
        ]
        texts.append(" ".join(draw.sample(words, len(words))))
    return Corpus(texts, labels, name="tickets")


@pytest.fixture(scope="session")
def tickets_csv(tickets, tmp_path_factory):
    path = tmp_path_factory.mktemp("data") / "tickets.csv"
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(tickets.texts, tickets.labels, strict=True)])
    return path


@pytest.fixture(scope="session")
def fit(tickets):
    """Fit a model at once, without a comparison. It is calibrated on its own training rows."""
    import numpy as np

    from vectorduel import make_vectorizer
    from vectorduel.classifiers.fitting import as_head, fit_classifier
    from vectorduel.classifiers.registry import make_classifier
    from vectorduel.model.model import Model
    from vectorduel.model.scorer import FeatureScorer
    from vectorduel.task.inputs import OneText, TextPair
    from vectorduel.task.target import OneLabel

    def fit(
        candidate="tfidf",
        classifier="logreg",
        texts=tickets.texts,
        labels=tickets.labels,
        vectorizer=None,
        **settings,
    ):
        inputs = OneText(("text",)) if isinstance(texts[0], str) else TextPair(("text", "text_pair"))
        target = OneLabel(tuple(np.unique(labels).tolist()))
        y, read = target.encode([(label,) for label in labels]), inputs.texts(inputs.select(texts))
        vectorizer = (vectorizer or make_vectorizer(candidate)).fit(read)
        features = combine(inputs, vectorizer.features(read))
        estimator = fit_classifier(make_classifier(classifier, settings, seed=0), features, y, balanced=False)
        head = as_head(estimator, len(target.classes))
        calibration = target.calibrate(head.scores(features), y)
        return Model(
            candidate, classifier, target, FeatureScorer(inputs, vectorizer.fitted_, head), calibration
        )

    return fit


@pytest.fixture(scope="session")
def tiny(tickets, tmp_path_factory):
    """Saves an encoder of a family with random weights, which knows the tickets' words."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    words = ["<s>", "<pad>", "</s>", "<unk>", *sorted(set(" ".join(tickets.texts).split()))]
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("</s>", 2), ("<s>", 0))

    def save(family="bert"):
        folder = tmp_path_factory.mktemp(family)
        sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2}
        sizes["hidden_dim" if family == "distilbert" else "intermediate_size"] = 32
        config = transformers.AutoConfig.for_model(
            family, vocab_size=len(words), pad_token_id=1, initializer_range=0.1, **sizes
        )
        torch.manual_seed(0)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        tokenizer.save(str(folder / "tokenizer.json"))
        return folder

    return save


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """No test touches the checkout, or a server that the developer's shell points at."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VECTORDUEL_HOME", str(tmp_path / ".vectorduel"))
    monkeypatch.setenv("PREFECT_API_URL", "")  # Unset, it would be taken from their profile.
    for variable in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "MLFLOW_EXPERIMENT_ID"):
        monkeypatch.delenv(variable, raising=False)
