"""Monitoring, promotion and routing, on real texts. The figures of docs/performance.md.

    python benchmarks/monitoring.py FIGURE [SET ...]

The methods' settings were chosen on other sets than these. Each set is shuffled, and has no text twice.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from vectorduel import compare, evaluate, read_corpus
from vectorduel.api.comparing import run_plan
from vectorduel.api.suggesting import suggest
from vectorduel.engine.running import run_on_threads
from vectorduel.model.model import Model
from vectorduel.monitoring.contest import contest
from vectorduel.selection.config import load_config
from vectorduel.selection.search.curves import learning_curves
from vectorduel.selection.search.plan import make_plan

DATA = Path(__file__).parents[2] / "shared" / "data"
SETS = ("ag_news_test", "banking77", "trec", "airline_tweets", "ohsumed", "subjectivity")
BATCH, BATCHES, SEEDS = 500, 20, 3
MODELS, DRAWS = 8, 6
Row = dict[str, Any]


@cache
def read(name: str) -> pd.DataFrame:
    table = pd.read_csv(DATA / "corpora" / f"{name}.csv.gz", dtype=str, usecols=["text", "label"])
    return table.dropna().drop_duplicates("text")


def load(name: str, seed: int = 0) -> pd.DataFrame:
    return read(name).sample(frac=1, random_state=seed, ignore_index=True)[:8000]


def train(rows: Any, **settings: Any) -> Any:
    settings = {"candidates": ["tfidf"], "classifiers": ["svm"]} | settings
    with tempfile.TemporaryDirectory() as store:
        return compare(rows, store=store, **settings)


def macro_f1(model: Model, test: pd.DataFrame) -> float:
    return 100 * f1_score(test.label, model.predict(test.text), average="macro", labels=test.label.unique())


def familiarity(name: str) -> Iterator[Row]:
    """The percentage of held-out texts under 0.05, after training on 2,000."""
    rows = load(name)
    under = {}
    for head in ("svm", "logreg", "ridge", "naivebayes"):
        model = train(rows[:2000], classifiers=[head]).model
        under[head] = 100 * np.mean(model.familiarity(rows.text[2000:5000]) < 0.05)
    yield under


def out_of_scope() -> Iterator[Row]:
    """CLINC150's test rows. The model sees no text that is out of scope."""
    corpus = read_corpus(DATA / "tasks" / "clinc150.csv.gz")
    test = corpus.take(np.flatnonzero(np.array(corpus.held_out)).tolist())
    strangers = pd.read_csv(DATA / "tasks" / "clinc150_out_of_scope.csv.gz").query("split == 'test'").text
    for candidate, head in (("tfidf", "svm"), ("ngrams+chars+layers(weight=1.5):e5-small", "svm")):
        result = compare(corpus, candidates=[candidate], classifiers=[head], folds=3)
        own, other = (result.model.familiarity(texts) for texts in (test.texts, strangers))
        yield {
            "model": f"{candidate} with {head}",
            "accuracy": 100 * result.verdict.held_out_scores["accuracy"],
            "caught where 95% pass": 100 * np.mean(other < np.quantile(own, 0.05, method="lower")),
            "own under 0.05": 100 * np.mean(own < 0.05),
            "others under 0.05": 100 * np.mean(other < 0.05),
            "ROC AUC": 100 * roc_auc_score([1] * len(own) + [0] * len(other), [*own, *other]),
        }


def drift(name: str) -> Iterator[Row]:
    """The percentage of batches that alarm, after training on 2,000 texts."""
    others = [load(other) for other in SETS if other != name]
    for seed in range(SEEDS):
        rows, rng = load(name, seed), np.random.default_rng(seed)

        def batch(own: pd.DataFrame, strangers: pd.DataFrame, rng: np.random.Generator = rng) -> list[str]:
            parts = (
                own.sample(BATCH * 4 // 5, random_state=rng),
                strangers.sample(BATCH // 5, random_state=rng),
            )
            return pd.concat(parts).text.tolist()

        model, rest = train(rows[:2000]).model, rows[2000:]
        same = [evaluate(model, rest.sample(BATCH, random_state=rng)) for _ in range(BATCHES)]
        mixed = [evaluate(model, batch(rest, others[at % len(others)])) for at in range(BATCHES)]
        row = {
            "same source": 100 * np.mean([found.drifted for found in same]),
            "another set": 100 * np.mean([found.drifted for found in mixed]),
            "large, 2% foreign": 100.0
            * evaluate(model, [*rest.text, *others[0].text[: len(rest) // 50]]).drifted,
        }
        if rows.label.nunique() > 2:  # Classes in a random order, until they make up a tenth of the rows.
            shares = rows.label.value_counts(normalize=True).sample(frac=1, random_state=rng)
            shares = shares.drop(shares.idxmax())[:-1]  # Two must stay.
            withheld = rows.label.isin(shares.index[: shares.cumsum().searchsorted(0.1) + 1])
            model, rest = train(rows[~withheld][:2000]).model, rows[~withheld][2000:]
            alarms = [evaluate(model, batch(rest, rows[withheld])).drifted for _ in range(BATCHES)]
            row["withheld classes"] = 100 * np.mean(alarms)
        yield row


def statuses(name: str) -> Iterator[Row]:
    """The percentage of evaluations that say "dropped", after training on 2,000 texts.

    With wrong labels or cut texts, the true macro F1 is 8 points lower. Elsewhere nothing has changed.
    """
    for seed in range(MODELS):
        rows, rng = load(name, seed), np.random.default_rng(seed)
        router, rest = train(rows[:2000], target_precision=0.85).model, rows[2000:]
        model, routed = replace(router, routing=None), rest.join(router.predict_table(rest, audit=0.15))
        mislabelled = rest.assign(label=rng.permutation(rest.label))
        cut = rest.assign(text=[" ".join(rng.permutation(text.split())[:2]) for text in rest.text])
        worse = [eight_points_worse(model, rest, spoilt) for spoilt in (mislabelled, cut)]
        for draw in range(DRAWS):
            month = routed.sample(800, random_state=rng)
            audited = month.assign(label=month.label.where(month.declined | month.audit))
            found = {
                "random": evaluate(router, month[:BATCH]),
                "deferred and audit": evaluate(router, audited),
                "wrong labels": evaluate(model, worse[0].sample(BATCH, random_state=rng)),
                "cut texts": evaluate(model, worse[1].sample(BATCH, random_state=rng)),
            }
            if month.declined.any():
                found["deferred"] = evaluate(router, month[month.declined][["text", "label"]])
            if draw % 2:
                chosen = suggest(
                    model, rest.text.sample(1500, random_state=rng).reset_index(), count=200
                ).table
                found["suggest"] = evaluate(model, rest.loc[chosen["index"].astype(int)])
            good = {f"good: {key}": found[key].status == "good" for key in ("random", "deferred and audit")}
            yield {
                key: 100.0 * value
                for key, value in ({key: one.dropped for key, one in found.items()} | good).items()
            }


def eight_points_worse(model: Model, rows: pd.DataFrame, spoilt: pd.DataFrame) -> pd.DataFrame:
    """``rows``, of which the first are ``spoilt``: as few as cost the model 8 points of macro F1."""
    sides = [[part.label, model.predict(part.text)] for part in (rows, spoilt)]
    before, after = pd.factorize(np.array(sides, object).ravel())[0].reshape(2, 2, -1)
    goal, low, high = f1_score(*before, average="macro") - 0.08, 0, len(rows)
    while high - low > 1:
        middle = (low + high) // 2
        score = f1_score(*np.hstack([after[:, :middle], before[:, middle:]]), average="macro")
        low, high = (middle, high) if score > goal else (low, middle)
    return pd.concat([spoilt[:high], rows[high:]])


def contests(name: str) -> Iterator[Row]:
    """The percentage of contests that a challenger wins, by the number of held-out rows.

    One model learns from 2,000 texts. The others learn from fewer, other texts: as many as put them nearest
    to 3 and to 5 points behind it on the rows that the contests are drawn from.
    """
    for seed in range(2):
        rows, rng = load(name, seed), np.random.default_rng(seed)
        strong, pool = train(rows[:2000], folds=2).model, rows[3800:]
        weaker = [train(rows[2000 : 2000 + size], folds=2).model for size in range(400, 1801, 100)]
        behind = macro_f1(strong, pool) - np.array([macro_f1(model, pool) for model in weaker])
        three, five = (int(np.abs(behind - points).argmin()) for points in (3, 5))
        corpus = read_corpus(pool, text="text", label="label")
        matches = {f"worse, {size}": (weaker[three], strong, size) for size in (25, 100, 250, 500, 1000)}
        matches["better, 500"] = (strong, weaker[five], 500)
        row = {"points worse": behind[three], "points better": behind[five]}
        for key, (challenger, champion, size) in matches.items():
            draws = (corpus.take(rng.choice(len(corpus), size, replace=False).tolist()) for _ in range(30))
            row[key] = 100 * np.mean(
                [contest(challenger, champion, "", own, "macro_f1").promoted for own in draws]
            )
        yield row


def routing(name: str) -> Iterator[Row]:
    """The percentage of models that reach their target less one point on 2,500 new texts, and their coverage.

    Each is the pick of two classifiers. One that declines every text makes no mistake, and is also counted.
    """
    for size, draws in ((300, 10), (1000, 5), (3000, 2)):
        for seed in range(size, size + draws):
            rows = load(name, seed)
            with tempfile.TemporaryDirectory() as store:
                for target in (0.9, 0.95):
                    settings = {"candidates": ["tfidf"], "classifiers": ["svm", "ridge"], "store": store}
                    model, test = (
                        compare(rows[:size], target_precision=target, **settings).model,
                        rows[-2500:],
                    )
                    answers = model.predict_table(test.text)
                    right = (answers.prediction == test.label)[~answers.declined]
                    yield {
                        f"{size}: reached": 100.0 * (right.empty or right.mean() >= target - 0.01),
                        f"{size}: declines all": 100.0 * right.empty,
                        f"{size}: coverage at {target:.0%}": 100 * len(right) / len(test),
                    }


def forecast(name: str) -> Iterator[Row]:
    """From 2,000 labels to 4,000. The truth is the macro F1 on all rows after those."""
    for seed in range(SEEDS):
        rows = load(name, seed)
        with tempfile.TemporaryDirectory() as store:
            config = load_config(candidates=["tfidf"], classifiers=["svm"], store=store)
            plan = make_plan(config.read(rows[:2000]), config)
            result, (curve,) = run_plan(plan), learning_curves(plan, plan.recipes, run_on_threads)
        gain = curve.forecast()
        today, twice = (
            macro_f1(model, rows[4000:]) for model in (result.model, train(rows[:4000], folds=2).model)
        )
        foreseen = 100 * curve.score_with_twice(result.verdict.expected.score)
        yield {
            "forecast": foreseen,
            "truth": twice,
            "error": abs(foreseen - twice),
            "forecast gain": 100 * gain.gain,
            "true gain": twice - today,
            "error of the gain": abs(100 * gain.gain - twice + today),
            "gain in range": 100.0 * (100 * gain.gain_low <= twice - today <= 100 * gain.gain_high),
        }


def memory() -> Iterator[Row]:
    """Each command's peak resident megabytes, on short texts with labels and without."""
    rows = pd.read_csv(DATA / "corpora" / "tweeteval_emoji.csv.gz", dtype=str, usecols=["text", "label"])
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
    )
    measure += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    with tempfile.TemporaryDirectory() as folder:
        train(rows[:2000], folds=2).save(Path(folder, "results"))
        for size in (20_000, 200_000):
            many = rows.sample(size, replace=True, random_state=0, ignore_index=True)
            many["text"] += " " + many.index.astype(str)
            row: Row = {"rows": size}
            for command, columns in (("evaluate", ["text", "label"]), ("suggest", ["text"])):
                many[columns].to_csv(Path(folder, "many.csv"), index=False)
                words = [sys.executable, "-m", "vectorduel", command, "results", "many.csv"]
                row[command] = float(
                    subprocess.check_output([sys.executable, "-c", measure, *words], cwd=folder)
                )
            yield row


def main() -> None:
    by_set = {"familiarity": familiarity, "drift": drift, "forecast": forecast}
    by_set |= {"status": statuses, "contest": contests, "routing": routing}
    whole = {"out-of-scope": out_of_scope, "memory": memory}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=[*by_set, *whole])
    parser.add_argument("sets", nargs="*", default=SETS)
    arguments = parser.parse_args()
    if arguments.what in whole:
        print(pd.DataFrame(whole[arguments.what]()).round(1).to_string(index=False))
        return
    means = {}
    for name in arguments.sets:
        means[name] = pd.DataFrame(by_set[arguments.what](name)).mean()
        print(name, means[name].round(1).to_dict(), file=sys.stderr, flush=True)
    table = pd.DataFrame(means).T
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(1).to_string())


if __name__ == "__main__":
    main()
