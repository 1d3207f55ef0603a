import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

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
