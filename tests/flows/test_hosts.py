"""Several hosts, as network namespaces with no way out and no folder in common. See docs/scaling.md."""

import os
import shutil
import signal
import subprocess
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vectorduel import compare, load_model

ADDRESSES = {"head": "10.0.0.1", "storage": "10.0.0.2", "worker1": "10.0.0.3", "worker2": "10.0.0.4"}
GUIDE = (Path(__file__).parents[2] / "docs" / "scaling.md").read_text().splitlines()
ENVIRONMENT = {
    "AWS_ENDPOINT_URL": "http://10.0.0.2:8333",
    "AWS_ACCESS_KEY_ID": "made-up",
    "AWS_SECRET_ACCESS_KEY": "made-up-too",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",  # These two only save seconds.
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "no_proxy": ",".join(["127.0.0.1", *ADDRESSES.values()]),
}
MISSING = [
    *(program for program in ("ip", "weed") if not shutil.which(program)),
    *(module for module in ("prefect_dask", "s3fs", "boto3") if not find_spec(module)),
    *(["root"] if os.geteuid() else []),
]
pytestmark = [pytest.mark.slow, pytest.mark.skipif(bool(MISSING), reason=f"needs {', '.join(MISSING)}")]

MAKE_THE_BUCKET = "import s3fs; files = s3fs.S3FileSystem(); files.mkdir('team'); files.pipe('team/x', b'x')"
LIST_THE_BUCKET = "import s3fs; print(*s3fs.S3FileSystem().find('team'))"
HANG_IN_A_CLASSIFIER = """
import time
from vectorduel.selection.recipes.tuning import Training
Training.fit = lambda *_: (print("hanging", flush=True), time.sleep(3600))
"""


def documented(start):
    """The guide's command that starts so."""
    (line,) = (line for line in GUIDE if line.startswith(start))
    return line


@pytest.fixture
def namespaces():
    """The namespace of each host. They are joined by a bridge in the head's."""
    names = {host: f"{host}-{os.getpid()}" for host in ADDRESSES}

    def ip(host, command):
        subprocess.run(["ip", "-n", names[host], *command.split()], check=True)

    try:
        for host, name in names.items():
            if subprocess.run(["ip", "netns", "add", name]).returncode:
                pytest.skip("needs the right to make network namespaces")
            if host == "head":
                ip(host, "link add eth0 type bridge")
            else:
                ip("head", f"link add {host} type veth peer name eth0 netns {name}")
                ip("head", f"link set {host} master eth0 up")
            ip(host, f"address add {ADDRESSES[host]}/24 dev eth0")
            ip(host, "link set eth0 up")
            ip(host, "link set lo up")
        yield names
    finally:
        for name in names.values():
            subprocess.run(["ip", "netns", "delete", name], capture_output=True)


@pytest.fixture
def pretrained(tickets):
    """A file of word vectors, and an encoder whose graph looks the same vectors up."""
    from onnx import TensorProto, helper, numpy_helper, save
    from tokenizers import Tokenizer, models, pre_tokenizers

    words = sorted(set(" ".join(tickets.texts).split()))
    vectors = np.random.default_rng(0).normal(size=(len(words), 16)).astype("f4")
    pd.DataFrame(vectors, words).to_csv("vectors.txt", sep=" ", header=False)

    Path("encoder").mkdir()
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, words[0]))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save("encoder/tokenizer.json")
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["hidden"])],
        "toy",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, None)],
        [helper.make_tensor_value_info("hidden", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(vectors, "table")],
    )
    save(
        helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]),
        "encoder/model.onnx",
    )
    return "mean:vectors.txt,mean:./encoder"


def test_hosts_that_share_only_an_s3_store_and_lose_a_worker_score_as_threads_do(
    namespaces, start, pretrained, tickets, tickets_csv, empty_database, tmp_path_factory
):
    def on(host, *arguments, **environment):
        """Each host but the head sees an empty disk in the place of all the tests' folders."""
        hidden = None if host == "head" else str(tmp_path_factory.getbasetemp())
        environment = ENVIRONMENT | {"PREFECT_HOME": os.path.abspath("prefect")} | environment
        return start(*arguments, host=(namespaces[host], hidden), **environment)

    def python(host, line, *more, **environment):
        return on(host, "-m", *line.split(), *more, **environment)

    def head_sockets():
        return subprocess.check_output(["ss", "--net", namespaces["head"], "-atn"], text=True)

    storage = on("storage", shutil.which("weed"), *documented("weed").split()[1:])
    prefect = python("head", documented("prefect server"))
    shutil.copy(empty_database, "team.db")
    mlflow = python(
        "head",
        "mlflow server --workers 1 --backend-store-uri sqlite:///team.db",
        "--artifacts-destination=s3://team/mlflow",
        MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
    )
    python("head", documented("dask scheduler"))
    worker = documented("VECTORDUEL_THREADS=1 dask worker").partition(" ")[2]
    own = {"VECTORDUEL_THREADS": "1", "VECTORDUEL_HOME": "own"}
    doomed = python("worker1", worker, "--preload", HANG_IN_A_CLASSIFIER, **own)
    survivor = python("worker2", worker, **own)

    settings = {
        "candidates": f"tfidf,vlac(n_concepts=3):word2vec,{pretrained}",
        "classifiers": "svm",
        "folds": 3,
    }
    on_threads = compare(tickets_csv, **settings)

    storage.wait_until(lambda: "Start Seaweed S3 API Server" in storage.output)
    on("head", "-c", MAKE_THE_BUCKET).finish()
    mlflow.wait_until(lambda: "Application startup complete" in mlflow.output)
    prefect.wait_until(lambda: "10.0.0.1:4200" in head_sockets(), every=0.5)
    for process, address in ((doomed, "10.0.0.3:"), (survivor, "10.0.0.4:")):
        process.wait_until(lambda address=address: address in head_sockets(), every=0.5)

    servers = {
        "PREFECT_API_URL": documented("export").partition("=")[2],
        "MLFLOW_TRACKING_URI": "http://127.0.0.1:5000",
    }
    flags = [f"--{name}={value}" for name, value in settings.items()]
    shutil.copy(tickets_csv, "tickets.csv")
    run = python("head", documented("vectorduel compare"), *flags, **servers)
    run.wait_until(lambda: "hanging" in doomed.output)
    doomed.stop(signal.SIGKILL)
    output = run.finish()

    scores = pd.read_csv("results/scores.csv").drop(columns="fit_seconds")
    assert scores["candidate"].nunique() == 4, output
    expected = on_threads.scores.drop(columns="fit_seconds")
    pd.testing.assert_frame_equal(scores, expected, rtol=0, atol=1e-12, check_dtype=False)
    assert not Path(f"/proc/{survivor.pid}/cwd/vectors.txt").exists()
    assert len(list(Path(f"/proc/{survivor.pid}/cwd/own/embeddings").glob("*/vectorduel.json"))) == 2

    stored = on("head", "-c", LIST_THE_BUCKET).finish().split()
    assert sum(name.startswith("team/store/pretrained-") for name in stored) == 2
    assert sum(name.startswith("team/mlflow/") and name.endswith("/MLmodel") for name in stored) == 4

    run_id = output.partition("/runs/")[2].split()[0]
    python(
        "head", f"vectorduel predict runs:/{run_id}/model --out labelled.csv", tickets_csv, **servers
    ).finish()
    labelled = pd.read_csv("labelled.csv")["prediction"]
    assert labelled.tolist() == load_model("results").predict(tickets.texts).tolist()
