"""The recipe of an encoder that is fine-tuned together with its head."""

import shutil
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import numpy as np

from vectorduel.engine.steps import Call, Step
from vectorduel.features.columns import Column, with_columns
from vectorduel.features.embeddings.folders import is_built, root, short_hash
from vectorduel.features.embeddings.transformer import Transformer
from vectorduel.features.matrix import Features
from vectorduel.features.text.documents import Documents
from vectorduel.model.scorer import FeatureScorer
from vectorduel.selection.recipes.base import Fit, Recipe
from vectorduel.selection.recipes.costs import TOKENS_A_WORD, Cost, CostByPhase, encoder_seconds
from vectorduel.selection.recipes.data import TrainingData
from vectorduel.selection.recipes.declaration import Declaration
from vectorduel.selection.recipes.finetuning.fitting import fine_tune
from vectorduel.selection.recipes.finetuning.settings import Examples, Settings
from vectorduel.selection.recipes.finetuning.trainable import Trainable, load_trainable
from vectorduel.task.inputs import Cells, Inputs
from vectorduel.task.splits import Split
from vectorduel.utils.files import atomic, sha256
from vectorduel.utils.threads import work_clock


def fine_tuning(declared: Declaration[Settings, str]) -> "FineTuning":
    """Build the recipe of ``finetune:ENCODER``."""
    job = _Job(declared.settings, declared.config.weighs_classes, declared.config.seed)
    return FineTuning(declared.candidate, "linear", declared.flat_settings, declared.argument, job)


@dataclass(frozen=True)
class _Job:
    settings: Settings
    balanced: bool
    seed: int


@dataclass(frozen=True, eq=False)
class FineTuning(Recipe):
    """An encoder trained with its head. A trial is scored by the int8 ONNX encoder that would ship."""

    source: str
    job: _Job

    @cached_property
    def _pretrained(self) -> Trainable:
        return load_trainable(self.source)

    def obstacle(self, data: TrainingData) -> str | None:
        _ = self._pretrained  # It raises Unavailable without the extra, or without the weights.
        return None

    def cost(self, data: TrainingData, split: Split) -> CostByPhase:
        """An epoch on a CPU takes about seven times as long as encoding the texts."""
        settings, texts = self.job.settings, len(split.train)
        words = min(data.words_per_text, settings.max_tokens / TOKENS_A_WORD)
        passes = 7 * settings.batches_and_epochs(texts)[1] * texts + len(split.test)
        weights = 4 * 12 * self._pretrained.layers[-1] * self._pretrained.dim**2
        seconds = 5 + passes * encoder_seconds(self._pretrained, words)
        return {"fitting": Cost(seconds, memory=10**9 + 10 * weights)}

    def estimated_latency_ms(self, data: TrainingData) -> float:
        words = data.problem.inputs.texts_a_row * data.words_per_text
        return 1000 * encoder_seconds(
            self._pretrained, min(words, self.job.settings.max_tokens / TOKENS_A_WORD)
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
    """Fine-tune on one split. ``versions`` only enters the step's key. A fold's encoder is not kept."""
    no_features = Features((np.empty((len(y), 0), np.float32),))
    examples = Examples(y, classes, np.hstack(train.beside(no_features).parts), job.balanced)
    with tempfile.TemporaryDirectory() as name:
        folder, start = Path(name, "encoder"), work_clock()
        layers, head = fine_tune(pretrained, train.documents.texts, examples, job.settings, job.seed, folder)
        fit = Fit(np.empty((0, classes), np.float32), Cost(work_clock() - start))
        if len(test.documents):
            fit = replace(fit, scores=head.scores(test.beside(layers.features(test.documents))))
        if timed is not None:
            fit = fit.measured(FeatureScorer(inputs, layers, head, train.columns), timed)
        elif len(test.documents):
            return fit
        return replace(fit, kept=(replace(layers, encoder=_kept(folder)), head, train.columns))


def _kept(folder: Path) -> Transformer:
    """Store the encoder beside the pretrained ones, under a hash of its content."""
    name = f"finetuned-{short_hash(repr([sha256(path) for path in sorted(folder.iterdir())]))}"
    if not is_built(name):
        with atomic(root() / name) as draft:
            shutil.copytree(folder, draft)
    return Transformer(root() / name)


def _scorer(inputs: Inputs, fit: Fit) -> FeatureScorer:
    return FeatureScorer(inputs, *fit.kept)
