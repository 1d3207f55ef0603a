import csv
from pathlib import Path

import pandas as pd
import pytest
import yaml

from vectorduel.studies.lab import Lab
from vectorduel.studies.request import StudyRun


@pytest.fixture(scope="session")
def write_rows():
    def write(path, header, rows):
        with Path(path).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return str(path)

    return write


@pytest.fixture(scope="session")
def carry_out():
    """Run a study in ``folder`` with ``settings`` over the packaged ones, without Prefect."""

    def run(name, folder, settings, data=None, short=False, lab=None):
        (folder / "config.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
        request = StudyRun.checked(name, data, short, str(folder / "config.yaml"), str(folder / "out"))
        request.write(lab or Lab(store=str(folder / "store")), request.out)
        return request.out

    return run


@pytest.fixture(scope="session")
def table():
    return lambda out, name: pd.read_csv(out / f"{name}.csv")
