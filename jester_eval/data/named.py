"""The public data sets that have a name."""

import json
import zipfile
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import ClassVar

import numpy as np

from jester_eval.common.progress import progress
from jester_eval.data.cache import cached
from jester_eval.data.downloads import Remote
from jester_eval.data.file import File
from jester_eval.data.options import OutOfScale, TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.archives import unpack
from jester_eval.data.source import Source

BUNDLED = Path(__file__).parent / "bundled"
JESTER_SCALE = (-10.0, 10.0)
_GITHUB = "https://raw.githubusercontent.com"
_JESTER_FOLDERS = (
    "https://eigentaste.berkeley.edu/dataset",
    f"{_GITHUB}/BerkeleyAutomation/Jester-Frontend/4449c6e7f4a8d3644308f5c5edc7e11404ea808b/dataset",
)


def _jester_file(name: str, sha256: str) -> Remote:
    return Remote(name, f"sha256:{sha256}", tuple(f"{folder}/{name}" for folder in _JESTER_FOLDERS))


class Jester5k(Source):
    """recommenderlab's sample of 5,000 users, which ships with the package."""

    readable_texts: ClassVar[bool] = False

    good_rating: float | None = 1.0

    def read(self) -> Ratings:
        with np.load(BUNDLED / "jester5k.npz") as stored:
            rated, hundredths, users = stored["rated"], stored["hundredths"], stored["users"]
        counts = json.loads((BUNDLED / "jester5k_words.json").read_text(encoding="utf-8"))
        return Ratings(
            starts=np.append(0, rated.sum(axis=1).cumsum()).astype(np.int32),
            items=np.nonzero(rated)[1].astype(np.int32),
            values=hundredths / 100,
            user_ids=users.astype(object),
            item_ids=np.array(list(counts), dtype=object),
            scale=JESTER_SCALE,
        ).with_texts([" ".join(word for word in sorted(joke) for _ in range(joke[word])) for joke in counts.values()])


class Downloaded(Source):
    """A public data set that is downloaded and parsed once, and read from the cache after that."""

    remotes: ClassVar[tuple[Remote, ...]]

    def read(self) -> Ratings:
        settings = {key: value for key, value in self.values().items() if key not in Source.defaults()}
        key = [[remote.checksum for remote in self.remotes], settings]
        return cached(type(self).__name__, key, lambda: self.parse(*(remote.fetch() for remote in self.remotes)))

    def parse(self, *paths: Path) -> Ratings:
        """Read the ratings from the downloaded files, which come in the order of `remotes`."""
        raise NotImplementedError


class Jester5k2016(Downloaded):
    """The sample that recommenderlab shipped until 2021."""

    remotes: ClassVar[tuple[Remote, ...]] = (
        Remote(
            "Jester5k_2016.rda",
            "sha256:6788a28b79bddab7522fd7ff7223d089fee8a8dbb3492c4fc6cff6c7d494fc37",
            (f"{_GITHUB}/mhahsler/recommenderlab/42068382faee0ae7582c3d095b5c0a89e9fea869/data/Jester5k.rda",),
        ),
    )

    good_rating: float | None = 1.0

    def parse(self, *paths: Path) -> Ratings:
        return File(path=paths[0], scale=JESTER_SCALE).load()

    def users_in_file_order(self) -> list[str]:
        """Return the users' ids in the order of the R file's rows."""
        from jester_eval.data.reading.rda import rda_objects

        return rda_objects(unpack(self.remotes[0].fetch()))["Jester5k"].data.Dimnames[0].tolist()


class JesterSheets(Downloaded):
    """A Jester data set that is published as Excel sheets.

    The first remote holds the jokes' texts, and each other one a sheet. The users are numbered across the sheets.
    """

    good_rating: float | None = 1.0
    out_of_scale: OutOfScale = "error"

    def parse(self, *paths: Path) -> Ratings:
        import pyarrow as pa

        from jester_eval.data.reading.formats import read_table
        from jester_eval.data.reading.load import table_ratings
        from jester_eval.data.reading.tables import Table
        from jester_eval.data.reading.texts import read_texts

        sheets = [read_table(path).columns for path in progress(paths[1:], "Reading sheets")]
        columns = [pa.chunked_array([part.combine_chunks() for part in parts]) for parts in zip(*sheets, strict=True)]
        options = TableOptions(layout="jester", scale=JESTER_SCALE, out_of_scale=self.out_of_scale)
        return read_texts(paths[0], table_ratings(options, Table(", ".join(path.name for path in paths[1:]), columns)))


class JesterAll(JesterSheets):
    """All three parts of Jester's first data set."""

    remotes: ClassVar[tuple[Remote, ...]] = (
        _jester_file(
            "jester_dataset_1_joke_texts.zip", "874a97180ac49a1d815ab6829fd9411021cdd25a92557dc39af46a26d5d1a9da"
        ),
        _jester_file("jester_dataset_1_1.zip", "cb7841756ded125b15f3d95c9f8241224065e96354c132a46ae4214deeab7615"),
        _jester_file("jester_dataset_1_2.zip", "4d312fd824d8c8cb2c9c952a7b1fb7c00d1f5fd3ece370f7285aa701d371748b"),
        _jester_file("jester_dataset_1_3.zip", "7f548d3762d3506cf7cd37d8cb9e3adb67984a7da7aa2d2096d5e0b1b884758d"),
    )


class Jester1(JesterSheets):
    """The first part of Jester's first data set, whose users rated at least 36 jokes."""

    remotes: ClassVar[tuple[Remote, ...]] = JesterAll.remotes[:2]


class Jester4(JesterSheets):
    """Jester's fourth data set, which has more jokes and is much sparser."""

    remotes: ClassVar[tuple[Remote, ...]] = (
        _jester_file("Dataset4JokeSet.zip", "3a7645eaea4ba5185f238fd0ffbb7da6fb79920a7b50cc927a4e811de12cdede"),
        _jester_file("JesterDataset4.zip", "98382f7f652daf67d7c6963afd7e007cea180b20af290c115fcb587387ea831b"),
    )


class MovieLens100k(Downloaded):
    """MovieLens 100K, with the ratings' times, the users' features, and titles and genres as texts."""

    remotes: ClassVar[tuple[Remote, ...]] = (
        Remote(
            "ml-100k.zip",
            "md5:0e33842e24a9c977be4e0107933c0723",
            ("https://files.grouplens.org/datasets/movielens/ml-100k.zip",),
        ),
    )

    good_rating: float | None = 4.0

    def parse(self, *paths: Path) -> Ratings:
        from jester_eval.data.reading.texts import with_texts

        folder = paths[0] / "ml-100k"
        with zipfile.ZipFile(paths[0]) as archive:
            users = folder / "u.user" if "ml-100k/u.user" in archive.namelist() else None
            genres, movies = (
                [
                    line.split("|")
                    for line in archive.read(f"ml-100k/{name}").decode("latin-1").split("\n")
                    if line.strip()
                ]
                for name in ("u.genre", "u.item")
            )
        names = [row[0] for row in genres if row[0] != "unknown"]
        texts = {row[0]: " ".join([row[1], *compress(names, map(int, row[-len(names) :]))]) for row in movies}
        ratings = File(path=folder / "u.data", layout="long", scale=(1, 5), users=users, items=folder / "u.item").load()
        ratings = replace(ratings, item_features=replace(ratings.item_features, texts={}), notes=())
        return with_texts(ratings, texts, "u.item")
