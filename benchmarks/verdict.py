"""How often the verdict's gaps and promises are wrong, on real text.

    python benchmarks/verdict.py CORPORA [--metric macro_f1] [--only CORPUS ...] [--rows N ...] [--draws N]
    python benchmarks/verdict.py CORPORA --promises TASKS [--only CORPUS ...] [--draws N]

CORPORA is a folder of NAME.csv.gz files with the columns text and label. Each draw takes random rows of one
corpus and cross-validates 12 learners on them. A learner's true score is its mean over all draws, and an
interval's ideal width is 3.92 standard deviations of the estimate across them.

With --promises, it draws rare classes, groups, dates, pairs and several labels instead, and sets the expected
score against fresh rows. TASKS is the folder with reuters90, goemotions_multi and clinc150.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import verdict_promises
from verdict_draws import LEARNERS, Draw, Setting, draws

from vectorduel.selection.statistics.evidence import ALPHA, Evidence
from vectorduel.task.metrics import ONE_LABEL_METRICS

CHOSEN_ON = [
    Setting(corpus, rows, count)
    for corpus in ("davidson_hate", "pros_cons")
    for rows, count in ((200, 150), (1000, 150), (5000, 40))
]
REPORTED_ON = [
    *(Setting(corpus, rows, 150) for corpus in ("airline_tweets", "ade", "sst2") for rows in (200, 1000)),
    Setting("sst2", 5000, 60),
    Setting("clickbait", 1000, 150, copies=True),
    Setting("clickbait", 5000, 60, copies=True),
    *(Setting("crowdflower_emotion", rows, 100) for rows in (200, 1000)),
]
SHUFFLED = [Setting("airline_tweets", rows, 60, shuffled=True) for rows in (200, 1000)]
EQUALS = [position for position, name in enumerate(LEARNERS) if "perceptron" in name]
GAP = 0.05


def measure(draw: Draw, name: str) -> Evidence:
    scores = [scores.__getitem__ for scores in draw.scores]
    return Evidence.of(ONE_LABEL_METRICS[name], draw.y, draw.fold, draw.unit, scores)


def only(evidence: Evidence, learners: list[int]) -> Evidence:
    columns = {name: getattr(evidence, name)[:, learners] for name in ("fold_scores", "shares")}
    pooled = {folds: scores[learners] for folds, scores in evidence.pooled.items()}
    return replace(evidence, pooled=pooled, hidden_variance=0.0, **columns)


def rates(samples: list[Evidence]) -> dict[str, float]:
    """Shares are in percent, widths are over the ideal, and biases are in points."""
    scores = np.array([evidence.means for evidence in samples])
    low, high = np.stack([evidence.intervals() for evidence in samples], axis=1)
    standings = [evidence.standing() for evidence in samples]
    gaps, gap_low, gap_high, p_values = np.stack(
        [(each.gap, each.gap_low, each.gap_high, each.p_value) for each in standings], axis=1
    )
    truth = scores.mean(axis=0)
    true_gaps, worse = truth.max() - truth, p_values < ALPHA
    far = true_gaps >= GAP
    clear = true_gaps > 2 * gaps.std(
        axis=0
    )  # Nearer to the best, 0 cuts the interval and flatters its width.
    gap_widths = (gap_high - gap_low).mean(axis=0)[clear] / (3.92 * gaps.std(axis=0)[clear])
    equals_worse = [only(evidence, EQUALS).standing().p_value < ALPHA for evidence in samples]
    expected = [min(each.bias_corrected(np.argmax), each.means.max()) for each in samples]
    picked = truth[scores.argmax(axis=1)]
    return {
        "best called worse": 100 * worse[:, truth.argmax()].mean(),
        "an equal called worse": 100 * np.mean(equals_worse),
        "gaps of 5+": far.sum(),
        "found": 100 * worse[:, far].mean() if far.any() else np.nan,
        "score held": 100 * ((low <= truth) & (truth <= high)).mean(),
        "score width": np.mean((high - low).mean(axis=0) / (3.92 * scores.std(axis=0))),
        "gap held": 100 * ((gap_low <= true_gaps) & (true_gaps <= gap_high))[:, true_gaps > 0].mean(),
        "gap width": gap_widths.mean() if clear.any() else np.nan,
        "top's bias": 100 * np.mean(scores.max(axis=1) - picked),
        "corrected": 100 * np.mean(expected - picked),
    }


def guessing(draw: Draw, metric: str) -> float:
    shares = np.bincount(draw.y) / len(draw.y)
    return {"accuracy": shares.max(), "macro_auc": 0.5}.get(metric, 1 / len(shares))


def print_table(title: str, table: pd.DataFrame) -> None:
    print(f"\n| {title} | rows | {' | '.join(table)} |\n|---|{'--:|' * (table.shape[1] + 1)}")
    digits = [2 if "width" in column else 0 if column == "gaps of 5+" else 1 for column in table]
    for (name, rows), *values in table.itertuples():
        cells = [
            f"{value:z.{places}f}".replace("nan", "") for value, places in zip(values, digits, strict=True)
        ]
        print(f"| {name} | {rows:,} | {' | '.join(cells)} |")
    means = table.filter(regex="held|width").mean()
    print(f"\nMeans: {', '.join(f'{column} {means[column]:.2f}' for column in means.index)}.")
    at_1000 = table.xs(1000, level=1).dropna(subset="found")
    found = np.average(at_1000["found"], weights=at_1000["gaps of 5+"])
    print(f"At 1,000 rows, {found:.1f}% of the gaps of 5 points or more were found.", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the verdict's false alarms, power and intervals.")
    parser.add_argument("corpora", type=Path, help="the folder of NAME.csv.gz files")
    parser.add_argument("--metric", default="macro_f1")
    parser.add_argument("--only", nargs="+", metavar="CORPUS", help="leave the other corpora out")
    parser.add_argument("--cache", type=Path, default=Path(".vectorduel/draws"), help="keeps the draws")
    parser.add_argument("--promises", type=Path, metavar="TASKS", help="measure promises on awkward data")
    parser.add_argument("--draws", type=int, help="for each setting, in place of its own number")
    parser.add_argument("--rows", type=int, nargs="+", help="leave the other sizes out")
    options = parser.parse_args()
    if options.promises:
        for title, cases in (
            ("chosen on", verdict_promises.CHOSEN_ON),
            ("reported on", verdict_promises.REPORTED_ON),
        ):
            cases = [case for case in cases if not options.only or case[1] in options.only]
            verdict_promises.print_promises(
                title, cases, options.corpora, options.promises, options.draws or 80
            )
        return

    def wanted(settings: list[Setting]) -> list[Setting]:
        return [
            replace(setting, draws=options.draws or setting.draws)
            for setting in settings
            if setting.corpus in (options.only or [setting.corpus])
            and setting.rows in (options.rows or [setting.rows])
        ]

    for title, settings in (("chosen on", CHOSEN_ON), ("reported on", REPORTED_ON)):
        table = {}
        for setting in wanted(settings):
            samples = draws(setting, options.corpora, options.cache)
            table[setting.name, setting.rows] = rates([measure(draw, options.metric) for draw in samples])
        if table:
            print_table(title, pd.DataFrame(table).T)
    for setting in wanted(SHUFFLED):
        alarms = sum(
            measure(draw, options.metric).any_beats(guessing(draw, options.metric))
            for draw in draws(setting, options.corpora, options.cache)
        )
        print(
            f"{setting.name}, {setting.rows:,} rows: something beat guessing in {alarms} of {setting.draws}."
        )


if __name__ == "__main__":
    main()
