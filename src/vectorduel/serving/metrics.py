"""What a server counts for Prometheus."""

import collections
import os

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

from vectorduel.model.answers import Answers

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"vectorduel_{name}", meaning, labels, registry=registry)

        self.requests = counter("requests", "Requests.", "path", "status")
        self.faults = counter("faults", "Failures to follow the registry, or to write the log.", "kind")
        self._rows = counter("rows", "Rows that were scored.", "version")
        self._declined = counter("declined", "Rows under a threshold.", "version")
        self._confidence = counter("confidence", "The sum of the rows' confidence.", "version")
        self._predictions = counter("predictions", "Rows that were given a class.", "version", "prediction")
        self.seconds = Histogram(
            "vectorduel_request_seconds", "The time to answer.", ["path"], registry=registry, buckets=_SECONDS
        )

    def count(self, version: str, answers: Answers) -> None:
        declined = answers.declined
        self._rows.labels(version).inc(len(declined))
        self._declined.labels(version).inc(int(declined.sum()))
        self._confidence.labels(version).inc(float(answers.confidence.sum()))
        rows, classes = np.nonzero(answers.target.flags(answers.encoded) & ~declined[:, None])
        given = answers.target.paths()[classes, answers.depth[rows] - 1]
        for name, count in collections.Counter(given.tolist()).items():
            self._predictions.labels(version, name).inc(count)

    def as_text(self) -> bytes:
        """The counts of all workers."""
        if "PROMETHEUS_MULTIPROC_DIR" not in os.environ:
            return generate_latest(self._registry)
        multiprocess.MultiProcessCollector(registry := CollectorRegistry())
        return generate_latest(registry)
