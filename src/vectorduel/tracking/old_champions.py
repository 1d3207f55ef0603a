"""Which rows a model of format 1 has learnt from. It keeps no hashes, but its run has its data's digest."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import Dataset
from mlflow.exceptions import MlflowException

from vectorduel.data.corpus import Corpus, comparable
from vectorduel.monitoring.contest import LEAST_ROWS
from vectorduel.task.holdout import held_out as is_held_out
from vectorduel.task.units import Unit


def rows_it_met(
    client: MlflowClient, run_id: str | None, held_out: Corpus, corpus: Corpus
) -> tuple[np.ndarray | None, str]:
    """Which rows of ``held_out`` it may have been trained on, and a sentence on how that is known.

    That is exact if today's ``corpus`` starts with the rows of its run. If not, its run's ``holdout`` shows
    which texts it would have been kept from. With neither, the rows are None.
    """
    try:
        run = client.get_run(run_id or "")
        settings = client.get_run(run.data.tags["mlflow.parentRunId"]).data.params
        (data,) = (used.dataset for used in (run.inputs.dataset_inputs if run.inputs else ()))
    except (MlflowException, KeyError, ValueError):
        return None, ""
    for earlier in _as_it_may_have_been(corpus, data, settings):
        if earlier.digest == data.digest:
            trained = Unit.of_corpus(earlier.take(np.flatnonzero(~is_held_out(earlier)).tolist()))
            unit = Unit.of_corpus(held_out)
            met = unit.text_in(trained.text_hashes())
            if "group" in settings:
                met |= unit.group_in(trained.group_hashes())
            return met, "The rows that the older one has seen were worked out from its run"

    share, group = float(settings.get("holdout", 0)), settings.get("group")
    if share and "test" not in settings and group in (None, str(held_out.group_column)):
        met = ~np.array(_held_by_hash(held_out if group else replace(held_out, groups=None), share))
        if np.count_nonzero(~met) >= LEAST_ROWS:
            return met, (
                "The older one keeps no record of its texts, so the rows are those that its run's holdout "
                "would have kept from it. If its data had a split of its own, the contest may be unfair"
            )
    return None, ""


def _as_it_may_have_been(corpus: Corpus, data: Dataset, settings: Mapping[str, str]) -> Iterator[Corpus]:
    """The first rows, as many as the run had: with today's split, and with that of the run's ``holdout``."""
    with suppress(KeyError, TypeError, ValueError):
        first = corpus.take(range(min(json.loads(data.profile or "{}")["num_rows"], len(corpus))))
        first = replace(
            first.without_features(first.features),
            times=None,
            groups=first.groups if "group" in settings else None,
        )
        yield first
        yield replace(first, held_out=_held_by_hash(first, float(settings["holdout"])))


def _held_by_hash(corpus: Corpus, share: float) -> list[bool]:
    """The holdout of release 0.1.0. It must not change with today's."""
    keys = corpus.groups or map(comparable, corpus.texts)
    hashes = (hashlib.sha256(key.encode("utf-8", "surrogatepass")).digest()[:4] for key in keys)
    return [int.from_bytes(start) < share * 2**32 for start in hashes]
