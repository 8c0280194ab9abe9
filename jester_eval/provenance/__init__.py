"""Which code, libraries and files made a result."""

from jester_eval.provenance.code import PACKAGE, code_digest, outside_roots, own_digest, own_part_changed, versions

__all__ = ["PACKAGE", "code_digest", "outside_roots", "own_digest", "own_part_changed", "versions"]
