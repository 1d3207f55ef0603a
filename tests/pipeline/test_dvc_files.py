"""dvc.yaml, params.yaml and the launcher, against DVC's own parser and the real commands."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from vectorduel.cli.app import app
from vectorduel.selection.config import load_config
from vectorduel.selection.recipes.grid import make_recipes

ROOT = Path(__file__).parents[2]
LAUNCHER = ".dvc/vectorduel"

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:dvc")


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    """Each stage, with an edge to each stage that it reads from. The optional studies are switched on."""
    folder = tmp_path_factory.mktemp("pipeline")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DVC_NO_ANALYTICS", "1")
        patch.setenv("DVC_SITE_CACHE_DIR", str(folder / "site"))
        patch.chdir(folder)
        from dvc.repo import Repo

        for name in ("dvc.yaml", "params.yaml", "datasets.yaml", "data.dvc"):
            shutil.copy(ROOT / name, folder)
        Path("dvc.yaml").write_text(re.sub(r"# (?=[\w-]+: \{)", "", Path("dvc.yaml").read_text()))
        with Repo.init(str(folder), no_scm=True) as repo:
            found = repo.index.graph
            return {stage.addressing: (stage, {s.addressing for s in found[stage]}) for stage in found}


def test_each_stage_feeds_the_next(graph):
    assert {name: sources for name, (_, sources) in graph.items()} == {
        "data.dvc": set(),
        "preprocess": {"data.dvc"},
        "embed@word2vec": {"preprocess"},
        "embed@glove": {"preprocess"},
        "compare": {"data.dvc", "embed@word2vec", "embed@glove"},
        "study@vlac-short": {"data.dvc"},
        "study@vlac": {"data.dvc"},
        "study@sparse-victory": {"data.dvc"},
    }


def test_each_command_parses_and_names_its_output_and_its_code(graph):
    for stage in (stage for stage, _ in graph.values() if stage.cmd):
        _, launcher, *arguments = shlex.split(stage.cmd if isinstance(stage.cmd, str) else stage.cmd[0])
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        given = command.make_context("vectorduel", arguments).params
        assert (launcher, [str(given["out"])]) == (LAUNCHER, [out.def_path for out in stage.outs])
        code = [dep.def_path for dep in stage.deps if dep.def_path.startswith(("src", "flows"))]
        assert code and all((ROOT / path).exists() for path in code)


def test_the_params_are_a_config_that_uses_the_trained_vectors(graph):
    recipes = make_recipes(load_config(ROOT / "params.yaml"))
    used = {name for one in recipes for name in re.findall(r"embeddings/[\w.]+", one.candidate)}
    assert used and used <= {out.def_path for stage, _ in graph.values() for out in stage.outs}


def test_the_launcher_finds_the_program_of_the_real_project(tmp_path):
    program = tmp_path / "real project/.venv/bin/vectorduel"
    program.parent.mkdir(parents=True)
    program.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    program.chmod(0o755)
    environment = {"DVC_ROOT": str(program.parents[2]), "PATH": os.devnull}
    assert subprocess.check_output([sys.executable, ROOT / LAUNCHER, "a b"], env=environment) == b"a b\n"


def test_every_command_needs_only_python_and_what_cmd_exe_understands(graph):
    for stage in (stage for stage, _ in graph.values() if stage.cmd):
        for line in [stage.cmd] if isinstance(stage.cmd, str) else stage.cmd:
            assert line.startswith("python ") and not set(line) & set("'$;|&`\\")
