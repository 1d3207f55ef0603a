"""The settings of a comparison. One model serves the CLI, ``params.yaml``, deployments and ``compare``."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from vectorduel.data.corpus import Corpus
from vectorduel.data.reading import read_corpus, with_test_rows
from vectorduel.features.methods.names import split_names
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.selection.presets import PRESETS
from vectorduel.task.label_metrics import METRICS
from vectorduel.utils.errors import InputError, unknown


def _number_if_it_is_one(value: Any) -> Any:
    """PyYAML reads ``1e-3`` as a string."""
    return float(value) if isinstance(value, str) and re.fullmatch(r"[\d.]*\d[eE][-+]?\d+", value) else value


Value = Annotated[bool | int | float | str | None, AfterValidator(_number_if_it_is_one)]


class TokenizerConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    lowercase: bool = True
    stop_words: str | None = Field(default=None, description="A language, such as english or german.")
    stem: str | None = Field(default=None, description="A Snowball language, or porter.")
    min_length: int = Field(default=1, ge=1, description="Shorter words are dropped.")

    def build(self) -> Tokenizer:
        return Tokenizer(**self.model_dump())


class Config(BaseModel):
    """What to compare, and how."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    preset: str = Field(
        default="standard", description="How much to try.", json_schema_extra={"enum": list(PRESETS)}
    )
    candidates: list[str] | None = Field(
        default=None, min_length=1, description='In place of those of the preset: ["tfidf", "vlac:word2vec"]'
    )
    classifiers: list[str] | None = Field(
        default=None, min_length=1, description='In place of those of the preset: ["svm", "logreg"]'
    )
    settings: dict[str, dict[str, Value]] = Field(
        default_factory=dict, description='By method, trainer or classifier: {"vlac": {"n_concepts": 10}}'
    )
    sweep: dict[str, dict[str, list[Value]]] = Field(
        default_factory=dict,
        description='Each value gets a row of the leaderboard: {"vlac": {"n_concepts": [10, 30]}}',
    )
    tune: dict[str, dict[str, list[Value]]] | None = Field(
        default=None, description='One value is chosen inside each training fold: {"svm": {"C": [0.1, 1]}}'
    )
    tokenizer: TokenizerConfig = TokenizerConfig()
    balanced: bool = Field(default=True, description="Weigh each class by the inverse of its size.")

    search: Literal["race", "exhaustive"] | None = Field(
        default=None, description="A preset races. Named candidates and sweeps are exhaustive."
    )
    budget: float | None = Field(default=None, gt=0, description="Seconds, for the whole comparison.")
    curve: bool = Field(default=False, description="Draw learning curves, and forecast twice the labels.")

    folds: int = Field(default=5, ge=2, le=100)
    seed: int = Field(default=0, ge=0, lt=2**31)
    metric: str = Field(
        default="macro_f1",
        description="What ranks the leaderboard and guides tuning.",
        json_schema_extra={"enum": list(METRICS)},
    )
    sample: int | None = Field(default=None, ge=2, description="Train on only this many rows.")
    holdout: float = Field(
        default=0, ge=0, lt=1, description="The share to hold out, if the data has no split."
    )
    refit_all: bool = Field(
        default=False, description="Learn from the held-out rows too, once they are scored."
    )

    margin: float = Field(
        default=0.01, ge=0, le=1, description="Recommend the cheapest within this of the best."
    )
    max_latency: float | None = Field(default=None, gt=0, description="Milliseconds a text.")
    max_size: float | None = Field(default=None, gt=0, description="Megabytes.")
    log_models: Literal["all", "best", "none"] = Field(
        default="best", description="Which models go to MLflow."
    )

    text: str | int | list[str | int] | None = Field(
        default=None, description="The column of texts, or several."
    )
    label: str | int | list[str | int] | None = Field(
        default=None, description="The column of labels, or one for each class."
    )
    text_pair: str | int | None = Field(default=None, description="The column of second texts.")
    group: str | int | None = Field(default=None, description="Rows with one value here stay in one fold.")
    feature: str | int | list[str | int] | None = Field(
        default=None, description="Columns of categories or numbers."
    )
    time: str | int | None = Field(default=None, description="A column of dates: train on the past only.")
    multi_label: bool | None = Field(default=None, description="Whether a cell may hold several labels.")
    encoding: str | None = None
    test: str | None = Field(default=None, description="A file of held-out rows.")
    store: str | None = Field(default=None, description="The cache of steps: a folder or an fsspec URL.")

    @field_validator("preset", "metric")
    @classmethod
    def _known(cls, value: str, info: Any) -> str:
        known = PRESETS if info.field_name == "preset" else METRICS
        if (name := value.strip().lower()) not in known:
            raise unknown(info.field_name, value, known)
        return name

    @field_validator("candidates", "classifiers", mode="before")
    @classmethod
    def _listed(cls, value: Any) -> Any:
        return split_names(value) if isinstance(value, str) else value

    @field_validator("test", "store", mode="before")
    @classmethod
    def _spelt_out(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value

    @property
    def races(self) -> bool:
        """Whether a pairing is stopped once it is unlikely to be recommended."""
        return self.search == "race" if self.search else not (self.candidates or self.sweep)

    def shareable(self) -> dict[str, Any]:
        """The settings that repeat a run. The store changes no result, and its URL may hold a password."""
        return self.model_dump(mode="json", exclude_none=True, exclude={"store"})

    def read(self, source: Any, test: Any = None) -> Corpus:
        """The labelled texts of ``source``, with those of ``test``. A corpus has been read already."""
        test = self.test if test is None else test
        keys = ("text", "label", "text_pair", "group", "feature", "time", "multi_label", "encoding")
        if not isinstance(source, Corpus):
            return read_corpus(source, test=test, **{key: getattr(self, key) for key in keys})
        held = {"group": source.groups, "feature": source.features, "time": source.times}
        for key, column in held.items():
            if getattr(self, key) is not None and column is None:
                raise InputError(f"This corpus was read without {key}s. Give {key}= to read_corpus.")
        if test is None:
            return source
        label = ",".join(map(str, self.label)) if isinstance(self.label, list) else self.label
        return with_test_rows(source, test, self.encoding, self.text, label, self.text_pair)


def load_config(file: Path | str | None = None, **overrides: Any) -> Config:
    """The settings in a YAML ``file``, under those of ``overrides`` that are not None."""
    try:
        return Config.model_validate(_given(read_settings(file)) | _given(overrides))
    except ValidationError as error:
        problems = {problem["loc"][:3]: problem for problem in reversed(error.errors())}
        raise InputError("\n".join(map(_sentence, reversed(problems.values())))) from None


def read_settings(file: Path | str | None) -> dict[str, Any]:
    """The keys of a YAML file, or none without a file."""
    try:
        content = yaml.safe_load(Path(file).read_bytes()) if file else None
    except OSError as error:
        raise InputError(f"Cannot read the config {file}: {error.strerror}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file} is not valid YAML: {error}") from error
    if content is not None and not isinstance(content, dict):
        raise InputError(f"{file} must hold settings, one a line, such as 'folds: 5'.")
    return content or {}


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _sentence(problem: Any) -> str:
    where = problem["loc"]
    if problem["type"] == "extra_forbidden":
        model = TokenizerConfig if len(where) > 1 else Config
        return str(unknown("setting", str(where[-1]), model.model_fields))
    if problem["type"] == "value_error":
        return str(problem["ctx"]["error"])
    key = ".".join(
        map(str, where[: 1 if where[0] in ("text", "label", "text_pair", "group", "feature", "time") else 3])
    )
    return f"Bad value for {key} ({problem['input']!r:.60}): {problem['msg']}."
