"""What someone sees who starts a run from Prefect's form."""

import json
import re

import pytest

from vectorduel.flows.compare import compare_flow, retrain_flow
from vectorduel.flows.study import study_flow
from vectorduel.selection.config import Config
from vectorduel.selection.presets import PRESETS
from vectorduel.task.label_metrics import METRICS
from vectorduel.utils.errors import InputError

FIELDS = compare_flow.parameters.definitions["Config"]["properties"]


def test_preset_and_metric_are_choices():
    assert FIELDS["preset"]["enum"] == list(PRESETS) and FIELDS["metric"]["enum"] == list(METRICS)


@pytest.mark.parametrize("name", ["candidates", "classifiers", "settings", "sweep", "tune"])
def test_a_hint_can_be_pasted(name):
    hint = re.search(r"[\[{].*[\]}]", FIELDS[name]["description"])[0]
    assert getattr(Config(**{name: json.loads(hint)}), name) == json.loads(hint)


def test_errors_name_the_forms_fields(tickets_csv):
    with pytest.raises(InputError, match=r"^`register_as` and `config\.test` need a single data set"):
        compare_flow.fn(["a.csv", "b.csv"], register_as="router")
    with pytest.raises(InputError, match="Choose another `out`"):
        retrain_flow.fn(str(tickets_csv), "router", Config(candidates=["tfidf"]), out=str(tickets_csv))
    with pytest.raises(InputError, match="in a `config` file"):
        study_flow.fn("vlac", folder="corpora")
