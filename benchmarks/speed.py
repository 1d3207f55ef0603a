"""Time vectorduel beside its peers: ``python benchmarks/speed.py [CASE ...]``. See docs/performance.md."""

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from speed_meter import Measured, in_new_process

from vectorduel.utils.files import atomic, home

WARM_UP_ROWS = 300
GROWTH = {"tweeteval_emoji": 100_000, "imdb": 50_000}


class Skipped(Exception):
    """A case that cannot run here, and why."""


@dataclass(frozen=True)
class Bench:
    sample: int | None
    corpora: Path | None
    folds: int

    def builtin(self, name: str, epochs: int) -> dict[str, Any]:
        """A data set, stemmed as in the VLAC paper, and 300-dimensional vectors for it. Made once."""
        folder = home() / "bench" / f"{name}-{self.sample or 'all'}"
        if not folder.is_dir():
            print(f"  Training word vectors on {name}, once...")
            with atomic(folder) as draft:
                settings = {"name": name, "rows": self.sample, "epochs": epochs, "folder": str(draft)}
                in_new_process("prepare", settings, threads=1, cwd=Path.cwd())
        return {"data": str(folder / "texts.csv"), "vectors": str(folder / "vectors.bin")}

    def subset(self, name: str, rows: int) -> dict[str, Any]:
        """Random rows of a data set in ``corpora``, without its own split."""
        if self.corpora is None or not (path := self.corpora / f"{name}.csv.gz").is_file():
            raise Skipped(f"it needs --corpora FOLDER, with {name}.csv.gz in it")
        target = home() / "bench" / f"{name}-{rows}.csv"
        with atomic(target) as draft:
            in_new_process(
                "subset", {"data": str(path.resolve()), "rows": rows, "target": str(draft)}, threads=1
            )
        return {"data": str(target), "folds": self.folds}


def run(label: str, job: str, settings: dict[str, Any], threads: int, **options: Any) -> Measured:
    measured = in_new_process(job, settings, threads=threads, **options)
    print(
        f"  {label:<36}{measured.wall:9.2f} s{measured.cpu:9.2f} s CPU{measured.peak / 1e9:7.2f} GB",
    )
    if "score" in measured.facts:
        print(f"    mean balanced accuracy {measured.facts['score']:.4f}")
    if seconds := Counter(measured.facts.get("seconds")):
        print(
            "    " + ", ".join(f"{part} {own / seconds.total():.1%}" for part, own in seconds.most_common())
        )
    return measured


def warm_up(job: str, settings: dict[str, Any]) -> None:
    """Fill Numba's disk cache, and no other, so that compile time stays out of the figures."""
    in_new_process(job, settings | {"rows": WARM_UP_ROWS}, threads=2)


def ratio(label: str, top: Measured, bottom: Measured) -> None:
    wall, cpu, peak = top.wall / bottom.wall, top.cpu / bottom.cpu, top.peak / bottom.peak
    print(f"  => {label}: {wall:.3g}x wall, {cpu:.3g}x CPU, {peak:.3g}x memory")


def need_peer() -> None:
    if find_spec("vlac") is None:
        raise Skipped("it needs the peer: pip install --no-deps vlac==0.1.2.5")


def transform(bench: Bench) -> None:
    """VLAC transform from raw text: R8, k=30, D=300, one thread. Target: 15x."""
    need_peer()
    r8 = bench.builtin("r8", epochs=10)
    ours = run("vectorduel", "transform", r8, 1)
    ratio("vlac / vectorduel", run("vlac", "peer_transform", r8 | {"oov": False}, 1), ours)
    unchecked = run("vlac, without its vocabulary check", "peer_transform", r8 | {"oov": True}, 1)
    ratio("vlac / vectorduel", unchecked, ours)


def svm(bench: Bench) -> None:
    """One SVM fit on nine tenths of those features, one thread. Target: 6x, 0.1% and 99.9%."""
    r8 = bench.builtin("r8", epochs=10)
    peer = run("LinearSVC, dense float64", "svm", r8 | {"name": "linearsvc", "dense": True}, 1)
    for label, dense in (("LinearSVM, block-sparse", False), ("LinearSVM, dense float64", True)):
        ours = run(label, "svm", r8 | {"name": "svm", "dense": dense}, 1)
        ratio("LinearSVC / LinearSVM", peer, ours)
        excess = np.abs(np.divide(ours.facts["objectives"], peer.facts["objectives"]) - 1).max()
        same = np.equal(ours.facts["predictions"], peer.facts["predictions"])
        print(f"  => objective within {excess:.4%} for every class")
        print(f"  => equal predictions: {same.mean():.2%} of all rows, {same[::10].mean():.2%} of the unseen")


def _sweep_settings(bench: Bench) -> dict[str, Any]:
    return bench.builtin("r8", epochs=10) | {
        "concepts": [1, 5, 10, 20, 30],
        "folds": 3 if bench.sample else 10,
    }


def sweep_peer(bench: Bench) -> Measured:
    """The peer's side of the sweep, alone."""
    need_peer()
    return run("vlac, concepts fitted once", "peer_sweep", _sweep_settings(bench), 2)


def sweep_ours(bench: Bench) -> list[Measured]:
    """Our side of the sweep, alone: the peer's protocol, then the strict one."""
    settings = _sweep_settings(bench) | {"methods": ["vlac", "tfidf+vlac"]}
    warm_up("cross_validate", settings | {"protocol": "strict", "concepts": [5], "folds": 2})
    return [
        run(f"vectorduel, {label}", "cross_validate", settings | {"protocol": protocol}, 2)
        for protocol, label in (("published", "concepts fitted once"), ("strict", "concepts in each fold"))
    ]


def sweep(bench: Bench) -> None:
    """R8, k in {1, 5, 10, 20, 30}, VLAC and TF-IDF + VLAC, 10 folds, empty cache, two threads. Target: 8x."""
    need_peer()
    (once, strict), peer = sweep_ours(bench), sweep_peer(bench)
    ratio("vlac / vectorduel, concepts fitted once", peer, once)
    ratio("vlac / vectorduel, concepts in each fold", peer, strict)


def memory(bench: Bench) -> None:
    """20 Newsgroups, k=200, D=300, 5 folds, strict protocol, two threads. Target: 4 GB."""
    settings = bench.builtin("20ng", epochs=1) | {"methods": ["vlac"], "folds": 5, "protocol": "strict"}
    warm_up("cross_validate", settings | {"concepts": [5], "folds": 2})
    settings |= {"concepts": [200]}
    run("trained vectors", "cross_validate", settings, 2)
    with TemporaryDirectory() as folder:
        # Random vectors scatter a text's words over all the concepts, so that it fills more blocks.
        target = str(Path(folder) / "random.bin")
        in_new_process("randomise", {"vectors": settings["vectors"], "target": target}, threads=1)
        run("random vectors", "cross_validate", settings | {"vectors": target}, 2)


def _growth(bench: Bench, name: str) -> None:
    most = bench.sample or GROWTH[name]
    settings = [bench.subset(name, rows) for rows in (most // 10, most)]
    warm_up("quick", settings[0])
    small, large = (run(Path(one["data"]).stem, "quick", one, 2) for one in settings)
    ratio("large / small", large, small)


def short_texts(bench: Bench) -> None:
    """The quick preset on 10,000 and 100,000 tweets, two threads. Target: at most 12x time and memory."""
    _growth(bench, "tweeteval_emoji")


def long_texts(bench: Bench) -> None:
    """The quick preset on 5,000 and 50,000 reviews, two threads. Target: at most 12x time and memory."""
    _growth(bench, "imdb")


def profile(bench: Bench) -> None:
    """Where the quick preset's CPU time goes, on the smaller of each pair of samples, one thread."""
    for name, most in GROWTH.items():
        settings = bench.subset(name, (bench.sample or most) // 10)
        warm_up("quick", settings)
        run(Path(settings["data"]).stem, "profile", settings, 1)


def rerun(bench: Bench) -> None:
    """`vectorduel compare 20ng --preset quick` twice, two threads. Target: at most 0.15x."""
    from vectorduel.data.reading import read_corpus

    corpus = read_corpus("20ng")
    split = np.where(np.asarray(corpus.held_out), "test", "train")
    table = pd.DataFrame({"text": corpus.texts, "label": corpus.labels, "split": split})
    with TemporaryDirectory() as name:
        data = Path(name) / "20ng.csv"  # A copy, so that the first run's time holds no download.
        (table.sample(bench.sample, random_state=0) if bench.sample else table).to_csv(data, index=False)
        warm_up("quick", {"data": str(data), "folds": 2})
        settings = {"arguments": ["compare", str(data), "--preset", "quick", "--folds", str(bench.folds)]}
        first, second = (run(label, "command", settings, 2, cwd=Path(name)) for label in ("first", "second"))
    ratio("second / first", second, first)


def compiling(bench: Bench) -> None:
    """What a new installation pays once: a tiny job with Numba's cache empty, then full."""
    settings = bench.builtin("r8", epochs=10) | {"rows": WARM_UP_ROWS, "folds": 2}
    for label, job in (("LinearSVM", "first_fit"), ("quick preset", "quick")):
        with TemporaryDirectory() as cache:
            again = partial(
                run, job=job, settings=settings, threads=1, environment={"NUMBA_CACHE_DIR": cache}
            )
            cold, warm = again(f"{label}, first use"), again(f"{label}, later")
        print(f"  => compile time {cold.cpu - warm.cpu:.1f} s CPU")


DEFAULT = (transform, svm, sweep, memory, short_texts, long_texts, rerun, compiling)
CASES: dict[str, Callable[[Bench], object]] = {
    case.__name__: case for case in (*DEFAULT, profile, sweep_ours, sweep_peer)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)} (default: all but the last three)"
    )
    parser.add_argument(
        "--corpora", type=Path, metavar="FOLDER", help="has tweeteval_emoji.csv.gz and imdb.csv.gz"
    )
    parser.add_argument("--folds", type=int, default=2, metavar="N", help="of the quick preset (default: 2)")
    parser.add_argument("--sample", type=int, metavar="N", help="use N documents, to try the benchmark out")
    arguments = parser.parse_args()
    if strangers := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"unknown case {strangers[0]!r}; choose from {', '.join(CASES)}")
    bench, failed = Bench(arguments.sample, arguments.corpora, arguments.folds), False
    sys.stdout.reconfigure(line_buffering=True)  # A run that is cut short keeps the rows that have ended.
    if bench.sample:
        print(f"A trial on {bench.sample:,} documents: these are not the benchmark's figures.")
    for name in arguments.cases or [case.__name__ for case in DEFAULT]:
        print(f"\n{name}: {CASES[name].__doc__}")
        try:
            CASES[name](bench)
        except Skipped as reason:
            print(f"  Skipped: {reason}.")
        except ChildProcessError as error:
            print(f"  Failed: {error}")
            failed = True
    sys.exit(failed)


if __name__ == "__main__":
    main()
