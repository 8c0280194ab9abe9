"""The order of a user's items: by score, with ties in a seeded pseudo-random order."""

from functools import lru_cache
from zlib import crc32

import numpy as np

from jester_eval.common.arrays import Floats, Ids, Ints

NOT_A_CANDIDATE = np.iinfo(np.int64).max
"""A key that sorts after all others."""
_FEWEST_TIE_BITS = 20


class Ordering:
    """Makes integer sort keys for a user's items: the score in the high bits, and a tie-break in the low ones.

    That keeps about ten digits of a score. Equal scores thus still tie after BLAS, whose last digits change with
    the number of rows that it multiplies. Ties by item number would favour old items, which are often popular.
    """

    def __init__(self, user_ids: Ids, n_items: int, seed: int) -> None:
        tie_bits = max(_FEWEST_TIE_BITS, n_items.bit_length())
        self.tie_mask = (1 << tie_bits) - 1
        self.item_codes, user_offset = _random_codes(n_items, tie_bits, seed)
        checksums = np.array([crc32(name.encode(errors="surrogatepass")) for name in user_ids], dtype=np.uint64)
        user_codes = splitmix(checksums + user_offset)
        # An exclusive or and an odd multiplier both permute the codes, so no two of a user's items get one key.
        self.flips = user_codes.view(np.int64) & self.tie_mask
        self.multipliers = (user_codes >> 32).view(np.int64) | 1

    def keys(self, scores: Floats, rows: Ints, items: Ints) -> Ints:
        """Return a sort key for each score. The best item has the smallest key.

        `rows` are positions in `user_ids`. They and `items` broadcast to the shape of `scores`.
        """
        worst_last = np.subtract(0.0, scores, dtype=np.float64)
        worst_last[~np.isfinite(worst_last)] = np.inf
        keys = worst_last.view(np.int64)
        keys ^= (keys >> 63) & NOT_A_CANDIDATE  # Now the bits of negative floats sort as integers too.
        keys += self.tie_mask // 2
        keys &= ~self.tie_mask
        ties = self.item_codes[items] ^ self.flips[rows]
        ties *= self.multipliers[rows]
        ties &= self.tie_mask
        keys |= ties
        return keys


@lru_cache(maxsize=4)
def _random_codes(n_items: int, bits: int, seed: int) -> tuple[Ints, np.uint64]:
    """Draw the random numbers that break ties: a distinct one for each item, and an offset for the users' hashes."""
    rng = np.random.default_rng([seed, 5])
    return rng.choice(1 << bits, n_items, replace=False), rng.integers(2**63, dtype=np.uint64)


def splitmix(codes: Ints) -> Ints:
    """SplitMix64's finaliser (Steele, Lea and Flood, 2014), so that similar ids get unrelated codes."""
    codes = (codes ^ (codes >> 30)) * 0xBF58476D1CE4E5B9
    codes = (codes ^ (codes >> 27)) * 0x94D049BB133111EB
    return codes ^ (codes >> 31)
