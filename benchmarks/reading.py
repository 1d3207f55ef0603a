"""How the CPU time of reading a CSV file, and of encoding a feature, grows with ten times the input.

    python benchmarks/reading.py [--rows 20000]

The file is made up: quoted texts, several labels, dates, a number with words in it, a code and an id.
"""

import argparse
import random
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd

from vectorduel import read_corpus
from vectorduel.selection.recipes.columns import fit_columns

WORDS = ["refund", "parcel", "late,", 'a 5" disk', "password", "never", "came", "twice\nagain", "my", "the"]


def table(rows, values):
    draw = random.Random(0)
    return pd.DataFrame(
        {
            "id": range(rows),
            "text": [" ".join(draw.choices(WORDS, k=20)) for _ in range(rows)],
            "label": ["|".join(draw.sample("abcdef", draw.randint(1, 2))) for _ in range(rows)],
            "day": [f"{date(2024, 1, 1) + timedelta(row % 365):%d/%m/%Y}" for row in range(rows)],
            "price": [f"{draw.uniform(0, 1e4):.2f}" if row % 16 else "unknown" for row in range(rows)],
            "code": [f"K{row % values}" for row in range(rows)],
        }
    )


def least_cpu(work):
    spent = []
    for _ in range(3):
        start = time.process_time()
        work()
        spent.append(time.process_time() - start)
    return min(spent)


def measure(rows, values, folder):
    table(rows, values).to_csv(path := Path(folder, "table.csv"), index=False)

    def read_and_encode():
        corpus = read_corpus(path, feature=["price", "code"], time="day")
        fit_columns([field.role for field in corpus.schema.features], corpus.cells[1:], np.zeros(rows, int))

    ours, theirs = least_cpu(read_and_encode), least_cpu(lambda: pd.read_csv(path, engine="python"))
    print(
        f"{rows:>9,} rows, {values:>7,} codes: {ours:.2f} s, {ours / theirs:.1f} times pandas' Python parser"
    )
    return ours


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        small, long = measure(rows, rows // 2, folder), measure(10 * rows, rows // 2, folder)
        varied = measure(10 * rows, 5 * rows, folder)
    print(f"Ten times the rows: {long / small:.1f}. Then ten times the codes: {varied / long:.1f}.")
    print(f"Both: {varied / small:.1f}.")


if __name__ == "__main__":
    main()
