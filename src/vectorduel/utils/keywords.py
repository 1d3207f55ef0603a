"""The options as keywords, for editors. Do not edit: ``make options`` writes this."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict


class TextClassifierKeywords(TypedDict, total=False):
    encoding: str | None
    text: str | int | Sequence[str | int] | None
    text_pair: str | int | None
    group: str | int | None
    feature: str | int | Sequence[str | int] | None
    time: str | int | None
    time_format: str | None
    id: str | int | None
    path_separator: str | None
    holdout: float
    sample: int | None
    rename: Mapping[str, str] | None
    unlabelled: Path | str | None
    classes: Path | str | Sequence[Any] | Mapping[Any, Any] | None
    corrections: Path | str | None
    ordered: bool
    order: Sequence[str] | None
    preset: str
    settings: Mapping[str, Mapping[str, bool | int | float | str | None]]
    sweep: Mapping[str, Mapping[str, Sequence[bool | int | float | str | None]]]
    tune: Mapping[str, Mapping[str, Sequence[bool | int | float | str | None]]] | None
    tokenizer: Mapping[str, Any]
    balanced: bool | None
    search: Literal["race", "exhaustive"] | None
    budget: float | None
    curve: bool
    folds: int
    seed: int
    metric: str
    margin: float
    target_precision: float | None
    max_latency: float | None
    max_size: float | None
    price: Sequence[str] | None
    max_cost: float | None
    refit_all: bool
    log_models: Literal["all", "best", "none"]
    store: Path | str | None
    overwrite: bool


class CompareKeywords(TypedDict, total=False):
    encoding: str | None
    text: str | int | Sequence[str | int] | None
    text_pair: str | int | None
    group: str | int | None
    feature: str | int | Sequence[str | int] | None
    time: str | int | None
    time_format: str | None
    id: str | int | None
    multi_label: bool | None
    levels: Sequence[str] | None
    path_separator: str | None
    holdout: float
    sample: int | None
    rename: Mapping[str, str] | None
    classes: Path | str | Sequence[Any] | Mapping[Any, Any] | None
    corrections: Path | str | None
    ordered: bool
    order: Sequence[str] | None
    preset: str
    settings: Mapping[str, Mapping[str, bool | int | float | str | None]]
    sweep: Mapping[str, Mapping[str, Sequence[bool | int | float | str | None]]]
    tune: Mapping[str, Mapping[str, Sequence[bool | int | float | str | None]]] | None
    tokenizer: Mapping[str, Any]
    balanced: bool | None
    search: Literal["race", "exhaustive"] | None
    budget: float | None
    curve: bool
    folds: int
    seed: int
    metric: str
    margin: float
    target_precision: float | None
    max_latency: float | None
    max_size: float | None
    price: Sequence[str] | None
    max_cost: float | None
    refit_all: bool
    log_models: Literal["all", "best", "none"]
    store: Path | str | None
    overwrite: bool


class EvaluateKeywords(TypedDict, total=False):
    encoding: str | None
    text: str | Sequence[str] | None
    text_pair: str | None
    feature: str | Sequence[str] | None
    id: str | None
    label: str | int | None
    rename: Mapping[str, str] | None
    random_labels: bool
