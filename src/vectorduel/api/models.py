"""Loading a saved model. For a folder, this imports neither scikit-learn nor MLflow."""

from collections.abc import Collection
from pathlib import Path

from vectorduel.model.loading import is_uri, read_model
from vectorduel.model.model import Model


def load_model(source: str | Path, *, trusted: Collection[str] = ()) -> Model:
    """Load a model that ``compare`` saved, with this release or an earlier one.

    Parameters
    ----------
    source
        A results folder, the model folder in it, or a URI such as ``models:/NAME@champion``.
        A damaged model is refused.
    trusted
        The names of your own classes or functions that the model holds, and ``flair`` for a Flair
        checkpoint. Without them it is refused, and the error lists them.

    Examples
    --------
    >>> from vectorduel import load_model
    >>> load_model("results").predict(["refund my invoice"]).tolist()
    ['billing']
    """
    if is_uri(str(source)):
        from vectorduel.tracking.uris import model_at_uri

        return model_at_uri(str(source), trusted)
    return read_model(Path(source).expanduser(), trusted)
