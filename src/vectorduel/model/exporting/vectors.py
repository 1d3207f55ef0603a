"""Word vectors in a graph. Each exporter gives a row for each word, of zeros for an unknown one."""

import numpy as np

from vectorduel.features.embeddings.fasttext import NGRAMS, SubwordTable
from vectorduel.features.embeddings.folders import manifest
from vectorduel.features.embeddings.mapped import MappedVectors
from vectorduel.features.embeddings.table import VectorTable, folded
from vectorduel.model.exporting.characters import utf8
from vectorduel.model.exporting.exporters import exports
from vectorduel.model.exporting.graph import Value
from vectorduel.model.exporting.words import Words, keys_of

# The constants of BLAKE2b, from RFC 7693.
_BLAKE_START = (
    *(0x6A09E667F3BCC908, 0xBB67AE8584CAA73B, 0x3C6EF372FE94F82B, 0xA54FF53A5F1D36F1),
    *(0x510E527FADE682D1, 0x9B05688C2B3E6C1F, 0x1F83D9ABFB41BD6B, 0x5BE0CD19137E2179),
)
_BLAKE_ORDERS = (
    *("0123456789abcdef", "ea489fd61c02b753", "b8c052fdae367194", "7931dcbe265a40f8", "905724afe1bc683d"),
    *("2c6a0b834d75fe19", "c51fed4a0763928b", "db7ec13950f4862a", "6fe9b308c2d714a5", "a2847615fb9e3cd0"),
)


@exports(VectorTable)
def _table(table: VectorTable, words: Words, cased: bool) -> Value:
    rows = {word: row for row, word in enumerate(table.words)}
    for row, word in enumerate(table.words):
        rows.setdefault(folded(word), row)
    keys = keys_of(rows)
    found = words.keys.find(keys, rows.values())
    if cased:
        own = (found >= 0) & (words.keys.find(keys[: len(table.words)]) >= 0)
        found = own.where(found, words.folded().keys.find(keys, rows.values()))
    return _rows(table.vectors, found)


@exports(SubwordTable)
def _subwords(table: SubwordTable, words: Words, cased: bool) -> Value:
    vectors = _table(table.words, words, cased)
    hashes, word = _ngram_hashes(words, *NGRAMS)
    rows = hashes.find(table.hashes, table.rows)
    met = rows >= 0
    return (abs(vectors).max() > 0).where(vectors, _means(table.ngram_vectors, rows[met], word[met], words))


@exports(MappedVectors)
def _mapped(vectors: MappedVectors, words: Words, cased: bool) -> Value:
    graph, settings = words.codes.graph, manifest(vectors.folder)
    matrix = np.memmap(vectors.folder / "vectors.f32", "<f4", "r", shape=(settings["rows"], settings["dim"]))
    graph.value(matrix)  # Too large a file is refused before its keys are read.
    keys, rows = np.load(vectors.folder / "keys.npy").view("<i8"), np.load(vectors.folder / "rows.npy")
    graph.reserve(16 * len(keys))
    found = _blake2b(words).find(keys, rows)
    if ngrams := settings.get("ngrams"):
        hashes, word = _ngram_hashes(words, ngrams["shortest"], ngrams["longest"])
        buckets, known = hashes % (settings["rows"] - settings["words"]) + settings["words"], found >= 0
        owners = graph.concat(found.positions[known], word)
        return _means(matrix, graph.concat(found[known], buckets), owners, words)
    if cased:
        found = (found >= 0).where(found, _blake2b(words.folded()).find(keys, rows))
    return _rows(matrix, found)


def _rows(matrix: np.ndarray, found: Value) -> Value:
    return found.pick(matrix) * (found >= 0).astype(np.float32).column()


def _means(matrix: np.ndarray, rows: Value, word: Value, words: Words) -> Value:
    count = words.firsts.size
    sums = rows.pick(matrix).astype(np.float32).sums(word, count, matrix.shape[1])
    return sums / rows.graph.full(rows.size, 1, np.float32).sums(word, count).at_least(1).column()


def _ngram_hashes(words: Words, shortest: int, longest: int) -> tuple[Value, Value]:
    """``subwords.ngram_hashes``: FNV-1a of each n-gram of each ``<word>``, and the word that it is from."""
    graph, framed = words.codes.graph, words.framed(ord("<"), ord(">"))
    codes, ends = framed.codes, (framed.firsts + framed.lengths)[framed.word]
    encoded, sizes = utf8(codes)
    signed = ((encoded + 128) % 256 - 128).op("Transpose")
    value, hashes, owners = graph.full(codes.size, 2166136261), [], []
    for length in range(1, longest + 1):
        at = (codes.positions + (length - 1)).at_most(ends - 1)
        for byte in range(4):
            mixed = (value.bit_xor(signed[byte][at]) * 16777619).bit_and(0xFFFFFFFF)
            value = (sizes[at] > byte).where(mixed, value)
        if length >= shortest:
            fits = codes.positions + length <= ends if length > 1 else ~framed.starts & (at + 1 < ends)
            hashes.append(value[fits])
            owners.append(framed.word[fits])
    return graph.concat(*hashes), graph.concat(*owners)


def _blake2b(words: Words) -> Value:
    """Each word's key in a vector file, which keeps no words. One of over 128 bytes gets a wrong key."""
    graph, count = words.codes.graph, words.firsts.size
    encoded, sizes = utf8(words.codes)
    before = sizes.cumsum(exclusive=True)
    place = ((before - before[words.firsts][words.word]).column() + np.arange(4)).at_most(127)
    shifted = (sizes.column() > np.arange(4)).where(encoded, 0) * (place % 8).pick(256 ** np.arange(8))
    block = shifted.reshape(-1).sums((words.word.column() * 16 + place // 8).reshape(-1), count * 16)
    block = block.reshape(-1, 16).op("Transpose").astype(np.uint64)

    start = np.array(_BLAKE_START, np.uint64)[:, None]
    first = start ^ np.array([[0x01010008]] + [[0]] * 7, np.uint64)  # A digest of 8 bytes, without a key.
    last_block = start[4:] ^ np.array([[0], [0], [2**64 - 1], [0]], np.uint64)
    a, b, c = graph.value(first[:4]), graph.value(first[4:]), graph.value(start[:4])
    d = (words.total(sizes) * np.array([[1], [0], [0], [0]])).astype(np.uint64).bit_xor(last_block)
    for half in range(24):  # Twelve rounds, each on the columns of the state and then on its diagonals.
        order = [int(digit, 16) for digit in _BLAKE_ORDERS[half // 2 % 10]][half % 2 * 8 :][:8]
        for inputs, (turn_d, turn_b) in ((order[::2], (32, 24)), (order[1::2], (16, 63))):
            a = a + b + block[inputs]
            d = _rotated(d.bit_xor(a), turn_d)
            c = c + d
            b = _rotated(b.bit_xor(c), turn_b)
        step = -1 if half % 2 else 1
        b, c, d = (row[np.roll(np.arange(4), -step * by)] for by, row in enumerate((b, c, d), 1))
    return a[0].bit_xor(c[0]).bit_xor(first[0]).astype(np.int64)


def _rotated(value: Value, bits: int) -> Value:
    right = value.op("BitShift", np.uint64(bits), direction="RIGHT")
    return right.bit_xor(value.op("BitShift", np.uint64(64 - bits), direction="LEFT"))
