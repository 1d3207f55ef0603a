"""Held-out macro F1 of the default comparison against its peers, on the sets that had no say in it.

    pip install sentence-transformers
    python benchmarks/accuracy.py CORPORA [SET ...] [--out FOLDER]

CORPORA is a folder of NAME.csv.gz files with text and label columns, and a catalog.csv with the columns name
and language. Three quarters of a sample train, and the rest scores. A second run goes on where the first
stopped. Times count only what is computed, so start with an empty store.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_peers import PEERS
from samples import parts, sample
from sklearn.metrics import f1_score

from vectorduel import compare
from vectorduel.data.corpus import Corpus

ROWS, WORDS, LONG = 1333, 60_000, 100
HAD_A_SAY = """
    ag_news_test airline_tweets banking77 bbc_news customer_reviews financial_phrasebank gop_debate hatebr
    huffpost_headlines imdb ohsumed online_shopping_zh pubmed_causal_claims scicite senti4sd sick snips
    stanford_politeness subjectivity tagmynews_titles trec tweeteval_emotion tweeteval_offensive uci_sentences
""".split()  # noqa: SIM905


def by_vectorduel(train: Corpus, test: Corpus) -> list[str]:
    result = compare(train)
    for failure in result.failures:
        if failure.status == "failed" or "Could not get" in failure.reason:
            raise SystemExit(f"{train.name}: {failure}")
    return result.model.predict(list(zip(*test.sides, strict=True)) if test.schema.is_pair else test.texts)


def kind_of(corpus: Corpus, language: str) -> str:
    if language != "en":
        return "other languages"
    if corpus.schema.is_pair:
        return "pairs"
    return "long" if np.mean([len(text.split()) for text in corpus.texts]) >= LONG else "short"


def measure(folder: Path, name: str, language: str) -> dict[str, object]:
    corpus = sample(folder, name, ROWS, WORDS)
    train, test = parts(corpus)
    row: dict[str, object] = {"set": name, "kind": kind_of(corpus, language), "rows": len(train)}
    for entrant, predict in {
        "vectorduel": by_vectorduel,
        **{key: load() for key, load in PEERS.items()},
    }.items():
        start = time.process_time()
        answers = predict(train, test)
        row[f"{entrant}_seconds"] = round(time.process_time() - start, 1)
        score = f1_score(test.labels, answers, average="macro", labels=sorted(set(test.labels)))
        row[entrant] = round(100 * score, 1)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--out", type=Path, default=Path(".vectorduel/accuracy"), help="one file a set")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    languages, rows = pd.read_csv(options.corpora / "catalog.csv", index_col="name")["language"], []
    for name in options.sets or languages.index.drop(HAD_A_SAY, errors="ignore"):
        if not (file := options.out / f"{name}.json").exists():
            file.write_text(json.dumps(measure(options.corpora, name, languages[name])))
        rows.append(json.loads(file.read_text()))
        print(rows[-1], flush=True)
    table = pd.DataFrame(rows)
    table.to_csv(options.out / "accuracy.csv", index=False)
    by_kind = pd.concat([table, table.assign(kind="all")]).groupby("kind")
    print(by_kind.mean(numeric_only=True).assign(sets=by_kind.size()).round(1).to_string())
    for peer in PEERS:
        gain = table["vectorduel"] - table[peer]
        least = f"least {gain.min():+.1f} on {table['set'][gain.idxmin()]}"
        print(f"Over {peer}: {gain.mean():+.1f} (s.e. {gain.sem():.1f}), {(gain > 0).sum()} wins, {least}")


if __name__ == "__main__":
    main()
