"""A parent run for each comparison, and under it a child run for each candidate and classifier."""

import base64
import hashlib
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mlflow.entities import LoggedModel, LoggedModelOutput, Metric, RunTag
from mlflow.tracking.context.default_context import DefaultRunContext
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.git_utils import get_git_commit

from vectorduel import __version__
from vectorduel.classifiers.registry import CLASSIFIERS, make_classifier
from vectorduel.model.model import Model
from vectorduel.selection.search.trials import Failure
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.tracking import measures
from vectorduel.tracking.backend import Backend
from vectorduel.tracking.liveness import OWNER_TAG, mark_dead_runs, owning_runs
from vectorduel.tracking.models import save_model
from vectorduel.utils.credentials import without_secrets
from vectorduel.utils.output import RESULTS
from vectorduel.utils.source import all_modules, code_digest

RESULT_FILES = ("report.html", "verdict.json", "leaderboard.csv", "scores.csv")
"""What is logged of a results folder. ``predictions.csv`` is not: it would copy the whole data set."""

_NOT_OF_THE_MODEL = ("random_state", "warm_start", "verbose", "n_jobs")
_SHOWN = 18
"""About how many characters of a run's name MLflow's table shows."""
_FOLLOW_LINKS = (
    b"onclick = event => { const link = event.target.closest('a[href^=\"#\"]'); if (link) {"
    b" event.preventDefault(); document.getElementById(link.hash.slice(1)).scrollIntoView(); } };"
)


@contextmanager
def tracked_comparison(name: str, config: Mapping[str, Any]) -> Iterator["TrackedRun"]:
    """Open a parent run in the experiment ``name``. Enter it before the work, so a bad store fails early.

    The run ends FINISHED, FAILED after an error, or KILLED after Ctrl-C.
    """
    backend = Backend.configured().open()
    with backend.explained():
        mark_dead_runs(backend)
        experiment_id = backend.experiment_id(name.strip()[:200] or "vectorduel")
    with owning_runs(backend, experiment_id) as owner, backend.explained():
        yield TrackedRun(backend, experiment_id, owner, name, config)


class TrackedRun:
    """An open parent run. ``log`` records one comparison in full; a study calls ``log_scores`` for each
    of its comparisons, then ``log_files``."""

    def __init__(
        self, backend: Backend, experiment_id: str, owner: str, name: str, config: Mapping[str, Any]
    ) -> None:
        self.backend = backend
        self.experiment_id = experiment_id
        self._client = backend.client
        self._children: dict[tuple[str, str], str] = {}
        self._models: dict[tuple[str, str], LoggedModel] = {}
        self._tags = {
            OWNER_TAG: owner,
            "mlflow.user": DefaultRunContext().tags()["mlflow.user"],
            "mlflow.source.name": "vectorduel",
            "vectorduel.version": __version__,
            "vectorduel.code": code_digest(all_modules())[:12],
        }
        if commit := get_git_commit(str(Path.cwd())):
            self._tags["mlflow.source.git.commit"] = commit
        self.run_id = self._start(f"{time.strftime('%m-%d %H:%M:%S')} {name[:200]}", {})
        self._record(self.run_id, settings=config)
        if not backend.database:
            with backend.needing_a_driver():  # An artifact store that cannot be used shows before the work.
                self._client.list_artifacts(self.run_id)

    @property
    def url(self) -> str:
        return self.backend.run_url(self.experiment_id, self.run_id)

    @property
    def report_url(self) -> str:
        """The run's copy of the report, or its scores where the store gets no texts."""
        return f"{self.url}/artifacts/report.html" if self.backend.takes_texts else self.url

    @property
    def directions(self) -> str:
        """``url``, and what to start if no server answers there yet."""
        return self.url if self.backend.is_server else f"{self.url} (after `vectorduel ui`)"

    def log(self, verdict: Verdict, models: Iterable[tuple[Pairing, Model]], folder: Path) -> None:
        """Record the scores, the verdict, the files of the results ``folder``, and each model in turn."""
        comparison = verdict.comparison
        if not self._children:  # Registering logs the scores first, so that the version has its child run.
            self.log_scores(comparison)
        self._client.log_inputs(self.run_id, [measures.dataset(comparison.corpus)])
        for name in RESULT_FILES:
            is_allowed = self.backend.takes_texts or name not in RESULTS.quoting
            if is_allowed and (path := Path(folder, name)).is_file():
                self.log_file(path)
        self._client.log_dict(self.run_id, measures.class_keys(comparison), "class_keys.json")
        tags = {"mlflow.note.content": _as_plain_markdown(verdict.sentences)}
        numbers = []
        if chosen := verdict.recommended:
            tags["recommended"] = _title(chosen)
            numbers = measures.means(comparison, chosen) + measures.held_out(verdict)
            self._client.set_tag(self._children[chosen.candidate, chosen.classifier], "recommended", "true")
        self._record(self.run_id, numbers=numbers, tags=tags)
        for entry, model in models:
            model_id = self.logged_model(model).model_id
            child = self._children[entry.candidate, entry.classifier]
            self._record(child, numbers=measures.means(comparison, entry), model_id=model_id)

    def log_scores(self, comparison: Comparison) -> None:
        """Add a child run for each pairing. One that failed or was skipped is FAILED, with its reason."""
        corpus = comparison.corpus
        data = measures.dataset(corpus)
        shared = {
            "dataset": corpus.name,
            "dataset_digest": corpus.digest,
            "protocol": comparison.protocol,
            "folds": comparison.n_folds,
            "seed": comparison.config.get("seed"),
        }

        names = _run_names([*comparison.ranked, *comparison.failures])

        def start(pairing: Pairing | Failure, tags: Mapping[str, str]) -> tuple[str, dict[str, Any]]:
            child = self._start(names[_title(pairing)], {"mlflow.parentRunId": self.run_id, **tags})
            self._children[pairing.candidate, pairing.classifier] = child
            self._client.log_inputs(child, [data])
            return child, {"candidate": pairing.candidate, "classifier": pairing.classifier, **shared}

        # The UI lists the newest run first, so the best is logged last.
        for failure in comparison.failures:
            child, settings = start(failure, {failure.status: without_secrets(failure.reason)[:5000]})
            self._record(child, settings=settings)
            self._client.set_terminated(child, "FAILED")
        for entry in reversed(comparison.ranked):
            child, settings = start(entry, measures.status(entry))
            numbers = [
                *measures.means(comparison, entry),
                *measures.by_fold(comparison, entry),
                *measures.by_class(comparison, entry),
            ]
            self._record(child, settings=settings | _settings(entry), numbers=numbers)
            self._client.set_terminated(child)

    def log_file(self, path: Path) -> None:
        """Make a file the run's artifact."""
        if path.suffix == ".html":
            self._client.log_text(self.run_id, _for_a_frame(path.read_bytes()).decode(), path.name)
        else:
            self._client.log_artifact(self.run_id, str(path))

    def log_files(self, folder: Path) -> None:
        """Make all that is in ``folder``, such as a study's tables and figures, the run's artifacts."""
        self._client.log_artifacts(self.run_id, str(folder))

    def logged_model(self, model: Model) -> LoggedModel:
        """MLflow's record of ``model``, under its child run. The first call logs it."""
        key = model.candidate, model.classifier
        if key not in self._models:
            run_id = self._children.get(key, self.run_id)
            settings = measures.params({"candidate": model.candidate, "classifier": model.classifier})
            logged = self._client.create_logged_model(
                self.experiment_id,
                _model_name(model),
                run_id,
                params={param.key: param.value for param in settings},
            )
            self._store(model, logged)
            self._client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, 0)])
            self._models[key] = self._client.finalize_logged_model(logged.model_id, "READY")
        return self._models[key]

    def _store(self, model: Model, logged: LoggedModel) -> None:
        ids = {"run_id": logged.source_run_id, "model_id": logged.model_id}
        if self.backend.database and logged.artifact_location.startswith("file:"):
            # Written in place, so that pretrained vectors are linked. An upload would copy them.
            save_model(model, Path(local_file_uri_to_path(logged.artifact_location)), **ids)
        else:
            with tempfile.TemporaryDirectory() as scratch:
                save_model(model, Path(scratch, "model"), **ids)
                self._client.log_model_artifacts(logged.model_id, str(Path(scratch, "model")))

    def _start(self, name: str, tags: Mapping[str, str]) -> str:
        run = self._client.create_run(self.experiment_id, tags={**self._tags, **tags}, run_name=name)
        return run.info.run_id

    def _record(
        self,
        run_id: str,
        *,
        settings: Mapping[str, Any] | None = None,
        numbers: Sequence[measures.Measure] = (),
        tags: Mapping[str, str] | None = None,
        model_id: str | None = None,
    ) -> None:
        now = int(time.time() * 1000)
        self._client.log_batch(
            run_id,
            [Metric(key, value, now, step, model_id=model_id) for key, value, step in numbers],
            measures.params(settings or {}),
            [RunTag(key, value[:5000]) for key, value in (tags or {}).items()],
            synchronous=True,
        )


def _title(pairing: Pairing | Failure) -> str:
    return without_secrets(f"{pairing.candidate} / {pairing.classifier}")[:250]


def _run_names(ranked: Sequence[Pairing | Failure]) -> dict[str, str]:
    """Each pairing's name, by its title. Titles that MLflow would cut before they differ are shortened.

    Such a name starts with the rank and the classifier, and has no folders and no names of settings.
    """
    titles = [_title(pairing) for pairing in ranked]
    if len({title[:_SHOWN] for title in titles}) == len(titles):
        return dict(zip(titles, titles, strict=True))
    names = {}
    for rank, title in enumerate(titles, start=1):
        candidate, _, classifier = re.sub(r"\w+=|(?<=:)[^\s:+]*/(?=\S)", "", title).rpartition(" / ")
        names[title] = f"{rank}. {classifier} {candidate}"
    return names


def _for_a_frame(page: bytes) -> bytes:
    """MLflow shows a page in a sandbox that blocks its links to sections, so one script follows them."""
    allowed = b"; script-src 'sha256-" + base64.b64encode(hashlib.sha256(_FOLLOW_LINKS).digest()) + b"'"
    page = page.replace(b"default-src 'none'", b"default-src 'none'" + allowed, 1)
    return page.replace(b"</head>", b"<script>" + _FOLLOW_LINKS + b"</script></head>", 1)


def _model_name(model: Model) -> str:
    """Such as ``vlac-word2vec_svm``. MLflow refuses dots, colons and slashes, and the name goes in URIs."""
    parts = (without_secrets(part)[-100:] for part in (model.candidate, model.classifier))
    return "_".join(re.sub(r"[^\w+=]+", "-", part).strip("-") for part in parts)


def _settings(pairing: Pairing) -> dict[str, Any]:
    """Every setting of the classifier, given or not. A tuned one has the value that most folds chose."""
    kind = pairing.classifier.partition("(")[0]
    defaults = make_classifier(kind, {}, seed=0).get_params(deep=False) if kind in CLASSIFIERS else {}
    tuned = {key: [fold.get(key) for fold in pairing.tuned] for fold in pairing.tuned for key in fold}
    return {
        **{f"{kind}.{key}": value for key, value in defaults.items() if key not in _NOT_OF_THE_MODEL},
        **{key: max(values, key=values.count) for key, values in tuned.items()},
        **pairing.settings,
        "tuned": tuned,
    }


def _as_plain_markdown(sentences: Sequence[str]) -> str:
    """Escape the sentences, which hold users' names: the UI renders a description as Markdown."""
    return "\n\n".join(re.sub(r"[\\`*_\[\]<>&~#|!]", lambda sign: f"&#{ord(sign[0])};", s) for s in sentences)
