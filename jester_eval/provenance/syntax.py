"""The imports of a Python file, and a digest of its code that ignores comments, docstrings and layout."""

import ast
import hashlib
import json
import sys
from dataclasses import astuple, dataclass
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from jester_eval.common.cache import cached_file
from jester_eval.common.digests import digest

_PARSER_VERSION = digest(Path(__file__).read_bytes())
_IMPORTING_CALLS = ("import_module", "__import__")
_IGNORED_FIELDS = ("ctx", "is_lazy", "kind", "type_comment", "type_ignores")


@dataclass(frozen=True)
class Syntax:
    """What we need to know of one Python file."""

    digest: str
    """The same in every release of Python, since stored runs hold it."""
    imports: list[tuple[str, str | None]]
    """Each import statement, at any depth: (module, None) or, for `from module import name`, (module, name)."""
    imports_by_call: list[str]
    """The modules that calls such as `import_module("name")` spell out."""


@cache
def read_syntax(source: bytes, package: str) -> Syntax:
    """Parse a Python file's source. `package` is where its relative imports start from.

    Parsing takes most of a digest's time, so the result is kept in the cache folder.
    """
    return cached_file(
        f"syntax/{digest(_PARSER_VERSION, sys.version, package, source)}.json",
        compute=lambda: _parse(source, package),
        read=lambda path: Syntax(*json.loads(path.read_bytes())),
        write=lambda path, syntax: path.write_text(json.dumps(astuple(syntax))),
    )


def _parse(source: bytes, package: str) -> Syntax:
    """Parse a file's source, and collect its imports and the digest of its code."""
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
        # Empty fields are skipped, since each release of Python adds some.
        for field in node._fields:
            value = getattr(node, field, None)
            if value is None or field in _IGNORED_FIELDS:
                continue
            for entry in value if type(value) is list else (value,):
                if not isinstance(entry, ast.AST):
                    words.append(f"{field}={entry!a}")
                elif not _has_no_effect(entry, node):
                    words.append(field)
                    visit(entry)
        words.append(")")

    try:
        visit(ast.parse(source))
    except SyntaxError, ValueError, RecursionError:  # Compiled or broken code counts byte for byte.
        words[:] = [source.hex()]
    return Syntax(hashlib.sha256(" ".join(words).encode()).hexdigest(), imports, by_call)


def _has_no_effect(node: ast.AST, parent: ast.AST) -> bool:
    """Whether a node is a docstring, or the empty text that some releases of Python leave in an f-string."""
    if type(node) is ast.Expr:
        return type(node.value) is ast.Constant
    return type(parent) is ast.JoinedStr and type(node) is ast.Constant and not node.value


def _imported_by(call: ast.Call) -> str | None:
    """Return the module's name, if this is a call such as `import_module("name")`."""
    match call:
        case ast.Call(ast.Name(function) | ast.Attribute(attr=function), [ast.Constant(str(name)), *_]):
            return name if function in _IMPORTING_CALLS else None
    return None
