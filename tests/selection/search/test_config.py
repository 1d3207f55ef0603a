from pathlib import Path

import pytest
import yaml

from vectorduel import InputError
from vectorduel.selection.config import load_config


def test_flags_override_the_file_and_the_dump_repeats_the_config():
    Path("a.yaml").write_text("\ufefffolds: 3\nseed: 4\npreset: Quick\ntune:\nsweep: {svm: {C: [1e-3, 1]}}\n")
    config = load_config("a.yaml", folds=4, seed=None)
    assert (config.folds, config.seed, config.preset) == (4, 4, "quick")
    assert config.sweep == {"svm": {"C": [0.001, 1]}}
    Path("b.yaml").write_text(yaml.safe_dump(config.model_dump(mode="json")))
    assert load_config("b.yaml") == config


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "Cannot read the config"), ("folds: [", "not valid YAML"), ("- 1", "must hold settings")],
)
def test_a_bad_file_is_refused(content, message):
    if content:
        Path("a.yaml").write_text(content)
    with pytest.raises(InputError, match=message):
        load_config("a.yaml")
