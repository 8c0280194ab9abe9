"""The source files of the named data sets."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from jester_eval.common.cache import cache_folder
from jester_eval.common.errors import UserError
from jester_eval.common.files import scratch_folder


@dataclass(frozen=True)
class Remote:
    """A file that can be downloaded from any of several addresses."""

    name: str
    checksum: str
    """As pooch takes it: `sha256:...` or `md5:...`."""
    addresses: tuple[str, ...]

    def fetch(self) -> Path:
        """Return the path of the file in JESTER_EVAL_DATA or in the cache. Download it if it is absent or damaged."""
        import pooch

        folder = os.environ.get("JESTER_EVAL_DATA")
        if folder and (local := Path(folder).expanduser() / self.name).is_file():
            if not pooch.hashes.hash_matches(local, self.checksum):
                raise UserError(f"{local} has the wrong checksum. Delete it, or get it again from {self.addresses[0]}")
            return local
        path = cache_folder() / self.name
        if path.is_file() and pooch.hashes.hash_matches(path, self.checksum):
            return path
        downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), timeout=15)
        pooch.get_logger().setLevel("WARNING")
        causes = []
        for address in self.addresses:
            try:
                with scratch_folder(path.parent) as scratch:  # A killed download then leaves nothing for good.
                    pooch.retrieve(address, self.checksum, self.name, scratch, downloader=downloader)
                    return (scratch / self.name).replace(path)
            except (OSError, ValueError) as error:
                causes.append("wrong checksum" if type(error) is ValueError else type(error).__name__)
        raise UserError(
            f"Cannot download {self.name} ({', '.join(dict.fromkeys(causes))}). Get it from {self.addresses[0]} "
            f"and save it as {path}, or under that name in a folder that JESTER_EVAL_DATA names."
        )
