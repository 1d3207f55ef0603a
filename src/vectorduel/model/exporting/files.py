"""The files of an export, which exist only once the graph has answered as the model does."""

import json
import re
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
from vectorduel.model.exporting.graph import Value, cannot_export
from vectorduel.model.exporting.rows import ROWS, Ports
from vectorduel.model.model import Model

FORMAT = 1
_CHECKED, _CHECKED_WITH_AN_ENCODER, _EXAMPLES = 400, 60, 50
_FURTHER_OUTPUTS = r"level_\d+_confidence|declined|partial"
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
        **{name: table[name].to_numpy() for name in table if re.fullmatch(_FURTHER_OUTPUTS, name)},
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
    if hosted := model.scorer.hosted_models:
        raise cannot_export(f"the hosted model {hosted[0]}")
    ports, classes = Ports(model.inputs, model.schema), _classes(model)
    graph, order = ports.graph, list(map(model.target.classes.index, classes))
    scores, blank = exported(model.scorer, ports)
    label, confidence, probabilities = exported(model.target, model.calibration, scores, blank, order)
    threshold = model.routing.min_confidence if model.routing else 0.0
    least = np.inf if threshold is None else threshold
    further: dict[str, Value] = {}
    if model.target.depth > 1:
        label, confidence, further = _deepest_sure_level(model, label, confidence, least)
    confidence = confidence.reshape(-1)
    if model.routing:
        further["declined"] = confidence < least
        label = further["declined"].where("", label)
    graph.output("label", label, [ROWS])
    graph.output("confidence", confidence.astype(np.float32), [ROWS])
    if order != sorted(order):
        probabilities = probabilities.op("Gather", order, axis=1)
    graph.output("probabilities", probabilities.astype(np.float32), [ROWS, len(classes)])
    for name, value in further.items():
        graph.output(name, value, [ROWS])
    graph.model.producer_name, graph.model.producer_version = "vectorduel", __version__
    graph.model.doc_string = f"{model.candidate} with {model.classifier}"
    helper.set_model_props(graph.model, {"format": str(FORMAT), "classes": json.dumps(classes)})
    return ports


def _deepest_sure_level(
    model: Model, paths: Value, by_level: Value, least: float
) -> tuple[Value, Value, dict[str, Value]]:
    """The label, the confidence and the further outputs of a tree, as ``Answers`` gives them."""
    further = {
        f"level_{level + 1}_confidence": by_level.op("Gather", level, axis=1).astype(np.float32)
        for level in range(model.target.depth)
    }
    depth = (by_level >= least).astype(np.int64).sum()
    if model.routing:
        further["partial"] = ((depth > 0) & (depth < model.target.depth)).reshape(-1)
    label, confidence = (own.op("GatherElements", depth - 1, axis=1) for own in (paths, by_level))
    return label.reshape(-1), confidence, further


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
    confidences = [name for name in expected if name.endswith("_confidence")] or ["confidence"]
    off = np.max([gaps, *(np.abs(expected[name] - found[name]) for name in confidences)], axis=0)
    wrong = ~(off <= _TOLERANCE)
    for row in np.flatnonzero(~wrong & (expected["label"] != found["label"].astype(str))):
        least = model.routing and model.routing.min_confidence
        at_threshold = least is not None and any(
            abs(expected[name][row] - least) < 1e-5 for name in confidences
        )
        wrong[row] = not (at_threshold or model.target.lead(model.scores([rows[row]]))[0] < 1e-5)
    if wrong.any():
        row = wrong.argmax()
        theirs, ours = (
            f"{str(side['label'][row])!r} at {side['confidence'][row]:.4f}" for side in (found, expected)
        )
        raise cannot_export(
            f"this model, as the graph answers otherwise for {wrong.sum()} of {len(rows)} made-up rows. "
            f"For {rows[row]!r:.80} it gives {theirs}, and the model {ours}, with probabilities up to "
            f"{gaps[row]:.4f} apart"
        )
