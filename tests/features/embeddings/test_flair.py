"""Flair's own downloads are never called: the models are tiny ones, trained here."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from vectorduel import InputError
from vectorduel.features.embeddings.sources import load_embeddings
from vectorduel.utils.errors import Unavailable

flair = pytest.importorskip("flair", reason="needs the flair extra")
torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def no_download(monkeypatch):
    def refuse(*arguments, **settings):
        raise ConnectionError

    monkeypatch.setattr("flair.embeddings.token.cached_path", refuse)


@pytest.fixture(scope="module")
def trained(tickets):
    """A forward and a backward language model."""
    text, dictionary, models = "\n".join(tickets.texts), flair.data.Dictionary(), {}
    for character in sorted(set(text)):
        dictionary.add_item(character)
    torch.manual_seed(0)
    for forward in (True, False):
        ids = torch.tensor(dictionary.get_idx_for_items(list(text if forward else text[::-1])))
        ids = ids[: len(ids) // 40 * 40].view(-1, 40).T
        model = flair.models.LanguageModel(dictionary, forward, hidden_size=32, nlayers=1, embedding_size=8)
        optimiser = torch.optim.Adam(model.parameters(), 0.03)
        for _ in range(40):
            optimiser.zero_grad()
            scores = model(ids[:-1], model.init_hidden(ids.shape[1]))[0]
            torch.nn.functional.cross_entropy(scores.flatten(0, 1), ids[1:].flatten()).backward()
            optimiser.step()
        models[forward] = model.eval()
    return models


@pytest.fixture
def checkpoint(trained, tmp_path):
    trained[True].save(tmp_path / "lm.pt")
    return tmp_path / "lm.pt"


@pytest.mark.parametrize("forward", [True, False])
def test_a_word_has_the_state_after_its_last_character_and_a_space(trained, forward):
    model = trained[forward]
    model.save("lm.pt")
    encoded = load_embeddings("flair:lm.pt").encode(["a longer text comes first", "", "late box, 日本"])
    assert encoded.tokens.lists()[1:] == [[], ["late", "box", ",", "日本"]]
    read = "\nlate box " if forward else "\n" + " box , 日本"[::-1]
    ids = torch.tensor(model.dictionary.get_idx_for_items(list(read)))[:, None]
    state = model(ids, model.init_hidden(1))[1][-1, 0].detach().numpy()
    np.testing.assert_allclose(encoded.vectors[6], state, atol=1e-3)


def test_a_name_is_resolved_by_flair_once(checkpoint, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "flair.embeddings.token.cached_path", lambda url, **_: asked.append(url) or checkpoint
    )
    named, direct = load_embeddings("flair:news-forward"), load_embeddings(f"flair:{checkpoint}")
    np.testing.assert_array_equal(named.encode(["Late box"]).vectors, direct.encode(["Late box"]).vectors)
    assert load_embeddings("flair:news-forward") == named and len(asked) == 1
    lower = load_embeddings("flair:en-impresso-hipe-v1-forward")
    np.testing.assert_array_equal(lower.encode(["LATE"]).vectors, direct.encode(["late"]).vectors)


def test_what_cannot_be_loaded_is_explained(checkpoint):
    Path("other.pt").write_text("not a model")
    shutil.copy(checkpoint, "bare.pt")
    for source, error, message in [
        ("flair:news-forward", Unavailable, "could not download"),
        ("flair:news-sideways", InputError, "no model 'news-sideways'"),
        ("flair:missing.pt", InputError, "no Flair checkpoint"),
        ("flair:other.pt", InputError, "not a Flair language model"),
        ("bare.pt", InputError, "is a pickle.*flair:PATH"),
    ]:
        with pytest.raises(error, match=message):
            load_embeddings(source)


def test_every_use(checkpoint, check_every_use):
    check_every_use(f"flair:{checkpoint}", checkpoint, requirements=["flair", "torch"], accuracy=0.5)
