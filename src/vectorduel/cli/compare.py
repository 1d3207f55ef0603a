"""``vectorduel compare``"""

from contextlib import nullcontext
from pathlib import Path
from time import monotonic
from typing import Annotated

import typer

from vectorduel.cli.options import (
    READING,
    Dask,
    Encoding,
    Features,
    Group,
    Label,
    MultiLabel,
    StorePath,
    TextPair,
    Texts,
    Time,
    option,
)

_WHAT, _CHOOSE = "What to compare", "Choosing a model"


def compare(
    data: Annotated[
        list[str],
        typer.Argument(
            metavar="DATA",
            help="A file, a folder, or a built-in name such as r8. Several are also ranked together.",
            show_default=False,
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")] = Path("results"),
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings in YAML. Flags override it.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show the plan and what is cached, and stop.")
    ] = False,
    text: Texts = None,
    label: Label = None,
    text_pair: TextPair = None,
    group: Group = None,
    feature: Features = None,
    time: Time = None,
    multi_label: MultiLabel = None,
    encoding: Encoding = None,
    test: Annotated[
        str | None, option("FILE", "Held-out rows, on which the recommended model is scored once.", READING)
    ] = None,
    holdout: Annotated[
        float | None, option("SHARE", "Hold out this share of the rows; with --time, the latest.", READING)
    ] = None,
    sample: Annotated[int | None, option("N", "Use only N rows, drawn from every class.", READING)] = None,
    preset: Annotated[str | None, option("NAME", "quick, standard (the default) or thorough.", _WHAT)] = None,
    candidates: Annotated[
        str | None, option("A,B", "Such as tfidf,vlac:word2vec. See `vectorduel list`.", _WHAT)
    ] = None,
    classifiers: Annotated[str | None, option("A,B", "Such as svm,logreg.", _WHAT)] = None,
    folds: Annotated[int | None, option("N", "Folds of the cross-validation.", _WHAT)] = None,
    seed: Annotated[int | None, option("N", "Seeds the folds and all training.", _WHAT)] = None,
    metric: Annotated[
        str | None, option("NAME", "What ranks the models: macro_f1 (the default), accuracy, ...", _CHOOSE)
    ] = None,
    search: Annotated[
        str | None, option("HOW", "race (a preset's default) stops losers early; exhaustive does not.", _WHAT)
    ] = None,
    budget: Annotated[
        float | None, option("SECONDS", "End near this time, with the best so far.", _WHAT)
    ] = None,
    curve: Annotated[
        bool,
        typer.Option("--curve", help="Forecast what twice the labels would give.", rich_help_panel=_WHAT),
    ] = False,
    margin: Annotated[
        float | None,
        option("X", "Recommend the cheapest within this of the best; 0.01 is one point.", _CHOOSE),
    ] = None,
    max_latency: Annotated[
        float | None, option("MS", "Recommend nothing that takes longer for a text.", _CHOOSE)
    ] = None,
    max_size: Annotated[float | None, option("MB", "Recommend no larger model.", _CHOOSE)] = None,
    refit_all: Annotated[
        bool,
        typer.Option(
            "--refit-all",
            help="Learn from the held-out rows too, once they are scored.",
            rich_help_panel=_CHOOSE,
        ),
    ] = False,
    log_models: Annotated[
        str | None, option("WHICH", "Models in MLflow: all, best (each candidate's) or none.", _CHOOSE)
    ] = None,
    register: Annotated[
        str | None,
        option("NAME", "Add the model to MLflow's registry, as champion if it is no worse.", _CHOOSE),
    ] = None,
    dask: Dask = None,
    store: StorePath = None,
) -> None:
    """Cross-validate text representations and classifiers, and save the one to use."""
    from vectorduel.flows.display import loading
    from vectorduel.flows.server import prefect_server

    started = monotonic()
    with nullcontext() if dry_run else prefect_server():
        with loading("scikit-learn"):
            from vectorduel.features.methods.names import split_names
            from vectorduel.flows.plan import make_job, print_job
            from vectorduel.selection.config import load_config

        settings = load_config(
            config,
            text=text[0] if text and len(text) == 1 else text or None,
            feature=feature or None,
            time=time,
            multi_label=multi_label,
            holdout=holdout,
            metric=metric,
            refit_all=refit_all or None,
            label=label,
            text_pair=text_pair,
            group=group,
            encoding=encoding,
            test=test,
            sample=sample,
            preset=preset,
            candidates=None if candidates is None else split_names(candidates),
            classifiers=None if classifiers is None else split_names(classifiers),
            folds=folds,
            seed=seed,
            search=search,
            budget=budget,
            curve=curve or None,
            margin=margin,
            max_latency=max_latency,
            max_size=max_size,
            log_models=log_models,
            store=store,
        )
        job = make_job(data, settings, out, register, dask, started)
        if dry_run:
            print_job(job)
            return
        job.prepare()
        with loading("Prefect and MLflow"):
            from vectorduel.flows.compare import run_job

        run_job(job)
