"""What programs may rely on. A later release may add to surface.json, and never take away or change.

A line of it stays as it was released. What is added to that line's subject goes under "added", by release.
"""

import inspect
import json
import re
from pathlib import Path

import pandas as pd
import pytest
import yaml
from prefect.utilities.importtools import import_object
from typer.main import get_command

import vectorduel
from vectorduel.classifiers.registry import CLASSIFIERS
from vectorduel.cli.app import app
from vectorduel.data.datasets import DATASETS
from vectorduel.features.embeddings.sources import PRETRAINED, TRAINERS
from vectorduel.features.methods.registry import METHODS
from vectorduel.report.folder import write_results, write_summary
from vectorduel.selection.config import Config
from vectorduel.selection.presets import PRESETS
from vectorduel.selection.search.trials import Failure
from vectorduel.task.audit import audit

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "surface.json").read_text())
SMALL = {"candidates": ["tfidf", "bow"], "classifiers": ["svm"]}


def parameters(function):
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name[0] != "_"]
    return str(inspect.Signature(bare))


def flags(command, name="vectorduel"):
    found = {name: " ".join(option for one in command.params for option in one.opts)}
    for child, inner in getattr(command, "commands", {}).items():
        found |= flags(inner, f"{name} {child}")
    return found


def outputs(result, corpus):
    other = vectorduel.compare(corpus.take(range(90)), **SMALL)
    write_results("out", result.verdict)
    write_summary("out", [result.verdict.comparison, other.verdict.comparison])
    return {
        **{path.name: " ".join(pd.read_csv(path).columns) for path in Path("out").glob("*.csv")},
        **{path.name: " ".join(json.loads(path.read_text())) for path in Path("out").glob("*.json")},
        "inspect --json": " ".join(audit(corpus, 5).as_dict()),
    }


def surface(result, corpus):
    deployments = yaml.safe_load((HERE.parent / "prefect.yaml").read_text())["deployments"]
    names = {"classifiers": CLASSIFIERS, "pretrained": PRETRAINED, "presets": PRESETS, "data": DATASETS}
    return {
        "python": {
            name: "" if name == "InputError" else parameters(getattr(vectorduel, name))
            for name in vectorduel.__all__
        },
        "flags": flags(get_command(app)),
        "config": Config().model_dump(mode="json"),
        "methods": {name: parameters(one.vectorizer) for name, one in METHODS.items()},
        "trainers": {name: parameters(trainer) for name, trainer in TRAINERS.items()},
        "names": {kind: " ".join(known) for kind, known in names.items()},
        "outputs": outputs(result, corpus),
        "deployments": {one["name"]: parameters(import_object(one["entrypoint"]).fn) for one in deployments},
    }


@pytest.fixture(scope="module")
def result(tickets, tmp_path_factory):
    return vectorduel.compare(tickets, holdout=0.2, store=tmp_path_factory.mktemp("store"), **SMALL)


def items(value):
    """The parts of a line: words, or a signature's parameters."""
    if not isinstance(value, str):
        return [json.dumps(value, sort_keys=True)]
    return [item for item in re.split(", " if value.startswith("(") else " ", value.strip("()")) if item]


def test_the_public_surface_is_the_pinned_one(result, tickets):
    for section, lines in surface(result, tickets).items():
        pinned = {name: items(line) for name, line in PINNED[section].items()}
        for name, released in pinned.items():
            now = items(lines[name])
            if section in ("python", "methods", "trainers", "deployments"):  # Positions count too.
                assert now[: len(released)] == released, name
            assert [item for item in now if item in released] == released, name
        for release in PINNED["added"].values():
            for name, line in release.get(section, {}).items():
                pinned[name] = pinned.get(name, []) + items(line)
        assert {name: sorted(items(line)) for name, line in lines.items()} == {
            name: sorted(line) for name, line in pinned.items()
        }


def test_results_and_models_have_the_pinned_attributes(result, tickets):
    objects = {
        "corpus": tickets,
        "result": result,
        "verdict": result.verdict,
        "pairing": result.verdict.recommended,
        "estimate": result.verdict.held_out,
        "failure": Failure("tfidf", "svm", "failed", "why"),
        "model": result.model,
        "explanation": result.model.explain("refund"),
    }
    for release in (PINNED, *PINNED["added"].values()):
        for kind, names in release["attributes"].items():
            assert [name for name in names.split() if not hasattr(objects[kind], name)] == []
