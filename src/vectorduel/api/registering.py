"""Registering a comparison's model, and choosing the champion by hand."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vectorduel.api.models import load_model
from vectorduel.api.result import Result
from vectorduel.tracking.backend import Backend
from vectorduel.tracking.models import save_model
from vectorduel.tracking.registry import copies_of, promote, register
from vectorduel.tracking.runs import TrackedRun
from vectorduel.utils.errors import InputError
from vectorduel.utils.output import RESULTS, replacing


def registered(result: Result, name: str, run: TrackedRun) -> Result:
    """Register the recommended model as ``name``. The result that is returned has the decision."""
    assert result.model
    verdict, comparison = result.verdict, result.verdict.comparison
    promotion = register(
        name,
        run,
        result.model,
        comparison.corpus.take(comparison.problem.final.test.tolist()),
        comparison.metric,
        contender=result.tested,
        corpus=comparison.corpus,
        beats_guessing=verdict.beats_guessing,
    )
    return replace(result, verdict=replace(verdict, promotion=promotion))


def promote_by_hand(name: str, version: int, out: Path) -> str:
    """Make a version the champion, and say what happened.

    The model in the results folder ``out`` follows, if it is another version of ``name``.
    """
    model, previous = promote(name, version)
    if previous == version:
        said = f"{name} version {version} is the champion already."
    else:
        said = (
            f"{name} version {version} is now the champion{f', in place of {previous}' if previous else ''}."
        )
    if not (out / "model").is_dir():
        return said
    held: list[int] = []
    with suppress(InputError):  # A folder that does not load is no copy of a version.
        copies = copies_of(Backend.configured().client, load_model(out))
        held = [int(copy.version) for copy in copies if copy.name == name]
    if not held:
        return f"{said} {out / 'model'} is not known as a version of {name}, and stays as it is."
    if version not in held:
        with replacing(out) as new:
            for file in (out / own for own in RESULTS.names if (out / own).is_file()):
                shutil.copy2(file, new)
            save_model(model, new / "model")
    return f"{said} {out / 'model'} has that version: restart any server of it."
