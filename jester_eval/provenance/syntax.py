"""What a Python file says, whatever its comments, docstrings and layout, and whichever Python reads it."""

import ast
import hashlib
import json
import sys
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError
from jester_eval.common.files import replacing
from jester_eval.data.cache import cache_folder

_READER = digest(Path(__file__).read_bytes())
_IMPORTING_CALLS = ("import_module", "__import__")
_SPELLING_ONLY = ("ctx", "kind", "type_comment", "type_ignores")


@dataclass(frozen=True)
class Syntax:
    digest: str
    imports: list[tuple[str, str | None]]
    """Each import statement, at any depth: (module, None) or, for `from module import name`, (module, name)."""
    imports_by_call: list[str]
    """The modules that calls such as `import_module("name")` spell out."""


@cache
def read_syntax(source: bytes, package: str) -> Syntax:
    """`package` is what the file's relative imports start from. Parsing is most of a digest's cost, so it is cached."""
    path = cache_folder() / "syntax" / f"{digest(_READER, sys.version, package, source)}.json"
    with suppress(OSError, ValueError, TypeError):
        return Syntax(*json.loads(path.read_bytes()))
    syntax = _parse(source, package)
    with suppress(UserError), replacing(path) as scratch:
        scratch.write_text(json.dumps(astuple(syntax)))
    return syntax


def _parse(source: bytes, package: str) -> Syntax:
    words: list[str] = []
    imports: list[tuple[str, str | None]] = []
    by_call: list[str] = []

    def absolute(name: str) -> list[str]:
        try:
            return [resolve_name(name, package)]
        except ImportError:
            return []

    def visit(node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            imports.extend((alias.name, None) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            modules = absolute("." * node.level + (node.module or ""))
            imports.extend((module, alias.name) for module in modules for alias in node.names)
        elif isinstance(node, ast.Call) and (name := _imported_by(node)):
            by_call.extend(absolute(name))
        words.append(type(node).__name__)
        # Only what a field holds is written, since each release of Python adds some that are empty.
        for field in node._fields:
            value = getattr(node, field, None)
            if value is None or field in _SPELLING_ONLY:
                continue
            for entry in value if type(value) is list else (value,):
                if not isinstance(entry, ast.AST):
                    words.append(f"{field}={entry!a}")
                elif not _says_nothing(entry, node):
                    words.append(field)
                    visit(entry)
        words.append(")")

    try:
        visit(ast.parse(source))
    except (SyntaxError, ValueError, RecursionError):  # Compiled or broken code counts byte for byte.
        words[:] = [source.hex()]
    return Syntax(hashlib.sha256(" ".join(words).encode()).hexdigest(), imports, by_call)


def _says_nothing(node: ast.AST, parent: ast.AST) -> bool:
    """A docstring, or the empty text that some releases of Python leave in an f-string."""
    if type(node) is ast.Expr:
        return type(node.value) is ast.Constant
    return type(parent) is ast.JoinedStr and type(node) is ast.Constant and not node.value


def _imported_by(call: ast.Call) -> str | None:
    match call:
        case ast.Call(ast.Name(function) | ast.Attribute(attr=function), [ast.Constant(str(name)), *_]):
            return name if function in _IMPORTING_CALLS else None
    return None
