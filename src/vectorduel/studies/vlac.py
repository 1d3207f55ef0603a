"""Beyond Bag-of-Concepts (Grootendorst and Vanschoren, 2019): the runs."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from sklearn.model_selection import StratifiedKFold

from vectorduel.data.corpus import Corpus
from vectorduel.data.datasets import DATASETS
from vectorduel.data.reading import read_corpus
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.selection.verdict.comparison import Pairing
from vectorduel.studies.config import AtOneCount, DataSet, VlacStudy
from vectorduel.studies.lab import Lab
from vectorduel.studies.unsupervised import mutual_information, precision_at_10
from vectorduel.task.holdout import sampled
from vectorduel.utils.errors import InputError

BOW, TFIDF, AVERAGED, BOC = "Bag-of-Words", "TF-IDF", "Averaged W2V", "Bag-of-Concepts"
RECIPE, WITHOUT_VLAC = "Recipe", "Recipe without VLAC"
LAYERS, TOKEN_VLAC, LAYERS_AND_VLAC = "Pooled layers", "VLAC on the tokens", "Pooled layers + VLAC"
ENCODER, LENGTH = "encoder, seed ", "words: "
"""The names of these parts go on with a number."""

Methods = dict[tuple[str, int], str]


def alone(embeddings: str) -> str:
    return f"VLAC ({embeddings})"


def with_tfidf(embeddings: str) -> str:
    return f"TF-IDF + VLAC ({embeddings})"


@dataclass
class Measured:
    """What one data set gives besides its scores."""

    class_sizes: Counter[str]
    words: int
    vocabulary: int
    y: np.ndarray
    roc: dict[str, Pairing] = field(default_factory=dict)
    chosen_c: list[float] = field(default_factory=list)
    unsupervised: dict[str, tuple[float, float]] = field(default_factory=dict)
    """For each method, the precision at 10 and the normalised mutual information."""


def run_vlac(study: VlacStudy, lab: Lab) -> dict[str, Measured]:
    measured = {}
    for name, dataset in study.datasets.items():
        try:
            corpus = replace(read_corpus(dataset.source), name=name)
        except InputError as error:
            if len(study.datasets) == 1:
                raise
            reason = str(error) if dataset.source in DATASETS else str(error).partition(" Built-in")[0]
            lab.not_run.append(("Everything", name, reason))
        else:
            measured[name] = _OneSet(study, lab, corpus, dataset).run()
    if not measured:
        raise InputError("\n".join(["No data set could be read.", *(why for *_, why in lab.not_run)]))
    return measured


def paper_folds(corpus: Corpus, count: int) -> np.ndarray:
    """Stratified folds, not shuffled. The paper does not say, and these come closest to its figures."""
    if count > max(Counter(corpus.labels).values()):
        raise InputError(f"{corpus.name} has too few rows for {count} folds. Ask for fewer.")
    fold = np.empty(len(corpus), int)
    for number, (_, test) in enumerate(StratifiedKFold(count).split(fold, corpus.labels)):
        fold[test] = number
    return fold


class _OneSet:
    def __init__(self, study: VlacStudy, lab: Lab, corpus: Corpus, dataset: DataSet) -> None:
        self.study, self.lab, self.name, self.language = study, lab, corpus.name, dataset.language
        self.corpus, self.held_out = replace(corpus, held_out=None), corpus.held_out
        self.fold = paper_folds(corpus, study.folds)
        stem = "porter" if dataset.language == "english" else dataset.language
        self.tokenizer: dict[str, Any] = (
            {} if dataset.stemmed else {"stop_words": dataset.language, "stem": stem, "min_length": 3}
        )

    def run(self) -> Measured:
        study, tokens = self.study, Tokenizer(**self.tokenizer)(self.corpus.texts).compact()
        y = np.unique(self.corpus.labels, return_inverse=True)[1]
        measured = Measured(Counter(self.corpus.labels), len(tokens.ids), len(tokens.words), y)

        baselines = {(BOW, 0): "bow", (TFIDF, 0): "tfidf"}
        if source := self._source(study.baseline_embeddings):
            baselines[AVERAGED, 0] = f"mean(normalize=false):{source}"
        counts = {kind: by_set.get(self.name, []) for kind, by_set in study.concepts.items()}
        self._score("experiment 1", baselines | self._vlac(counts), self.fold)
        if methods := self._at_one_count(study.roc):
            if source:
                k = study.bag_of_concepts
                baselines[BOC, k] = f"boc(n_concepts={k},normalize=false):{source}"
            measured.roc = self._score("experiment 2", baselines | methods, self.fold)
        if methods := self._at_one_count(study.paired):
            self._score("paired", methods, paper_folds(self.corpus, study.paired_folds))
        if methods := self._at_one_count(study.strict):
            self._score("strict", methods, self.fold, "strict")

        if self.name in study.recipe.folds and (entry := self._recipe("recipe", self.fold, "published")):
            measured.chosen_c = [choice["svm.C"] for choice in entry.tuned]
        if self.name in study.recipe.standard_split:
            if not any(self.held_out or ()):
                raise InputError(f"{self.name} has no standard split. Take it out of recipe.standard_split.")
            fold = np.where(np.asarray(self.held_out), 0, -1)
            self._score("standard split", {(TFIDF, 0): "tfidf"}, fold, "strict")
            self._recipe("standard split", fold, "strict")
        if self.name in study.encoder.datasets:
            self.on_encoder()
        if self.name in study.lengths.datasets:
            self.by_length()
        if self.name in study.unsupervised.datasets:
            measured.unsupervised = self.without_labels()
        return measured

    def on_encoder(self) -> None:
        encoder = self.study.encoder
        corpus = sampled(self.corpus, encoder.rows, seed=0)
        methods = {
            (TFIDF, 0): "tfidf",
            (LAYERS, 0): encoder.pooled,
            (TOKEN_VLAC, 0): encoder.vlac,
            (LAYERS_AND_VLAC, 0): f"{encoder.pooled}+{encoder.vlac}",
        }
        fold = paper_folds(corpus, self.study.folds)
        for seed in range(encoder.seeds):
            self._score(f"{ENCODER}{seed}", methods, fold, corpus=corpus, seed=seed)

    def by_length(self) -> None:
        part, words = self.study.lengths, [text.split() for text in self.corpus.texts]
        long = [row for row, own in enumerate(words) if len(own) >= max(part.words)]
        sizes = Counter(self.corpus.labels[row] for row in long)
        if sum(size >= part.folds for size in sizes.values()) < 2:
            reason = f"Too few of its texts have {max(part.words)} words."
            self.lab.not_run.append(("Concepts by length", self.name, reason))
            return
        corpus = sampled(self.corpus.take(long), part.rows, seed=0)
        methods = {(TFIDF, 0): "tfidf"}
        if source := self._source(part.embeddings):
            methods |= {(alone(part.embeddings), k): f"vlac(n_concepts={k}):{source}" for k in part.concepts}
        for length in part.words:
            cut = replace(corpus, texts=[" ".join(text.split()[:length]) for text in corpus.texts])
            self._score(f"{LENGTH}{length}", methods, paper_folds(corpus, part.folds), corpus=cut)

    def without_labels(self) -> dict[str, tuple[float, float]]:
        """All is fitted on the whole set, but for the encoder, which learns nothing from it."""
        part, corpus, found = self.study.unsupervised, self.corpus, {}
        rows = np.sort(np.random.default_rng(0).permutation(len(corpus))[: part.rows])
        sample, methods = corpus.take(rows.tolist()), {TFIDF: ("tfidf", corpus, rows)}
        if source := self._source(self.study.baseline_embeddings):
            methods[AVERAGED] = f"mean:{source}", corpus, rows
            methods["VLAC"] = f"vlac(n_concepts={part.concepts}):{source}", corpus, rows
        methods["Encoder"] = part.encoder, sample, np.arange(len(rows))
        y = np.array(sample.labels)
        for method, (candidate, fitted_on, own) in methods.items():
            self.lab.announce(f"{self.name}: retrieval and clustering, {method}")
            try:
                matrix = self.lab.features(fitted_on, candidate, own, tokenizer=self.tokenizer).matrix()
            except InputError as error:
                self.lab.not_run.append((f"{method}, without labels", self.name, str(error)))
            else:
                found[method] = precision_at_10(matrix, y), mutual_information(matrix, y)
        return found

    def _recipe(
        self, part: str, fold: np.ndarray, protocol: Literal["strict", "published"]
    ) -> Pairing | None:
        recipe = self.study.recipe
        methods = {(RECIPE, 0): recipe.candidate, (WITHOUT_VLAC, 0): recipe.without_vlac}
        tuning: dict[str, Any] = {"balanced": True, "tune": {"svm": {"C": recipe.C}}}
        return self._score(part, methods, fold, protocol, **tuning).get(RECIPE)

    def _score(
        self,
        part: str,
        methods: Methods,
        fold: np.ndarray,
        protocol: Literal["strict", "published"] = "published",
        corpus: Corpus | None = None,
        **settings: Any,
    ) -> dict[str, Pairing]:
        settings |= {"tokenizer": self.tokenizer, "metric": "balanced_accuracy"}
        return self.lab.run(
            part, corpus or self.corpus, fold, protocol, methods, "linear SVM", "svm", **settings
        )

    def _at_one_count(self, part: AtOneCount) -> Methods:
        methods = self._vlac(
            {kind: [part.concepts] for kind, on in part.embeddings.items() if self.name in on}
        )
        return methods and {(TFIDF, 0): "tfidf"} | methods

    def _vlac(self, counts: Mapping[str, Iterable[int]]) -> Methods:
        methods = {}
        for kind, ks in counts.items():
            for k in ks:
                if source := self._source(kind):
                    methods[alone(kind), k] = f"vlac(n_concepts={k}):{source}"
                    methods[with_tfidf(kind), k] = f"tfidf+{methods[alone(kind), k]}"
        return methods

    def _source(self, kind: str) -> str | None:
        source = self.study.embeddings[kind]
        if isinstance(source, dict) and self.language not in source:
            reason = f"No {self.language.title()} vectors are given. Name them under embeddings in --config."
            self.lab.not_run.append((alone(kind), self.name, reason))
            return None
        return source[self.language] if isinstance(source, dict) else source
