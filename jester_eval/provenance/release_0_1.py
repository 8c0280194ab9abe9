"""The one digest of code that release 0.1.0 stored with a run. It mixed that release's files with the user's."""

import hashlib
from pathlib import Path

from jester_eval.common.digests import digest
from jester_eval.common.settings import Settings
from jester_eval.provenance.inputs import own_classes
from jester_eval.provenance.modules import own_modules, stated_imports

_RELEASE_FILES = Path(__file__).with_suffix(".txt")
"""The SHA-256 of each of that release's files, in the order in which it read them."""


def code_digest(model: Settings) -> str:
    """What 0.1.0 would store for the user's files as they are now."""
    files = [module.path for cls in own_classes(model) for module in own_modules(cls, stated_imports).values()]
    own = [hashlib.sha256(file.read_bytes()).hexdigest() for file in files if file.suffix == ".py"]
    return digest("".join([*_RELEASE_FILES.read_text().split(), *own]).encode())
