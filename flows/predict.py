"""The flow that labels a file."""

from functools import partial
from typing import Any

from prefect import flow, get_run_logger

from vectorduel.api.options import PredictOptions
from vectorduel.api.predicting import predict_file
from vectorduel.flows.deployed import deployed
from vectorduel.flows.form import parameters
from vectorduel.utils.errors import require_extra


@flow(name="predict", persist_result=False)
@deployed
@parameters(PredictOptions)
def predict_flow(
    model: str,
    data: str,
    out: str = "predictions.csv",
    overwrite: bool = False,
    dask: str | None = None,
    **options: Any,
) -> None:
    """Write a prediction and a confidence for each row of a file.

    Args:
        model: A results folder, a model folder, or a URI such as models:/NAME@champion.
        data: The texts. They need no labels.
        out: A .csv, .jsonl or .parquet file, or a folder for a folder of files.
        overwrite: Replace it even if vectorduel did not write it, or it was edited.
        dask: A Dask scheduler's address, or "local".
    """
    if dask:
        require_extra("prefect_dask", "dask")
        from vectorduel.flows.cluster import predicting_at

        options["workers"] = partial(predicting_at, dask)
    logger = get_run_logger()
    rows = predict_file(
        model, data, out, overwrite=overwrite, on_notice=partial(logger.info, "%s"), **options
    )
    logger.info("Wrote %d predictions to %s.", rows, out)
