"""Which code, libraries and files made a result."""

from jester_eval.provenance.code import code_digest, own_digest
from jester_eval.provenance.inputs import content_digest, files_in, mention_undeclared_files, named_paths, relocated
from jester_eval.provenance.libraries import versions
from jester_eval.provenance.modules import PACKAGE
from jester_eval.provenance.scored import own_part_changed, scored_model
from jester_eval.provenance.staging import stage_all_code, stage_own_code

__all__ = [
    "PACKAGE",
    "code_digest",
    "content_digest",
    "files_in",
    "mention_undeclared_files",
    "named_paths",
    "own_digest",
    "own_part_changed",
    "relocated",
    "scored_model",
    "stage_all_code",
    "stage_own_code",
    "versions",
]
