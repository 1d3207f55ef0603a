"""Which Prefect server a command uses, and what it says when that one cannot be used."""

import os
import socket
from pathlib import Path

import pytest

from vectorduel.flows.server import prefect_server, wait_for_server
from vectorduel.utils.errors import Unavailable

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (".env", "PREFECT_API_URL={url}\nPREFECT_API_AUTH_STRING={key}"),
        ("prefect.toml", '[api]\nurl = "{url}"\nauth_string = "{key}"'),
        (
            "prefect/profiles.toml",
            'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{url}"\nPREFECT_API_AUTH_STRING = "{key}"',
        ),
    ],
    ids=[".env", "prefect.toml", "profile"],
)
def test_a_server_in_prefects_own_settings_is_used(project, server_url, monkeypatch, file, content):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(content.format(url=server_url, key=os.environ["PREFECT_API_AUTH_STRING"]))
    monkeypatch.delenv("PREFECT_API_URL")
    monkeypatch.delenv("PREFECT_API_AUTH_STRING")
    with prefect_server() as url:
        assert url == server_url
        wait_for_server()

    monkeypatch.setenv("PREFECT_API_URL", "")
    with prefect_server() as url:
        assert url != server_url


@pytest.mark.parametrize("key", ["", "someone:a-guess"])
def test_a_missing_or_wrong_key_is_named(project, monkeypatch, key):
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", key)
    with prefect_server(), pytest.raises(Unavailable, match=r"HTTP 401\)\. Set PREFECT_API_AUTH_STRING"):
        wait_for_server()


def test_an_address_without_api_is_named(project, server_url, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", server_url.removesuffix("/api"))
    with prefect_server(), pytest.raises(Unavailable, match="ends in /api"):
        wait_for_server()


def test_an_unreachable_server_is_named(vectorduel, small, free_port, monkeypatch):
    monkeypatch.setenv("PREFECT_API_URL", f"http://127.0.0.1:{free_port}/api")
    with pytest.raises(Unavailable, match=f"{free_port}/api/ does not answer"):
        vectorduel(*small.arguments)


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(Unavailable, match="--port"):
        prefect_server(taken.getsockname()[1], lasting=True).__enter__()
