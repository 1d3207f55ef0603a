"""The words by which a saved model names its parts.

A word and the fields of its class are part of the format: a class may move or be renamed, but its word and
its fields stay, and a new field needs a default. A module is imported only if a model has a part from it.
"""

from importlib import import_module

PACKAGE = __name__.partition(".")[0]
"""This package's name, which is another in the copy of the code that a saved model carries."""

KINDS = {
    "model": "model.model.Model",
    "scorer": "model.scorer.FeatureScorer",
    "prompted": "model.prompted.Prompted",
    "chat_service": "model.prompted.ChatService",
    # Inputs and targets.
    "schema": "data.schema.Schema",
    "field": "data.schema.Field",
    "label_format": "data.schema.LabelFormat",
    "text": "task.inputs.OneText",
    "pair": "task.inputs.TextPair",
    "joined_pair": "task.inputs.JoinedPair",
    "several_texts": "task.inputs.SeveralTexts",
    "categories": "features.columns.Categories",
    "numbers": "features.columns.Numbers",
    "one_label": "task.target.OneLabel",
    "calibration": "task.calibration.Calibration",
    "several_labels": "task.target.SeveralLabels",
    "ordered": "task.ordered.Ordered",
    "tree": "task.tree.Tree",
    "thresholds": "task.thresholds.Thresholds",
    # Representations.
    "side_by_side": "features.representation.SideBySide",
    "weighted": "features.representation.Weighted",
    "tfidf": "features.methods.terms_fitted.Terms",
    "lsa": "features.methods.terms_fitted.Projected",
    "hashing": "features.methods.hashing_fitted.Hashed",
    "pooled": "features.methods.pooled_fitted.Pooled",
    "layers": "features.methods.layers_fitted.Layers",
    "boc": "features.methods.concepts_fitted.ConceptCounts",
    "vlac": "features.methods.vlac_fitted.Residuals",
    "hosted": "features.methods.hosted_fitted.HostedVectors",
    "sklearn_transformer": "features.methods.transformer_fitted.FittedTransformer",
    # What they are made of.
    "tokenizer": "features.text.tokenizer.Tokenizer",
    "word_ngrams": "features.text.counts.WordNgrams",
    "char_ngrams": "features.text.counts.CharNgrams",
    "vocabulary": "features.text.vocabulary.Vocabulary",
    "word_weights": "features.methods.embedded.WordWeights",
    "concepts": "features.methods.concepts_fitted.Concepts",
    # Embeddings.
    "vectors": "features.embeddings.table.VectorTable",
    "subword_vectors": "features.embeddings.fasttext.SubwordTable",
    "vector_file": "features.embeddings.mapped.MappedVectors",
    "transformer": "features.embeddings.transformer.Transformer",
    "elmo": "features.embeddings.elmo.Elmo",
    "flair": "features.embeddings.flair_model.Flair",
    "embedding_service": "features.methods.hosted_fitted.EmbeddingService",
    # What a model knows of its training texts.
    "familiarity": "model.familiarity.Familiarity",
    "known_words": "model.familiarity.KnownWords",
    "record": "model.training_record.TrainingRecord",
    "out_of_fold": "model.training_record.OutOfFold",
    "held_out_answers": "model.training_record.HeldOutAnswers",
    "routing": "model.routing.Routing",
    # Heads.
    "linear": "classifiers.heads.Linear",
    "mlp": "classifiers.network.HiddenLayers",
    "per_label": "classifiers.heads.PerLabel",
    "sklearn_classifier": "classifiers.estimators.FittedClassifier",
}

PATHS_IN_0_2 = {
    "vectorizers.bag_of_concepts.BagOfConcepts": "features.methods.bag_of_concepts.BagOfConcepts",
    "vectorizers.combined.Concatenation": "features.methods.combined.Concatenation",
    "vectorizers.hashing.HashedWords": "features.methods.hashing.HashedWords",
    "vectorizers.layers.PooledLayers": "features.methods.layers.PooledLayers",
    "vectorizers.lsa.LSA": "features.methods.lsa.LSA",
    "vectorizers.pooled.PooledEmbeddings": "features.methods.pooled.PooledEmbeddings",
    "vectorizers.terms.TermWeights": "features.methods.terms.TermWeights",
    "vectorizers.vlac.VLAC": "features.methods.vlac.VLAC",
    "classifiers.svm.LinearSVM": "classifiers.svm.LinearSVM",
    "model.representation.SideBySide": KINDS["side_by_side"],
    "model.representation.Weighted": KINDS["weighted"],
    "model.terms.Terms": KINDS["tfidf"],
    "model.terms.Projected": KINDS["lsa"],
    "model.hashing.Hashed": KINDS["hashing"],
    "model.pooled.Pooled": KINDS["pooled"],
    "model.layers.Layers": KINDS["layers"],
    "model.concepts.ConceptCounts": KINDS["boc"],
    "model.concepts.Concepts": KINDS["concepts"],
    "model.vlac.Residuals": KINDS["vlac"],
    "model.embedded.WordWeights": KINDS["word_weights"],
    "text.tokenizer.Tokenizer": KINDS["tokenizer"],
    "text.counts.WordNgrams": KINDS["word_ngrams"],
    "text.counts.CharNgrams": KINDS["char_ngrams"],
    "text.vocabulary.Vocabulary": KINDS["vocabulary"],
    "embeddings.table.VectorTable": KINDS["vectors"],
    "embeddings.fasttext.SubwordTable": KINDS["subword_vectors"],
    "embeddings.mapped.MappedVectors": KINDS["vector_file"],
    "embeddings.transformer.Transformer": KINDS["transformer"],
    "embeddings.elmo.Elmo": KINDS["elmo"],
    "embeddings.flair_model.Flair": KINDS["flair"],
}
"""A user's own pipeline may hold these classes, and its skops file names each by its path in that release."""

_WORDS = {f"{PACKAGE}.{path}": word for word, path in KINDS.items()}


def class_of(word: str) -> type:
    module, _, name = KINDS[word].rpartition(".")
    return getattr(import_module(f"{PACKAGE}.{module}"), name)


def present_path(path: str) -> str:
    """Today's path of the class that a skops file names."""
    package, _, inner = path.partition(".")
    return f"vectorduel.{PATHS_IN_0_2.get(inner, inner)}" if package == "vectorduel" else path


def word_for(part: object) -> str | None:
    return _WORDS.get(f"{type(part).__module__}.{type(part).__qualname__}")
