"""Tracking URIs: their passwords, and whether anyone answers at them."""

import re
import socket
from pathlib import Path
from urllib.parse import unquote, urlsplit

from jester_eval.common.errors import UserError

MASK = "***"
SQLITE = "sqlite:///"
# A login reaches to the last @, since people paste passwords that hold @ or / unescaped.
_LOGIN = re.compile(r"(?<=://)([^\s:/]*):(.*)@")
# A login with no scheme before it, alone or after "uri=". A Windows path such as C:/runs is no login.
_BARE_LOGIN = re.compile(r"""(?:^|(?<=uri=))(['"]?(?![A-Za-z]:[/\\])[^\s:/=]+):(?!//)(.*)@""")
_QUERY_PASSWORD = re.compile(r"(?i)([?&;](?:password|passwd|pwd|token)=)([^\s&;]+)")
_DATABASE_PORTS = {"postgresql": 5432, "mysql": 3306, "mssql": 1433}
_PATIENCE_SECONDS = 1.5


def redact(uri: str) -> str:
    """Return the URI with a mask in place of any password."""
    for login in (_LOGIN, _BARE_LOGIN):
        uri = login.sub(rf"\1:{MASK}@", uri)
    return _QUERY_PASSWORD.sub(rf"\1{MASK}", uri)


def scrub(text: str, uri: str) -> str:
    """Return a message with a mask in place of each of that URI's passwords."""
    patterns = (_LOGIN, _BARE_LOGIN, _QUERY_PASSWORD)
    for secret in [match[2] for pattern in patterns for match in pattern.finditer(uri) if match[2]]:
        text = text.replace(secret, MASK).replace(unquote(secret), MASK)
    return text


def split_login(uri: str) -> tuple[str, tuple[str, str] | None]:
    """Split a URI into the URI without a login, and the user and password if it has them."""
    login = _LOGIN.search(uri)
    return _LOGIN.sub("", uri), (unquote(login[1]), unquote(login[2])) if login else None


def is_http(uri: str) -> bool:
    """Whether the URI names an MLflow server, as opposed to a database."""
    return uri.startswith(("http://", "https://"))


def host(uri: str) -> str:
    """Return the host and port of a URI that has no login."""
    return urlsplit(uri).netloc


def sqlite_uri(path: Path) -> str:
    """Return the URI of a SQLite file. SQLAlchemy decodes % and stops at ?, so those two are escaped."""
    return SQLITE + path.as_posix().replace("%", "%25").replace("?", "%3F")


def sqlite_path(uri: str) -> Path | None:
    """Return the file that a SQLite URI names, or None for any other URI.

    Escapes are decoded as SQLAlchemy does, except in a folder that exists just as it is typed.
    """
    if not uri.startswith(SQLITE):
        return None
    typed = Path(uri.removeprefix(SQLITE))
    folder, rest = (typed.parent, typed.name) if typed.parent.expanduser().is_dir() else (Path(), str(typed))
    return folder / unquote(rest.partition("?")[0])


def require_reachable(uri: str) -> None:
    """Raise a UserError quickly if no server answers at the URI. MLflow itself would retry for minutes."""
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
