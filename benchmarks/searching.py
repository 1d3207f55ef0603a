"""The whole command: its budget against fastText, and very many classes.

    python benchmarks/searching.py FOLDER [CASE ...]

FOLDER has ``corpora/`` and ``tasks/``, with the sets as ``NAME.csv.gz``. The budget's cases read the wall
clock, so they need idle cores. Their peer is fastText.
"""

import argparse
import re
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from speed_meter import Measured, in_new_process

from vectorduel import read_corpus

BUDGET = 60
BUDGETED = ("imdb", "goemotions", "banking77")
CASES = (*BUDGETED, "many_classes")


def table_of(name: str, folder: Path) -> pd.DataFrame:
    if name == "many_classes":
        return sentences_by_article(folder / "corpora" / "bbc_news.csv.gz")
    corpus = read_corpus(next(folder.glob(f"*/{name}.csv.gz")))
    table = pd.DataFrame({"text": corpus.texts, "label": corpus.labels})
    return table.assign(split=np.where(corpus.held_out, "test", "train"))


def sentences_by_article(path: Path) -> pd.DataFrame:
    """1,500 classes of real text, in 2 MB: which news article is this sentence from?"""
    articles = (re.split(r"(?<=[.?!])\s+", text) for text in dict.fromkeys(read_corpus(path).texts))
    long = ([sentence for sentence in article if len(sentence) > 30] for article in articles)
    chosen = [article[:11] for article in long if len(article) >= 11][:1500]
    rows = [(sentence, f"article {number}") for number, article in enumerate(chosen) for sentence in article]
    return pd.DataFrame(rows, columns=["text", "label"])


def run(label: str, job: str, settings: dict[str, Any], threads: int, folder: Path) -> Measured:
    folder.mkdir(exist_ok=True)
    measured = in_new_process(job, settings, threads=threads, cwd=folder)
    scores = (f"{key} {100 * found['score']:.1f}" for key, found in measured.facts.items() if found)
    print(
        f"  {label:<12}{measured.wall:7.0f} s{measured.cpu:7.0f} s CPU{measured.peak / 1e9:6.2f} GB ",
        ", ".join(scores),
        flush=True,
    )
    return measured


def case(name: str, options: argparse.Namespace, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    data, threads = work / f"{name}.csv", options.threads
    table_of(name, options.folder).to_csv(data, index=False)
    flags = ["--budget", str(BUDGET)] if name in BUDGETED else []
    settings = {"arguments": ["compare", str(data), *flags, *options.flags.split()]}
    print(name, *settings["arguments"][2:], flush=True)
    run("vectorduel", "command", settings, threads, work / name)
    if name in BUDGETED and find_spec("fasttext"):
        settings = {"data": str(data), "seconds": BUDGET, "threads": threads}
        run("fastText", "fasttext", settings, threads, work / f"{name}-fasttext")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--flags", default="", help="more for vectorduel compare, such as --flags='--folds 2'"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the runs' files")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        for name in options.cases:
            case(name, options, (options.keep or Path(scratch)).resolve())


if __name__ == "__main__":
    main()
