"""``vectorduel list``"""


def list_() -> None:
    """Show the methods, embeddings, classifiers, presets and data sets."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from vectorduel.classifiers.registry import CLASSIFIERS
    from vectorduel.data.datasets import DATASETS
    from vectorduel.features.embeddings.sources import ENCODERS, PRETRAINED, TRAINERS
    from vectorduel.features.methods.registry import METHODS
    from vectorduel.selection.presets import PRESETS

    sections = {
        "Methods (join them with +, as in tfidf+vlac:glove)": {
            name
            + ":EMBEDDINGS" * method.takes_embeddings
            + ":ENCODER" * method.takes_encoder: method.description
            for name, method in METHODS.items()
        },
        "A whole model, which needs no classifier": {
            "finetune:ENCODER": "A transformer fine-tuned on your labels (extra: finetune)",
            "llm:MODEL": "A hosted language model, at OPENAI_BASE_URL (extra: openai)",
            "names:ENCODER": "Self-training from the names in --classes, with or without labels",
            "student:CANDIDATE": "Fast n-grams that learn from that candidate, on --unlabelled texts",
        },
        "Embeddings trained on your texts": {
            name: (trainer.__doc__ or "").splitlines()[0].rstrip(".") for name, trainer in TRAINERS.items()
        },
        "Encoders, which also serve as embeddings": {
            **{name: source.description for name, source in ENCODERS.items()},
            "OWNER/NAME": "A transformer on Hugging Face",
            "FOLDER": "A transformer as Hugging Face saves it, or its ONNX export",
        },
        "Other pretrained embeddings": {
            **{name: source.description for name, source in PRETRAINED.items() if name not in ENCODERS},
            "FILE or URL": "Word vectors in the format of word2vec, GloVe or fastText",
            "openai:MODEL": "A hosted model's vector of each text, at OPENAI_BASE_URL (extra: openai)",
            "spacy:MODEL": "The word vectors of a spaCy model (extra: spacy)",
            "X_weights.hdf5": "ELMo (extra: elmo)",
            "flair:MODEL": "A Flair character language model (extra: flair)",
        },
        "Classifiers": {name: classifier.description for name, classifier in CLASSIFIERS.items()},
        "Presets": {name: preset.description for name, preset in PRESETS.items()},
        "Data sets": {name: dataset.description for name, dataset in DATASETS.items()},
    }
    console = Console()
    width = max(len(name) for rows in sections.values() for name in rows)
    for title, rows in sections.items():
        table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
        table.add_column(style="cyan", min_width=width, no_wrap=True)
        for row in rows.items():
            table.add_row(*map(Text, row))
        console.print(Text(title, "bold"), table, "")
