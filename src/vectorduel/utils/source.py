"""The package's own source: which modules a module needs, and a digest of their code.

A step's key, a run's tag and the code that a saved model carries all go by these.
"""

import ast
import hashlib
import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def code_digest(modules: Iterable[str]) -> str:
    """Hash the modules' code and word lists, without their comments, docstrings or layout."""
    return digest("".join(map(_content, sorted(modules))))


def all_modules() -> list[str]:
    paths = (path.relative_to(ROOT).with_suffix("") for path in ROOT.rglob("*.py"))
    return [".".join(("vectorduel", *path.parts)).removesuffix(".__init__") for path in paths]


def with_imports(modules: Iterable[str], *, whole_packages: bool = False) -> set[str]:
    """The modules, and all of vectorduel that they import.

    A name that a package only passes on leads to the module that defines it. With ``whole_packages`` it leads
    to the package and all that it imports, as it does when Python runs the import.
    """
    found, waiting = set(), list(modules)
    while waiting:
        if (module := waiting.pop()) not in found:
            found.add(module)
            for source, name in _imports(module):
                waiting.append(_home(source, name))
                if whole_packages and not file_of(f"{source}.{name}").is_file():
                    waiting.append(source)
    return found


def file_of(module: str) -> Path:
    path = ROOT.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def word_lists(module: str) -> list[Path]:
    return sorted(file_of(module).parent.glob("*.txt"))


def _home(module: str, name: str) -> str:
    """Where ``from module import name`` leads."""
    if file_of(f"{module}.{name}").is_file():
        return f"{module}.{name}"
    return next((_home(source, name) for source, item in _imports(module) if item == name), module)


def _imports(module: str) -> list[list[str]]:
    return _summary(module)["imports"]


@cache
def _content(module: str) -> str:
    return digest(_summary(module)["code"] + "".join(path.read_text("utf-8") for path in word_lists(module)))


@cache
def _summary(module: str) -> dict[str, Any]:
    """What the module imports, and a digest of its code.

    Parsing every module takes seconds, so this is kept beside the byte code, wherever that can be written.
    """
    file = file_of(module)
    source = file.read_bytes()
    stamp = hashlib.sha256(source + Path(__file__).read_bytes() + sys.version.encode()).hexdigest()
    memo = Path(cache_from_source(str(file))).with_suffix(".json")
    with suppress(OSError, ValueError):  # Another process may be writing it.
        if (summary := json.loads(memo.read_bytes()))["stamp"] == stamp:
            return summary
    tree = _without_docstrings(ast.parse(source))
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("vectorduel."):
            imports += [[node.module, alias.name] for alias in node.names]
    summary = {"stamp": stamp, "imports": imports, "code": digest(ast.dump(tree))}
    with suppress(OSError):
        memo.parent.mkdir(exist_ok=True)
        memo.write_text(json.dumps(summary))
    return summary


def _without_docstrings(tree: ast.AST) -> ast.AST:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [
                line
                for line in node.body
                if not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            ]
    return tree
