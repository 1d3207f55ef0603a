"""A preset's CPU time and held-out macro F1, against another release's.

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
from speed_meter import in_new_process

SETS = {
    # Training and held-out rows, of short texts and long ones. Reuters and the demo keep their own split.
    "brand_tweets": (2000, 600),
    "webkb": (700, 300),
    "consumer_complaints": (700, 300),
    "reuters90": None,
    "r8": None,
}
THOUSAND_ROWS = (
    *("hwu64", "corporate_messaging", "news_aggregator", "semeval_restaurants", "atis", "mrda", "cola"),
    *("sms_spam", "clickbait", "crisislex_t26", "sanders_tweets", "liar", "tweeteval_stance"),
    *("davidson_hate", "goemotions"),
)
"""The sets for ``thorough``."""
FLAGS = {
    "reuters90": ["--text", "title", "--text", "body", "--label", "topics", "--multi-label"],
    "r8": ["--preset", "quick"],
}


def table_of(name: str, folder: Path) -> pd.DataFrame | None:
    """Random rows with different texts, or the whole set. None for the demo's, which is built in."""
    if name == "r8":
        return None
    table = pd.read_csv(next(folder.glob(f"*/{name}.csv.gz")), dtype=str, keep_default_na=False)
    table = table.filter(["text", "text_pair", "label", "title", "body", "topics", "split"])
    if (sizes := SETS.get(name, (1000, 600))) is None:
        return table
    train, test = sizes
    table = table.drop_duplicates(table.columns[0]).sample(train + test, random_state=0)
    return table.assign(split=np.repeat(["train", "test"], [train, test]))


def by_command(name: str, table: pd.DataFrame | None, flags: list[str], python: str | None) -> dict[str, Any]:
    with TemporaryDirectory() as scratch:
        folder, data = Path(scratch), name if table is None else f"{name}.csv"
        if table is not None:
            table.to_csv(folder / data, index=False)
        settings = {"arguments": ["compare", data, *flags, *FLAGS.get(name, [])], "python": python}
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


def measure(name: str, options: argparse.Namespace) -> dict[str, dict[str, Any]]:
    file, table = options.out / f"{name}.json", table_of(name, options.folder)
    done = json.loads(file.read_text()) if file.exists() else {}
    entrants = {options.preset: lambda: by_command(name, table, ["--preset", options.preset], None)}
    if options.release:
        entrants["release"] = lambda: by_command(name, table, [], options.release)
    if options.release and options.release_too:
        flags = ["--preset", options.preset]
        entrants[f"release, {options.preset}"] = lambda: by_command(name, table, flags, options.release)
    for entrant in [entrant for entrant in entrants if entrant not in done]:
        done[entrant] = entrants[entrant]()
        file.write_text(json.dumps(done))
        shown = {key: done[entrant].get(key) for key in ("score", "seconds", "chosen", "one fit")}
        print(name, entrant, shown, flush=True)
    return done


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", metavar="SET")
    parser.add_argument("--release", metavar="PYTHON")
    parser.add_argument("--preset", default="standard")
    parser.add_argument("--release-too", action="store_true", help="also run that preset in the release")
    parser.add_argument("--out", type=Path, default=Path(".vectorduel/presets"), help="one file a set")
    options = parser.parse_intermixed_args()
    options.out.mkdir(parents=True, exist_ok=True)
    usual = THOUSAND_ROWS if options.preset == "thorough" else SETS
    results = {name: measure(name, options) for name in options.sets or usual}
    for figure in ("score", "seconds", "one fit"):
        rows = {name: {who: row.get(figure) for who, row in own.items()} for name, own in results.items()}
        table = pd.DataFrame(rows, dtype=float).T.dropna(axis=1, how="all")
        table.loc["mean"] = table.mean()
        print(f"\n{figure}\n{table.round(1)}")


if __name__ == "__main__":
    main()
