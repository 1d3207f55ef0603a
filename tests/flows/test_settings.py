"""A deployment's form over its config file."""

from pathlib import Path

import pytest

from vectorduel.flows.compare import _settings
from vectorduel.selection.config import Config


@pytest.mark.parametrize(
    ("file", "form", "metric"),
    [
        ("metric: accuracy", None, "accuracy"),
        ("metric: accuracy", {"metric": "auto", "folds": 3}, "accuracy"),
        ("metric: accuracy", {"metric": "macro_f1"}, "macro_f1"),
        ("ordered: true", {"metric": "auto"}, "mae"),
    ],
)
def test_the_files_metric_holds_unless_the_form_names_another(file, form, metric):
    Path("params.yaml").write_text(file)
    assert _settings(form and Config(**form), "params.yaml").metric == metric
