import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest

from vectorduel.api.predicting import predict_file
from vectorduel.data import batches
from vectorduel.tracking.models import save_model
from vectorduel.utils.errors import Unavailable

distributed = pytest.importorskip("distributed", reason="needs the dask extra")

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("flows")]


def test_a_worker_that_is_killed_in_the_middle_of_a_step_changes_no_score(
    vectorduel, small, start, stored, free_port
):
    address, local = f"tcp://127.0.0.1:{free_port}", ("--host=127.0.0.1", "--dashboard-address=127.0.0.1:0")
    scheduler = start("-m", "dask", "scheduler", *local, "--no-dashboard", f"--port={free_port}")
    options = (*local, "--no-dashboard", "--no-nanny", "--nthreads=1")
    workers = {one.pid: one for one in [start("-m", "dask", "worker", address, *options) for _ in "ab"]}
    flags = (*small.arguments, "--dask", address, "--store", Path("shared").resolve().as_uri())

    def hang_in_the_first_classifier():
        from vectorduel.selection.recipes.tuning import Training

        def first_hangs(*arguments, fit=Training.fit):
            with suppress(FileExistsError):
                os.symlink(str(os.getpid()), "hanging")
                time.sleep(3600)
            return fit(*arguments)

        Training.fit = first_hangs

    def pretend_to_have_other_code():
        from vectorduel.flows import cluster

        cluster.describe = lambda _: "another release"

    def kill():
        scheduler.wait_until(Path("hanging").is_symlink)
        workers[int(os.readlink("hanging"))].stop(signal.SIGKILL)

    with (
        distributed.Client(address, set_as_default=False, timeout=600) as client,
        ThreadPoolExecutor() as pool,
    ):
        scheduler.wait_until(lambda: len(client.nthreads()) == 2)
        client.run(hang_in_the_first_classifier)
        killed = pool.submit(kill)
        vectorduel(*flags)
        killed.result()
        small.assert_same_scores()
        assert stored("shared") and not stored()

        client.run(pretend_to_have_other_code)
        before = stored("shared")
        with pytest.raises(Unavailable, match="does not have the same vectorduel"):
            vectorduel(*flags, "--seed=1")
        assert all(name.startswith("given") for name in stored("shared").keys() - before.keys())


def test_a_worker_that_is_killed_in_the_middle_of_a_batch_loses_and_repeats_no_row(fit, tickets, monkeypatch):
    from vectorduel.flows.cluster import predicting_at

    monkeypatch.setattr(batches, "BATCH_ROWS", 10)
    monkeypatch.setenv("VECTORDUEL_THREADS", "2")
    save_model(model := fit(), Path("model"))
    pd.DataFrame({"id": range(120), "text": tickets.texts}).to_parquet("new.parquet")
    mark, fatal = Path("killed").resolve(), tickets.texts[55]

    def dying_once(predict):
        def call(cells):
            if fatal in cells[0] and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return predict(cells)

        return predicting_at("local", call)

    assert predict_file("model", "new.parquet", "out.parquet", workers=dying_once, id="id") == 120
    written = pd.read_parquet("out.parquet")
    assert mark.exists() and written["id"].tolist() == list(range(120))
    assert written["prediction"].tolist() == model.predict(tickets.texts).tolist()
