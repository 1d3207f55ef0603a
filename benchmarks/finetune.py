"""Held-out macro-F1 and CPU time of fine-tuning, against the standard preset and SetFit.

    pip install setfit
    python benchmarks/finetune.py CORPORA [--rows N] [--systems A,B] [--sets A,B]
    python benchmarks/finetune.py CORPORA --per-class 16

CORPORA is a folder of NAME.csv.gz files with text and label columns. Repeated texts go, 600 random rows are
held out, and the training rows are drawn from the rest. A preset chooses its model by cross-validation on
those. "finetune" is one training with no choice, and "shuffled" is the same on shuffled labels. A second
run goes on where the first stopped.
"""

import argparse
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from vectorduel import compare
from vectorduel.data.corpus import Corpus
from vectorduel.engine.running import run_on_threads
from vectorduel.selection.config import load_config
from vectorduel.selection.search.plan import make_plan

HELD_OUT = 600
SETS = "pros_cons,trec,uci_sentences,crowdflower_emotion,tweeteval_emotion,youtube_spam"
FEW_SHOT_SETS = "sms_spam,sst2,ade,political_media,babe_media_bias,youtube_spam"


def split(folder: Path, name: str, rows: int, per_class: int | None) -> tuple[Corpus, Corpus]:
    table = pd.read_csv(folder / f"{name}.csv.gz", dtype=str, keep_default_na=False)
    table = table.drop_duplicates("text").sample(frac=1, random_state=0)
    test, rest = table[:HELD_OUT], table[HELD_OUT:]
    train = rest.groupby("label").head(per_class) if per_class else rest[:rows]
    return tuple(Corpus(part["text"].tolist(), part["label"].tolist(), name=name) for part in (train, test))


def by_preset(preset: str, train: Corpus, unseen: list[str], folder: str) -> tuple[list[str], str]:
    result = compare(train, preset=preset, store=folder)
    return result.model.predict(unseen).tolist(), result.verdict.recommended.name


def by_finetune(train: Corpus, unseen: list[str], folder: str) -> tuple[list[str], str]:
    plan = make_plan(train, load_config(candidates=["finetune:e5-small"], folds=2, store=folder))
    (trial,) = plan.refit(plan.recipes, run_on_threads)
    target, scores = plan.problem.target, plan.scorer(trial).scores([unseen])
    return target.decode(target.decide(scores)).tolist(), trial.recipe.name


def by_shuffled(train: Corpus, unseen: list[str], folder: str) -> tuple[list[str], str]:
    labels = np.random.default_rng(0).permutation(train.labels).tolist()
    return by_finetune(Corpus(train.texts, labels), unseen, folder)


def by_setfit(train: Corpus, unseen: list[str], folder: str) -> tuple[list[str], str]:
    """SetFit's default training, on the same encoder with the same prompt."""
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    encoder, prompt = "intfloat/e5-small-v2", "query: "
    model = SetFitModel.from_pretrained(encoder)
    examples = Dataset.from_dict({"text": [prompt + text for text in train.texts], "label": train.labels})
    arguments = TrainingArguments(folder, save_strategy="no", report_to="none", show_progress_bar=False)
    Trainer(model, arguments, train_dataset=examples).train()
    return [str(label) for label in model.predict([prompt + text for text in unseen])], encoder


SYSTEMS = {
    "standard": partial(by_preset, "standard"),
    "thorough": partial(by_preset, "thorough"),
    "finetune": by_finetune,
    "shuffled": by_shuffled,
    "setfit": by_setfit,
}


def measure(system: str, train: Corpus, test: Corpus) -> dict:
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        predictions, chosen = SYSTEMS[system](train, list(test.texts), folder)
    return {
        "macro_f1": 100 * f1_score(test.labels, predictions, average="macro"),
        "cpu_seconds": time.process_time() - start,
        "chosen": chosen,
        "predictions": predictions,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--rows", type=int, default=500, help="to train on")
    parser.add_argument("--per-class", type=int, help="instead of --rows")
    parser.add_argument("--sets")
    parser.add_argument("--systems", help=f"of {', '.join(SYSTEMS)}")
    parser.add_argument("--out", type=Path, default=Path(".vectorduel/finetune"), help="one file a result")
    options = parser.parse_args()
    few = options.per_class
    systems = options.systems or ("standard,finetune,thorough" + ",setfit" * bool(few))
    options.out.mkdir(parents=True, exist_ok=True)
    results = []
    for name in (options.sets or (FEW_SHOT_SETS if few else SETS)).split(","):
        train, test = split(options.corpora, name, options.rows, few)
        for system in systems.split(","):
            file = options.out / f"{name}-{f'{few}-a-class' if few else options.rows}-{system}.json"
            if not file.exists():
                print(name, system, flush=True)
                file.write_text(json.dumps(measure(system, train, test)))
            results.append({"set": name, "system": system, **json.loads(file.read_text())})

    table = pd.DataFrame(results).pivot_table(["macro_f1", "cpu_seconds"], "set", "system", sort=False)
    table.loc["mean"] = table.mean()
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
