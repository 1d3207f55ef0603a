"""The steps that encode a corpus, so that no text is encoded twice and many workers can share the work.

Texts are encoded in chunks, a step each. For each encoder the store has a catalogue of which texts are in
which chunk, so a corpus uses every chunk that holds some of its texts, whichever file they came from.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from vectorduel.engine.steps import Call, Given, Step
from vectorduel.engine.store import Record, Store
from vectorduel.features.embeddings.base import TokenVectors
from vectorduel.features.text.documents import Analysis
from vectorduel.utils.source import digest

CHUNK_CHARACTERS = 100_000  # About ten seconds of a small transformer.
_MOST_CHUNKS = 256

Catalogue = dict[str, np.ndarray]
"""The hashes of each chunk's texts, by the digest of their list."""


def encoding_step(store: Store, analysis: Analysis[Any], texts: Given) -> Step:
    """The step that gives ``analysis(texts)``. Its key does not depend on the chunks that it is made from."""
    whole = Step("encode", "gather the encoded texts", _gather, analysis, texts, ())
    if whole.key in store:
        return whole
    catalogue_key = f"catalogue-{digest(Call(_gather, analysis).key)}"
    record = store.get(catalogue_key)
    catalogue: Catalogue = record.value if record else {}

    missing = dict(zip(_hashes(texts.value).tolist(), texts.value, strict=True))
    chunks = []
    for name, hashes in catalogue.items():
        if missing.keys().isdisjoint(hashes.tolist()):
            continue
        known = store.get(Given(None, name).key)
        if known and (step := _chunk_step(analysis, Given(known.value, name), "encode texts")).key in store:
            used = [missing.pop(number) for number in hashes.tolist() if number in missing]
            step.share = sum(map(len, used)) / max(1, sum(map(len, known.value)))
            chunks.append(step)

    new = {digest(json.dumps(chunk)): chunk for chunk in _cut(list(missing.values()))}
    added = {name: _hashes(chunk) for name, chunk in new.items()}
    for number, (name, chunk) in enumerate(new.items(), 1):
        label = f"encode texts, part {number} of {len(new)}"
        chunks.append(_chunk_step(analysis, Given(chunk, name), label))
    if added.keys() - catalogue.keys():
        store.put(catalogue_key, Record(catalogue | added))

    gathered = Step("encode", whole.label, _gather, analysis, texts, tuple(chunks))
    gathered.key = whole.key
    return gathered


def _chunk_step(analysis: Analysis[Any], texts: Given, label: str) -> Step:
    return Step("encode", label, _encode, analysis, texts)


def _hashes(texts: Sequence[str]) -> np.ndarray:
    """128 bits for each text."""
    encoded = (text.encode("utf-8", "surrogatepass") for text in texts)
    return np.array([hashlib.blake2b(text, digest_size=16).digest() for text in encoded], "S16")


def _cut(texts: list[str]) -> Iterator[list[str]]:
    """Chunks of about equal work. Texts of one length stay together, as they fill the same batches."""
    size = max(CHUNK_CHARACTERS, sum(map(len, texts)) // _MOST_CHUNKS)
    chunk: list[str] = []
    characters = 0
    for text in sorted(texts, key=lambda text: (-len(text), text)):
        chunk.append(text)
        characters += len(text)
        if characters >= size:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk


def _encode(analysis: Analysis[Any], texts: Sequence[str]) -> tuple[np.ndarray, Any]:
    return _hashes(texts), analysis(texts)


def _gather(analysis: Analysis[Any], texts: Sequence[str], chunks: Sequence[tuple[np.ndarray, Any]]) -> Any:
    if not chunks:  # The result was in the store when the run was planned, and has been lost since.
        return analysis(texts)
    row_of = {number: row for row, number in enumerate(np.concatenate([h for h, _ in chunks]).tolist())}
    rows = np.array([row_of[number] for number in _hashes(texts).tolist()])
    ends = np.cumsum([len(hashes) for hashes, _ in chunks])
    chunk_of = np.searchsorted(ends, rows, side="right")
    pieces = []
    for number, (hashes, result) in enumerate(chunks):
        places = np.flatnonzero(chunk_of == number)
        pieces.append((result, rows[places] - (ends[number] - len(hashes)), places))

    first = chunks[0][1]
    if isinstance(first, TokenVectors):
        return TokenVectors.gathered(pieces)
    gathered = np.empty((len(texts), first.shape[1]), first.dtype)
    for result, own, places in pieces:
        gathered[places] = result[own]
    return gathered
