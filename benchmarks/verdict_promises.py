"""Whether the expected score holds on awkward data, for verdict.py.

Each draw trains ``tfidf`` with ``svm`` on some rows of a public set. Rows of other units, or later ones, are
fresh: all of them give the model's true macro F1, and a batch of them goes to ``evaluate``.
"""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

from vectorduel import compare, evaluate
from vectorduel.model.model import Model
from vectorduel.task.units import Unit

MOST_FRESH, BATCH = 3000, 500


@dataclass(frozen=True)
class Sample:
    train: pd.DataFrame
    fresh: pd.DataFrame
    """Its column ``weight``, if any, gives its rows the shares that the training rows were drawn with."""
    batch: pd.DataFrame
    options: dict[str, Any] = field(default_factory=dict)


Drawing = Callable[[pd.DataFrame, int, np.random.Generator], Sample]


def rare_classes(table: pd.DataFrame, rows: int, random: np.random.Generator) -> Sample:
    """The 20 largest classes, drawn with shares that fall by 0.7 each."""
    classes = random.permutation(table["label"].value_counts().index[:20])
    shares = pd.Series(0.7 ** np.arange(20) / (0.7 ** np.arange(20)).sum(), classes)
    table = table[table["label"].isin(classes)].sample(frac=1, random_state=random)

    def first(table: pd.DataFrame, counts: np.ndarray) -> pd.Series:
        return table.groupby("label").cumcount() < table["label"].map(dict(zip(classes, counts, strict=True)))

    taken = first(table, random.multinomial(rows, shares))
    others = table[~taken]
    fresh = others[first(others, np.full(20, MOST_FRESH // 20))]
    weight = fresh["label"].map(shares / fresh["label"].value_counts())
    batch = others[first(others, random.multinomial(min(rows, BATCH), shares))]
    return Sample(table[taken], fresh.assign(weight=weight), batch)


def whole_units(table: pd.DataFrame, unit: np.ndarray, rows: int, random: np.random.Generator) -> Sample:
    place = random.permutation(unit.max() + 1)[unit]
    table, place = table.iloc[np.argsort(place, kind="stable")], np.sort(place)
    fresh = table[place > place[rows]].head(MOST_FRESH)
    return Sample(table[place <= place[rows]], fresh, fresh.head(BATCH))


def independent(table: pd.DataFrame, rows: int, random: np.random.Generator) -> Sample:
    return whole_units(table, np.arange(len(table)), rows, random)


def groups(table: pd.DataFrame, rows: int, random: np.random.Generator) -> Sample:
    """Whole groups, of up to 60 rows each."""
    table = table.groupby("group").head(60)
    sample = whole_units(table, pd.factorize(table["group"])[0], rows, random)
    sample.options["group"] = "group"
    return sample


def dates(table: pd.DataFrame, rows: int, random: np.random.Generator) -> Sample:
    """A run of rows in order of time, and those that follow. A set without dates gets random ones."""
    if "date" not in table:
        days = pd.to_timedelta(random.integers(1000, size=len(table)), "D")
        table = table.assign(date=(pd.Timestamp("2020-01-01") + days).astype(str))
    table = table.sort_values("date", kind="stable")
    start = random.integers(len(table) - rows - MOST_FRESH)
    fresh = table.iloc[start + rows :].head(MOST_FRESH)
    return Sample(table.iloc[start : start + rows], fresh, fresh.head(BATCH), {"time": "date"})


def pairs(table: pd.DataFrame, rows: int, random: np.random.Generator) -> Sample:
    sample = whole_units(table, Unit.of(table["text"], table["text_pair"]).numbers(), rows, random)
    sample.options["text_pair"] = "text_pair"
    return sample


def several_labels(table: pd.DataFrame, rows: int, random: np.random.Generator) -> Sample:
    return independent(table.assign(label=table["label"].str.split("[|,]")), rows, random)


Case = tuple[Drawing, str, int]
"""How to draw, from which set, and how many training rows."""

CHOSEN_ON: list[Case] = [
    (independent, "trec", 1000),
    (rare_classes, "clinc150", 300),
    (rare_classes, "huffpost_headlines", 1000),
    (groups, "mrda", 1000),
    (dates, "snips", 1000),
    (dates, "clinc150", 1000),
    (pairs, "sick", 1000),
    (several_labels, "goemotions_multi", 1000),
]
REPORTED_ON: list[Case] = [
    (rare_classes, "hwu64", 400),
    (rare_classes, "banking77", 400),
    (groups, "newsmtsc", 1000),
    (groups, "reuters8", 1000),
    (dates, "reuters8", 1000),
    (dates, "tagmynews_titles", 1000),
    (pairs, "medical_question_pairs", 1000),
    (pairs, "mrpc", 1000),
    (several_labels, "reuters90", 1000),
]


@cache
def load(name: str, corpora: Path, tasks: Path) -> pd.DataFrame:
    """A set as ``text`` and ``label``, with any ``text_pair``, ``group`` and ``date``, and no text twice."""
    file = f"{name.replace('reuters8', 'reuters90')}.csv.gz"
    table = pd.read_csv(
        tasks / file if (tasks / file).exists() else corpora / file, dtype=str, na_filter=False
    )
    table = table.rename(columns={"title": "text", "topics": "label", "labels": "label"})
    if name == "reuters8":  # Headlines with one of the eight commonest topics. A group is one day's.
        table = table[table["label"].isin(table["label"].value_counts().index[:8])]
        table = table.assign(group=table["date"].str[:10])
    elif name == "newsmtsc":  # A group is the person that a sentence is about.
        table = table.assign(group=table.pop("text_pair").str.casefold())
    elif name == "mrda":  # A group is a stretch of one meeting.
        table = table.assign(group=(np.arange(len(table)) // 50).astype(str))
    elif name == "mrpc":  # Each pair in both orders.
        table = pd.concat([table, table.rename(columns={"text": "text_pair", "text_pair": "text"})])
    table = table[table["text"].str.strip() != ""].filter(["text", "text_pair", "label", "group", "date"])
    return table[~pd.Series(Unit.of(table["text"], table.get("text_pair")).text).duplicated().to_numpy()]


def macro_f1(model: Model, rows: pd.DataFrame) -> float:
    """scikit-learn's, over all the classes that the rows have, known to the model or not."""
    true, given = (
        [[own] if isinstance(own, str) else own for own in labels]
        for labels in (rows["label"], model.predict(rows))
    )
    flags = MultiLabelBinarizer().fit([*true, model.classes_])
    true, given = flags.transform(true), flags.transform(given)
    by_class = f1_score(true, given, average=None, sample_weight=rows.get("weight"), zero_division=0)
    return float(by_class[true.any(axis=0)].mean())


def measure(case: Case, table: pd.DataFrame, seed: int) -> dict[str, float]:
    drawing, _, rows = case
    sample = drawing(table, rows, np.random.default_rng([rows, seed]))
    with tempfile.TemporaryDirectory() as store:
        settings = {"candidates": "tfidf", "classifiers": "svm", "tune": {}, "store": store}
        result = compare(sample.train, text="text", label="label", **settings, **sample.options)
    model, expected = result.model, result.verdict.expected
    fresh = macro_f1(model, sample.fresh)
    return {
        "promised": expected.score,
        "fresh": fresh,
        "batch": macro_f1(model, sample.batch),
        "width": expected.ci_high - expected.ci_low,
        "held": expected.ci_low <= fresh <= expected.ci_high,
        "dropped": evaluate(model, sample.batch, label="label").status == "dropped",
        "drift": result.verdict.shuffled_flatters if "time" in sample.options else np.nan,
    }


def print_promises(title: str, cases: list[Case], corpora: Path, tasks: Path, draws: int) -> None:
    """Means over the draws, in points and percent."""
    print(f"\n| {title} | set | rows | promised | fresh | batch | width | held | dropped | drift |")
    print(f"|---|---|{'--:|' * 8}")
    for case in cases:
        drawing, name, rows = case
        table = load(name, corpora, tasks)
        means = 100 * pd.DataFrame([measure(case, table, seed) for seed in range(draws)], dtype=float).mean()
        cells = " | ".join(f"{mean:.1f}".replace("nan", "") for mean in means)
        print(f"| {drawing.__name__.replace('_', ' ')} | {name} | {rows:,} | {cells} |", flush=True)
