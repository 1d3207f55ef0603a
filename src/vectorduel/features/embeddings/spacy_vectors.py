"""The word vectors of a spaCy model. spaCy is needed only to convert them."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from vectorduel.features.embeddings.folders import announce, converted
from vectorduel.features.embeddings.mapped import MappedVectors, write_vectors
from vectorduel.utils.errors import InputError, Unavailable, require_extra

_BLOCK_ROWS = 10_000


def vectors_from_spacy(name: str) -> MappedVectors:
    """``name`` is an installed model, or a model's folder."""
    spec = find_spec(name) if name.isidentifier() else None
    package = Path(spec.origin).parent if spec and spec.origin else Path(name).expanduser()
    if not (name and package.is_dir()):
        raise Unavailable(f"The spaCy model {name!r} is not installed. Run: python -m spacy download {name}")
    index = min([*package.glob("vocab/key2row"), *package.glob("*/vocab/key2row")], default=None)
    lacking = f"{name} has no table of word vectors. Choose a spaCy model that has, such as en_core_web_lg."
    if index is None:
        raise InputError(lacking)

    def write(folder: Path) -> dict[str, Any]:
        require_extra("spacy", "spacy")
        announce(f"Converting the vectors of {name}. This happens once.")
        from spacy.vocab import Vocab

        vocab = Vocab().from_disk(index.parent)
        table = {
            vocab.strings[key]: row for key, row in vocab.vectors.key2row.items() if key in vocab.strings
        }
        if not table:
            raise InputError(lacking)
        matrix = np.asarray(vocab.vectors.data)
        blocks = (
            ([] if start else list(table), matrix[start : start + _BLOCK_ROWS])
            for start in range(0, len(matrix), _BLOCK_ROWS)
        )
        return write_vectors(folder, name, blocks, rows=np.array(list(table.values())))

    files = {path.name: path for path in index.parent.iterdir() if path.is_file()}
    return MappedVectors(converted("vectors", files, write))
