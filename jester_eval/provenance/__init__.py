"""Which code, libraries and files made a result."""

from jester_eval.provenance.code import code_digest, own_digest, own_part_changed
from jester_eval.provenance.inputs import content_digest, files_in, named_paths
from jester_eval.provenance.libraries import versions
from jester_eval.provenance.modules import PACKAGE
from jester_eval.provenance.staging import stage_all_code, stage_own_code

__all__ = [
    "PACKAGE",
    "code_digest",
    "content_digest",
    "files_in",
    "named_paths",
    "own_digest",
    "own_part_changed",
    "stage_all_code",
    "stage_own_code",
    "versions",
]
