"""``vectorduel data tokenize`` and ``embed``: from texts to a file of word vectors, in two DVC stages."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from vectorduel.cli.options import Overwrite, flags, option
from vectorduel.data.options import READING, FileOptions
from vectorduel.selection.config import load_config
from vectorduel.utils.errors import InputError, unknown
from vectorduel.utils.output import claim_file, replacing_file

ConfigFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Settings in YAML, as for compare.")]


@flags(FileOptions)
def tokenize(
    data: Annotated[str, typer.Argument(metavar="DATA", help="Texts. They need no labels.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Gets the words of one text on each line.")],
    without: Annotated[
        str | None,
        typer.Option(metavar="DATA", help="The labelled data that you will compare. Its texts are left out."),
    ] = None,
    config: ConfigFile = None,
    overwrite: Overwrite = False,
    text: Annotated[str | None, option("COLUMN", "The texts. Found if left out.", READING)] = None,
    **options: Any,
) -> None:
    """Split texts into words, to train word vectors on."""
    from dataclasses import replace

    from vectorduel.data.batches import read_rows

    claim_file(out, [data, without, config], overwrite)
    settings = load_config(config)
    tokenizer = replace(settings.tokenizer.build(), stem=None)  # A vector file is searched for whole words.

    def lines(texts: list[str]) -> list[str]:
        return [" ".join(words) for words in tokenizer(texts).lists() if words]

    compared: set[str] = set()
    if without is not None:
        corpus = settings.read(without)
        columns = corpus.cells[: len(corpus.schema.texts)]
        compared = set(lines(list(chain(*corpus.sides, *columns))))
    kept = found = 0
    with replacing_file(out, overwrite) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        for rows in read_rows(data, text, FileOptions.of(options).encoding):
            batch = lines(list(chain.from_iterable([row] if isinstance(row, str) else row for row in rows)))
            new = [f"{line}\n" for line in batch if line not in compared]
            file.writelines(new)
            kept, found = kept + len(new), found + len(batch)
        if not found:
            raise InputError(f"The texts of {data} hold no words. Name the right column with --text.")
        if not kept:
            raise InputError(
                f"Every text of {data} is also in {without}, so vectors would see the test folds. Use other "
                "texts, or a candidate such as vlac:word2vec, which trains its vectors inside each fold."
            )
    print(f"{out}: {kept:,} texts" + (f", without {found - kept:,} that are in {without}" if without else ""))


def embed(
    tokens: Annotated[Path, typer.Argument(metavar="TOKENS", help="A file that `data tokenize` wrote.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="In word2vec's format: binary if named .bin, else text.")
    ],
    trainer: Annotated[str, typer.Option(metavar="NAME", help="word2vec, glove or fasttext.")] = "word2vec",
    config: ConfigFile = None,
    overwrite: Overwrite = False,
) -> None:
    """Train word vectors, and save them for candidates such as vlac:FILE."""
    import numpy as np
    from gensim.models import KeyedVectors
    from rich.console import Console

    from vectorduel.features.embeddings.sources import TRAINERS
    from vectorduel.features.methods.names import Term
    from vectorduel.features.text.tokenizer import Tokens

    claim_file(out, [tokens, config], overwrite)
    settings, term = load_config(config), Term.parse(trainer)
    if term.name not in TRAINERS:
        raise unknown("trainer", term.name, TRAINERS)
    method = term.over(settings.settings.get(term.name, {})).build(TRAINERS[term.name])
    try:
        with tokens.open(encoding="utf-8") as file:
            documents = method.frequent(Tokens.of(map(str.split, file)))
    except (FileNotFoundError, IsADirectoryError, UnicodeDecodeError):
        raise InputError(f"{tokens} is not a file of words. Make one: vectorduel data tokenize") from None
    words = documents.words[np.argsort(-np.bincount(documents.ids), kind="stable")]  # Commonest first.
    with replacing_file(out, overwrite) as draft:
        draft.touch()  # A folder that cannot be written shows now, and not after the training.
        with Console(stderr=True).status(f"Training {term.name} on {len(documents.ids):,} tokens"):
            vectors = KeyedVectors(method.dim)
            vectors.add_vectors(words.tolist(), method.train(documents, settings.seed).lookup(words))
        for rank, word in enumerate(words):  # gensim writes words in the order of their counts.
            vectors.set_vecattr(word, "count", len(words) - rank)
        vectors.save_word2vec_format(str(draft), binary=".bin" in out.suffixes[-2:])
    print(f"{out}: {len(words):,} words in {method.dim} dimensions")
