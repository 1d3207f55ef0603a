"""What fine-tuning is given: the examples, and the settings of ``finetune(...)``."""

import math
from dataclasses import dataclass

import numpy as np

from vectorduel.utils.errors import InputError

_EPOCHS = 3
_MOST_EPOCHS = 5
_LEAST_STEPS = 20
_RATE_TIMES_WIDTH = 384 * 1e-4


@dataclass(frozen=True)
class Examples:
    """All that training knows of its rows, besides their texts."""

    labels: np.ndarray
    """Class positions, or a 0/1 matrix where a text may have several."""
    classes: int
    columns: np.ndarray
    """The features of the columns that are not texts. There may be none."""
    balanced: bool = True


@dataclass(frozen=True)
class Settings:
    """The settings of fine-tuning. ``None`` is worked out from the size of the data or the encoder."""

    epochs: int | None = None
    learning_rate: float | None = None
    max_tokens: int = 256
    """The rest of a longer text is not read, in training or afterwards."""

    def __post_init__(self) -> None:
        if self.epochs is not None and (type(self.epochs) is not int or self.epochs < 1):
            raise InputError(f"epochs must be a whole number from 1, not {self.epochs!r}.")
        if type(self.max_tokens) is not int or self.max_tokens < 16:
            raise InputError(f"max_tokens must be a whole number from 16, not {self.max_tokens!r}.")
        rate = self.learning_rate
        if rate is not None and not (isinstance(rate, float) and 0 < rate < 1):
            raise InputError(f"learning_rate must be between 0 and 1, such as 0.0001, not {rate!r}.")

    def batches_and_epochs(self, texts: int) -> tuple[int, int]:
        """Count the batches and epochs. Few texts get smaller batches and more epochs, for enough steps."""
        batch_size = 8 if texts < 256 else 16 if texts < 2048 else 32
        batches = math.ceil(texts / batch_size)
        return batches, self.epochs or min(_MOST_EPOCHS, max(_EPOCHS, math.ceil(_LEAST_STEPS / batches)))

    def rate(self, width: int) -> float:
        """The learning rate. Adam moves all weights alike, so a wider encoder needs a lower one."""
        return self.learning_rate or _RATE_TIMES_WIDTH / width
