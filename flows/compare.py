"""The comparison as a flow: scores, verdict, refitted models, the results folder, MLflow and its registry."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import wraps
from itertools import chain
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.states import Completed, State
from rich.console import Console

from vectorduel.api.comparing import first_fits, model_of, refit, run_plan
from vectorduel.api.naming import NamesPlan
from vectorduel.api.registering import registered
from vectorduel.api.result import Result
from vectorduel.engine.running import Runner
from vectorduel.flows.artifacts import show_ranking, show_verdict
from vectorduel.flows.deployed import deployed, name_the_run, with_fields
from vectorduel.flows.display import say, status
from vectorduel.flows.launch import run_flow
from vectorduel.flows.plan import Job, NothingRan, count_steps, make_job
from vectorduel.flows.progress import reporting_progress
from vectorduel.flows.runner import runner_on
from vectorduel.model.model import Model
from vectorduel.report.folder import write_summary
from vectorduel.report.summary import summarise
from vectorduel.report.terminal import print_results, print_summary
from vectorduel.selection.config import Config, load_config
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.spending import paying
from vectorduel.selection.verdict.comparison import Pairing
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.tracking.runs import tracked_comparison
from vectorduel.utils.errors import InputError, NoModel
from vectorduel.utils.output import SUMMARY, locked, replacing


@flow(name="compare", persist_result=False)
@deployed
def compare_flow(
    data: list[str],
    config: Config | None = None,
    out: str = "results",
    register_as: str | None = None,
    dask: str | None = None,
    config_file: str | None = None,
) -> State:
    """Cross-validate text representations and classifiers, and save the one to use.

    Args:
        data: Files, folders or built-in names such as r8.
        config: The settings, such as the columns and the candidates.
        out: The folder for the results.
        register_as: A name in MLflow's registry for the recommended model.
        dask: A Dask scheduler's address, or "local".
        config_file: Settings in YAML, such as params.yaml. What is changed under config overrides them.
    """
    return _carry_out(make_job(data, _settings(config, config_file), Path(out), register_as, dask))


@flow(name="retrain", persist_result=False)
@deployed
def retrain_flow(
    data: str,
    name: str,
    config: Config | None = None,
    out: str = "results",
    dask: str | None = None,
    config_file: str | None = None,
) -> State:
    """Compare on today's data and register the model. The run ends as Promoted, Refused or Unchanged.

    Args:
        data: The file or folder of labelled texts.
        name: The model's name in MLflow's registry.
        config: The settings, such as the columns and the candidates.
        out: The folder for the results.
        dask: A Dask scheduler's address, or "local".
        config_file: Settings in YAML, such as params.yaml. What is changed under config overrides them.
    """
    name_the_run(f"{name} on {Path(data).name}")
    return _carry_out(make_job([data], _settings(config, config_file), Path(out), name, dask))


def _settings(config: Config | None, file: str | None) -> Config:
    """A form sends every field, so only those that differ from their default override the file."""
    config = config or Config()
    changed = config.model_dump(exclude_defaults=True, exclude_unset=True)
    return load_config(file, **changed) if file else config


def run_job(job: Job) -> None:
    """Run the compare flow on a job that the command has made while the server started."""

    @flow(name=compare_flow.name, persist_result=False)
    @wraps(compare_flow.fn)  # So that Prefect records the same parameters.
    def prepared(*arguments: Any, **parameters: Any) -> State:
        return _carry_out(job)

    run_flow(
        prepared,
        data=list(job.data),
        config=job.config,
        out=str(job.out),
        register_as=job.register,
        dask=job.dask,
    )


def _carry_out(job: Job) -> State:
    job.prepare()
    if job.without_labels:
        return _from_names(job, job.without_labels)
    verdicts: dict[Path, Verdict] = {}
    with paying(*job.plans.values()), runner_on(job.dask) as runner:
        for out in job.plans:
            try:
                verdict, written = _compare(job, out, runner)
                verdicts[written] = verdict
            except NothingRan as error:
                if len(job.plans) == 1:
                    raise
                say(str(error), "red")
    comparisons = [verdict.comparison for verdict in verdicts.values()]
    if len(comparisons) > 1:
        with (
            status("Ranking across the data sets"),
            replacing(job.out, SUMMARY, job.config.overwrite) as new,
        ):
            write_summary(new, comparisons, ["/".join(out.parts[len(job.out.parts) :]) for out in verdicts])
        show_ranking(comparisons, job.out)
        print_summary(Console(), comparisons)
        say(f"\nSummary  {job.out / 'summary.html'}")
        if (job.out / "model").exists():
            say(
                f"Note: {job.out / 'model'} is from an earlier run. The new models are in sub-folders.",
                "yellow",
            )
    if missing := len(job.plans) - len(comparisons):
        raise InputError(f"No candidate ran on {missing} of the {len(job.plans)} data sets.")
    if without_model := [one.comparison.corpus.name for one in verdicts.values() if not one.recommended]:
        raise NoModel(
            f"No candidate meets the limits on {', '.join(without_model)}, so no model was saved"
            f"{' or registered' if job.register else ''}. Any earlier model stays. Raise the limits."
        )
    if len(comparisons) > 1:
        return Completed(message=summarise(comparisons).sentences[0])
    return _ending(*verdicts.values())


def _from_names(job: Job, plan: NamesPlan) -> State:
    """Sort texts without labels. MLflow gets no run, as there is no score to record."""
    with runner_on(job.dask) as runner, status("Sorting the texts by the classes' names"):
        result = plan.run(runner)
    with status("Writing the results"):
        out = result.save(job.out)
    for sentence in result.verdict.sentences:
        say(sentence)
    say(f"\nReport   {out / 'report.html'}\nModel    {out / 'model'}\nTo label {out / 'label_first.csv'}")
    return Completed(message=with_fields(result.verdict.sentences[0]))


def _ending(verdict: Verdict) -> State:
    """The state of a run on one data set. If it registered a model, its name gives the decision."""
    promotion = verdict.promotion
    if promotion is None:
        return Completed(message=with_fields(verdict.sentences[0]))
    name_the_run(f"{promotion.title}, on {verdict.comparison.corpus.name}")
    return Completed(name=promotion.outcome.title(), message=with_fields(promotion.sentence))


def _compare(job: Job, out: Path, runner: Runner) -> tuple[Verdict, Path]:
    """Run the plan of ``out``. Returns its verdict, and the folder that was written."""
    plan, name, deadline = job.plans[out], job.register, job.deadline(out)
    position = list(job.plans).index(out) + 1 if len(job.plans) > 1 else None
    with ExitStack() as stack:
        with status("Opening MLflow"):
            run = stack.enter_context(tracked_comparison(plan.problem.corpus.name, plan.config.shareable()))
        _announce(plan)
        with reporting_progress(plan):
            result = run_plan(plan, runner, status, deadline)
        if not result.verdict.comparison.entries:
            raise NothingRan.on(plan, result.failures)
        with locked(out):
            if name is not None and result.model:  # First, as the decision says which model is served.
                with status(f"Registering {name}"):
                    run.log_scores(result.verdict.comparison)
                    result = registered(result, name, run)
            verdict = result.verdict
            with status("Writing the results"):
                out = result.save(out, overwrite=plan.config.overwrite)
            with status("Logging to MLflow"):
                run.log(verdict, _models_to_log(plan, runner, result), out)
        show_verdict(verdict, run, out, position)
        print_results(Console(), verdict)
        say(f"\nReport   {out / 'report.html'}")
        if (promotion := verdict.promotion) and not promotion.is_champion:
            say(f"Model    models:/{promotion.name}/{promotion.version}, not {out / 'model'}")
        elif result.model:
            say(f"Model    {out / 'model'}")
        say(f"MLflow   {run.directions}")
    return verdict, out


def _announce(plan: Plan) -> None:
    counts = count_steps(plan)
    steps, cached = (sum(pair[column] for pair in counts.values()) for column in (0, 1))
    say(f"{steps:,} steps, {cached:,} of them cached.")
    for kind, (steps, cached) in counts.items():  # Cached steps never become task runs.
        get_run_logger().info("%s: %d of %d steps are cached.", kind, cached, steps)


def _models_to_log(plan: Plan, runner: Runner, result: Result) -> Iterator[tuple[Pairing, Model]]:
    """The recommended model, then the others that ``log_models`` asks for. They are loaded one at a time.

    One that was stopped gets no refit, nor does any under a budget: its model is that of the first fold.
    """
    chosen, ranked = result.verdict.recommended, result.verdict.comparison.ranked
    if plan.config.log_models == "none":
        return
    if chosen and result.model:
        yield chosen, result.model
    if plan.config.log_models == "best":
        ranked = list({pairing.candidate: pairing for pairing in reversed(ranked)}.values())
    others = [pairing for pairing in ranked if pairing is not chosen]
    as_fitted = [pairing for pairing in others if pairing.stopped or plan.config.budget]
    refitted = refit(plan, [pairing for pairing in others if pairing not in as_fitted], runner)
    for pairing, trial in chain(refitted, first_fits(plan, as_fitted, runner)):
        try:
            yield pairing, model_of(plan, pairing, trial, result.verdict.estimate(pairing))
        except InputError as error:
            say(f"Note: MLflow gets scores but no model for one pairing. {error}", "yellow")
