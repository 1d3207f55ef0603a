"""The files of an export, which exist only once the graph has answered as the model does."""

import json
import warnings
from typing import Any

import numpy as np
from onnx import helper

from vectorduel import __version__
from vectorduel.data.cells import cell
from vectorduel.features.columns import as_floats
from vectorduel.features.embeddings.transformer import open_session
from vectorduel.model.exporting import scorers, targets, vectors  # noqa: F401  They register their kinds.
from vectorduel.model.exporting.examples import made_up_rows
from vectorduel.model.exporting.exporters import exported
from vectorduel.model.exporting.graph import cannot_export
from vectorduel.model.exporting.rows import ROWS, Ports
from vectorduel.model.model import Model

FORMAT = 1
_CHECKED, _CHECKED_WITH_AN_ENCODER, _EXAMPLES = 400, 60, 50
_TOLERANCE = 1e-3
"""Of a probability. Sums in another order, and an encoder's rounding to float16, stay well under it."""


def export_files(model: Model) -> dict[str, bytes]:
    """The content of each file, by its name."""
    ports = _build(model)
    content = ports.graph.model.SerializeToString()
    cells = made_up_rows(model, _CHECKED_WITH_AN_ENCODER if ports.tokenizers else _CHECKED)
    rows = list(zip(*cells, strict=True))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Some texts have more than")
        table = model.predict_table(rows, probabilities=True)
    expected = {
        "label": np.array([str(cell(label)) for label in table["prediction"]]),
        "confidence": table["confidence"].to_numpy(),
        "probabilities": table[[f"p:{name}" for name in _classes(model)]].to_numpy(),
        **({"declined": table["declined"].to_numpy()} if model.routing else {}),
    }
    given = _inputs(ports, model.cells(rows))
    _check(model, rows, expected, dict(zip(expected, _run(content, list(expected), given), strict=True)))

    lines = []
    for row in range(_EXAMPLES):
        example = {name: column[row : row + 1].tolist()[0] for name, column in (given | expected).items()}
        for ids, mask in ports.tokens.values():
            length = sum(example[mask.name])
            example |= {name: example[name][:length] for name in (ids.name, mask.name)}
        lines.append(json.dumps({name: None if own != own else own for name, own in example.items()}) + "\n")
    tokenizers = {name: described.encode() for described, name in ports.tokenizers.items()}
    return {"model.onnx": content, "examples.jsonl": "".join(lines).encode(), **tokenizers}


def _classes(model: Model) -> list[str]:
    return list(map(model.schema.labels.name_of, model.classes_))


def _build(model: Model) -> Ports:
    ports, classes = Ports(model.inputs, model.schema), _classes(model)
    graph, order = ports.graph, list(map(model.target.classes.index, classes))
    scores, blank = exported(model.scorer, ports)
    label, confidence, probabilities = exported(model.target, model.calibration, scores, blank, order)
    confidence = confidence.reshape(-1)
    if model.routing:
        least = model.routing.min_confidence
        declined = confidence < (np.inf if least is None else least)
        label = declined.where("", label)
    graph.output("label", label, [ROWS])
    graph.output("confidence", confidence.astype(np.float32), [ROWS])
    graph.output(
        "probabilities", probabilities.op("Gather", order, axis=1).astype(np.float32), [ROWS, len(classes)]
    )
    if model.routing:
        graph.output("declined", declined, [ROWS])
    graph.model.producer_name, graph.model.producer_version = "vectorduel", __version__
    graph.model.doc_string = f"{model.candidate} with {model.classifier}"
    helper.set_model_props(graph.model, {"format": str(FORMAT), "classes": json.dumps(classes)})
    return ports


def _inputs(ports: Ports, cells: Any) -> dict[str, np.ndarray]:
    """What a port of the model would give the graph."""
    from tokenizers import Tokenizer

    given = {
        column.name: np.array(list(map(str, own)), object) if column.dtype == object else as_floats(own)
        for column, own in zip(ports.columns, cells, strict=True)
    }
    for (described, column), (ids, mask) in ports.tokens.items():
        tokenizer = Tokenizer.from_str(described)
        encoded = (tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer).encode_batch(
            cells[column]
        )
        given[ids.name] = np.array([one.ids for one in encoded], np.int64)
        given[mask.name] = np.array([one.attention_mask for one in encoded], np.int64)
    return given


def _run(content: bytes, outputs: list[str], given: dict[str, np.ndarray]) -> list[np.ndarray]:
    try:
        return open_session(content).run(outputs, given)
    except Exception as error:  # ONNX Runtime's errors have no common class.
        raise cannot_export(f"this model, as ONNX Runtime cannot run its graph ({error!s:.300})") from error


def _check(model: Model, rows: list[Any], expected: dict[str, Any], found: dict[str, Any]) -> None:
    """Refuse a graph that answers otherwise. A label may differ only where rounding decides it."""
    gaps = np.abs(expected["probabilities"] - found["probabilities"]).max(axis=1)
    wrong = ~(np.maximum(gaps, np.abs(expected["confidence"] - found["confidence"])) <= _TOLERANCE)
    for row in np.flatnonzero(~wrong & (expected["label"] != found["label"].astype(str))):
        least = model.routing and model.routing.min_confidence
        at_threshold = least is not None and abs(expected["confidence"][row] - least) < 1e-5
        wrong[row] = not (at_threshold or model.target.lead(model.scores([rows[row]]))[0] < 1e-5)
    if wrong.any():
        row = int(wrong.argmax())
        theirs, ours = (
            f"{str(side['label'][row])!r} at {side['confidence'][row]:.4f}" for side in (found, expected)
        )
        raise cannot_export(
            f"this model, as the graph answers otherwise for {wrong.sum()} of {len(rows)} made-up rows. "
            f"For {rows[row]!r:.80} it gives {theirs}, and the model {ours}, with probabilities up to "
            f"{gaps[row]:.4f} apart"
        )
