"""Cross-validating the recommended pairing again: on shuffled folds, with other columns, labels or rows."""

from dataclasses import replace

import numpy as np

from vectorduel.engine.running import Runner
from vectorduel.selection.search.exhaustive import exhaustive
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.statistics.evidence import ALPHA, Estimate, Evidence
from vectorduel.selection.verdict.collecting import collect
from vectorduel.selection.verdict.comparison import Pairing
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.selection.verdict.wrong_labels import Correction
from vectorduel.task.holdout import sampled
from vectorduel.task.problem import Problem
from vectorduel.task.splits import shuffled_splits
from vectorduel.utils.errors import InputError

_MUCH_LARGER = 1.5
"""A model of this many times the rows needs a promise and a calibration of its own."""


def cross_validate(plan: Plan, runner: Runner) -> tuple[Pairing, Estimate] | None:
    """The out-of-fold scores of a plan's only recipe, and their estimate. None if it failed."""
    comparison = collect(plan, exhaustive(plan, runner))
    return (comparison.entries[0], comparison.evidence.estimate()) if comparison.entries else None


def with_shuffled_score(verdict: Verdict, plan: Plan, chosen: Pairing, runner: Runner) -> Verdict:
    """Add the score on the same periods by models of rows from any time, and whether it is clearly better.

    Those models get only as many rows as the periods' had, or they would do better without any drift.
    """
    problem, config = plan.problem, plan.config
    try:
        splits = shuffled_splits(problem.corpus, config.folds, config.seed, stratified=False)
    except InputError:  # Too few groups.
        return verdict
    random, size = np.random.default_rng(config.seed), int(np.exp(np.log(problem.training_sets.sizes).mean()))
    splits = [replace(split, train=np.sort(random.permutation(split.train)[:size])) for split in splits]
    shuffled = Problem(replace(problem.corpus, times=None), splits)
    if not (found := cross_validate(plan.alone(chosen.name, shuffled), runner)):
        return verdict
    in_both = (shuffled.fold >= 0) & ~np.isnan(chosen.scores[:, 0])
    if not in_both.any():
        return verdict
    fold, candidates = np.where(in_both, shuffled.fold, -1), [chosen.scores_of, found[0].scores_of]
    evidence = Evidence.of(plan.metric, problem.y, fold, problem.unit, candidates)
    if np.isnan(evidence.means).any():
        return verdict
    return replace(
        verdict, shuffled=float(evidence.means[1]), shuffled_flatters=evidence.p_ahead(0, 1) < ALPHA / 2
    )


def with_score_without_leaks(verdict: Verdict, plan: Plan, chosen: Pairing, runner: Runner) -> Verdict:
    """Add the score on the same splits, without the features that give the label away."""
    corpus, leaking = plan.problem.corpus, verdict.comparison.audit.leaking_features
    problem = replace(plan.problem, corpus=corpus.without_features(leaking))
    found = cross_validate(plan.alone(chosen.name, problem), runner)
    return replace(verdict, without_leaks=found[1]) if found else verdict


def with_score_before_corrections(verdict: Verdict, plan: Plan, chosen: Pairing, runner: Runner) -> Verdict:
    """Add the score of a model of the old labels, on the same splits: by those labels, and by the new."""
    problem = plan.problem
    old = replace(problem, corpus=replace(problem.corpus, labels=problem.corpus.uncorrected or ()))
    if old.target != problem.target or not (found := cross_validate(plan.alone(chosen.name, old), runner)):
        return verdict
    rows = np.intersect1d(verdict.comparison.rows_of(chosen), np.flatnonzero(old.fold >= 0))
    steps = ((old, found[0]), (problem, found[0]), (problem, chosen))
    scores = [
        plan.metric.pooled(by.y[rows], entry.scores_of(rows), problem.fold[rows]) for by, entry in steps
    ]
    return (
        replace(verdict, correction=Correction(*map(float, scores))) if np.isfinite(scores).all() else verdict
    )


def with_held_out_rows(plan: Plan) -> Problem:
    """The problem of a model that also learns from the held-out rows. ``sample`` still limits its rows.

    It keeps the plan's splits, unless its rows are too different for their scores to hold.
    """
    problem, config = plan.problem, plan.config
    corpus = sampled(replace(problem.corpus, held_out=None), config.sample, config.seed)
    if len(corpus) == len(problem.corpus) and len(corpus) <= _MUCH_LARGER * len(problem.final.train):
        whole = replace(problem, corpus=corpus)
        if whole.target == problem.target:  # In a tree, a held-out row can give a leaf its first child.
            return whole
    return Problem.of(corpus, config.folds, config.seed)
