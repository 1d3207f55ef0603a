"""A preset's CPU time and held-out macro F1, against another release's and against TF-IDF.

    python benchmarks/presets.py DATA --release PYTHON [SET ...] [--preset thorough]

DATA has ``corpora/`` and ``tasks/``, with the sets as ``NAME.csv.gz``. PYTHON has the other release
installed, which runs its default preset. Each command starts in an empty folder, on one thread. None of
these sets had a say in the presets. A second run goes on where the first stopped.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from speed_meter import in_new_process

SETS = {
    # The kind of set, and its training and held-out rows.
    "brand_tweets": ("short", 2000, 600),
    "hwu64": ("short", 1000, 600),
    "corporate_messaging": ("short", 1000, 600),
    "news_aggregator": ("short", 1000, 600),
    "semeval_restaurants": ("short", 1000, 600),
    "webkb": ("long", 700, 300),
    "consumer_complaints": ("long", 700, 300),
    "medical_question_pairs": ("pairs", 600, 400),
    "indonlu_smsa": ("other language", 1000, 600),
    "reuters90": ("several labels", 1500, 500),
}
FLAGS = {"reuters90": ["--text", "title", "--text", "body", "--label", "topics", "--multi-label"]}


def table_of(name: str, folder: Path) -> pd.DataFrame:
    """Random rows with different texts. A set's own split is ignored."""
    _, train, test = SETS[name]
    table = pd.read_csv(next(folder.glob(f"*/{name}.csv.gz")), dtype=str, keep_default_na=False)
    table = table.filter(["text", "text_pair", "label", "title", "body", "topics"])
    table = table.drop_duplicates(table.columns[0]).sample(train + test, random_state=0)
    return table.assign(split=np.repeat(["train", "test"], [train, test]))


def by_command(name: str, table: pd.DataFrame, flags: list[str], python: str | None) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        table.to_csv(folder / f"{name}.csv", index=False)
        settings = {"arguments": ["compare", f"{name}.csv", *FLAGS.get(name, []), *flags], "python": python}
        run = in_new_process("command", settings, threads=1, cwd=folder)
        board = pd.read_csv(folder / "results" / "leaderboard.csv", index_col=["candidate", "classifier"])
        stopped = json.loads((folder / "results" / "verdict.json").read_text())["failures"]
    chosen = run.facts["recommended"]["candidate"], run.facts["recommended"]["classifier"]
    return {
        "score": 100 * run.facts["held_out"]["score"],
        "seconds": run.cpu,
        "chosen": " with ".join(chosen),
        "one fit": board.loc[chosen, "fit_seconds"],
        "leaderboard": board[["macro_f1", "folds", "fit_seconds", "reason"]].to_csv(),
        "not scored": stopped,
    }


def by_tfidf(table: pd.DataFrame, class_weight: str | None) -> dict[str, Any]:
    """scikit-learn's defaults. It reads a pair as one text."""
    texts, train = table.filter(like="text").agg(" ".join, axis=1), table["split"] == "train"
    model = make_pipeline(TfidfVectorizer(), LinearSVC(class_weight=class_weight, random_state=0))
    model.fit(texts[train], table["label"][train])
    answers, truth = model.predict(texts[~train]), table["label"][~train]
    return {"score": 100 * f1_score(truth, answers, labels=truth.unique(), average="macro")}


def measure(name: str, options: argparse.Namespace) -> dict[str, dict[str, Any]]:
    file, table = options.out / f"{name}.json", table_of(name, options.folder)
    done = json.loads(file.read_text()) if file.exists() else {}
    entrants = {options.preset: lambda: by_command(name, table, ["--preset", options.preset], None)}
    if options.release:
        entrants["release"] = lambda: by_command(name, table, [], options.release)
    if "label" in table:
        entrants |= {"tfidf": lambda: by_tfidf(table, None), "weighted": lambda: by_tfidf(table, "balanced")}
    for entrant in [entrant for entrant in entrants if entrant not in done]:
        done[entrant] = entrants[entrant]()
        file.write_text(json.dumps(done))
        shown = {key: done[entrant].get(key) for key in ("score", "seconds", "chosen", "one fit")}
        print(name, entrant, shown, flush=True)
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", default=list(SETS), metavar="SET")
    parser.add_argument("--release", metavar="PYTHON")
    parser.add_argument("--preset", default="standard")
    parser.add_argument("--out", type=Path, default=Path(".vectorduel/presets"), help="one file a set")
    options = parser.parse_intermixed_args()
    options.out.mkdir(parents=True, exist_ok=True)
    results = {name: measure(name, options) for name in options.sets}
    for figure in ("score", "seconds", "one fit"):
        rows = {name: {who: row.get(figure) for who, row in own.items()} for name, own in results.items()}
        table = pd.DataFrame(rows, dtype=float).T.dropna(axis=1, how="all")
        table.loc["mean"] = table.mean()
        print(f"\n{figure}\n{table.round(1).assign(kind=pd.Series({name: SETS[name][0] for name in rows}))}")


if __name__ == "__main__":
    main()
