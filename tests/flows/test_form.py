"""What someone sees who starts a run from Prefect's form."""

import json
import re

import pytest
from prefect.exceptions import ParameterTypeError

from vectorduel.api.options import EvaluateOptions, PredictOptions
from vectorduel.flows.compare import compare_flow
from vectorduel.flows.monitor import monitor_flow
from vectorduel.flows.predict import predict_flow
from vectorduel.selection.config import Config
from vectorduel.selection.presets import PRESETS
from vectorduel.task.metrics import METRICS

FIELDS = compare_flow.parameters.definitions["Config"]["properties"]


def test_preset_and_metric_are_choices():
    assert FIELDS["preset"]["enum"] == list(PRESETS) and FIELDS["metric"]["enum"] == ["auto", *METRICS]


@pytest.mark.parametrize("name", ["candidates", "classifiers", "settings", "sweep", "tune"])
def test_a_hint_can_be_pasted(name):
    hint = re.search(r"[\[{].*[\]}]", FIELDS[name]["description"])[0]
    assert getattr(Config(**{name: json.loads(hint)}), name) == json.loads(hint)


@pytest.mark.parametrize(
    ("flow", "options"), [(predict_flow, PredictOptions), (monitor_flow, EvaluateOptions)]
)
def test_a_form_has_each_option_with_its_help(flow, options):
    form = flow.parameters.properties
    assert all(form[name]["description"] == field.description for name, field in options.model_fields.items())


def test_a_forms_values_are_checked():
    given = {"model": "results", "data": "new.csv"}
    assert predict_flow.validate_parameters(given | {"top": "2"})["top"] == 2
    with pytest.raises(ParameterTypeError, match="top"):
        predict_flow.validate_parameters(given | {"top": "two"})
