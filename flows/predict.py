"""The flow that labels a file."""

from typing import Any

from prefect import flow, get_run_logger

from vectorduel.api.options import PredictOptions
from vectorduel.api.predicting import predict_file
from vectorduel.flows.deployed import deployed
from vectorduel.flows.form import parameters


@flow(name="predict", persist_result=False)
@deployed
@parameters(PredictOptions)
def predict_flow(
    model: str, data: str, out: str = "predictions.csv", overwrite: bool = False, **options: Any
) -> None:
    """Write a prediction and a confidence for each row of a file.

    Args:
        model: A results folder, a model folder, or a URI such as models:/NAME@champion.
        data: The texts. They need no labels.
        out: The CSV to write.
        overwrite: Replace it even if vectorduel did not write it, or it was edited.
    """
    rows = predict_file(model, data, out, overwrite=overwrite, **options)
    get_run_logger().info("Wrote %d predictions to %s.", rows, out)
