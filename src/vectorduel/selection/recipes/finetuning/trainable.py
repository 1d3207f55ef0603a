"""The pretrained weights that fine-tuning starts from."""

from dataclasses import asdict
from pathlib import Path
from shutil import copyfile
from typing import Any

from vectorduel.features.embeddings.base import Pretrained
from vectorduel.features.embeddings.checkpoints import SAFETENSORS
from vectorduel.features.embeddings.conversion import can_be_built, transformer_from_checkpoint
from vectorduel.features.embeddings.folders import converted, manifest
from vectorduel.features.embeddings.sources import load_checkpoint
from vectorduel.features.embeddings.windows import Tokenization
from vectorduel.utils.errors import Unavailable, require_extra


class Trainable(Pretrained):
    """A folder with ``config.json``, safetensors weights and ``tokenizer.json``."""

    @property
    def requirements(self) -> tuple[str, ...]:
        return "torch", "transformers"

    @property
    def dim(self) -> int:
        return manifest(self.folder)["dim"]

    @property
    def layers(self) -> list[int]:
        """The numbers of the layers that the head reads."""
        return manifest(self.folder)["layers"]

    @property
    def tokenization(self) -> Tokenization:
        return Tokenization.of(manifest(self.folder))


def load_trainable(source: str) -> Trainable:
    """Load the weights of a named encoder, a folder, or OWNER/NAME on the hub."""
    for module in ("torch", "transformers"):
        require_extra(module, "finetune")
    checkpoint = load_checkpoint(source)
    if not can_be_built(checkpoint):
        raise Unavailable(
            "Fine-tuning needs the safetensors weights of a BERT, DistilBERT, RoBERTa, XLM-R or MPNet model. "
            f"Use {source} frozen, with layers or mean."
        )
    frozen = transformer_from_checkpoint(checkpoint, layers=True)
    paths = [checkpoint.folder / "config.json", frozen.folder / "tokenizer.json", *checkpoint.weight_files()]
    files = {path.name: path for path in (*paths, checkpoint.first(SAFETENSORS)) if path}
    described = {"dim": frozen.dim, "layers": frozen.layers, **asdict(checkpoint.tokenization)}

    def write(folder: Path) -> dict[str, Any]:
        for name, path in files.items():
            copyfile(path, folder / name)
        return described

    return Trainable(converted("trainable", files, write, described))
