"""Trains the reranker on validation cuts, and decides whether it beats the best single signal."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.ranking.best_list.cuts import Cut
from jester_eval.models.ranking.best_list.features import Description, describe
from jester_eval.models.ranking.best_list.histories import Layout
from jester_eval.models.ranking.best_list.profiles import Profiles
from jester_eval.models.ranking.best_list.reranker import NETWORKS, Reranker
from jester_eval.models.ranking.best_list.shortlists import SHORTLIST, Shortlists, draw_shortlists
from jester_eval.models.ranking.best_list.signals import Signals

LIST_SIZE = 10
"""Lists are judged, and users weighted, by nDCG at this size."""
ENOUGH_LISTS = {True: 12_000, False: 3000}
"""No further cut is made after this many examples. Data with an order (True) has more to teach than data without."""
MOST_STEPS = {True: 1200, False: 250}
"""The longest that a network trains, likewise."""
USERS_IN_A_BLOCK = 128
_TRIES_FOR_A_LIST = 8
"""Only a shortlist that holds a right answer teaches anything. At most this many are drawn for each that is wanted."""
_DISCOUNTS = 1 / np.log2(np.arange(LIST_SIZE) + 2)


@dataclass(frozen=True)
class Examples:
    """Shortlists that hold a right answer."""

    description: Description
    hits: Bools
    """Lists x places."""
    n_answers: Ints
    """How many right answers each list's question has, on the shortlist or not."""
    askers: Ints
    cut_numbers: Ints


def gather_examples(cuts: Iterable[Cut], layout: Layout, most_lists: int, seed: int) -> Examples | None:
    """Return about `most_lists` examples at most from each cut, or None if no shortlist held a right answer."""
    found: list[Examples] = []
    for number, cut in enumerate(cuts):
        found += _examples_of_cut(cut, number, layout, most_lists, seed)
        if sum(len(part.hits) for part in found) >= ENOUGH_LISTS[layout.has_order]:
            break
    return _joined(found) if found else None


def train_and_choose(examples: Examples, layout: Layout, seed: int) -> tuple[Reranker | None, str]:
    """Return the reranker if it is clearly better than every single signal, and the name of the best of those.

    The reranker is judged on lists that it did not learn from: those of other periods if possible, or other users.
    """
    description, hits = examples.description, examples.hits
    ideal_gains = np.cumsum(_DISCOUNTS)[np.minimum(examples.n_answers, LIST_SIZE) - 1]
    _, asker_numbers = np.unique(examples.askers, return_inverse=True)
    cuts, cut_numbers = np.unique(examples.cut_numbers, return_inverse=True)
    by_period = layout.span and not layout.own_moments and len(cuts) >= NETWORKS
    parts = cut_numbers * NETWORKS // len(cuts) if by_period else asker_numbers % NETWORKS
    # Without this, the order of the blend would break a signal's ties, and make it look better than it is.
    tie_breaks = np.random.default_rng(seed).permutation(hits.shape[1])

    def ndcg_by_user(scores: Floats) -> Floats:
        ranked = np.argsort(np.where(description.is_filled, -scores, np.inf)[:, tie_breaks], axis=1, kind="stable")
        top_hits = np.take_along_axis(hits, tie_breaks[ranked[:, :LIST_SIZE]], axis=1)
        ndcg = top_hits @ _DISCOUNTS[: top_hits.shape[1]] / ideal_gains
        return np.bincount(asker_numbers, ndcg).astype(float)

    singles = {name: ndcg_by_user(scores) for name, scores in description.single_signals.items()}
    best_single = _best_single(singles)
    # A user with many answers would otherwise outweigh the others, as only ten of them can count.
    weights = 1 / (ideal_gains * np.sqrt(np.maximum(examples.n_answers / LIST_SIZE, 1)))
    gains = (hits * weights[:, None]).astype(np.float32)
    reranker = Reranker(most_steps=MOST_STEPS[layout.has_order], seed=seed)
    reranker.fit(description.features, description.is_filled, gains, parts)
    lead = ndcg_by_user(reranker.held_out_scores(description.features, parts)) - singles[best_single]
    return (reranker if _is_clearly_positive(lead) else None), best_single


def _best_single(ndcg: dict[str, Floats]) -> str:
    """Name the signal with the highest nDCG. One that reads the history must clearly beat those that do not."""
    by_merit = sorted(ndcg, key=lambda name: -ndcg[name].sum())
    best_for_all = next(name for name in by_merit if name in ("trending", "most_popular"))
    return by_merit[0] if _is_clearly_positive(ndcg[by_merit[0]] - ndcg[best_for_all]) else best_for_all


def _is_clearly_positive(differences: Floats) -> bool:
    """Return whether the mean is more than one standard error above 0."""
    return bool(differences.sum() > np.sqrt(np.sum(differences**2)))


def _examples_of_cut(cut: Cut, number: int, layout: Layout, most_lists: int, seed: int) -> Iterator[Examples]:
    asked = np.flatnonzero((cut.questions.counts > 0) & (np.diff(cut.answers.indptr) > 0))
    if not len(asked):
        return
    asked = np.random.default_rng([seed, number]).permutation(asked)[: _TRIES_FOR_A_LIST * most_lists]
    signals = Signals(layout=layout, seed=seed).fit(cut.train)

    def profiles_of(questions: Ints) -> Profiles:
        histories = cut.questions.rows(questions)
        return Profiles(histories, histories.times[histories.starts[1:] - 1], signals)

    def examples(block: slice) -> Examples | None:
        questions = asked[block]
        nothing_barred = scipy.sparse.csr_array((len(questions), cut.train.n_items))
        length = min(SHORTLIST, cut.train.n_items)
        drawn = draw_shortlists(signals, profiles_of(questions), signals.is_known, nothing_barred, length)
        answers = cut.answers[questions]
        hits = (answers[np.arange(len(questions))[:, None], drawn.items].toarray() > 0) & (drawn.items >= 0)
        useful = hits.any(axis=1)
        if not useful.any():
            return None
        shortlists = Shortlists(drawn.items[useful], drawn.blend[useful])
        description = describe(signals, profiles_of(questions[useful]), shortlists)
        n_answers, askers = np.diff(answers.indptr)[useful], cut.askers[questions[useful]]
        return Examples(description, hits[useful], n_answers, askers, np.full(len(askers), number))

    n_lists = 0
    for part in filter(None, in_threads(examples, blocks(len(asked), 1, USERS_IN_A_BLOCK))):
        yield part
        n_lists += len(part.hits)
        if n_lists >= most_lists:
            return


def _joined(parts: list[Examples]) -> Examples:
    descriptions = [part.description for part in parts]
    singles = [description.single_signals for description in descriptions]
    description = Description(
        np.concatenate([description.features for description in descriptions]),
        np.concatenate([description.is_filled for description in descriptions]),
        {name: np.concatenate([scores[name] for scores in singles]) for name in singles[0]},
    )
    columns = ((part.hits, part.n_answers, part.askers, part.cut_numbers) for part in parts)
    return Examples(description, *map(np.concatenate, zip(*columns, strict=True)))
