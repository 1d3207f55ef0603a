"""The recipe of an encoder that is fine-tuned together with its head."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.metadata import version
from itertools import product
from pathlib import Path

import numpy as np

from vectorduel.engine.steps import Call, Step
from vectorduel.features.columns import Column, with_columns
from vectorduel.features.embeddings.folders import is_built, root, short_hash
from vectorduel.features.embeddings.transformer import Transformer
from vectorduel.features.matrix import Features
from vectorduel.features.methods.names import join_candidate, split_candidate
from vectorduel.features.methods.registry import DEFAULT_ENCODER, METHODS
from vectorduel.features.text.documents import Documents
from vectorduel.model.packing import saved_size
from vectorduel.model.scorer import Scorer
from vectorduel.selection.config import Config
from vectorduel.selection.recipes.base import Fit, Recipe
from vectorduel.selection.recipes.costs import cpu_seconds
from vectorduel.selection.recipes.data import TrainingData
from vectorduel.selection.recipes.effort import Effort, encoder_seconds
from vectorduel.selection.recipes.finetuning.fitting import fine_tune
from vectorduel.selection.recipes.finetuning.settings import Examples, Settings
from vectorduel.selection.recipes.finetuning.trainable import Trainable, load_trainable
from vectorduel.task.inputs import Cells, Inputs
from vectorduel.task.splits import Split
from vectorduel.utils.errors import InputError
from vectorduel.utils.files import atomic, sha256
from vectorduel.utils.threads import work_clock

FINETUNE = "finetune"
_HEAD = "linear"


def fine_tunings(candidate: str, config: Config) -> Iterator["FineTuning"]:
    """A recipe for each value of a sweep, or none if the candidate is not ``finetune``."""
    parts = split_candidate(candidate, [*METHODS, FINETUNE])
    if all(term.name != FINETUNE for term, _ in parts):
        return
    if len(parts) > 1:
        raise InputError(f"{FINETUNE} trains its own head, so it cannot be joined with +: {candidate}.")
    if FINETUNE in (config.tune or {}):
        raise InputError(f"Each setting of {FINETUNE} takes a training, so list them under sweep, not tune.")
    term, source = parts[0][0], parts[0][1] or DEFAULT_ENCODER
    sweep = {
        key: values for key, values in config.sweep.get(FINETUNE, {}).items() if key not in term.settings
    }
    for values in product(*sweep.values()):
        named = term.over(dict(zip(sweep, values, strict=True)))
        settings = named.over(config.settings.get(FINETUNE, {})).build(Settings)
        flat = {f"{FINETUNE}.{key}": value for key, value in asdict(settings).items()}
        job = _Job(settings, config.balanced, config.seed)
        yield FineTuning(join_candidate([(named, source)]), _HEAD, flat, source, job)


@dataclass(frozen=True)
class _Job:
    settings: Settings
    balanced: bool
    seed: int


@dataclass(frozen=True, eq=False)
class FineTuning(Recipe):
    """A trial is scored by the int8 ONNX encoder that would ship, and not by PyTorch."""

    source: str
    job: _Job

    @cached_property
    def _pretrained(self) -> Trainable:
        return load_trainable(self.source)

    def obstacle(self, data: TrainingData) -> str | None:
        _ = self._pretrained  # It raises Unavailable without the extra, or without the weights.
        return None

    def effort(self, data: TrainingData, split: Split) -> Effort:
        """An epoch on a CPU takes about seven times as long as encoding the texts."""
        settings, texts = self.job.settings, len(split.train)
        words = min(data.words_per_text, settings.max_tokens / 1.4)
        passes = 7 * settings.batches_and_epochs(texts)[1] * texts + len(split.test)
        weights = 4 * 12 * self._pretrained.layers[-1] * self._pretrained.dim**2
        return Effort(
            fitting=5 + passes * encoder_seconds(self._pretrained, words), memory=10**9 + 10 * weights
        )

    def trial(self, data: TrainingData, split: Split, measure: bool) -> Step:
        joined = data.problem.inputs.joined()
        inputs = replace(joined, names=(None,) * len(joined.names))  # Names stay out of the step's key.
        train, test = (
            Call(
                _Rows,
                data.documents(inputs, [], rows),
                data.other_cells(rows),
                data.encoded_columns(split.train),
            )
            for rows in (split.train, split.test)
        )
        labels = (data.labels(split.train), len(data.problem.target.classes))
        timed = data.typical_cells(split.test) if measure else None
        versions = [version(library) for library in self._pretrained.requirements]
        kind = "classify" if len(split.test) else "refit"
        label = f"{kind} {self.candidate}, {split.name}"
        return Step(
            kind, label, _fit, self._pretrained, self.job, versions, inputs, train, *labels, test, timed
        )

    def scorer(self, data: TrainingData, split: Split, trial: Step) -> Call:
        return Call(_scorer, data.problem.inputs.joined(), trial)


@dataclass(frozen=True)
class _Rows:
    documents: Documents
    other_cells: Cells
    columns: tuple[Column, ...]

    def beside(self, of_texts: Features) -> Features:
        return with_columns(of_texts, self.columns, self.other_cells)


def _fit(
    pretrained: Trainable,
    job: _Job,
    versions: list[str],
    inputs: Inputs,
    train: _Rows,
    y: np.ndarray,
    classes: int,
    test: _Rows,
    timed: Cells | None,
) -> Fit:
    """``versions`` is only for the step's key. A fold's encoder is deleted once it has been scored."""
    no_features = Features((np.empty((len(y), 0), np.float32),))
    examples = Examples(y, classes, np.hstack(train.beside(no_features).parts), job.balanced)
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name, "encoder"), work_clock()
        layers, head = fine_tune(pretrained, train.documents.texts, examples, job.settings, job.seed, folder)
        fit = Fit(np.empty((0, classes), np.float32), seconds=work_clock() - start)
        if len(test.documents):
            fit = replace(fit, scores=head.scores(test.beside(layers.features(test.documents))))
        if timed is not None:
            scorer = Scorer(inputs, layers, head, train.columns)
            latency_ms = 1000 * cpu_seconds(lambda: scorer.scores(timed)) / len(timed[0])
            fit = replace(fit, latency_ms=latency_ms, size_mb=saved_size((layers, head)) / 1e6)
        elif len(test.documents):
            return fit
        return replace(fit, kept=(replace(layers, encoder=_kept(folder)), head, train.columns))


def _kept(folder: Path) -> Transformer:
    """The encoder, put beside the pretrained ones and named after its content, as they are."""
    name = f"finetuned-{short_hash(repr([sha256(path) for path in sorted(folder.iterdir())]))}"
    if not is_built(name):
        with atomic(root() / name) as draft:
            shutil.copytree(folder, draft)
    return Transformer(root() / name)


def _scorer(inputs: Inputs, fit: Fit) -> Scorer:
    return Scorer(inputs, *fit.kept)
