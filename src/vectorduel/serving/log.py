"""A file of a server's answers, which ``evaluate`` reads."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vectorduel.utils.errors import InputError

FIRST_KEY = "answered_at"


def claim_log(path: Path) -> None:
    """Refuse, before serving, a file that cannot be written or that holds anything but a log."""
    if path.suffix != ".jsonl":
        raise InputError(f"A log is in JSON Lines, so call it {path.stem}.jsonl.")
    append(path, [])
    start = f'{{"{FIRST_KEY}"'.encode()
    with path.open("rb") as file:
        if file.read(len(start)) not in (b"", start):
            raise InputError(f"{path} is not a log of answers. Choose another --log.")


def append(path: Path, records: Iterable[dict[str, Any]]) -> None:
    """One write, so that workers never mix their lines. The file is opened anew, so it may be rotated."""
    content = "".join(json.dumps(record, default=str) + "\n" for record in records).encode()
    with open(path, "ab", buffering=0, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        if (written := file.write(content)) < len(content):
            file.truncate(file.tell() - written)  # Half a line would spoil the whole file.
            raise OSError(f"There is no room for {path}.")
