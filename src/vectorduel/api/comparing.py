"""The main path, from a corpus to a result. The command and the flows run it too, with another runner."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from sklearn.base import BaseEstimator

from vectorduel.api.naming import names_plan
from vectorduel.api.result import Result
from vectorduel.data.corpus import Corpus
from vectorduel.data.readers.objects import is_column, with_labels
from vectorduel.data.readers.sources import Source
from vectorduel.engine.running import Runner, run_on_threads
from vectorduel.model.model import Model
from vectorduel.monitoring.baseline import with_baseline, with_verdict
from vectorduel.selection.config import Config, load_config
from vectorduel.selection.search.curves import gain_from_all_rows, learning_curves
from vectorduel.selection.search.exhaustive import exhaustive
from vectorduel.selection.search.picker import fit_picker
from vectorduel.selection.search.plan import Plan, make_plan
from vectorduel.selection.search.race import Race
from vectorduel.selection.search.spending import losers_on_a_sample, paying
from vectorduel.selection.search.teaching import teach
from vectorduel.selection.search.trials import Trial
from vectorduel.selection.statistics.evidence import Estimate
from vectorduel.selection.verdict import rescoring
from vectorduel.selection.verdict.collecting import collect
from vectorduel.selection.verdict.comparison import Pairing
from vectorduel.selection.verdict.verdict import Verdict, decide
from vectorduel.task.problem import Problem
from vectorduel.utils.errors import InputError
from vectorduel.utils.options import keywords

if TYPE_CHECKING:
    from vectorduel.utils.keywords import CompareKeywords

_CURVES = 3

Choice: TypeAlias = str | BaseEstimator | tuple[str, BaseEstimator]
Choices: TypeAlias = Choice | Iterable[Choice] | Mapping[str, BaseEstimator]
"""Candidates or classifiers: names, or a user's own scikit-learn objects."""
Status = Callable[[str], AbstractContextManager[object]]
"""Shows what a block of work is doing."""


@keywords(Config)
def compare(
    corpus: "Source | Corpus",
    *,
    candidates: Choices | None = None,
    classifiers: Choices | None = None,
    label: str | int | Iterable[Any] | None = None,
    test: "Source | None" = None,
    unlabelled: "Source | None" = None,
    **options: "Unpack[CompareKeywords]",
) -> Result:
    """Find the representation and classifier to use, and fit it.

    It runs in this process, with no server. To record the run in Prefect and MLflow, use the command
    ``vectorduel compare``.

    Parameters
    ----------
    corpus
        What ``read_corpus`` returns, or what it takes.
    candidates
        Representations, in place of the preset's: names such as ``"vlac:glove"``, or scikit-learn
        transformers, alone or as ``(name, object)``.
    classifiers
        The same for classifiers: names such as ``"svm"``, or scikit-learn classifiers.
    label
        The column of labels. If ``corpus`` is a list of texts, the labels themselves.
    test
        Held-out rows, in a file or in memory, on which the recommended model is scored once.
    unlabelled
        Texts without labels, in a file or in memory, on which the best slow model teaches a fast student.
    **options
        The other keys of a config file, such as ``preset="quick"`` or ``folds=10``.

    Examples
    --------
    >>> from vectorduel import compare
    >>> result = compare("tickets.csv", candidates=["tfidf", "chars"], classifiers=["svm"])
    >>> result.model.predict(["refund my invoice"]).tolist()
    ['billing']
    """
    started = time.monotonic()
    own: dict[str, BaseEstimator] = {}
    if is_column(corpus) and is_column(label):
        corpus, label = with_labels(corpus, label), None
    config = load_config(
        candidates=_names(candidates, "transform", own),
        classifiers=_names(classifiers, "predict", own),
        label=label,
        test=test if isinstance(test, str | Path) else None,
        unlabelled=unlabelled if isinstance(unlabelled, str | Path) else None,
        **options,
    )
    if without_labels := names_plan(corpus, config, test=test, unlabelled=unlabelled):
        return without_labels.run()
    plan = make_plan(config.read(corpus, test, unlabelled), config, own=own)
    with paying(plan):
        result = run_plan(plan, deadline=config.budget and started + config.budget)
    return replace(result, overwrite=config.overwrite)


def run_plan(
    plan: Plan, runner: Runner = run_on_threads, status: Status = nullcontext, deadline: float | None = None
) -> Result:
    """Search, decide, refit the recommended pairing, and score it on any held-out rows.

    It should be over by ``deadline``, on the clock of ``time.monotonic``. Call it inside ``paying``.
    """
    problem = plan.problem
    refits_all = plan.config.refit_all and len(problem.final.train) < len(problem.corpus)
    whole = rescoring.with_held_out_rows(plan) if refits_all else None  # Any refusal comes before the search.
    with status("Cross-validating"):
        # A list would keep every score a second time: a gigabyte, with 1,500 classes.
        trials = iter(_search(plan, runner, deadline))
    with status("Reaching a verdict"):
        verdict = decide(collect(plan, trials))
    if verdict.recommended is None:
        return Result(verdict, None)
    chosen = verdict.recommended
    # Further splits are left out where each text would be paid for again.
    recipes = {recipe.name: recipe for recipe in plan.recipes if not recipe.pays_for_each_split}
    has_time = deadline is None or time.monotonic() + 3 * sum(chosen.fit_seconds) < deadline
    if problem.corpus.times is not None and has_time and chosen.name in recipes:
        with status("Checking for drift, and what more rows add"):
            verdict = rescoring.with_shuffled_score(verdict, plan, chosen, runner)
            if not verdict.shuffled_flatters:  # Under drift, more rows of the past promise nothing.
                verdict = verdict.with_size_gain(gain_from_all_rows(plan, recipes[chosen.name], runner))
    with status("Refitting on all training rows"):
        model = tested = model_of(plan, *next(refit(plan, [chosen], runner)), verdict.expected)
        if len(problem.final.test):
            flags = problem.target.flags(problem.y[problem.final.test])
            raw, blank = tested.scorer.read_to_score(problem.cells(problem.final.test), flags)
            verdict = verdict.with_held_out(
                tested.calibration.margins(raw),
                tested.target.confidence_by_level(tested.calibration, raw, blank),
            )
    if verdict.comparison.audit.leaking_features and chosen.name in recipes:
        with status("Scoring it without the features that give the label away"):
            verdict = rescoring.with_score_without_leaks(verdict, plan, chosen, runner)
    if problem.corpus.uncorrected is not None and chosen.name in recipes:
        with status("Scoring it without the corrections"):
            verdict = rescoring.with_score_before_corrections(verdict, plan, chosen, runner)
    if plan.config.curve and chosen.name in recipes:
        with status("Drawing learning curves"):
            names = _worth_a_curve(verdict, chosen)[: 1 if deadline else _CURVES]
            drawn = [recipes[name] for name in names if name in recipes]
            verdict = replace(verdict, curves=learning_curves(plan, drawn, runner))
    if whole is not None:
        with status("Refitting on the held-out rows too"):
            verdict, model = _refit_all(verdict, plan, chosen, whole, runner)
    if chosen.name in recipes and model.record and any(problem.corpus.picked or ()):
        last = plan if whole is None else plan.alone(chosen.name, whole)
        model = replace(
            model, picker=fit_picker(last, recipes[chosen.name], model.record.usual_texts, runner)
        )
    model = with_verdict(model, verdict)
    return Result(verdict, model, model if whole is None else with_verdict(tested, verdict))


def _search(plan: Plan, runner: Runner, deadline: float | None) -> list[Trial]:
    plan.stopped |= losers_on_a_sample(plan, runner)
    whole_grid = not plan.config.races and deadline is None
    trials = exhaustive(plan, runner) if whole_grid else Race(plan, runner, deadline).run()
    return [*trials, *teach(plan, trials, runner, deadline)]


def _refit_all(
    verdict: Verdict, plan: Plan, chosen: Pairing, whole: Problem, runner: Runner
) -> tuple[Verdict, Model]:
    """The model of the ``whole`` problem. If that has splits of its own, they make the promise."""
    alone = plan.alone(chosen.name, whole)
    if whole.splits is not plan.problem.splits:
        if not (found := rescoring.cross_validate(alone, runner)):
            raise InputError(f"{chosen.name} failed once it had the held-out rows. Leave out --refit-all.")
        chosen, expected = found
        verdict = replace(verdict, expected=expected, size_gain=0.0, refitted_rows=len(whole.corpus))
    model = model_of(alone, *next(refit(alone, [chosen], runner)), verdict.expected)
    return verdict, replace(model, trained_on_held_out=True)


def refit(plan: Plan, pairings: Sequence[Pairing], runner: Runner) -> Iterator[tuple[Pairing, Trial]]:
    """Fit each pairing on all rows that are not held out."""
    recipes = {recipe.name: recipe for recipe in plan.recipes}
    return zip(pairings, plan.refit([recipes[pairing.name] for pairing in pairings], runner), strict=True)


def first_fits(plan: Plan, pairings: Sequence[Pairing], runner: Runner) -> Iterator[tuple[Pairing, Trial]]:
    """Each pairing's trial on the first split, whose model is in the store already."""
    recipes = {recipe.name: recipe for recipe in plan.recipes}
    for pairing in pairings:
        yield pairing, plan.run([(recipes[pairing.name], plan.problem.splits[0])], runner)[0]


def model_of(plan: Plan, pairing: Pairing, trial: Trial, promise: Estimate | None = None) -> Model:
    """Load what the trial fitted, and calibrate it on the pairing's out-of-fold scores.

    ``promise`` is the score to expect of it, which a later evaluation is set against.
    """
    target, calibration = (
        plan.problem.target,
        plan.problem.calibration(pairing.raw_scores, plan.config.metric),
    )
    model = Model(pairing.candidate, pairing.classifier, target, plan.scorer(trial), calibration)
    return with_baseline(model, plan.problem, pairing.raw_scores, plan.config.metric, promise)


def _worth_a_curve(verdict: Verdict, chosen: Pairing) -> list[str]:
    """The recommended pairing, then the best of each other candidate."""
    names: dict[str, str] = {}
    for pairing in (chosen, *verdict.comparison.ranked):
        names.setdefault(pairing.candidate, pairing.name)
    return list(names.values())


def _names(items: Choices | None, needs: str, own: dict[str, BaseEstimator]) -> str | list[str] | None:
    """The names of candidates or classifiers. Objects, which must have ``needs``, go into ``own``."""
    if items is None or isinstance(items, str):
        return items
    listed = items.items() if isinstance(items, Mapping) else [items] if hasattr(items, "fit") else items
    return [_name(item, needs, own) for item in listed]


def _name(item: Any, needs: str, own: dict[str, Any]) -> str:
    """The item's name. An object goes into ``own`` under it."""
    if isinstance(item, str):
        return item
    name, estimator = item if isinstance(item, tuple) and len(item) == 2 else (type(item).__name__, item)
    if isinstance(estimator, type) or not all(
        hasattr(estimator, method) for method in ("fit", needs, "get_params")
    ):
        raise InputError(
            f"{estimator!r:.60} is neither a name nor a scikit-learn object with fit and {needs}."
        )
    stem, number = name, 1
    while name in own:
        number += 1
        name = f"{stem}-{number}"
    own[name] = estimator
    return name
