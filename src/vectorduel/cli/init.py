"""``vectorduel init``"""

import os
import re
import subprocess
from importlib.resources import files
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any

import typer
import yaml

from vectorduel.cli.dvc import above, copy_into, dvc
from vectorduel.cli.options import flags, option
from vectorduel.selection.config import Config
from vectorduel.utils.credentials import holds_a_secret
from vectorduel.utils.errors import InputError
from vectorduel.utils.files import atomic
from vectorduel.utils.options import flag_of

_WRITTEN = ("params.yaml", "prefect.yaml", "dvc.yaml")
_OUTPUTS = ("results", "metrics.json")
_IGNORED = ("/mlflow.db", "/champion", "/evaluation")
_PARAMS = "# The settings of `dvc repro` and of the retrain deployment: any flag of `vectorduel compare`.\n"
_PIPELINE = "# `dvc repro` compares again when the data or params.yaml has changed.\n"


@flags(Config)
def init(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A file or folder of labelled texts.")],
    name: Annotated[
        str | None, option("NAME", "The model's name in MLflow's registry. If left out, the data's.")
    ] = None,
    **options: Any,
) -> None:
    """Make this folder a project: the data under DVC, dvc.yaml, params.yaml and prefect.yaml.

    The flags are those of compare. They go into params.yaml.
    """
    from vectorduel.selection.recipes.grid import make_recipes
    from vectorduel.tracking.registry import check_model_name

    if (repository := above(".git")) is None:
        raise InputError("This folder is not in a git repository. First run: git init")
    if taken := [path for path in (*_WRITTEN, *_OUTPUTS) if os.path.lexists(path)]:
        raise InputError(
            f"This folder has {', '.join(taken)} already, which the project would replace. "
            "Move that away, or run this in a new sub-folder."
        )
    if holds_a_secret(options):
        raise InputError("params.yaml goes into git, so write a URL's secret as ${VECTORDUEL_SECRET_NAME}.")
    inputs = {"data": data} | {key: Path(value) for key, value in options.items() if _names_a_file(key)}
    for path in inputs.values():
        _check_input(path)
    config = Config.of(options)
    make_recipes(config)
    corpus = config.read(str(data))
    check_model_name(name := name or corpus.name)

    if not (root := above(".dvc/config")) or not root.is_relative_to(repository):
        dvc("init", *(["--subdir"] if repository != Path.cwd() else []))
        Path(".dvc/config").write_text("[core]\n    analytics = false\n    check_update = false\n")
    paths = {key: _within_the_project(path) for key, path in inputs.items()}
    dvc("add", *paths.values())
    settings = config.model_dump(mode="json", include={"preset", "folds", "seed", *options})
    settings |= {key: given for key, given in options.items() if "://" in str(given)}  # Not as it is shown.
    settings |= {key: path for key, path in paths.items() if key != "data"}
    contents = (_PARAMS + _as_yaml(settings), _deployments(paths["data"], name), _pipeline(*paths.values()))
    _ignore_in_git()
    for file, content in zip(_WRITTEN, contents, strict=True):
        with atomic(Path(file)) as draft:
            draft.write_text(content, encoding="utf-8")
    typer.echo(
        f"{paths['data']} has {len(corpus):,} texts, and is under DVC. Wrote {', '.join(_WRITTEN)}.\n\n"
        "  dvc repro            compares, and writes results/ and metrics.json\n"
        "  git add . && git commit\n"
        f"  vectorduel deploy    retrains and monitors the model {name}"
    )


def _names_a_file(option: str) -> bool:
    flag = flag_of(Config.model_fields[option])
    return flag is not None and flag.metavar in ("FILE", "DATA")


def _check_input(path: Path) -> None:
    if not path.exists():
        raise InputError(f"No such file or folder: {path}.")
    if Path.cwd().is_relative_to(path.resolve()):
        raise InputError(f"{path} holds this project. Name a file, or a folder that has only the data.")
    if not _is_here(path):
        spelt = path.resolve().name
    elif subprocess.run(["git", "ls-files", "--", path], capture_output=True).stdout:
        raise InputError(f'{path} is in git, so DVC cannot keep it. First run: git rm -r --cached "{path}"')
    else:
        spelt = _within_the_project(path)
    if re.search(r'["$`\\{]|^-', spelt):
        raise InputError(f'DVC cannot put {spelt} in a command. Rename it, without " $ ` \\ {{ or a first -.')


def _is_here(path: Path) -> bool:
    return path.resolve().is_relative_to(Path.cwd())


def _within_the_project(path: Path) -> str:
    """The path from this folder. What lies outside is copied to ``data/``."""
    inside = path.resolve() if _is_here(path) else copy_into(Path.cwd() / "data", path.resolve())
    return inside.relative_to(Path.cwd()).as_posix()


def _pipeline(data: str, *other_inputs: str) -> str:
    stage = {
        "cmd": [
            f'vectorduel compare "{data}" --config params.yaml --out results',
            "vectorduel data metrics results > metrics.json",
        ],
        "deps": [data, *other_inputs],
        "params": [{"params.yaml": None}],
        "outs": ["results"],
        "metrics": [{"metrics.json": {"cache": False}}],
    }
    return _PIPELINE + _as_yaml({"stages": {"compare": stage}}).replace(": null", ":")


def _deployments(data: str, name: str) -> str:
    """The package's ``prefect.yaml``, for this data. DVC owns ``results``, so deployments write elsewhere."""
    packaged = (files("vectorduel.flows") / "prefect.yaml").read_text()
    own = _as_yaml({"data": data, "config_file": "params.yaml", "out": "champion"})
    changes = {
        "      data: data/tickets.csv\n": indent(own, " " * 6),
        "      name: tickets\n": indent(_as_yaml({"name": name}), " " * 6),
    }
    entries = packaged.split("\n\n")
    kept = (entry for entry in entries if not re.search("compare_flow|study_flow", entry))
    content = "\n\n".join(kept).replace("  - name: retrain", "deployments:\n  - name: retrain")
    return re.sub("|".join(map(re.escape, changes)), lambda found: changes[found[0]], content) + "\n"


def _ignore_in_git() -> None:
    file = Path(".gitignore")
    content = file.read_bytes() if file.exists() else b""
    missing = [line.encode() + b"\n" for line in _IGNORED if line.encode() not in content.splitlines()]
    with file.open("ab") as ignored:
        ignored.writelines([b"\n" if content and not content.endswith(b"\n") else b"", *missing])


def _as_yaml(content: dict[str, Any]) -> str:
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True, width=1000)
