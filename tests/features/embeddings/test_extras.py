from pathlib import Path

import pytest

from vectorduel.features.embeddings.sources import load_embeddings
from vectorduel.utils import errors


@pytest.mark.parametrize(
    ("source", "fix"),
    [
        ("weights.hdf5", r'pip install "\.\[elmo\]"'),
        ("flair:news-forward", r'pip install "\.\[flair\]"'),
        ("spacy:.", r'pip install "\.\[spacy\]"'),
        ("spacy:xx_absent", "python -m spacy download xx_absent"),
    ],
)
def test_what_is_not_installed_is_unavailable_with_its_command(source, fix, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    Path("vocab").mkdir()
    for name in ("weights.hdf5", "options.json", "vocab/key2row"):
        Path(name).touch()
    with pytest.raises(errors.Unavailable, match=fix):
        load_embeddings(source)
