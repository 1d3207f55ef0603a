"""From pretrained weights and labelled texts to a fine-tuned encoder in ONNX, and its head."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vectorduel.classifiers.heads import Linear
from vectorduel.features.embeddings.checkpoints import Checkpoint
from vectorduel.features.embeddings.conversion import transformer_from_checkpoint
from vectorduel.features.embeddings.windows import Splitter
from vectorduel.features.methods.layers_fitted import Layers
from vectorduel.selection.recipes.finetuning.settings import Examples, Settings
from vectorduel.selection.recipes.finetuning.trainable import Trainable
from vectorduel.utils.errors import InputError
from vectorduel.utils.threads import off_the_clock


def fine_tune(
    pretrained: Trainable,
    texts: Sequence[str],
    examples: Examples,
    settings: Settings,
    seed: int,
    folder: Path,
) -> tuple[Layers, Linear]:
    """Train the encoder and a linear head together, and write the encoder in the new ``folder``.

    The head reads the encoder's features, and then the other columns'. Rows without a text are left out.
    """
    with off_the_clock():
        from vectorduel.selection.recipes.finetuning.network import SplitEncoder, best_device
        from vectorduel.selection.recipes.finetuning.training import TrainingLoop

    window = min(pretrained.tokenization.window, settings.max_tokens)
    tokenization = replace(pretrained.tokenization, window=window, limit=None)
    windows = Splitter(pretrained.folder / "tokenizer.json", tokenization).windows(texts)
    rows = [row for row, own in enumerate(windows) if own]
    if len(rows) < 2:
        raise InputError("Fine-tuning needs at least two texts that are not empty.")

    encoder = SplitEncoder(pretrained.folder, len(pretrained.layers), best_device())
    examples = replace(examples, labels=examples.labels[rows], columns=examples.columns[rows])
    training = TrainingLoop(encoder, [windows[row][0] for row in rows], examples, seed)
    training.run(settings)

    with tempfile.TemporaryDirectory() as name:
        trained = Path(name)
        encoder.save(trained / "model.safetensors")
        shutil.copyfile(pretrained.folder / "config.json", trained / "config.json")
        shutil.copyfile(pretrained.folder / "tokenizer.json", trained / "tokenizer.json")
        tuned = transformer_from_checkpoint(Checkpoint(trained, tokenization), layers=True, into=folder)
    mean, scale, weights, bias = training.head.arrays()
    head = Linear(examples.classes, np.arange(examples.classes), weights, bias)
    return Layers(encoder=tuned, mean=mean, scale=scale), head
