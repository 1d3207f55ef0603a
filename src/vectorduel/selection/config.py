"""The settings of a comparison, for the command, a config file, the deployments and ``compare``.

``--help`` reads this module, so what is slow to import is imported where it is used.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from vectorduel.data.options import NAMES, READING, ReadOptions
from vectorduel.features.methods.names import hide_secrets, split_names
from vectorduel.utils.credentials import hide
from vectorduel.utils.errors import InputError, unknown
from vectorduel.utils.options import Flag, Options
from vectorduel.utils.renames import Renames

if TYPE_CHECKING:
    from vectorduel.data.corpus import Corpus
    from vectorduel.data.readers.sources import Source
    from vectorduel.features.text.tokenizer import Tokenizer

WHAT, CHOOSING = "What to compare", "Choosing a model"


def _number_if_it_is_one(value: object) -> object:
    """PyYAML reads ``1e-3`` as a string."""
    return float(value) if isinstance(value, str) and re.fullmatch(r"[\d.]*\d[eE][-+]?\d+", value) else value


Value = Annotated[bool | int | float | str | None, AfterValidator(_number_if_it_is_one)]


def _price(text: str) -> tuple[str, tuple[float, float]]:
    """The model, and its prices for input and for output."""
    if not (found := re.fullmatch(r"\s*(.*\S)\s*=\s*(\d*\.?\d+)\s*(?:/\s*(\d*\.?\d+)\s*)?", text)):
        raise InputError(f"Cannot read the price {text!r}. Write MODEL=INPUT/OUTPUT, such as chat=0.15/0.6.")
    return found[1], (float(found[2]), float(found[3] or 0))


def _as_prices(value: object) -> object:
    """One price, a list of them, or a mapping from models to prices."""
    if isinstance(value, Mapping):
        value = [f"{model}={price}" for model, price in value.items()]
    listed = [value] if isinstance(value, str) else value
    for text in listed if isinstance(listed, list | tuple) else ():
        _price(str(text))
    return listed


PRICES = BeforeValidator(_as_prices)


def _choices(option: str) -> Collection[str]:
    """The names that ``preset`` or ``metric`` may have."""
    from vectorduel.selection.presets import PRESETS
    from vectorduel.task.metrics import METRICS

    return PRESETS if option == "preset" else ["auto", *METRICS]


def _one_of(option: str, default: str) -> Any:
    """A field whose choices are a menu in a deployment's form."""
    return Field(default=default, json_schema_extra=lambda schema: schema.update(enum=list(_choices(option))))


class TokenizerConfig(Options):
    """How texts are split into words."""

    lowercase: bool = True
    stop_words: str | None = None
    """A language, such as english or german."""
    stem: str | None = None
    """A Snowball language, or porter."""
    min_length: int = Field(default=1, ge=1)
    """Shorter words are dropped."""

    def build(self) -> "Tokenizer":
        from vectorduel.features.text.tokenizer import Tokenizer

        return Tokenizer(**self.model_dump())


class Config(ReadOptions):
    """What to compare, and how."""

    holdout: Annotated[float, Flag("SHARE", READING)] = Field(default=0, ge=0, lt=1)
    """The share of rows to hold out, where the data has no split of its own. With dates, the latest."""
    sample: Annotated[int | None, Flag("N", READING)] = Field(default=None, ge=2)
    """Train on only this many rows, drawn from every class. Held-out rows all stay."""
    rename: Annotated[Renames, Flag("OLD=NEW", READING, repeat=True)] = None
    """Rename a class, or merge it into another."""
    unlabelled: Annotated[str | None, Flag("DATA", READING)] = None
    """Texts without labels, on which the best slow model teaches a fast student."""
    classes: Annotated[
        str | list[Any] | dict[Any, Any] | None,
        Flag("FILE", READING, help="The classes' names, with any descriptions. No labels are then needed."),
    ] = None
    """A file of class names, or {"billing": "charges and refunds", "login": null}. It needs no labels."""
    corrections: Annotated[str | None, Flag("FILE", READING)] = None
    """Labels that replace the data's, by id or row, such as a reviewed copy of likely_wrong.csv."""
    ordered: Annotated[bool, Flag(panel=READING)] = False
    """The labels are numbers on a scale, such as stars, so a near miss costs less than a far one."""
    order: Annotated[list[str] | None, NAMES, Flag("A,B,C", READING)] = Field(default=None, min_length=2)
    """The same for names, from one end of the scale to the other, such as low,medium,high."""

    preset: Annotated[str, Flag("NAME", WHAT)] = _one_of("preset", "standard")
    """quick, standard or thorough. It supplies the candidates, the classifiers and the tuning."""
    candidates: Annotated[
        list[str] | None, Flag("A,B", WHAT, help="Such as tfidf,vlac:word2vec. See `vectorduel list`.")
    ] = Field(default=None, min_length=1)
    """Representations, in place of the preset's: ["tfidf", "vlac:word2vec"]"""
    classifiers: Annotated[list[str] | None, Flag("A,B", WHAT, help="Such as svm,logreg.")] = Field(
        default=None, min_length=1
    )
    """In place of the preset's: ["svm", "logreg"]"""
    settings: dict[str, dict[str, Value]] = Field(default_factory=dict)
    """By method, trainer or classifier: {"vlac": {"n_concepts": 10}}"""
    sweep: dict[str, dict[str, list[Value]]] = Field(default_factory=dict)
    """Each value gets a row of the leaderboard: {"vlac": {"n_concepts": [10, 30]}}"""
    tune: dict[str, dict[str, list[Value]]] | None = None
    """One value is chosen inside each training fold: {"svm": {"C": [0.1, 1]}}. If empty, none is tuned."""
    tokenizer: TokenizerConfig = TokenizerConfig()
    """How texts are split into words: lowercase, stop_words, stem and min_length."""
    balanced: Annotated[bool | None, Flag(panel=WHAT)] = None
    """Weigh each class by the inverse of its size. If left out, only where the metric favours rare ones."""
    search: Annotated[Literal["race", "exhaustive"] | None, Flag("HOW", WHAT)] = None
    """A preset's default is race, which stops losers early. Named candidates and sweeps are exhaustive."""
    budget: Annotated[float | None, Flag("SECONDS", WHAT)] = Field(default=None, gt=0)
    """End near this many seconds, with the best model so far."""
    curve: Annotated[bool, Flag(panel=WHAT)] = False
    """Draw learning curves, and forecast what twice the labels would give."""
    folds: Annotated[int, Flag("N", WHAT)] = Field(default=5, ge=2, le=100)
    """Folds of the cross-validation."""
    seed: Annotated[int, Flag("N", WHAT)] = Field(default=0, ge=0, lt=2**31)
    """Seeds the sample, the folds and all training."""

    metric: Annotated[str, Flag("NAME", CHOOSING)] = _one_of("metric", "auto")
    """What ranks the leaderboard and guides tuning, such as accuracy. auto: macro_f1, or mae if ordered."""
    margin: Annotated[float, Flag("X", CHOOSING)] = Field(default=0.01, ge=0, le=1)
    """Recommend the cheapest within this of the best; 0.01 is one point, or 0.01 of mae or qwk."""
    target_precision: Annotated[float | None, Flag("P", CHOOSING)] = Field(default=None, gt=0, lt=1)
    """Save a threshold with the model, so that this share of its decisions is right, such as 0.95."""
    max_latency: Annotated[float | None, Flag("MS", CHOOSING)] = Field(default=None, gt=0)
    """Recommend nothing that takes more milliseconds for a text."""
    max_size: Annotated[float | None, Flag("MB", CHOOSING)] = Field(default=None, gt=0)
    """Recommend no model of more megabytes."""
    price: Annotated[list[str] | None, PRICES, Flag("MODEL=IN/OUT", CHOOSING, repeat=True)] = None
    """A hosted model's price for a million input tokens, and any output tokens, such as chat=0.15/0.6."""
    max_cost: Annotated[float | None, Flag("X", CHOOSING)] = Field(default=None, ge=0)
    """Send no request that could take this run's bill for hosted models past this, by those prices."""
    refit_all: Annotated[bool, Flag(panel=CHOOSING)] = False
    """Learn from the held-out rows too, once they are scored."""
    log_models: Annotated[Literal["all", "best", "none"], Flag("WHICH", CHOOSING)] = "best"
    """Which models go to MLflow: all, best (each candidate's) or none."""

    store: Annotated[str | None, Flag("PATH")] = None
    """The cache of steps: a folder or an fsspec URL. If left out, .vectorduel/store."""
    overwrite: Annotated[bool, Flag()] = False
    """Replace files in the results folder that vectorduel did not write, or that were edited."""

    @field_validator("preset", "metric")
    @classmethod
    def _known(cls, value: str, info: Any) -> str:
        known = _choices(info.field_name)
        if (name := value.strip().lower()) not in known:
            raise unknown(info.field_name, value, known)
        return name

    @field_validator("candidates", "classifiers", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        return split_names(value) if isinstance(value, str) else value

    @field_validator("candidates")
    @classmethod
    def _without_secrets(cls, candidates: list[str] | None) -> list[str] | None:
        from vectorduel.features.methods.registry import METHODS

        return candidates and [hide_secrets(candidate, METHODS) for candidate in candidates]

    @field_validator("store")
    @classmethod
    def _without_password(cls, store: str | None) -> str | None:
        return store and hide(store)

    @model_validator(mode="after")
    def _with_a_metric_that_applies(self) -> Self:
        from vectorduel.task.metrics import ORDERED_METRICS

        if self.metric == "auto":
            vars(self)["metric"] = "mae" if self.has_order else "macro_f1"
            self.model_fields_set.discard("metric")  # Nobody chose it, so it overrides no file.
        if self.metric in ORDERED_METRICS and not self.has_order:
            raise InputError(f"{self.metric} needs labels with an order. Add --ordered, or --order A,B,C.")
        return self

    @property
    def has_order(self) -> bool:
        return self.ordered or self.order is not None

    @property
    def prices(self) -> dict[str, tuple[float, float]]:
        """By hosted model, the price of a million input tokens and of a million output tokens."""
        return dict(map(_price, self.price or ()))

    @property
    def races(self) -> bool:
        """Whether a pairing is stopped once it is unlikely to be recommended."""
        return self.search == "race" if self.search else not (self.candidates or self.sweep)

    @property
    def weighs_classes(self) -> bool:
        """Whether classes are weighed by the inverse of their size."""
        from vectorduel.task.metrics import METRICS

        return METRICS[self.metric].favours_rare if self.balanced is None else self.balanced

    def shareable(self) -> dict[str, Any]:
        """The settings that repeat a run. Neither the store nor ``overwrite`` changes a result."""
        return self.model_dump(mode="json", exclude_none=True, exclude={"store", "overwrite"})

    def read(
        self, source: "Source | Corpus", test: "Source | None" = None, unlabelled: "Source | None" = None
    ) -> "Corpus":
        """The labelled texts of ``source`` and ``test``, and any unlabelled. A corpus was read already."""
        from vectorduel.data.corpus import Corpus
        from vectorduel.data.reading import check_read_as, read_corpus, with_test_rows
        from vectorduel.data.unlabelled import with_unlabelled

        test = self.test if test is None else test
        reading = self.model_dump(include=set(ReadOptions.model_fields), exclude={"test", "encoding"})
        if not isinstance(source, Corpus):
            corpus = read_corpus(source, encoding=self.encoding, test=test, **reading)
        else:
            check_read_as(source, **reading)
            corpus = source if test is None else with_test_rows(source, test, self.encoding)
        if (unlabelled := self.unlabelled if unlabelled is None else unlabelled) is not None:
            corpus = with_unlabelled(corpus, unlabelled, self.encoding)
        elif self.classes is not None and not isinstance(source, Corpus):  # Its rows without a label help.
            whole = with_unlabelled(corpus, source, self.encoding)
            corpus = replace(whole, teaches=False) if len(whole.unlabelled or ()) > len(corpus) else corpus
        return corpus


def load_config(file: Path | str | None = None, **overrides: Any) -> Config:
    """The settings in a YAML ``file``, under those of ``overrides`` that are not None."""
    return Config.of(read_settings(file), overrides)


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
