"""Rebuild the bundled sample: python -m jester_eval.data.bundled.build PATH/TO/Jester5k.rda"""

import json
import sys
from collections import Counter
from pathlib import Path

import numpy as np

from jester_eval.data import File
from jester_eval.data.named import BUNDLED
from jester_eval.data.words import words


def build(rda: str, folder: Path = BUNDLED) -> None:
    """Write the bundled ratings and the jokes' word counts into `folder`, from recommenderlab's Jester5k.rda."""
    ratings = File(path=rda).load()
    np.savez_compressed(
        folder / "jester5k.npz",
        rated=ratings.matrix(np.ones(len(ratings))).toarray().astype(bool),
        hundredths=np.round(ratings.values * 100).astype(np.int16),
        users=ratings.user_ids.astype(str),
    )
    jokes = zip(ratings.item_ids, ratings.texts or (), strict=True)
    lines = (f'"{item}": {json.dumps(Counter(words(text)), sort_keys=True)}' for item, text in jokes)
    (folder / "jester5k_words.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    build(sys.argv[1])
