import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from vectorduel.selection.recipes.costs import measured_cost
from vectorduel.selection.verdict.verdict import decide
from vectorduel.utils.threads import charged_to_caller, off_the_clock, work_clock


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def test_one_huge_text_is_never_among_those_that_are_timed(planned, tickets):
    corpus = replace(tickets, texts=["word " * 10_000, *tickets.texts[1:]])
    (timed,) = planned(corpus, candidates=["tfidf"]).plan.data.typical_cells(np.arange(120)).value
    assert len(timed) == 100 and max(map(len, timed)) < 100


def test_no_timing_chooses_among_tied_models(planned, tickets):
    long = replace(tickets, texts=[f"{text} " * 10 for text in tickets.texts])
    comparison = planned(long, candidates=["chars", "tfidf"], classifiers=["svm"], margin=1).run()
    for timings in (0.01, 9.0), (9.0, 0.01):
        timed = [replace(one, latency_ms=ms) for one, ms in zip(comparison.entries, timings, strict=True)]
        assert decide(replace(comparison, entries=timed)).recommended.candidate == "tfidf"


def test_the_clock_counts_helping_threads_and_not_waiting_or_compiling():
    start = work_clock()
    helper = threading.Thread(target=charged_to_caller(spin), args=[0.05])
    helper.start()
    helper.join()
    time.sleep(0.1)
    with off_the_clock():
        spin(0.1)
    assert 0.05 <= work_clock() - start < 0.1


def test_a_clock_with_the_coarse_ticks_of_windows_gives_no_zero(monkeypatch):
    runs = []
    monkeypatch.setattr(time, "thread_time", lambda: len(runs) * 0.0001 // 0.015625 * 0.015625)
    assert measured_cost(lambda: runs.append(1)).cpu_seconds == pytest.approx(0.0001, rel=0.01)
