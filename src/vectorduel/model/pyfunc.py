"""What MLflow calls when it loads a saved model. It runs in the model's own copy of the code."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vectorduel.model.answers import column_list
from vectorduel.model.http import read_csv, stop_type_guessing, with_nulls
from vectorduel.model.model import Model
from vectorduel.model.stored import FLAIR, MANIFEST, read_stored
from vectorduel.utils.errors import InputError

OWN_THRESHOLD = -1.0
"""The default of ``min_confidence`` in the signature, which cannot hold None."""
LONGEST_TEXT = 1_000_000
"""The most characters in a text, so that one request cannot take a server's time and memory."""


@dataclass(frozen=True)
class Served:
    """A model behind MLflow's ``predict(data, params)``."""

    model: Model

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Answer a request. The signature names no inputs, or MLflow would drop columns of other names."""
        if isinstance(data, io.StringIO):
            data = read_csv(data)
        if isinstance(data, str | np.ndarray):
            data = np.atleast_1d(np.asarray(data, object))
        cells = self.model.inputs.select(data)
        if (longest := max((len(cell) for column in cells for cell in column), default=0)) > LONGEST_TEXT:
            raise InputError(f"A text has {longest:,} characters, and a served model takes {LONGEST_TEXT:,}.")
        options = dict(params or {})
        if options.get("min_confidence") == OWN_THRESHOLD:
            del options["min_confidence"]
        options["keep"] = column_list(options.get("keep", ""))
        return with_nulls(self.model.predict_table(data, **options))


def _load_pyfunc(data_path: str) -> Served:
    manifest = json.loads(Path(data_path, MANIFEST).read_bytes())
    trusted = [*manifest["skops_types"], FLAIR]  # MLflow is running the folder's own code already.
    model = read_stored(Path(data_path), manifest, trusted)
    model.warm_up()
    stop_type_guessing()
    return Served(model)
