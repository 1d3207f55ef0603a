"""What programs may rely on: the names that the docs show. A release may add to them, and keeps these."""

import ast
import doctest
import inspect
import json
import re
import shutil
from collections import Counter
from itertools import takewhile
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
        "deployments": {
            one["name"]: " ".join(import_object(one["entrypoint"]).parameters.properties)
            for one in deployments
        },
    }


@pytest.fixture(scope="module")
def result(tickets, tmp_path_factory):
    return vectorduel.compare(tickets, holdout=0.2, store=tmp_path_factory.mktemp("store"), **SMALL)


def items(value):
    """The parts of a line: words, or a signature's parameters."""
    if not isinstance(value, str):
        return [json.dumps(value, sort_keys=True)]
    return [item for item in re.split(", " if value.startswith("(") else " ", value.strip("()")) if item]


def positional(signature):
    return list(takewhile(lambda item: not item.startswith("*"), items(signature)))


def test_the_pinned_surface_is_still_there(result, tickets):
    for section, lines in surface(result, tickets).items():
        for name, released in PINNED[section].items():
            assert set(items(released)) <= set(items(lines[name])), name
            if section in ("python", "methods", "trainers"):
                assert positional(lines[name])[: len(positional(released))] == positional(released), name


def test_an_option_is_a_keyword_with_help_and_a_flag():
    keywords = inspect.signature(vectorduel.compare).parameters
    assert set(keywords) == {"corpus", *Config.model_fields}
    assert keywords["folds"].default == 5 and "Folds of the cross-validation." in vectorduel.compare.__doc__
    offered = flags(get_command(app))["vectorduel compare"].split()
    without = {name for name in Config.model_fields if f"--{name.replace('_', '-')}" not in offered}
    assert without == {"settings", "sweep", "tune", "tokenizer"}


def test_results_and_models_have_the_pinned_attributes(result, tickets):
    objects = {
        "corpus": tickets,
        "result": result,
        "verdict": result.verdict,
        "estimate": result.verdict.held_out,
        "failure": Failure("tfidf", "svm", "failed", "why"),
        "model": result.model,
        "explanation": result.model.explain("refund"),
    }
    for kind, names in PINNED["attributes"].items():
        assert [name for name in names.split() if not hasattr(objects[kind], name)] == []


@pytest.fixture(scope="module")
def examples_folder(result, tickets_csv, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    shutil.copy(tickets_csv, folder)
    result.save(folder / "results")
    return folder


@pytest.mark.parametrize("name", vectorduel.__all__)
def test_a_public_name_has_an_example_that_runs(name, examples_folder, monkeypatch):
    monkeypatch.chdir(examples_folder)
    docstring = inspect.getdoc(getattr(vectorduel, name))
    example = doctest.DocTestParser().get_doctest(
        docstring, {name: getattr(vectorduel, name)}, name, None, None
    )
    failed, tried = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example)
    assert tried and not failed


def test_no_public_class_name_is_defined_twice():
    files = [*(HERE.parent / "src").rglob("*.py"), *(HERE.parent / "flows").glob("*.py")]
    nodes = (node for file in files for node in ast.parse(file.read_bytes()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef) and node.name[0] != "_")
    assert [name for name, count in names.items() if count > 1] == []
