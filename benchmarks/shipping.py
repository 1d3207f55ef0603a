"""Exports against their models, and the cost of an answer from an export and from the two servers.

    python benchmarks/shipping.py FOLDER agree [--sets A,B] [--candidates "A B"] [--rows 1000]
    python benchmarks/shipping.py FOLDER speed [--seconds 60]

FOLDER holds corpora as NAME.csv.gz. ``agree`` trains each candidate on ``rows`` texts, and counts the others
that get the model's label from bare ONNX Runtime. ``speed`` trains ``ngrams+chars`` on 3,000 airline tweets,
and then has eight clients ask for ``models:/NAME@champion`` while the champion changes.
"""

import argparse
import http.client
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from tokenizers import Tokenizer

from vectorduel import compare, export
from vectorduel.features.embeddings.transformer import open_session
from vectorduel.model.model import Model
from vectorduel.tracking.backend import Backend
from vectorduel.tracking.models import save_model

SETS = "tweeteval_emotion,hatebr,online_shopping_zh"
CANDIDATES = (
    "tfidf ngrams+chars lsa sif:word2vec mean:fasttext boc:word2vec vlac:word2vec "
    "mean:minilm ngrams+chars+layers:e5-small finetune:minilm"
)
REQUESTS = 500


def trained(folder: Path, name: str, candidate: str, rows: int, others: int) -> tuple[Model, list[str]]:
    """A model, and texts that it has not seen."""
    table = pd.read_csv(folder / f"{name}.csv.gz", dtype=str, na_filter=False)[["text", "label"]]
    table = table.sample(rows + others, random_state=0)
    result = compare(table[:rows], candidates=[candidate], classifiers="ridge", folds=2, tune={})
    return result.model, table["text"][rows:].tolist()


def agree(options: argparse.Namespace) -> None:
    print("set, candidate, texts, same label, largest gap in a probability, MB")
    for name in options.sets.split(","):
        for candidate in options.candidates.split():
            model, texts = trained(options.folder, name, candidate, options.rows, options.texts)
            folder, given = export(model, "portable"), {"text": texts}
            if (folder / "tokenizer.json").exists():
                encoded = Tokenizer.from_file(str(folder / "tokenizer.json")).encode_batch(texts)
                given["input_ids"] = [one.ids for one in encoded]
                given["attention_mask"] = [one.attention_mask for one in encoded]
            labels, chances = open_session(folder / "model.onnx").run(["label", "probabilities"], given)
            expected = model.predict_table(texts, probabilities=True)
            gaps = np.abs(chances - expected.filter(like="p:").to_numpy()).max(axis=1)
            same, size = labels == expected["prediction"], (folder / "model.onnx").stat().st_size
            print(
                f"{name}, {candidate}, {len(texts)}, {same.sum()}, {gaps.max():.1e}, {size / 1e6:.1f}",
                flush=True,
            )
            for row in np.flatnonzero(~same):
                print(f"  row {row}: lead {model.target.lead(model.scores([texts[row]]))[0]:.1e}")


@contextmanager
def server(*arguments: str) -> Iterator[tuple[int, list[psutil.Process]]]:
    """Run ``python -m ARGUMENTS`` on a free port of this machine. Yields the port and its processes."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, "-m", *arguments, "--host=127.0.0.1", f"--port={port}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(command, env=os.environ | {"PATH": path}, **quiet)
    try:
        while process.poll() is None:
            with suppress(OSError):
                ask(http.client.HTTPConnection("127.0.0.1", port), "ready?")
                break
            time.sleep(0.5)
        yield port, [process, *process.children(recursive=True)]
    finally:
        for member in [*process.children(recursive=True), process]:
            member.terminate()
        process.wait()


def ask(connection: http.client.HTTPConnection, text: str) -> tuple[int, str | None]:
    connection.request(
        "POST", "/invocations", json.dumps({"inputs": [text]}).encode(), {"Content-Type": "application/json"}
    )
    response = connection.getresponse()
    return response.status, json.load(response).get("model_version")


def cpu_seconds(family: list[psutil.Process]) -> float:
    return sum(sum(member.cpu_times()[:2]) for member in family)


def speed(options: argparse.Namespace) -> None:
    model, texts = trained(options.folder, "airline_tweets", "ngrams+chars", 3000, 1000)
    session = open_session(export(model, "portable") / "model.onnx")
    ways = {
        "export": lambda text: session.run(None, {"text": [text]}),
        "Python": lambda text: model.predict([text]),
    }
    for name, predict in ways.items():
        passes = []
        for _ in range(3):
            start = time.process_time()
            for text in texts:
                predict(text)
            passes.append(round(1000 * (time.process_time() - start) / len(texts), 3))
        print(f"{name}: {passes} ms of CPU a text, in three passes", flush=True)

    client = Backend.configured().open().client
    client.create_registered_model("router")
    for number, own in enumerate(
        [model, trained(options.folder, "airline_tweets", "ngrams+chars", 2000, 0)[0]], 1
    ):
        save_model(own, Path(f"v{number}"))
        client.create_model_version("router", Path(f"v{number}").resolve().as_uri())
    client.set_registered_model_alias("router", "champion", "1")
    with (
        server("mlflow", "models", "serve", "-m", "v1", "--env-manager=local") as theirs,
        server("vectorduel", "serve", "models:/router@champion") as ours,
    ):
        spent: Counter[str] = Counter()
        for start in range(0, REQUESTS, 100):  # In turns, so that both meet the same load.
            for name, (port, family) in {"mlflow models serve": theirs, "serve": ours}.items():
                connection, before = http.client.HTTPConnection("127.0.0.1", port), cpu_seconds(family)
                assert {ask(connection, text)[0] for text in texts[start : start + 100]} == {200}
                spent[name] += 1000 * (cpu_seconds(family) - before) / REQUESTS
        print({name: f"{ms:.2f} ms of CPU a request" for name, ms in spent.items()})
        print(f"ratio: {spent['serve'] / spent['mlflow models serve']:.2f}", flush=True)

        (port, family), end = ours, time.monotonic() + options.seconds

        def keep_asking(_: int) -> Counter:
            connection, answers, waiting = (
                http.client.HTTPConnection("127.0.0.1", port),
                Counter(),
                cycle(texts),
            )
            while time.monotonic() < end:
                answers[ask(connection, next(waiting))] += 1
            return answers

        with ThreadPoolExecutor(8) as pool:
            clients, memory, champions = pool.map(keep_asking, range(8)), [], cycle("21")
            while time.monotonic() < end:
                client.set_registered_model_alias("router", "champion", next(champions))
                time.sleep(6)
                memory.append(round(sum(member.memory_info().rss for member in family) / 1e6))
            print(
                "answers by status and version:",
                dict(sum(clients, Counter())),
                "\nMB after each change:",
                memory,
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=lambda given: Path(given).resolve())
    parser.add_argument("part", choices=["agree", "speed"])
    parser.add_argument("--sets", default=SETS)
    parser.add_argument("--candidates", default=CANDIDATES)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--texts", type=int, default=1000)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        {"agree": agree, "speed": speed}[options.part](options)


if __name__ == "__main__":
    main()
