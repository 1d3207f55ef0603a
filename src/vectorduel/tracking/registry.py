"""MLflow's model registry, and the rule that moves the ``champion`` alias."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from vectorduel.data.corpus import Corpus
from vectorduel.model.model import Model
from vectorduel.monitoring.contest import Decision, contest
from vectorduel.tracking.backend import Backend, unless_it_exists
from vectorduel.tracking.old_champions import rows_it_met
from vectorduel.tracking.runs import TrackedRun
from vectorduel.tracking.uris import MODEL_NAME, model_at
from vectorduel.utils.errors import InputError
from vectorduel.utils.escaping import for_markdown

CHAMPION = "champion"
FINGERPRINT_TAG = "vectorduel.model"
_PROMOTED, _KEPT = "Promoted when it was registered", "Not promoted over version {}"


@dataclass(frozen=True)
class Promotion:
    version: int
    promoted: bool
    sentence: str


def check_model_name(name: str) -> None:
    """Refuse a name that cannot stand in ``models:/NAME@champion``. Call it before the work."""
    if (
        not re.fullmatch(MODEL_NAME, name)
        or not name.strip(". ")
        or not name.isprintable()
        or len(name) > 256
    ):
        raise InputError(f"{name!r} cannot name a model. Use 1 to 256 characters, and none of / \\ : @ ? # %")


def register(
    name: str,
    run: TrackedRun,
    model: Model,
    held_out: Corpus | None,
    metric: str,
    *,
    contender: Model | None = None,
    corpus: Corpus | None = None,
) -> Promotion:
    """Add ``model`` as a version of ``name``. The first version is the champion. A later one takes the
    alias only if it scores no worse than the champion on the rows of ``held_out`` that neither has seen.

    ``contender`` is scored in its place, if ``model`` went on to learn from those rows. ``corpus`` has all
    rows, from which those that a champion of format 1 has seen may be worked out.
    """
    check_model_name(name)
    backend, client = run.backend, run.backend.client
    with backend.explained():
        logged = run.logged_model(model)
        with FileLock(backend.locks / "registry.lock"):  # Else two could each beat the same old champion.
            with unless_it_exists():
                client.create_registered_model(name)
            present = client.get_registered_model(name).aliases.get(CHAMPION)
            outcome = Decision(True, "there was no champion")
            if present is not None:
                outcome = _contest(backend, name, str(present), contender or model, held_out, metric, corpus)
            today = "It is now the champion" if outcome.promoted else f"Version {present} stays the champion"
            lasting = _PROMOTED if outcome.promoted else _KEPT.format(present)
            version = client.create_model_version(
                name,
                logged.artifact_location,
                logged.source_run_id,
                tags={FINGERPRINT_TAG: mark} if (mark := fingerprint(model)) else None,
                description=for_markdown(f"{lasting}: {outcome.reason}."),
                model_id=logged.model_id,
            ).version
            if outcome.promoted:
                client.set_registered_model_alias(name, CHAMPION, version)
                _update_older(client, name, int(version), present)
    sentence = f"Registered {name} version {version}. {today}: {outcome.reason}."
    return Promotion(int(version), outcome.promoted, sentence)


def fingerprint(model: Model) -> str | None:
    """The same for a model and its copies, so that one in a results folder is found in the registry."""
    if not (model.record and model.known):
        return None
    named = repr((model.candidate, model.classifier, model.target.classes)).encode(errors="replace")
    return hashlib.sha256(named + model.record.texts.tobytes() + model.known.top_scores.tobytes()).hexdigest()


def _contest(
    backend: Backend,
    name: str,
    present: str,
    model: Model,
    held_out: Corpus | None,
    metric: str,
    corpus: Corpus | None,
) -> Decision:
    if not held_out:
        return Decision(False, "there are no held-out rows to compare them on")
    try:
        champion = model_at(backend, backend.client.get_model_version_download_uri(name, present))
        met, how = None, ""
        if champion.record is None:
            run_id = backend.client.get_model_version(name, present).run_id
            met, how = rows_it_met(backend.client, run_id, held_out, corpus or held_out)
        outcome = contest(model, champion, f"version {present}", held_out, metric, met)
    except InputError as error:
        return Decision(False, f"version {present} could not be scored. {str(error).rstrip('.')}")
    return replace(outcome, reason=f"{outcome.reason}. {how}") if how else outcome


def _migrated(description: str) -> str:
    """Reword a description that release 0.1.0 stored, so that it stays true when the alias moves on."""
    description = re.sub("^It is now the champion", _PROMOTED, description)
    return re.sub(r"^Version (\d+) stays the champion", _KEPT.format(r"\1"), description)


def _update_older(client: MlflowClient, name: str, champion: int, replaced: str | None) -> None:
    """Say what replaced the last champion. Release 0.1.0 wrote its descriptions in the present tense."""
    for number in range(1, champion):
        with suppress(MlflowException):  # It was deleted.
            old = client.get_model_version(name, str(number)).description or ""
            new = _migrated(old)
            if str(number) == str(replaced):
                new = f"{new} Version {champion} replaced it.".lstrip()
            if new != old:
                client.update_model_version(name, str(number), description=new)
