"""Check the arguments of a study, run it, and write its report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from vectorduel.studies.catalog import read_catalog
from vectorduel.studies.config import Study, VlacStudy, load_study
from vectorduel.studies.lab import Lab
from vectorduel.studies.page import Page, claim_for_study
from vectorduel.studies.sparse_victory import run_sparse_victory
from vectorduel.studies.sparse_victory_report import report_sparse_victory
from vectorduel.studies.vlac import run_vlac
from vectorduel.studies.vlac_report import report_vlac
from vectorduel.utils.errors import InputError


@dataclass(frozen=True, eq=False)
class StudyRun:
    """A study with its settings, its data sets and its results folder."""

    name: str
    study: Study
    catalog: pd.DataFrame | None
    out: Path

    @classmethod
    def checked(
        cls,
        name: str,
        folder: str | None,
        short: bool,
        config: str | None,
        out: str | None,
        overwrite: bool = False,
    ) -> Self:
        study = load_study(name, short, config)
        if isinstance(study, VlacStudy) and folder is not None:
            raise InputError("The vlac study takes no folder. Name other data sets in a --config file.")
        if not isinstance(study, VlacStudy) and folder is None:
            raise InputError(f"Give the folder that holds catalog.csv: vectorduel study {name} FOLDER")
        catalog = None if folder is None else read_catalog(Path(folder).expanduser())
        place = Path(out).expanduser() if out else Path("results", f"{name}-short" if short else name)
        claim_for_study(place, overwrite)
        return cls(name, study, catalog, place)

    def write(self, lab: Lab, folder: Path) -> None:
        """Run what the store lacks, and write the tables and figures in ``folder``."""
        if isinstance(self.study, VlacStudy):
            measured, page = run_vlac(self.study, lab), Page(folder, "Beyond Bag-of-Concepts, reproduced")
            report_vlac(page, self.study, lab.scores, measured)
        else:
            sets = run_sparse_victory(self.study, lab, self.catalog)
            page = Page(folder, "Sparse Victory, reproduced")
            report_sparse_victory(page, self.study, lab.scores, sets)
        page.finish(lab.scores, lab.not_run)
