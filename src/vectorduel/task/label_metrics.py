"""The names of the metrics, as the config imports them."""

from vectorduel.task.metrics import METRICS

__all__ = ["METRICS"]
