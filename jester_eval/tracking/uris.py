"""Tracking URIs: their passwords, and whether anyone answers at them."""

import re
import socket
from pathlib import Path
from urllib.parse import unquote, urlsplit

from jester_eval.common.errors import UserError

MASK = "***"
SQLITE = "sqlite:///"
# Up to the last @, since people paste passwords that hold @ or / unescaped.
_LOGIN = re.compile(r"(?<=://)([^\s:/]*):(.*)@")
_QUERY_PASSWORD = re.compile(r"(?i)([?&;](?:password|passwd|pwd|token)=)([^\s&;]+)")
_DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}
_PATIENCE_SECONDS = 1.5


def redact(uri: str) -> str:
    return _QUERY_PASSWORD.sub(rf"\1{MASK}", _LOGIN.sub(rf"\1:{MASK}@", uri))


def scrub(text: str, uri: str) -> str:
    """Any message, without that URI's passwords."""
    for secret in [match[2] for pattern in (_LOGIN, _QUERY_PASSWORD) for match in pattern.finditer(uri) if match[2]]:
        text = text.replace(secret, MASK).replace(unquote(secret), MASK)
    return text


def split_login(uri: str) -> tuple[str, tuple[str, str] | None]:
    """The URI without its user and password, and those two."""
    login = _LOGIN.search(uri)
    return _LOGIN.sub("", uri), (unquote(login[1]), unquote(login[2])) if login else None


def is_http(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def sqlite_path(uri: str) -> Path | None:
    return Path(uri.removeprefix(SQLITE)) if uri.startswith(SQLITE) else None


def require_reachable(uri: str) -> None:
    """MLflow itself would retry for minutes."""
    try:
        address = urlsplit(split_login(uri)[0])
        if is_http(uri):
            _ask_health(address.geturl())
        elif address.hostname and (port := _DATABASE_PORTS.get(address.scheme.partition("+")[0])):
            socket.create_connection((address.hostname, address.port or port), _PATIENCE_SECONDS).close()
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot reach the tracking server {redact(uri)} ({type(error).__name__}). "
            "Start it, correct tracking.uri, or use tracking=off."
        ) from None


def _ask_health(url: str) -> None:
    import requests

    try:
        requests.get(f"{url.rstrip('/')}/health", timeout=_PATIENCE_SECONDS, allow_redirects=False)
    except requests.exceptions.SSLError:
        return  # Someone answered. MLflow has its own settings for certificates.
