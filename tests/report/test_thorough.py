"""The default's verdict on the thorough preset."""

from dataclasses import replace

import pytest

from vectorduel.selection.verdict.verdict import decide


@pytest.mark.parametrize(
    ("encoder", "config", "is_said"),
    [
        ("e5-small", {}, True),
        ("multilingual", {}, False),
        ("e5-small", {"preset": "thorough"}, False),
        ("e5-small", {"candidates": ["layers:e5-small"]}, False),
    ],
)
def test_only_the_default_on_english_texts_names_it(made_up, encoder, config, is_said):
    comparison = made_up(candidates=1, n=600)
    slow = replace(comparison.entries[0], candidate=f"layers:{encoder}", latency_ms=100)  # A minute for all.
    verdict = str(decide(replace(comparison, entries=[slow], config=config)))
    assert ("--preset thorough" in verdict) == is_said
    assert ("about 6 min more on one core, or up to 111" in verdict) == is_said
