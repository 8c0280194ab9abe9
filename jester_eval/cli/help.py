"""The text that --help prints."""

import inspect
import textwrap

from jester_eval.cli.purposes import PURPOSES
from jester_eval.common import catalog
from jester_eval.common.settings import Settings

_WIDTH = 110
_YOUR_OWN = "your own"
_MODEL_KINDS = {
    "ranking": "top-N lists",
    "best": "most accurate ratings",
    "bayes": "most accurate ratings",
    "gaussian": "most accurate ratings",
    "baselines": "baselines for ratings",
    "neighbours": "neighbours",
    "factors": "factors",
    "content": "texts and features",
    "hybrid": "blends",
    "peers.recommenderlab": "recommenderlab's",
    "peers.surprise": "Surprise's",
    "peers.cornac": "Cornac's",
    "": "others",
}
"""A model's kind, by how its module's name starts inside `jester_eval.models`. The first match counts."""


def help_text(command: type[Settings], options: dict[str, list[str]], settings: str, with_commands: bool) -> str:
    """Put together a command's help: its docstring, the `options` of each config group, and its `settings`."""
    sections = [inspect.cleandoc(command.__doc__ or "")]
    if with_commands:
        lines = [f"  {name:<10} {purpose}" for name, purpose in PURPOSES.items()]
        sections.append("\n".join(["Commands (jester-eval COMMAND --help):", *lines]))
    if "model" in options:
        sections.append(_listing("Models (model=NAME):", _by_kind(options["model"])))
    if groups := {group: names for group, names in options.items() if group != "model"}:
        sections.append(_listing("Groups (group=option):", groups))
    return "\n\n".join([*sections, f"Settings (key.subkey=value):\n{settings}\nHydra's own flags: --hydra-help"])


def _by_kind(models: list[str]) -> dict[str, list[str]]:
    kinds: dict[str, list[str]] = {kind: [] for kind in (_YOUR_OWN, *_MODEL_KINDS.values())}
    for name in models:
        kinds[_kind_of(name)].append(name)
    return {kind: names for kind, names in kinds.items() if names}


def _kind_of(model: str) -> str:
    shipped = catalog.shipped_class("model", model)
    if shipped is None:
        return _YOUR_OWN
    module = shipped.__module__.removeprefix("jester_eval.models.")
    return next(kind for start, kind in _MODEL_KINDS.items() if module.startswith(start))


def _listing(title: str, rows: dict[str, list[str]]) -> str:
    """Return a title, and under it each row's label and names, wrapped into two columns."""
    margin = max(map(len, rows)) + 4
    lines = [
        textwrap.fill(
            ", ".join(names), _WIDTH, initial_indent=f"  {label}:".ljust(margin), subsequent_indent=" " * margin
        )
        for label, names in rows.items()
    ]
    return "\n".join([title, *lines])
