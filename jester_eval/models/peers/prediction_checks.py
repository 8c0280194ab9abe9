"""The checks that keep another tool's file from winning by knowing the answers.

We cannot see what that tool was trained on. So the file is judged by which cells it scores, and by whether it is too
good to be honest.
"""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models.query import pairs_of
from jester_eval.splits import Fold, Split

_NEARLY_ALL = 0.9
_FEWEST_RATINGS = 20
_FEWEST_USERS = 10
"""With less evidence than this, an honest file could look too good by luck."""
_HIGHEST_HONEST_CORRELATION = 0.99
_HIGHEST_HONEST_TOP_HIT_RATE = 0.97
_NEARLY_AS_MANY = 0.8
_LEAST_AGREEMENT = 0.22
"""The share of a file's misses, beyond chance, that a simple model must list too.

For sampled negatives it is 0, or up to 0.2 if they were drawn by popularity.
"""
_SAMPLED_CELLS = 1_000_000
_UNLIKELY = 1e-4
_NAME_THE_SPLIT = (
    "Add split=file split.path=FILE with the split that the tool used, or split=fixed for a pair of files."
)
_WHOLE_LISTS = "Give every item's score or each user's top N, or add candidates=held_out."


class FileOnSplit:
    """A file's rows, set beside the folds of a split. A list is the rows of one tested user in one fold."""

    def __init__(self, path: str, split: Split, rows_by_fold: list[tuple[Ints, Floats]]) -> None:
        self.path, self.split, self.rows_by_fold = path, split, rows_by_fold
        described = [_describe(fold, *rows) for fold, rows in zip(split, rows_by_fold, strict=True)]
        self.rows = pd.concat([rows for rows, _ in described], ignore_index=True)
        """The rows of tested users that have a prediction. `_describe` explains the columns."""
        self.tested = pd.concat([users for _, users in described], ignore_index=True)
        """A row for each tested user in each fold."""
        self.lists = self.tested[self.tested["length"] > 0]

    def refuse_true_ratings(self) -> None:
        """Refuse a file that holds the held-out ratings: on any scale, or as they are in some of its rows."""
        held_out = self.rows[self.rows["is_held_out"]]
        predictions, ratings = held_out["prediction"].to_numpy(), held_out["rating"].to_numpy()
        if len(ratings) < _FEWEST_RATINGS or not (np.ptp(ratings) and np.ptp(predictions)):
            return
        # Clipping puts honest predictions on the two ends of the scale, where they are often right.
        could_be_copied = np.isin(predictions, np.unique(ratings)[1:-1])
        is_copied = _agreement_beyond_chance(predictions[could_be_copied], ratings[could_be_copied]) > _NEARLY_ALL
        if is_copied or np.corrcoef(predictions, ratings)[0, 1] > _HIGHEST_HONEST_CORRELATION:
            raise UserError(
                f"The predictions in {self.path} repeat the held-out ratings, which no honest model can do. "
                "Check that the column holds predictions, and that the tool was not trained on the test rows."
            )

    def refuse_telltale_lists(self) -> None:
        """Refuse a file from which lists over all items would give the held-out items away.

        Only scored items are listed, so the file must not have chosen its items by looking at the held-out ones.
        """
        totals = self.lists.sum()
        if not totals["others"]:
            return
        held_out_share = totals["held_out_scored"] / max(totals["held_out"], 1)
        others_share = totals["others_scored"] / totals["others"]
        favours_held_out = others_share < _NEARLY_ALL * held_out_share
        doubt = None
        if favours_held_out and (held_out_share >= _NEARLY_ALL or not self._are_top_lists()):
            doubt = "scores held-out cells far more often than unrated ones"
        elif (favours_held_out or min(others_share, held_out_share) < 0.5) and self._has_planted_hits():
            doubt = "spreads the held-out items over its users too evenly, as sampled negatives do"
        if doubt and not self._chooses_as_a_model_would:
            raise UserError(f"{self.path} {doubt}, so a list drawn from it would know the answers. {_WHOLE_LISTS}")
        if self._has_impossible_first_places():
            raise UserError(
                f"{self.path} puts a held-out item first for nearly every user, which no honest model can do on this "
                "data. Check that the tool was not trained on the test rows."
            )

    def refuse_other_split(self, lists_all_items: bool) -> None:
        """Refuse a file of rated cells that are plainly not the ones that this split holds out."""
        ratings, held_out = self.split.ratings, int(self.tested["held_out_present"].sum())
        distinct = {id(cells): cells for cells, _ in self.rows_by_fold}  # Without folds, all share the file's rows.
        cells = np.concatenate(list(distinct.values()))
        has_strays = held_out < _NEARLY_ALL * len(cells) and (_positions(cells, ratings) >= 0).all()
        lacks_many = held_out < _NEARLY_ALL * self.tested["held_out"].sum()
        if (has_strays and lacks_many) or not (held_out or lists_all_items):
            raise UserError(
                f"Only {held_out:,} of the {len(cells):,} rows of {self.path} are held out by this split, "
                "so it was made for another. Add split=file with the exported split, or use the same split and seed."
            )

    def require_proof_of_split(self) -> None:
        """Refuse a file whose cells do not show that it was made for this split.

        A tool leaves out the cells that it was trained on. So if a file leaves out those that these folds train on,
        and no others, its tool was trained on the same. A file that scores every cell would fit any split.
        """
        is_incomplete = (self.lists["held_out_absent"] > 0).mean() > 1 - _NEARLY_ALL
        if shown := int(self.rows["is_shown"].sum()):
            doubt = f"it scores {shown:,} of the cells that this split trains on or reveals"
        elif self._are_top_lists() and not self.rows["is_known_item"].all():
            doubt = "it lists items that first appear after this split's cut"
        elif self._is_for_other_users():
            doubt = "it answers for users whom this split does not test, and not for many whom it does"
        elif self._misses_the_earliest():
            doubt = "it has none of the earliest held-out interactions, which its tool may have been trained on"
        elif is_incomplete and not (self._are_top_lists() or self._chooses_as_a_model_would):
            doubt = "many of its users lack a row for some held-out rating, which its tool may have been trained on"
        else:
            return
        raise UserError(f"{self.path} could have been made for another split, since {doubt}. {_NAME_THE_SPLIT}")

    def _are_top_lists(self) -> bool:
        """Whether most users have equally many rows, which cover some but not all of their unrated items."""
        others, scored = self.lists["others"].sum(), self.lists["others_scored"].sum()
        return bool(0 < scored < others and self.lists["length"].value_counts(normalize=True).max() > 0.5)

    @cached_property
    def _chooses_as_a_model_would(self) -> bool:
        """Whether a simple model, given lists of the same lengths, finds nearly as many hits and the same misses.

        On easy data, honest lists hold nearly all the held-out items too. But their other items also suit the user,
        whereas sampled negatives are drawn blindly.
        """
        counts = sum(
            _beside_simple_lists(fold, *rows) for fold, rows in zip(self.split, self.rows_by_fold, strict=True)
        )
        their_hits, our_hits, their_misses, shared_misses, shared_by_chance = np.asarray(counts)
        shares_misses = shared_misses - shared_by_chance > _LEAST_AGREEMENT * (their_misses - shared_by_chance)
        return bool(shares_misses and our_hits >= _NEARLY_AS_MANY * their_hits)

    def _is_for_other_users(self) -> bool:
        """Whether many of the file's users are not tested, while many tested users with a history are not in it."""
        ratings = self.split.ratings
        is_in_file, is_tested, has_history = np.zeros((3, ratings.n_users), dtype=bool)
        for fold, (cells, _) in zip(self.split, self.rows_by_fold, strict=True):
            is_in_file[cells // ratings.n_items] = True
            is_tested |= fold.test.user_counts > 0
            has_history |= fold.given.user_counts > 0
        lacks_many = (is_in_file & has_history).sum() < _NEARLY_ALL * has_history.sum()
        return bool(lacks_many and is_tested[is_in_file].mean() < _NEARLY_ALL)

    def _misses_the_earliest(self) -> bool:
        """Whether the file lacks all the earliest held-out cells, as lists that were made at a later cut do."""
        for fold, (cells, _) in zip(self.split, self.rows_by_fold, strict=True):
            test = fold.test
            if fold.task.cut is None or test.times is None:
                continue
            is_in_file = np.isin(test.cell_numbers(test.users, test.items), cells)
            times = pd.Series(test.times)
            order = (times if fold.task.cut == "time" else times.groupby(test.users).rank(method="min")).to_numpy()
            could_be_listed = fold.known_items[test.items] & np.isin(test.users, cells // test.n_items)
            if is_in_file.any():
                skipped = np.mean(order[could_be_listed | is_in_file] < order[is_in_file].min())
                if skipped > 1 - _NEARLY_ALL and (1 - skipped) ** is_in_file.sum() < _UNLIKELY:
                    return True
        return False

    def _has_planted_hits(self) -> bool:
        """Whether the number of hits varies far less from user to user than it does in lists that a model chose."""
        hits = self.lists["held_out_scored"].to_numpy()
        with_hits, room = hits[hits > 0], np.minimum(self.lists["held_out"], self.lists["length"]).to_numpy()
        if len(with_hits) < _FEWEST_USERS:
            return False
        usual, liked = np.bincount(with_hits).argmax(), self.lists["liked"].to_numpy()
        has_the_usual = (hits == np.minimum(usual, room)) | (hits == np.minimum(usual, liked))
        if has_the_usual[liked > 0].mean() > _NEARLY_ALL and usual < self.lists["length"].median() / 2:
            return True
        # Even if the model were equally good for everyone, chance would leave this many users without a hit.
        can_hit = liked > 0
        expected_misses = np.sum((1 - np.minimum(with_hits.mean() / room[can_hit], 1)) ** room[can_hit])
        return bool(np.count_nonzero(hits[can_hit] == 0) + 1 < expected_misses / _FEWEST_USERS)

    def _has_impossible_first_places(self) -> bool:
        """Whether nearly every list starts with a held-out item, though most users did not choose that item."""
        firsts = self.lists[self.lists["liked"] > 0]
        if len(firsts) < 2 * _FEWEST_USERS:
            return False
        return bool(
            firsts["first_is_hit"].mean() > _HIGHEST_HONEST_TOP_HIT_RATE and firsts["first_chance"].mean() < 0.5
        )


def _describe(fold: Fold, cells: Ints, predictions: Floats) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table of what each of a fold's rows is, and one of counts for each tested user.

    A shown cell is one that the fold trains on or reveals. A user's `others` are the items that they never rated, and
    `length` is how many of their rows have a prediction. `first_chance` is the share of all tested users for whom the
    user's highest scored item is held out.
    """
    test, given, is_tested = fold.test, fold.given, fold.test.user_counts > 0
    users, items = np.divmod(cells, test.n_items)
    in_test = _positions(cells, test)
    is_held_out, is_answered = in_test >= 0, is_tested[users] & ~np.isnan(predictions)
    is_shown = (_positions(cells, given) >= 0) & ~is_held_out
    is_unrated = (_positions(cells, fold.ratings) < 0) & fold.known_items[items]
    is_listable = is_answered & (~is_shown | fold.task.repeats)
    rows = {
        "prediction": predictions,
        "rating": test.values[in_test],
        "is_held_out": is_held_out,
        "is_shown": is_shown,
        "is_known_item": fold.known_items[items],
    }

    def per_user(of_users: Ints) -> Ints:
        return np.bincount(of_users, minlength=test.n_users)

    is_absent = np.ones(len(test), dtype=bool)
    is_absent[in_test[is_held_out]] = False
    firsts = pd.Series(predictions)[is_listable].groupby(users[is_listable]).idxmax()
    first_rows = firsts.to_numpy(dtype=int)
    could_choose = np.maximum(is_tested.sum() - (0 if fold.task.repeats else given.item_counts), 1)
    first_is_hit, first_chance = np.zeros(test.n_users), np.zeros(test.n_users)
    first_is_hit[users[first_rows]] = is_held_out[first_rows]
    first_chance[users[first_rows]] = (test.item_counts / could_choose)[items[first_rows]]
    is_absent &= (fold.train.item_counts > 0)[test.items]  # Many tools cannot answer for an item with no rating.
    tested = {
        "length": per_user(users[is_answered]),
        "held_out": test.user_counts,
        "liked": per_user(test.users[test.values >= fold.train.liked_from]),
        "held_out_present": per_user(users[is_held_out]),
        "held_out_scored": per_user(users[is_held_out & is_answered]),
        "held_out_absent": per_user(test.users[is_absent]),
        "others": fold.known_items.sum() - per_user(fold.ratings.users[fold.known_items[fold.ratings.items]]),
        "others_scored": per_user(users[is_unrated & is_answered]),
        "first_is_hit": first_is_hit,
        "first_chance": first_chance,
    }
    return pd.DataFrame(rows)[is_answered], pd.DataFrame(tested)[is_tested]


def _beside_simple_lists(fold: Fold, cells: Ints, predictions: Floats) -> Floats:
    """Set the file's lists for a sample of users beside equally long lists of the items most like those they have.

    Return five counts: the file's hits, the simple lists' hits, the file's misses, the misses that both have, and how
    many they would have in common by chance.
    """
    test, train = fold.test, fold.train
    scored_users, scored_items = np.divmod(cells[~np.isnan(predictions)], test.n_items)
    users = np.intersect1d(scored_users, np.flatnonzero(test.user_counts))
    users = np.random.default_rng(0).permutation(users)[: max(_FEWEST_USERS, _SAMPLED_CELLS // max(test.n_items, 2000))]
    theirs = csr_array((np.ones(len(scored_users)), (scored_users, scored_items)), (test.n_users, test.n_items))
    histories, unit_columns = pairs_of(fold.given)[users], train.matrix(train.item_counts[train.items] ** -0.5)
    is_allowed = fold.known_items & (~histories.toarray() | fold.task.repeats)
    in_theirs, is_hit = (theirs[users].toarray() > 0) & is_allowed, pairs_of(test)[users].toarray()
    # The scores are sums of cosines between items. Popularity orders the items for a user who has none.
    scores = (histories @ unit_columns.T @ unit_columns).toarray() + 1e-9 * train.item_counts
    places = np.argsort(np.where(is_allowed, -scores, np.inf), axis=1).argsort(axis=1)
    in_ours = places < in_theirs.sum(axis=1, keepdims=True)
    their_misses, our_misses = in_theirs & ~is_hit, in_ours & ~is_hit
    by_chance = their_misses.sum(axis=1) * our_misses.sum(axis=1) / (is_allowed & ~is_hit).sum(axis=1).clip(1)
    counted = (in_theirs & is_hit, in_ours & is_hit, their_misses, their_misses & our_misses, by_chance)
    return np.array([each.sum() for each in counted])


def _positions(cells: Ints, ratings: Ratings) -> Ints:
    """Return the position of each cell among the ratings, or -1 if it is not rated."""
    rated = np.append(ratings.cell_numbers(ratings.users, ratings.items), np.iinfo(np.int64).max)
    places = np.searchsorted(rated, cells)
    return np.where(rated[places] == cells, places, -1)


def _agreement_beyond_chance(first: Floats, second: Floats) -> float:
    """Return Cohen's kappa, which is 1 if the two always agree and 0 if they agree as often as unrelated ones would."""
    if len(first) < _FEWEST_RATINGS:
        return 0.0
    shares = pd.Series(first).value_counts(normalize=True) * pd.Series(second).value_counts(normalize=True)
    by_chance = shares.sum()
    return float((np.mean(first == second) - by_chance) / (1 - by_chance)) if by_chance < _NEARLY_ALL else 0.0
