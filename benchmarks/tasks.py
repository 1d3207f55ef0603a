"""Held-out scores for several labels, several columns and many classes, and the calibration error.

    python benchmarks/tasks.py DATA [--cases A,B] [--budget SECONDS] [--out FILE]

DATA holds tasks/ and corpora/, with the public sets as NAME.csv.gz. A set's own test rows are held out, or
else a quarter, and nothing is chosen on them. A second run goes on where the first stopped.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from vectorduel import compare
from vectorduel.api.comparing import model_of
from vectorduel.api.result import Result
from vectorduel.engine.running import run_on_threads
from vectorduel.selection.config import load_config
from vectorduel.selection.search.exhaustive import exhaustive
from vectorduel.selection.search.plan import make_plan
from vectorduel.selection.verdict.collecting import collect
from vectorduel.selection.verdict.verdict import decide
from vectorduel.task.splits import make_folds

STANDARD = {"preset": "standard"}
TERMS = {"candidates": ["ngrams+chars"], "holdout": 0.25, "sample": 6000}
EMOTIONS = {"label": "labels", "multi_label": True}
CASES: dict[str, dict[str, Any]] = {
    "tasks/clinc150": STANDARD,
    "tasks/goemotions_multi": {**STANDARD, **EMOTIONS},
    "tasks/goemotions_multi:finetune": {"candidates": ["finetune(epochs=1):e5-small"], **EMOTIONS},
    "tasks/reuters90": {**STANDARD, "text": ["title", "body"], "label": "topics", "multi_label": True},
    **{
        f"corpora/{name}": TERMS
        for name in ("ag_news_test", "airline_tweets", "banking77", "davidson_hate", "pros_cons")
    },
}


def calibration_error(result: Result, bins: int = 10) -> float:
    """The mean distance of the held-out rows' confidence from their accuracy, in bins of equal width."""
    answers = result.verdict.held_out_answers
    place = np.minimum((answers.confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(place, answers.confidence - answers.right)).sum() / len(place))


def trained_once(path: Path, **settings: Any) -> Result:
    """Its one candidate learns from nine tenths of the training rows, and its thresholds from the rest."""
    config = load_config(**settings)
    corpus = config.read(path)
    plan = make_plan(corpus, config, fold=np.where(make_folds(corpus, 10, seed=0) == 0, 0, -1))
    (trial,) = exhaustive(plan, run_on_threads)
    verdict = decide(collect(plan, [trial]))
    model = model_of(plan, verdict.recommended, trial)
    raw, blank = model.scorer.read(plan.problem.cells(plan.problem.final.test))
    answers = model.calibration.margins(raw), model.calibration.confidence(raw, blank)
    return Result(verdict.with_held_out(*answers), model)


def measure(data: Path, case: str, budget: float | None) -> dict[str, Any]:
    name, _, fine_tuned = case.partition(":")
    start = time.process_time()
    result = (trained_once if fine_tuned else compare)(data / f"{name}.csv.gz", **CASES[case], budget=budget)
    print(result.leaderboard.drop(columns=["reason"]).to_string(), flush=True)
    return {
        "model": result.verdict.recommended.name,
        "held_out_rows": result.verdict.held_out_rows,
        **{name: round(100 * score, 1) for name, score in result.verdict.held_out_scores.items()},
        "calibration_error": round(calibration_error(result), 3),
        "cpu_seconds": round(time.process_time() - start),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--cases", default=",".join(CASES))
    parser.add_argument("--budget", type=float)
    parser.add_argument("--out", type=Path, default=Path("tasks.json"))
    arguments = parser.parse_args()
    figures = json.loads(arguments.out.read_text()) if arguments.out.exists() else {}
    for name in arguments.cases.split(","):
        if name not in figures:
            figures[name] = measure(arguments.data, name, arguments.budget)
            arguments.out.write_text(json.dumps(figures, indent=1))
        print(name, figures[name], flush=True)


if __name__ == "__main__":
    main()
