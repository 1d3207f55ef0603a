"""Exporting a model to ONNX."""

from pathlib import Path

from vectorduel.api.models import load_model
from vectorduel.api.predicting import check_output
from vectorduel.model.exporting.files import export_files
from vectorduel.model.exporting.rows import TOKENIZER_FILES
from vectorduel.model.model import Model
from vectorduel.utils.output import Contents, replacing

# Every export has checksums, so the mark of one without them is a path that cannot exist.
EXPORT = Contents(names=("model.onnx", "examples.jsonl", *TOKENIZER_FILES), old_mark="model.onnx/none")


def export(model: Model | str | Path, out: str | Path, *, overwrite: bool = False) -> Path:
    """Write a model as one ONNX graph, from raw text to ``label``, ``confidence`` and ``probabilities``.

    The graph is first checked against the model. A model that has no such graph, or whose graph answers
    otherwise, is refused with an ``InputError``, and nothing is written.

    Parameters
    ----------
    model
        A model, or what ``load_model`` takes.
    out
        The folder for ``model.onnx``, ``examples.jsonl`` and an encoder's ``tokenizer.json``. It is returned.
    overwrite
        Replace files that vectorduel did not write, or that were edited.

    Examples
    --------
    >>> import onnxruntime
    >>> from vectorduel import export
    >>> session = onnxruntime.InferenceSession(export("results", "portable") / "model.onnx")
    >>> session.run(["label"], {"text": ["refund my invoice"]})[0].tolist()
    ['billing']
    """
    out = Path(out).expanduser()
    if not isinstance(model, Model):
        check_output(out / EXPORT.names[0], model, None, overwrite=True)
        model = load_model(model)
    files = export_files(model)
    with replacing(out, EXPORT, overwrite) as new:
        for name, content in files.items():
            (new / name).write_bytes(content)
    return out
