"""The rules by which earlier releases made their digests. Their stored runs and models are checked by these."""

from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from jester_eval.common.digests import digest, file_digest
from jester_eval.common.settings import Settings
from jester_eval.provenance.inputs import own_classes, relocated, type_hints
from jester_eval.provenance.modules import own_modules, stated_imports

_RELEASE_0_1_FILES = Path(__file__).with_name("release_0_1.txt")
"""The SHA-256 of each of that release's files, in the order in which it read them."""


def code_digest_of_0_1(model: Settings) -> str:
    """Compute the digest that release 0.1.0 would store for the user's files as they are now.

    That release mixed its own files into the digest.
    """
    files = [module.path for cls in own_classes(model) for module in own_modules(cls, stated_imports).values()]
    own = [file_digest(file) for file in files if file.suffix == ".py"]
    return digest("".join([*_RELEASE_0_1_FILES.read_text().split(), *own]).encode())


def path_fields_of_0_2(cls: type[Settings]) -> list[str]:
    """Return the settings in which release 0.2.0 looked for paths: all but the name and those with fixed choices."""
    return [field for field, hint in type_hints(cls).items() if field != "name" and not _is_choice(hint)]


def relocated_by_0_2(config: dict[str, Any], moved: dict[str, str]) -> dict[str, Any]:
    """Return a config that release 0.2.0 stored, with its files in their new places.

    That release took any text for a path if the path existed. A single word that matched a folder, as in
    `centre="items"`, may well have been a coincidence, so it is moved only in a setting that is declared as a path.
    """
    sure = {text: place for text, place in moved.items() if not (text.isidentifier() and Path(place).is_dir())}
    return relocated(relocated(config, sure, path_fields_of_0_2), moved)


def _is_choice(hint: Any) -> bool:
    parts = [part for part in get_args(hint) if part not in (type(None), int, float, ...)]
    return get_origin(hint) is Literal or (bool(parts) and all(map(_is_choice, parts)))
