"""CPU time and peak memory of ``vectorduel predict`` on some rows, and on ten times as many.

    python benchmarks/batches.py DATA [--rows 20000] [--format parquet]

A TF-IDF model is trained on 1,000 rows of DATA, whose texts are then repeated with a number added. The time
of a run on ten rows, which is imports and loading, is taken off both.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

WRITERS = {"parquet": "to_parquet(name)", "jsonl": "to_json(name, orient='records', lines=True)"}
PREPARE = """
import sys
import pandas as pd
from vectorduel import compare, read_corpus

corpus = read_corpus(sys.argv[1])
compare(corpus, candidates="tfidf", classifiers="ridge", sample=1000, folds=2).save("results")
for name in sys.argv[2:]:
    ids = range(int(name.partition(".")[0]))
    texts = [f"{corpus.texts[row % len(corpus)]} {row}" for row in ids]
    pd.DataFrame({"id": ids, "text": texts})."""


def measured(folder: str, name: str) -> tuple[float, float]:
    """CPU seconds and peak megabytes. A child starts with its parent's peak, so this one imports nothing."""
    command = [sys.executable, "-m", "vectorduel", "predict", "results", name, "--id=id", f"--out=out-{name}"]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder).pid, 0)
    if status:
        raise ChildProcessError(f"predict failed on {name}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--format", choices=WRITERS, default="parquet")
    arguments = parser.parse_args()
    names = [f"{rows}.{arguments.format}" for rows in (10, arguments.rows, 10 * arguments.rows)]
    with tempfile.TemporaryDirectory() as folder:
        script = PREPARE + WRITERS[arguments.format]
        subprocess.run(
            [sys.executable, "-c", script, arguments.data.resolve(), *names], cwd=folder, check=True
        )
        (start, _), (few, few_mb), (many, many_mb) = (measured(folder, name) for name in names)
    print(f"start: {start:.1f} s\nfew: {few - start:.1f} s, {few_mb:.0f} MB")
    print(f"ten times the rows: {many - start:.1f} s, {many_mb:.0f} MB")
    print(f"{(many - start) / (few - start):.1f} times the time, or {many / few:.1f} with the start")


if __name__ == "__main__":
    main()
