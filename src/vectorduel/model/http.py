"""Requests and responses of ``mlflow models serve``, with each cell as it was sent.

MLflow lets pandas guess a column's type from all rows of a request. The code ``01`` then becomes 1 unless
another row has a letter, the text ``NA`` is lost, and a long id beside a null loses digits. A signature
would mend only the first, and make MLflow drop the columns to keep.
"""

import io
import sys
from typing import Any

import pandas as pd

from vectorduel.utils.errors import InputError

_SERVER = "mlflow.pyfunc.scoring_server"


def stop_type_guessing() -> None:
    """If this process is MLflow's server, which has only this model, replace its parsers of tables."""
    if f"{_SERVER}.app" not in sys.modules:
        return
    server: Any = sys.modules[_SERVER]
    checked = server.dataframe_from_parsed_json

    def from_json(decoded: Any, pandas_orient: str, schema: object = None) -> pd.DataFrame:
        columns = checked(decoded, pandas_orient, schema).columns
        rows = decoded["data"] if pandas_orient == "split" else decoded
        return pd.DataFrame(rows, columns=columns, dtype=object)

    server.dataframe_from_parsed_json = from_json
    server.parse_tf_serving_input = lambda body, schema=None: body.get("inputs", body.get("instances"))
    server.parse_csv_input = lambda csv_input, schema=None: csv_input  # The model reads it, to answer 400.


def read_csv(body: io.StringIO) -> pd.DataFrame:
    """A request's CSV, as text. In a single column, an empty line is an empty text."""
    text = body.read().strip("\r\n")
    several_columns = "," in text.partition("\n")[0]
    try:
        table = pd.read_csv(
            io.StringIO(text), header=None, dtype=str, na_filter=False, skip_blank_lines=several_columns
        )
    except ValueError as error:
        raise InputError(f"The request is not CSV with a header: {error}") from error
    return pd.DataFrame(table.to_numpy()[1:], columns=table.iloc[0].tolist(), dtype=object)


def with_nulls(table: pd.DataFrame) -> pd.DataFrame:
    """The table with None for each missing value, as JSON has no NaN."""
    gappy = table.columns[table.isna().any()]
    return table.assign(
        **{name: table[name].astype(object).where(table[name].notna(), None) for name in gappy}
    )
