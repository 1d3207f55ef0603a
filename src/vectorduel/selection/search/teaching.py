"""After a search with unlabelled texts: the best slow recipe teaches a student, on the same folds."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from vectorduel.engine.running import Runner
from vectorduel.features.methods.names import Term
from vectorduel.selection.config import Config
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.recipes.features import FeaturesAndHead
from vectorduel.selection.recipes.registry import recipes_of_kind
from vectorduel.selection.recipes.student import Student
from vectorduel.selection.search.budget import Budget
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.stopping import measure
from vectorduel.selection.search.trials import Failure, Trial

_NO_TEACHER = (
    "No slow model scored every fold, so none had anything to teach, and the unlabelled texts were not used. "
    "To try one anyway, name a candidate such as student:layers:e5-small."
)


def wants_a_student(plan: Plan) -> bool:
    """Whether there are unlabelled texts, and no candidate names a student for them."""
    named = any(isinstance(recipe, Student) for recipe in plan.recipes)
    return plan.problem.corpus.unlabelled is not None and plan.problem.corpus.teaches and not named


def student_of(teacher: Recipe, config: Config) -> Recipe:
    """The recipe that ``student:CANDIDATE`` would give for this teacher."""
    return next(recipes_of_kind(Term("student"), teacher.candidate, config, lambda _: [teacher]))


def teach(plan: Plan, trials: Sequence[Trial], runner: Runner, deadline: float | None) -> list[Trial]:
    """Add a student to the plan, if it wants one, and return the student's trials."""
    if not wants_a_student(plan):
        return []
    if (teacher := _best_slow(plan, trials)) is None:
        plan.skipped.append(Failure("student", "any teacher", "skipped", _NO_TEACHER))
        return []
    student = student_of(teacher, plan.config)
    if reason := student.obstacle(plan.data):
        plan.skipped.append(Failure(student.candidate, student.classifier, "skipped", reason))
        return []
    plan.recipes.append(student)
    if deadline is None:
        return plan.run([(student, split) for split in plan.problem.splits], runner)
    budget, own = Budget(plan, deadline), []
    for split in plan.problem.splits:
        if not budget.next_batch([student], split, teacher):
            plan.stopped[student] = budget.why_stopped(student, split)
            break
        own += budget.run(plan, [(student, split)], runner)
    return own


def _best_slow(plan: Plan, trials: Sequence[Trial]) -> Recipe | None:
    by_recipe: defaultdict[Recipe, list[Trial]] = defaultdict(list)
    for trial in trials:
        if trial.fit:
            by_recipe[trial.recipe].append(trial)
    finished = [own for own in by_recipe.values() if len(own) == len(plan.problem.splits)]
    if not (slow := [own for own in finished if _is_slow(plan, own[0])]):
        return None
    merits = measure(plan.problem, plan.config.metric, slow).merits
    return slow[int(np.nan_to_num(merits, nan=-np.inf).argmax())][0].recipe


def _is_slow(plan: Plan, first: Trial) -> bool:
    """Whether each text goes through a neural network, or takes longer than ``max_latency`` allows."""
    recipe, limit = first.recipe, plan.config.max_latency or np.inf
    if not isinstance(recipe, FeaturesAndHead) or (first.fit and first.fit.latency_ms > limit):
        return True
    return plan.cost(recipe, first.split, "encoding").seconds > 0
