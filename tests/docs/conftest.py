import os
import re
import shlex
import signal
import socket
import subprocess
import sysconfig
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from typer.testing import CliRunner

from vectorduel.cli.app import app
from vectorduel.flows.server import prefect_server
from vectorduel.selection.config import load_config
from vectorduel.selection.recipes.grid import make_recipes

ROOT = Path(__file__).parents[2]
SERVERS = ("vectorduel ui", "vectorduel serve")


class Reader:
    """Follows a page, and keeps what each command printed. Servers get a free port, and outlast the page."""

    def __init__(self, stack):
        self.stack, self.port, self.printed = stack, None, {}

    def follow(self, page):
        for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
            if language == "python":
                exec(block, {})
            elif language == "yaml":
                Path("tickets.yaml").write_text(block)
                assert make_recipes(load_config("tickets.yaml"))
            elif language == "sh":
                for line in block.splitlines():
                    self.printed[line] = self.run(re.split("  +#", line)[0])

    def output_of(self, start):
        """What the first command that starts so has printed."""
        return next(printed for line, printed in self.printed.items() if line.startswith(start))

    def run(self, line):
        words = shlex.split(line)
        if words[0] == "make":  # These would install, and run the tests within the tests.
            shown = subprocess.check_output([*words, "--dry-run"], cwd=ROOT, text=True)
            return self.run("dvc repro") if "dvc repro" in shown else shown
        if line == "vectorduel deploy":  # tests/flows/test_deploy.py runs it.
            return None
        if any(server in line for server in SERVERS):
            return self.serve(line)
        if words[0] == "vectorduel":
            result = CliRunner().invoke(app, words[1:], catch_exceptions=False)
            assert result.exit_code == 0, result.output
            return result.output
        return subprocess.check_output(line.replace(":5001", f":{self.port}"), shell=True, text=True)

    def serve(self, line):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        command = f"{line} --port {self.port}"
        server = subprocess.Popen(command, shell=True, start_new_session=True)
        self.stack.callback(server.wait)
        self.stack.callback(os.killpg, server.pid, signal.SIGTERM)
        deadline = time.monotonic() + 600
        while True:
            assert server.poll() is None and time.monotonic() < deadline
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return ""
            time.sleep(0.2)


@pytest.fixture
def reader(tickets_csv, monkeypatch):
    """In a folder with ``tickets.csv``, and with one Prefect server for all commands."""
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
    Path("tickets.csv").write_bytes(tickets_csv.read_bytes())
    with prefect_server(), ExitStack() as stack:
        yield Reader(stack)
