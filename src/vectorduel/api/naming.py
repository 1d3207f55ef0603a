"""``compare`` on texts without any label: a model from the names of the classes, and no score."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vectorduel.api.result import Result
from vectorduel.api.suggesting import Suggestions, suggest
from vectorduel.data.class_list import read_class_list
from vectorduel.data.columns import Columns
from vectorduel.data.corpus import Corpus
from vectorduel.data.no_labels import has_labels, read_without_labels
from vectorduel.data.picks import PICKED_BY
from vectorduel.data.readers.sources import Source
from vectorduel.data.roles import NamedColumns
from vectorduel.engine.running import Runner, result, run_on_threads
from vectorduel.features.matrix import unit_rows
from vectorduel.model.model import Model
from vectorduel.model.scorer import Scorer
from vectorduel.monitoring.baseline import with_baseline
from vectorduel.selection.config import Config
from vectorduel.selection.recipes.grid import make_recipes
from vectorduel.selection.recipes.names import FromNames, asks_for_names, names_candidates
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.verdict.comparison import Comparison
from vectorduel.selection.verdict.from_names import NamesVerdict
from vectorduel.task.calibration import Calibration
from vectorduel.task.inputs import Cells
from vectorduel.task.problem import Problem
from vectorduel.utils.errors import InputError
from vectorduel.utils.escaping import in_a_frame
from vectorduel.utils.output import replacing
from vectorduel.utils.spreadsheet import write_csv

_APPLY = {"classes", "candidates", "settings", "text", "label", "id", "encoding", "store", "overwrite"}
_IDLE = {
    "preset",
    "classifiers",
    "tune",
    "search",
    "folds",
    "seed",
    "metric",
    "margin",
    "log_models",
    "balanced",
}
"""Options that only steer a search, so that one config file serves before and after the first labels."""
_TEMPERATURE = 0.1
"""A score runs from about 0 to 1. No label has calibrated the confidence."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NamesResult(Result):
    """What ``compare`` returns for texts without labels. Its leaderboard is empty."""

    verdict: NamesVerdict
    model: Model
    label_first: Suggestions

    @cached_property
    def notices(self) -> list[str]:
        return list(self.verdict.comparison.corpus.notices)

    def save(self, folder: str | Path = "results", *, overwrite: bool = False) -> Path:
        """Write the model, the report, the verdict and the rows to label first."""
        from vectorduel.tracking.models import save_model  # MLflow is slow to import.

        folder = Path(folder).expanduser()
        verdict = json.dumps(self.verdict.as_dict(), indent=2, ensure_ascii=False, default=str)
        if _has_a_score(folder) and not (overwrite or self.overwrite):
            raise InputError(
                f"{folder} holds a model that learnt from labels, and this data has none. Name the labels "
                "with --label, choose another --out, or replace that model with --overwrite."
            )
        with replacing(folder, overwrite=overwrite or self.overwrite) as new:
            save_model(self.model, new / "model")
            write_csv(self.label_first.table, new / "label_first.csv")
            for name, content in (("report.html", self._page()), ("verdict.json", verdict + "\n")):
                (new / name).write_text(content, encoding="utf-8", errors="replace")
        return folder

    def _repr_html_(self) -> str:
        return in_a_frame(self._page())

    def _page(self) -> str:
        from vectorduel.report.pages import templates

        first = self.label_first
        texts = first.table[list(first.inputs)].agg(" ".join, axis=1)
        rows = zip(texts, (guess for (guess,) in first.answers), first.table[PICKED_BY], strict=True)
        return templates.get_template("names.jinja").render(
            name=self.verdict.comparison.corpus.name,
            verdict=self.verdict,
            notices=self.notices,
            first=list(rows),
        )


@dataclass(frozen=True, eq=False)
class NamesPlan:
    """The texts, and the one recipe that will sort them."""

    plan: Plan
    rows: Columns

    def run(self, runner: Runner = run_on_threads) -> NamesResult:
        plan, config, (recipe,) = self.plan, self.plan.config, self.plan.recipes
        corpus, target = plan.problem.corpus, plan.problem.target
        (trial,) = plan.run([(recipe, replace(plan.all_rows, test=plan.all_rows.train))], runner)
        scorer = plan.scorer(trial)
        assert trial.fit
        scores = trial.fit.scores
        guessed = Problem(replace(corpus, labels=target.decode(target.decide(scores)).tolist()), [])
        shares = np.bincount(guessed.y, minlength=len(target.classes)) / len(corpus)
        calibration = Calibration(_TEMPERATURE, 1.0, 0.0, tuple(shares.tolist()))
        model = Model(recipe.candidate, recipe.classifier, target, scorer, calibration)
        model = with_baseline(model, guessed, scores, config.metric, promise=None)
        assert model.record
        # It has seen no text with its label, so each may still be suggested, and may score it.
        model = replace(model, record=replace(model.record, texts=model.record.texts[:0]))

        known = _Known(scorer.inputs, dict(zip(zip(*corpus.cells, strict=True), scores, strict=True)))
        table = pd.DataFrame({j: self.rows.values(j) for j in range(self.rows.width)}, dtype=object)
        table.columns = pd.Index(map(self.rows.title, range(self.rows.width)))
        first = suggest(replace(model, scorer=known), table, text=list(map(str, scorer.inputs.names)))
        assert isinstance(recipe, FromNames)
        vectors = result(plan.store, recipe.vectors(plan.data)).value
        centres = unit_rows(target.flags(guessed.y).T @ (vectors - vectors.mean(axis=0)))
        anchors = result(plan.store, recipe.anchors(plan.data)).value
        anchors = unit_rows(anchors - anchors.mean(axis=0))
        # Two names for one thing split its texts between them, which pushes the two means apart.
        likeness = np.maximum(centres @ centres.T, anchors @ anchors.T)
        comparison = Comparison(guessed, [], [], config.metric, config.shareable())
        verdict = NamesVerdict(
            comparison,
            config.margin,
            None,
            None,
            candidate=recipe.candidate,
            scores=scores,
            likeness=likeness,
        )
        return NamesResult(verdict=verdict, model=model, label_first=first, overwrite=config.overwrite)


def names_plan(source: "Source | Corpus", config: Config, **given: Any) -> NamesPlan | None:
    """The plan for data that has ``classes`` and no label. None for any other data.

    ``given`` holds the options that are not in ``config``, such as a test table in memory.
    """
    if config.classes is None or isinstance(source, Corpus):
        return None
    classes = read_class_list(config.classes, config.encoding)
    named = NamedColumns(config.text, config.label, id=config.id).without_label_kind()[0]
    if has_labels(source, classes, named, config.encoding):
        return None
    asked = [name for name, value in given.items() if value is not None]
    asked += [name for name in config.model_dump(exclude_defaults=True) if name not in _APPLY | _IDLE]
    if asked:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in dict.fromkeys(asked))
        raise InputError(f"No row has a label, so leave out {flags}, or name the labels with --label.")
    corpus, rows = read_without_labels(source, classes, named, config.encoding)
    chosen = [name for name in config.candidates or () if asks_for_names(name)]
    candidates = chosen or names_candidates(corpus.texts)
    recipe = make_recipes(config.model_copy(update={"candidates": candidates[:1]}))[0]
    assert isinstance(recipe, FromNames)
    if unused := [name for name in config.candidates or () if name != candidates[0]]:
        corpus = replace(
            corpus, notices=[*corpus.notices, f"Not tried, without labels: {', '.join(unused)}."]
        )
    plan = Plan(Problem(corpus, []), [replace(recipe, reads_labels=False)], config, measure=False)
    if plan.skipped:
        raise InputError(f"{recipe.candidate} cannot run. {plan.skipped[0].reason}")
    return NamesPlan(plan, rows)


def _has_a_score(folder: Path) -> bool:
    """Whether a results folder holds a model that was trained on labels."""
    return (folder / "model").exists() and (folder / "leaderboard.csv").exists()


@dataclass(frozen=True, eq=False)
class _Known(Scorer):
    """Scores that are looked up, so that choosing the rows to label encodes no text again."""

    by_row: Mapping[tuple[str, ...], np.ndarray]

    def read(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        scores = np.array([self.by_row[row] for row in zip(*cells, strict=True)], np.float32)
        return scores.reshape(-1, len(next(iter(self.by_row.values())))), np.zeros(len(scores), bool)
