"""What a comparison hands over."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from vectorduel.api.models import load_model
from vectorduel.model.model import Model
from vectorduel.model.overview import describe_concepts
from vectorduel.model.stored import link_or_copy
from vectorduel.selection.search.trials import Failure
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.utils.errors import InputError
from vectorduel.utils.escaping import in_a_frame
from vectorduel.utils.output import replacing


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """What ``compare`` returns. Printed, it gives the verdict; in a notebook it shows as the report."""

    verdict: Verdict
    """What to use and what to expect. ``verdict.held_out`` has the score on any held-out rows."""
    model: Model | None
    """The recommended model, fitted on all rows that are not held out. None if nothing is recommended."""
    tested: Model | None = None
    """The one that scored the held-out rows. It is ``model``, unless that learnt from them too."""
    overwrite: bool = False
    """The default of ``save``, as it was given to ``compare``."""

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each pairing of a candidate and a classifier, best first."""
        return self.verdict.comparison.leaderboard

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each pairing and fold."""
        return self.verdict.comparison.scores

    @property
    def failures(self) -> Sequence[Failure]:
        """The pairings that failed or were skipped, each with its ``reason``."""
        return self.verdict.comparison.failures

    @cached_property
    def notices(self) -> list[str]:
        """What the reader chose or left out, what the audit found, and the warnings of the run."""
        comparison = self.verdict.comparison
        return [*comparison.audit.warnings, *comparison.notices]

    def save(self, folder: str | Path = "results", *, overwrite: bool = False) -> Path:
        """Write the folder that the command writes: the report, the tables, the verdict and the model.

        Earlier results there are replaced together, and other files are left alone. If one of them was
        edited, this is refused without ``overwrite``. Results without a model never replace a model:
        they go to the sub-folder ``no-model``. Nor does a model that was registered and not
        promoted. The folder that was written is returned.
        """
        from vectorduel.report.folder import write_results  # Matplotlib and MLflow are slow to import.
        from vectorduel.tracking.models import save_model

        folder = Path(folder).expanduser()
        if self.model is None and (folder / "model").exists():
            folder /= "no-model"
        with replacing(folder, overwrite=overwrite or self.overwrite) as new:
            promotion = self.verdict.promotion
            lost = promotion is not None and not promotion.is_champion
            if lost and (folder / "model").is_dir():
                shutil.copytree(folder / "model", new / "model", copy_function=link_or_copy)
            elif lost and promotion and promotion.champion:
                with suppress(InputError):  # The decision says why the champion does not load.
                    save_model(load_model(f"models:/{promotion.name}/{promotion.champion}"), new / "model")
            elif self.model:
                save_model(self.model, new / "model")
            write_results(new, self.verdict, self._concepts)
        return folder

    def __repr__(self) -> str:
        return repr(self.verdict)

    def _repr_html_(self) -> str:
        from vectorduel.report.pages import report_page

        return in_a_frame(report_page(self.verdict, self._concepts))

    @cached_property
    def _concepts(self) -> list[dict[str, Any]]:
        return describe_concepts(self.model) if self.model else []
