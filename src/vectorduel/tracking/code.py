"""The part of vectorduel that a saved model carries, so that MLflow can run it anywhere."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from vectorduel import __version__
from vectorduel.utils.source import ROOT, digest, file_of, with_imports, word_lists

LOADER = "model.pyfunc"


def copy_code(modules: Iterable[str], folder: Path) -> str:
    """Write ``modules``, the loader and what they import as a package in ``folder``, and return its name.

    The name ends in a digest of the code. So it never stands in for an installed vectorduel, and models
    of different releases can share a process.
    """
    package, files = _carried(frozenset({f"vectorduel.{LOADER}", *modules}))
    for name, content in files.items():
        (folder / package / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / package / name).write_bytes(content)
    return package


@cache
def _carried(modules: frozenset[str]) -> tuple[str, dict[Path, bytes]]:
    files = {Path("__init__.py"): f'__version__ = "{__version__}"\n'.encode()}
    for module in with_imports(modules, whole_packages=True):
        for path in (file_of(module), *word_lists(module)):
            files[path.relative_to(ROOT)] = path.read_bytes()
        for folder in file_of(module).relative_to(ROOT).parents:
            files.setdefault(folder / "__init__.py", b"")
    package = f"vectorduel_{digest(repr(sorted(files.items())))[:12]}"
    for name in (name for name in files if name.suffix == ".py"):
        source = re.sub(rb"(?m)^( *from )vectorduel\b", rb"\g<1>" + package.encode(), files[name])
        # Numba refuses to import a cached kernel when it finds no folder to write to.
        files[name] = re.sub(rb"\bcache=True\b", b"cache=False", source)
    return package, files
