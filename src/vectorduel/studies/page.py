"""A study's results folder: ``report.md``, with a CSV file for each table and a PNG file for each figure."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from vectorduel.utils.escaping import for_markdown
from vectorduel.utils.output import Contents, claim, locked, replacing
from vectorduel.utils.spreadsheet import write_csv

_LISTING = ".study"
"""Names the files that a study wrote, so that the next one replaces those and no others."""
_FORMAT = "format=1"
"""The listing's first line. It covers the folder. A listing without it is of format 1 too."""


class Page:
    def __init__(self, folder: Path, title: str) -> None:
        self.folder, self.metrics, self._blocks = folder, dict[str, float](), [f"# {title}"]

    def table(self, name: str, title: str, note: str, data: pd.DataFrame, shown: pd.DataFrame) -> None:
        """``data`` has the numbers, for the CSV file. ``shown`` has the cells for the page."""
        write_csv(data, self.folder / f"{name}.csv")
        rows = [list(shown.columns), *shown.fillna("").to_numpy().tolist()]
        lines = [f"| {' | '.join(for_markdown(str(cell)) for cell in row)} |" for row in rows]
        lines.insert(1, "|:--" * len(shown.columns) + "|")
        self._blocks += [f"## {title}", for_markdown(note), "\n".join(lines)]

    def figure(self, name: str, title: str, note: str, figure: Figure) -> None:
        figure.savefig(self.folder / f"{name}.png", dpi=90, bbox_inches="tight", metadata={"Software": None})
        self._blocks += [f"## {title}", for_markdown(note), f"![{title}]({name}.png)"]

    def finish(self, scores: pd.DataFrame, not_run: Iterable[tuple[str, str, str]]) -> None:
        missing = pd.DataFrame(dict.fromkeys(not_run).keys(), columns=["what", "dataset", "why"])
        by_cause = defaultdict(list)
        for what, dataset, why in missing.itertuples(index=False):
            by_cause[what, why].append(dataset)
        rows = [(what, ", ".join(datasets), why) for (what, why), datasets in by_cause.items()]
        if rows:
            shown = pd.DataFrame(rows, columns=["what", "on", "why"])
            self.table("not-run", "Not run", "Nothing stands in for these.", missing, shown)
        write_csv(scores, self.folder / "scores.csv")
        metrics = {key: round(float(value), 6) for key, value in self.metrics.items()}
        (self.folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", "utf-8")
        (self.folder / "report.md").write_text("\n\n".join(self._blocks) + "\n", "utf-8")


def paper_figures(study: str) -> pd.DataFrame:
    with (files(__package__) / f"{study}-paper.csv").open() as file:
        return pd.read_csv(file)


def beside(ours: float, papers: float, form: str = ".2f") -> str:
    """Our figure, and the paper's in brackets. Either may be missing."""
    first = "–" if pd.isna(ours) else format(ours, form)
    return first if pd.isna(papers) else f"{first} ({papers:{form}})"


def greater(gaps: pd.Series) -> tuple[float, float]:
    """V and p of the one-sided Wilcoxon signed-rank test that the gaps lie above zero."""
    gaps = gaps.round(9)
    return tuple(stats.wilcoxon(gaps, alternative="greater")) if gaps.any() and len(gaps) > 1 else (0.0, 1.0)


def wide(data: pd.DataFrame, cells: list[str], index: str | list[str], columns: str) -> pd.DataFrame:
    """A table to show, with a row of ``data`` in each cell."""
    table = data.assign(cell=cells).pivot_table("cell", index, columns, aggfunc="first", sort=False)
    return table.reset_index()


def claim_for_study(out: Path, overwrite: bool = False) -> None:
    """Refuse a folder with edited results, or with other files and no study: any name might be needed."""
    others = [] if (out / _LISTING).is_file() else [path.name for path in out.glob("[!.]*")]
    claim(out, _contents(out, others), overwrite=overwrite)


def publish(folder: Path, out: Path, overwrite: bool = False) -> None:
    """Put the files of ``folder`` in ``out``, all at once, in place of an earlier study's."""
    names = sorted(path.name for path in folder.iterdir())
    with locked(out), replacing(out, _contents(out, names), overwrite) as new:
        (new / _LISTING).write_text("\n".join([_FORMAT, *names]) + "\n", "utf-8")
        for name in names:
            shutil.copyfile(folder / name, new / name)


def _contents(out: Path, names: list[str]) -> Contents:
    """The listing, the files that it names, and ``names``."""
    listed = (out / _LISTING).read_text("utf-8").split() if (out / _LISTING).is_file() else []
    earlier = [path.name for path in out.glob("*") if path.name in listed and path.name != _FORMAT]
    return Contents([_LISTING, *sorted({*earlier, *names})])
