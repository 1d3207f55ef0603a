"""Keeping a bounded number of rows from a stream of any length."""

import numpy as np


class Reservoir:
    """The ``size`` rows with the lowest keys so far, in that order. Under a hash, they are a fair sample.

    A column is read as ``rows["name"]``. With ``distinct``, the first row of a key stands for all.
    """

    def __init__(self, size: int, distinct: bool = False) -> None:
        self._size, self._distinct = size, distinct
        self._columns: dict[str, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self._columns.get("key", ()))

    def __getitem__(self, name: str) -> np.ndarray:
        return self._columns[name]

    def may_take(self, keys: np.ndarray) -> np.ndarray:
        """Which rows could get in. The others need not be scored."""
        wanted = keys < self["key"][-1] if len(self) == self._size else np.ones(len(keys), bool)
        return wanted & ~np.isin(keys, self["key"]) if self._distinct and len(self) else wanted

    def add(self, key: np.ndarray, **columns: np.ndarray) -> None:
        wanted = self.may_take(key)
        new = {name: values[wanted] for name, values in {"key": key, **columns}.items()}
        if self._columns:
            new = {name: np.concatenate([self[name], values]) for name, values in new.items()}
        keys = new["key"]
        order = np.unique(keys, return_index=True)[1] if self._distinct else np.argsort(keys, kind="stable")
        self._columns = {name: values[order[: self._size]] for name, values in new.items()}


def objects(values: object) -> np.ndarray:
    """One element a value, also where NumPy would unpack them, as it does tuples."""
    return np.fromiter(values, object)  # type: ignore[call-overload]
