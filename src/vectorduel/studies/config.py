"""The studies' settings: a packaged YAML file each, under its short form and a user's changes."""

from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError, model_validator

from vectorduel.features.embeddings.sources import TRAINERS
from vectorduel.selection.config import read_settings
from vectorduel.utils.errors import InputError, unknown

Folds = Annotated[int, Field(ge=2, le=100)]
ArmName = Literal["published", "corrected", "modern", "neural", "published-all-rows", "corrected-all-rows"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class DataSet(_Section):
    source: str
    language: Literal["english", "portuguese"] = "english"
    stemmed: bool = False


class AtOneCount(_Section):
    """A part of the VLAC study that fixes the number of concepts."""

    concepts: PositiveInt
    embeddings: dict[str, list[str]]
    """For each kind of embeddings, the data sets to run it on."""


class TunedFusion(_Section):
    """The best use of VLAC that we found, and the same without VLAC."""

    candidate: str
    without_vlac: str
    C: list[Annotated[float, Field(gt=0)]] = Field(min_length=1)
    folds: list[str]
    standard_split: list[str]


class OnEncoder(_Section):
    """Whether VLAC on an encoder's tokens adds to its pooled layers."""

    pooled: str
    vlac: str
    datasets: list[str]
    rows: int | None = Field(default=None, ge=10)
    """Each set is sampled down to so many."""
    seeds: PositiveInt = 1
    """The concepts are found so many times. Any change in the encoder's rounding acts as a new seed."""


class ByLength(_Section):
    """Whether longer documents need more concepts. The same long texts are cut to each number of words."""

    embeddings: str
    datasets: list[str]
    rows: int = Field(ge=10)
    words: list[PositiveInt] = Field(min_length=1)
    concepts: list[PositiveInt] = Field(min_length=1)
    folds: Folds


class WithoutLabels(_Section):
    """Retrieval and clustering, scored on ``rows`` documents of each set."""

    datasets: list[str]
    rows: int = Field(ge=20)
    concepts: PositiveInt
    encoder: str


class VlacStudy(_Section):
    datasets: dict[str, DataSet] = Field(min_length=1)
    embeddings: dict[str, str | dict[str, str]]
    """A source for every language, or one for each language that has one."""
    baseline_embeddings: str
    folds: Folds
    concepts: dict[str, dict[str, list[PositiveInt]]]
    bag_of_concepts: PositiveInt
    roc: AtOneCount
    paired_folds: Folds
    paired: AtOneCount
    strict: AtOneCount
    recipe: TunedFusion
    encoder: OnEncoder
    lengths: ByLength
    unsupervised: WithoutLabels

    def is_self_trained(self, kind: str) -> bool:
        """Whether these embeddings are trained on each data set's own texts."""
        source = self.embeddings[kind]
        return isinstance(source, str) and source.partition("(")[0].lower() in TRAINERS

    @model_validator(mode="after")
    def _known_embeddings(self) -> Self:
        parts = (self.concepts, self.roc.embeddings, self.paired.embeddings, self.strict.embeddings)
        for name in {self.baseline_embeddings, self.lengths.embeddings}.union(*parts) - set(self.embeddings):
            raise unknown("embeddings", name, self.embeddings)
        return self


class Cap(_Section):
    rows: int = Field(ge=10)
    """The most rows to train on."""
    classes: int = Field(ge=2)
    """It is not run on a data set with more."""


class Arm(_Section):
    """One protocol on every data set. A set is sampled down to ``rows`` rows and about ``words`` words."""

    protocol: Literal["published", "strict"]
    rows: int | None = Field(default=None, ge=10)
    words: PositiveInt | None = None
    classifiers: list[str] = Field(min_length=1)
    sparse: dict[str, str] = Field(min_length=1)
    word_vectors: dict[str, str] = {}
    contextual: dict[str, str] = {}
    further: dict[str, str] = {}
    default: bool = False
    """Whether the model that a comparison recommends under the defaults also takes part."""

    @property
    def vectorizers(self) -> dict[str, str]:
        return self.sparse | self.word_vectors | self.contextual | self.further


class SparseVictoryStudy(_Section):
    classifiers: dict[str, str]
    caps: dict[str, Cap] = {}
    arms: dict[ArmName, Arm]
    heat_maps: list[str] = []

    @model_validator(mode="after")
    def _known_classifiers(self) -> Self:
        if "published" not in self.arms:
            raise InputError("The paper's tables need the arm 'published'.")
        for name in set(self.caps).union(*(arm.classifiers for arm in self.arms.values())):
            if name not in self.classifiers:
                raise unknown("classifier", name, self.classifiers)
        return self


Study = VlacStudy | SparseVictoryStudy
STUDIES: dict[str, type[Study]] = {"vlac": VlacStudy, "sparse-victory": SparseVictoryStudy}


def load_study(name: str, short: bool = False, file: Path | str | None = None) -> Study:
    """The packaged settings. Those in ``file`` replace them key by key, and ``null`` removes a key."""
    if name not in STUDIES:
        raise unknown("study", name, STUDIES)
    forms = yaml.safe_load((files(__package__) / f"{name}.yaml").read_bytes())
    settings = _merged(forms["full"], forms["short"] if short else {})
    try:
        return STUDIES[name].model_validate(_merged(settings, read_settings(file)))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, one['loc'])) or name}: {one['msg']}" for one in error.errors())
        raise InputError("Bad settings for the study.\n" + "\n".join(problems)) from None


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict):
            merged[key] = _merged(old if isinstance(old := base.get(key), dict) else {}, value)
        else:
            merged[key] = value
    return merged
