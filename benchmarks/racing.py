"""What racing costs in score, and saves in time: ``python benchmarks/racing.py FOLDER [SET ...]``.

FOLDER holds ``SET.csv.gz``. Each set is searched exhaustively, and then raced on the same store, so that the
race computes nothing again. The time of each search is the CPU time of the steps that it needs.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from samples import sample

from vectorduel.api.comparing import run_plan
from vectorduel.data.corpus import Corpus
from vectorduel.selection.config import load_config
from vectorduel.selection.presets import PRESETS
from vectorduel.selection.search.plan import make_plan

SETS = (
    *("subjectivity", "uci_sentences", "tweeteval_emotion", "crowdflower_emotion", "goemotions"),
    *("davidson_hate", "isarcasm", "ade", "hatebr", "tweeteval_emoji"),
)
CANDIDATES = (*PRESETS["quick"].candidates, "chars", "ngrams+chars")


def search(corpus: Corpus, how: str, candidates: list[str], store: str) -> tuple[str, float, float]:
    """The recommended pairing, its held-out score, and the CPU seconds of the search with its refit."""
    config = load_config(candidates=candidates, search=how, store=store)
    plan = make_plan(corpus, config)
    verdict, seconds = run_plan(plan).verdict, {}
    recipes = {recipe.name: recipe for recipe in plan.recipes}
    ran = [(recipes[verdict.recommended.name], plan.all_rows)]
    for pairing in verdict.comparison.entries:
        ran += [(recipes[pairing.name], split) for split in plan.problem.splits[: len(pairing.fit_seconds)]]
    for recipe, split in ran:
        seconds |= plan.store.get(plan.step(recipe, split).key).seconds
    return verdict.recommended.name, 100 * verdict.held_out.score, sum(seconds.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument(
        "--rows", type=int, default=1000, help="to train on; up to twice as many are held out"
    )
    parser.add_argument("--candidates", nargs="+", default=list(CANDIDATES))
    options, found = parser.parse_args(), []
    for name in options.sets:
        corpus = sample(options.folder, name, rows=3 * options.rows, words=10**9)
        corpus = replace(corpus, held_out=[row >= options.rows for row in range(len(corpus))])
        with TemporaryDirectory() as store:
            whole, raced = (search(corpus, how, options.candidates, store) for how in ("exhaustive", "race"))
        found.append((raced[1] - whole[1], whole[2], raced[2]))
        print(
            name,
            *(f"{pairing}: {score:.1f}, {seconds:.1f} s" for pairing, score, seconds in (whole, raced)),
            sep=" | ",
            flush=True,
        )
    change, before, after = np.transpose(found)
    print(f"The held-out score changes by {change.mean():+.2f} on average, {change.min():+.2f} at worst.")
    print(f"It takes {after.sum():.0f} CPU-seconds in place of {before.sum():.0f}.")


if __name__ == "__main__":
    main()
