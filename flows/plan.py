"""What a compare flow will do. Making a job finds bad input, and needs neither Prefect nor its server."""

import math
import re
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.table import Table

from vectorduel.api.naming import NamesPlan, names_plan
from vectorduel.engine.steps import KINDS, in_order
from vectorduel.flows.display import plain, say, status
from vectorduel.flows.progress import estimate
from vectorduel.selection.config import Config
from vectorduel.selection.search.exhaustive import all_trials
from vectorduel.selection.search.plan import Plan, make_plan
from vectorduel.selection.search.spending import expected_tokens
from vectorduel.selection.search.trials import Failure
from vectorduel.task.audit import audit
from vectorduel.utils.errors import InputError, require_extra
from vectorduel.utils.output import RESULTS, SUMMARY, claim

REGISTER_HOLDOUT = 0.2
_SECONDS_TO_WRITE, _SECONDS_A_ROW = 4, 5e-5  # For the verdict, the report and MLflow.


@dataclass(frozen=True)
class Job:
    """A flow's parameters, with a plan for each data set."""

    data: Sequence[str]
    config: Config
    out: Path
    register: str | None
    dask: str | None
    plans: dict[Path, Plan]
    """By the folder of their results."""
    started: float
    """On the clock of ``time.monotonic``."""
    without_labels: NamesPlan | None = None
    """In place of ``plans``, for texts that have only the names of their classes."""

    def deadline(self, out: Path) -> float | None:
        """When the model for ``out`` should be ready. The data sets share what is left of the budget."""
        if self.config.budget is None:
            return None
        now, waiting = time.monotonic(), len(self.plans) - list(self.plans).index(out)
        to_write = _SECONDS_TO_WRITE + _SECONDS_A_ROW * len(self.plans[out].problem.corpus)
        return now + (self.started + self.config.budget - now) / waiting - to_write

    def prepare(self) -> None:
        """Refuse a job in which everything is skipped, or whose results have nowhere to go."""
        if self.plans and not any(plan.recipes for plan in self.plans.values()):
            first = next(iter(self.plans.values()))
            raise NothingRan.on(first, first.skipped)
        for out in dict.fromkeys([self.out, *self.plans]):
            contents = RESULTS if out in self.plans or self.without_labels else SUMMARY
            inputs = [
                *self.data,
                self.config.test,
                self.config.unlabelled,
                self.config.classes,
                self.config.corrections,
            ]
            claim(out, contents, inputs, self.config.overwrite)


class NothingRan(InputError):
    @classmethod
    def on(cls, plan: Plan, failures: Sequence[Failure]) -> "NothingRan":
        first: dict[str, str] = {}
        for failure in failures:
            first.setdefault(failure.reason, failure.candidate)
        lines = (f"  {candidate}: {reason}" for reason, candidate in first.items())
        return cls("\n".join([f"No candidate ran on {plan.problem.corpus.name}.", *lines]))


def make_job(
    data: Sequence[str],
    config: Config,
    out: Path,
    register: str | None,
    dask: str | None,
    started: float | None = None,
) -> Job:
    """Read and audit the data. The budget counts from ``started``, or else from now."""
    started = time.monotonic() if started is None else started
    if not data:
        raise InputError("Name at least one data set.")
    if len(data) > 1 and (register is not None or config.test or config.unlabelled):
        raise InputError("--register, --test and --unlabelled need a single data set. Compare one at a time.")
    if len(data) > 1 and (config.classes or config.corrections):
        raise InputError("--classes and --corrections need a single data set. Put the files in one folder.")
    if dask:
        require_extra("prefect_dask", "dask")
    if names := names_plan(data[0], config, register=register):
        corpus = names.plan.problem.corpus
        say(f"{corpus.name}: {len(corpus):,} texts, and no column with labels of these classes.", "bold")
        for notice in corpus.notices:
            say(f"Note: {notice}", "yellow")
        return Job(data, config, out, register, dask, {}, started, names)
    if register is not None:
        from vectorduel.tracking.registry import check_model_name

        check_model_name(register)
        if not config.holdout:  # It holds out nothing more where the data has its own split.
            config = config.model_copy(update={"holdout": REGISTER_HOLDOUT})

    plans = {}
    taken = {*RESULTS.names, *SUMMARY.names, "no-model"}
    for source in data:
        with status(f"Reading {source}"):
            corpus = config.read(source)
            if len(data) > 1:
                corpus = replace(corpus, name=_unused_name(corpus.name, taken))
            plan = make_plan(corpus, config)
            if dask and any(recipe.services for recipe in plan.recipes):
                raise InputError(
                    "Dask's workers cannot share one bill. With a hosted model, leave out --dask."
                )
            found = audit(plan.problem.corpus, config.folds)
        held_out = f", {found.held_out:,} of them held out" if found.held_out else ""
        say(
            f"{corpus.name}: {found.documents:,} texts in {len(found.class_counts)} classes{held_out}.",
            "bold",
        )
        for warning in found.warnings:
            say(f"Note: {warning}", "yellow")
        plans[out / corpus.name if len(data) > 1 else out] = plan
    return Job(data, config, out, register, dask, plans, started)


def _unused_name(name: str, taken: set[str]) -> str:
    """A name for a sub-folder, also where the file system ignores case."""
    name = stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", name).strip(". ") or "data"
    number = 1
    while name.casefold() in taken:
        number += 1
        name = f"{stem}-{number}"
    taken.add(name.casefold())
    return name


def count_steps(plan: Plan) -> dict[str, tuple[int, int]]:
    """For each kind of step in the cross-validation: how many there are, and how many need not run."""
    targets = [plan.step(recipe, split) for recipe, split in all_trials(plan)]
    steps = Counter(step.kind for step in in_order(targets))
    pending = Counter(step.kind for step in plan.pending(targets))
    return {kind: (steps[kind], steps[kind] - pending[kind]) for kind in KINDS if steps[kind]}


def print_job(job: Job) -> None:
    """What would run, what would be skipped and why, and what is cached."""
    console = Console()
    if job.without_labels:
        console.print(
            plain(f"{job.without_labels.plan.recipes[0].candidate} would sort them, into {job.out}.")
        )
    for out, plan in job.plans.items():
        console.print(plain(f"\nThe plan for {plan.problem.corpus.name}", "bold"))
        pairings = Table("candidate", "classifiers", box=None, pad_edge=False)
        classifiers: defaultdict[str, list[str]] = defaultdict(list)
        for recipe in plan.recipes:
            classifiers[recipe.candidate].append(recipe.classifier)
        for candidate, names in classifiers.items():
            pairings.add_row(plain(candidate), plain(", ".join(names)))
        steps = Table("step", box=None, pad_edge=False)
        for header in ("in all", "cached", "to run"):
            steps.add_column(header, justify="right")
        for kind, (number, cached) in count_steps(plan).items():
            steps.add_row(kind, f"{number:,}", f"{cached:,}", f"{number - cached:,}")
        if pairings.row_count:
            console.print(pairings, "", steps, "")
            console.print(plain(estimate(plan)), soft_wrap=True)
        for tokens in expected_tokens(plan):
            money = tokens.money(plan.config.prices)
            bill = "give --price for the cost" if math.isnan(money) else f"about {money:.3g}"
            counts = f"roughly {tokens.read:,.0f} tokens in and {tokens.written:,.0f} out"
            console.print(plain(f"To pay   {tokens.model}: {counts}; {bill}."), soft_wrap=True)
        skipped: defaultdict[str, list[str]] = defaultdict(list)
        for failure in plan.skipped:
            skipped[failure.reason].append(f"{failure.candidate} with {failure.classifier}")
        for reason, names in skipped.items():
            console.print(plain(f"Skipped: {'; '.join(names)}. {reason}", "yellow"))
        console.print(plain(f"Store    {plan.store.location}\nResults  {out}"), soft_wrap=True)
