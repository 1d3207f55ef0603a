"""``catalog.csv``: the list of data sets that Sparse Victory runs on."""

import re
from pathlib import Path

import pandas as pd

from vectorduel.data.columns import Columns
from vectorduel.data.readers.sources import open_table
from vectorduel.utils.errors import InputError

_NEEDED = ("name", "file", "category")
_CODES = {"": "en", "english": "en", "portuguese": "pt"}


def read_catalog(folder: Path) -> pd.DataFrame:
    """A row for each data set, by name. ``file`` becomes a path, and ``language`` is ``en`` unless given."""
    path = folder / "catalog.csv"
    if not path.is_file():
        raise InputError(f"There is no {path}. It lists each set's name, file and category.")
    with open_table(path, None, _NEEDED) as table:
        columns, cells = Columns(table.header, list(table.rows)), {}
        for name in (*_NEEDED, "language"):
            found = columns.find(name)
            if found is None and name in _NEEDED:
                raise InputError(f"It has no column {name!r}. Its header needs name, file and category.")
            cells[name] = "" if found is None else [value.strip() for value in columns.values(found)]
        catalog = pd.DataFrame(cells, index=[number for number, _ in columns.rows])
        for name in _NEEDED:
            if len(empty := catalog.index[catalog[name] == ""]):
                raise InputError(f"Row {empty[0]} has no {name}.")
        if len(repeated := catalog["name"][catalog["name"].duplicated()]):
            raise InputError(f"It has the name {repeated.iloc[0]!r} twice. Give each data set its own.")
    files = [folder / file for file in catalog["file"]]
    return catalog.assign(file=files, language=catalog["language"].map(_code)).set_index("name")


def _code(language: str) -> str:
    """``English``, ``EN`` and ``en-GB`` are ``en``."""
    first = re.split(r"[-_ (]", language.lower())[0]
    return _CODES.get(first, first)
