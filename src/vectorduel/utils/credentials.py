"""Secrets: the passwords and tokens in URLs, and the key that signs the cache.

A URL in a setting goes through ``hide`` as the setting is read, so names, reports and logs never hold its
secrets. Only the code that makes the request calls ``reveal``.
"""

import hashlib
import os
import re
import secrets
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from vectorduel.utils.errors import InputError
from vectorduel.utils.files import atomic

USER = re.compile(r"(?<=://)(?:[^/\s]*|[^/\s:@]*:(?!\d+/|//)(?:(?!://)[^\s@])*)@")
"""The user and password of a URL. A password may hold a slash, as AWS's keys do."""
_HIDDEN = r"\?hidden-[0-9a-f]{6}\b"
_QUERY = re.compile(rf"(://[^\s?#]*)(?!{_HIDDEN})(\?[^\s#\"']+)")
_REFERENCE = re.compile(r"\$\{(VECTORDUEL_SECRET_\w+)\}")
_HARMLESS = re.compile(r"\?(dl|download|raw)=(1|true)")
SECRET_ADVICE = (
    "Prefect stores parameters, so write a URL's password or query as ${VECTORDUEL_SECRET_NAME}, "
    "and set that variable for the worker."
)

_full_urls: dict[str, str] = {}
"""The URLs that ``hide`` was given in this process, by what it returned."""


def without_secrets(text: str) -> str:
    """Remove the user and password of each URL in ``text``, and put a short digest in place of its query.

    A query may hold a token, or choose the file, so URLs that differ in it must keep different names.
    """
    for url in list(_full_urls.values()):  # A driver's error may quote a part of a URL.
        for user in USER.findall(url):
            text = text.replace(user, "")
    return _QUERY.sub(_with_digest, USER.sub("", text))


def _with_digest(url: re.Match[str]) -> str:
    return f"{url[1]}?hidden-{hashlib.sha256(url[2].encode(errors='replace')).hexdigest()[:6]}"


def holds_a_secret(value: object) -> bool:
    """Whether a text, or one in lists and mappings, has a URL whose password or query is spelt out."""
    if isinstance(value, Mapping | list):
        return any(map(holds_a_secret, value.values() if isinstance(value, Mapping) else value))
    if not isinstance(value, str):
        return False
    parts = [url[2] for url in _QUERY.finditer(value)]
    for user in USER.finditer(value):  # Over HTTP, a user without a password is a token.
        if ":" in user[0] or value.endswith(("http://", "https://"), 0, user.start()):
            parts.append(user[0])
    return any(not _REFERENCE.search(part) and not _HARMLESS.fullmatch(part) for part in parts)


def _from_environment(reference: re.Match[str]) -> str:
    if reference[1] not in os.environ:
        raise InputError(f"A URL names the variable {reference[1]}, which is not set.")
    return os.environ[reference[1]]


def hide(url: str) -> str:
    """Return ``url`` without its secrets, which stay in this process's memory for ``reveal``.

    A secret that is written ``${VECTORDUEL_SECRET_NAME}`` comes from that environment variable.
    """
    if (public := without_secrets(url)) != url:
        url = _REFERENCE.sub(_from_environment, url)
        _full_urls[public] = url
        if scheme := re.search(r"\w+://", url):  # It may follow a prefix, as in a recipe's argument.
            _full_urls[public[scheme.start() :]] = url[scheme.start() :]
    return public


def reveal(url: str) -> str:
    """Return the URL that ``hide`` turned into ``url``, for a request. Any other URL is unchanged."""
    if url not in _full_urls and re.search(_HIDDEN, url):
        raise InputError(f"{url} lacks its query, which is never saved. Give the whole URL again.")
    return _full_urls.get(url, url)


def signing_key() -> bytes:
    """The key of the step cache: ``VECTORDUEL_STORE_KEY``, or the user's own, which is made on first use.

    The key is never in the project, so whoever supplies a project's files cannot sign any.
    """
    if given := os.environ.get("VECTORDUEL_STORE_KEY"):
        return os.fsencode(given)
    return _own_key(os.environ.get("XDG_CONFIG_HOME") or "~/.config")


@cache
def _own_key(config_folder: str) -> bytes:
    from filelock import FileLock

    new = secrets.token_hex(32).encode()
    try:
        file = Path(config_folder).expanduser() / "vectorduel" / "store.key"
        if not file.exists():
            file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(file.with_suffix(".lock")):
                if not file.exists():
                    with atomic(file) as draft:
                        draft.touch(mode=0o600)
                        draft.write_bytes(new)
        return file.read_bytes().strip() or new
    except (OSError, RuntimeError):  # Without a home folder to write in, the cache serves this process only.
        return new
