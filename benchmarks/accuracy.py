"""Held-out macro-F1 of the best candidate of a preset, against its peers.

    pip install fasttext-numpy2 sentence-transformers
    python benchmarks/accuracy.py CORPORA [--out FOLDER] [--sets A,B] [--config FILE] [--earlier FOLDER]

CORPORA is a folder of NAME.csv.gz files with text and label columns, and a catalog.csv with the columns name,
category and rows. The candidate and its classifier are chosen by 3-fold cross-validation on three quarters of
a sample, refitted there, and scored once on the other quarter. A second run goes on where the first stopped.
Times count only what is computed, so start with an empty store.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from accuracy_peers import PEERS
from samples import parts, sample
from sklearn.metrics import f1_score

from vectorduel import compare
from vectorduel.data.corpus import Corpus
from vectorduel.selection.config import read_settings

ROWS, WORDS = 5000, 200_000
# The peers cannot read sentence pairs or unspaced Chinese, and a random split of SST-2's phrases leaks.
UNFAIR = ("mrpc", "sick", "online_shopping_zh", "sst2")


def table_sets(folder: Path) -> list[str]:
    """The two sets with the fewest rows in each category."""
    catalog = pd.read_csv(folder / "catalog.csv")
    fair = catalog[~catalog["name"].isin(UNFAIR)]
    return fair.sort_values(["category", "rows"]).groupby("category").head(2)["name"].tolist()


def by_vectorduel(corpus: Corpus, settings: dict) -> dict:
    """With no margin, the model that a comparison hands over is its best."""
    start = time.process_time()
    result = compare(corpus, **{**settings, "folds": 3, "margin": 0})
    seconds = time.process_time() - start
    for failure in result.failures:
        if failure.status == "failed" or "Could not get" in failure.reason:
            raise SystemExit(f"{corpus.name}: {failure}")
    return {
        "rows": len(corpus),
        "score": 100 * result.verdict.held_out.score,
        "seconds": seconds,
        "chosen": result.verdict.recommended.name,
        "leaderboard": result.leaderboard[["candidate", "classifier", "macro_f1"]].to_dict("records"),
    }


def by_peer(corpus: Corpus, predict: Callable[[Corpus, Corpus], list[str]]) -> dict:
    train, test = parts(corpus)
    start = time.process_time()
    found = predict(train, test)
    seconds = time.process_time() - start
    return {"score": 100 * f1_score(test.labels, found, average="macro"), "seconds": seconds}


def measure(name: str, options: argparse.Namespace) -> dict:
    """Each entrant's result on one set. The file keeps those that are done."""
    file = options.out / f"{name}.json"
    done = json.loads(file.read_text()) if file.exists() else {}
    if wanted := [entrant for entrant in options.entrants.split(",") if entrant not in done]:
        corpus = sample(options.corpora, name, options.rows, options.words)
    for entrant in wanted:
        if entrant == "vectorduel":
            done[entrant] = by_vectorduel(corpus, read_settings(options.config))
        else:
            done[entrant] = by_peer(corpus, PEERS[entrant]())
        file.write_text(json.dumps(done))
        print(name, entrant, f"{done[entrant]['score']:.1f}", flush=True)
    if options.earlier:
        earlier = json.loads((options.earlier / f"{name}.json").read_text())
        done["earlier"] = earlier.get("vectorduel") or {
            "score": earlier["best"],
            "seconds": earlier.get("seconds"),
        }
    return done


def show(results: dict[str, dict]) -> None:
    scores, seconds = (
        pd.DataFrame({name: {who: row[key] for who, row in rows.items()} for name, rows in results.items()}).T
        for key in ("score", "seconds")
    )
    own = pd.DataFrame({name: rows.get("vectorduel", {}) for name, rows in results.items()}).T
    print(scores.round(1).join(own.filter(["rows", "chosen"])).to_string())
    print("\nMeans:", scores.mean().round(2).to_dict())
    print("CPU-seconds:", seconds.sum().round().to_dict())
    if "vectorduel" not in scores:
        return
    for peer in scores.columns.drop("vectorduel"):
        gain = scores["vectorduel"] - scores[peer]
        least = f"least {gain.min():+.1f} on {gain.idxmin()}"
        print(f"Gain over {peer}: {gain.mean():+.2f}, standard error {gain.sem():.2f}, {least}")
    folds = pd.DataFrame([row for rows in own["leaderboard"] for row in rows])
    print("\nMean cross-validated macro-F1 on the training parts:")
    print((100 * folds.pivot_table("macro_f1", "candidate", "classifier", sort=False)).round(1).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--out", type=Path, default=Path(".vectorduel/accuracy"), help="one file a set")
    parser.add_argument("--sets", help="instead of the table's")
    parser.add_argument("--config", help="instead of the standard preset; use another --out with it")
    parser.add_argument("--rows", type=int, default=ROWS, help="the most of a set; use another --out with it")
    parser.add_argument("--words", type=int, default=WORDS, help="the same")
    parser.add_argument("--entrants", default=",".join(["vectorduel", *PEERS]))
    parser.add_argument(
        "--earlier", type=Path, help="the --out of another version or preset, on these samples"
    )
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    names = options.sets.split(",") if options.sets else table_sets(options.corpora)
    show({name: measure(name, options) for name in names})


if __name__ == "__main__":
    main()
