"""Writing the remedies that messages offer, so that they work when pasted into a command line."""

import re
import shlex
from collections.abc import Sequence

from jester_eval.data.options import TableOptions

# Hydra would read these as something other than the text that they are.
_NOT_PLAIN_TEXT = re.compile(r"(?i)null|nan|inf|true|false|.*[^\w.-].*|", re.S | re.A)


def setting(key: str, value: str | Sequence[str]) -> str:
    """Return `data.KEY=VALUE`, with the quotes that Hydra and the shell need."""
    text = _quoted(value) if isinstance(value, str) else f"[{','.join(map(_quoted, value))}]"
    override = f"data.{key}={text}"
    if re.fullmatch(r"[\w.,=\[\]-]+", override):
        return override
    return shlex.quote(override) if set(override) & set('"$`\\!') else f'"{override}"'


def switch_to_implicit(options: TableOptions) -> str:
    """Return the steps that read the same table as interactions, which have no scale."""
    if options.out_of_scale != "error":
        return "set data.feedback=implicit, and remove data.scale and data.out_of_scale"
    return "set data.feedback=implicit, and remove data.scale" if options.scale else "set data.feedback=implicit"


def _quoted(value: str) -> str:
    return "'" + value.replace("'", "\\'") + "'" if _NOT_PLAIN_TEXT.fullmatch(value) else value
