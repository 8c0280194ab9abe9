import csv
import re
from dataclasses import replace

from pydantic import NonNegativeInt, PositiveInt

from jester_eval.cli.files import output_path
from jester_eval.cli.output import print_list
from jester_eval.cli.refitting import FittingCommand, Subject
from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.evaluation.metrics import list_metric, nearest_list_size

_PAIR = re.compile(r"\s*(.+?)\s*[:=]\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*(?:,|$)")


class Recommend(FittingCommand):
    """List the best items that a user has not rated, or write every user's list.

    jester-eval recommend user=u23 n=5                  a known user
    jester-eval recommend ratings=j5:8,j7:-3,j13:2.5    a new user
    jester-eval recommend run=best user=u23             with the winner of the latest sweep
    jester-eval recommend run=best out=lists.csv        every user, or users=u1,u2; also .parquet and .xlsx
    """

    user: str | None = None
    ratings: str | None = None
    users: str | None = None
    out: str | None = None
    n: PositiveInt = 10
    good_rating: float | None = None
    """For a model that learns what is liked. Null takes the run's, or the data's."""
    min_ratings: NonNegativeInt | None = None
    """An item with fewer ratings is never listed. Null takes the run's."""

    def validate(self) -> None:
        super().validate()
        if self.user is None and not self.typed_ratings() and not self.out:
            raise UserError(
                "Say for whom: user=ID for a known user, ratings=ITEM:RATING,ITEM:RATING for a new one, "
                "or out=lists.csv for everyone, or for users=ID,ID."
            )
        if self.users and (self.user or self.ratings):
            raise UserError("users= goes with out=, and user= or ratings= with one list. Give one or the other.")

    def typed_ratings(self) -> dict[str, float]:
        text = (self.ratings or "").strip("{}[] ")
        pairs = [(item.strip("'\""), float(value)) for item, value in _PAIR.findall(text)]
        if _PAIR.sub("", text) or len(dict(pairs)) < len(pairs):
            raise UserError(f"Cannot read ratings={self.ratings}. Write each item once, as in ratings=j5:8,j7:-3.5.")
        return dict(pairs)

    def execute(self) -> None:
        from jester_eval.recommending.request import check_request

        subject = self.subject(for_lists=True)
        if self.min_ratings is not None:
            subject = replace(subject, min_ratings=self.min_ratings)
        if self.good_rating is not None:
            subject = replace(subject, ratings=replace(subject.ratings, good_rating=self.good_rating))
        _say_how_it_was_judged(subject)
        check_request(subject.ratings, self.user, self.typed_ratings())
        if self.out:
            return self._write(subject)
        best = subject.fit(keep=True).recommend(self.user, self.typed_ratings(), self.n)
        print_list(best, subject.model.label, subject.source.readable_texts)

    def _write(self, subject: Subject) -> None:
        from jester_eval.recommending.export import check_target, write_lists
        from jester_eval.recommending.request import check_request

        path = output_path(self.out, "lists.csv", self.tracking, subject.files())
        users = [name.strip() for name in next(csv.reader([self.users.strip("[]")]))] if self.users else None
        for name in users or ():
            check_request(subject.ratings, name, {})
        one_user = self.user is not None or bool(self.ratings)
        count = 1 if one_user else len(users or subject.ratings.user_ids)
        check_target(path, count * min(self.n, subject.ratings.n_items), 4)
        if one_user:
            best = subject.fit(keep=True).recommend(self.user, self.typed_ratings(), self.n)
            lists = best.assign(user=self.user or "new user", rank=best.index + 1)
        else:
            lists = subject.fit().lists(users, self.n)
        write_lists(path, lists)
        listed = f"lists of up to {self.n} items for {lists['user'].nunique():,} users"
        print(f"Wrote {path}: {listed}, by {subject.model.label}.")


def _say_how_it_was_judged(subject: Subject) -> None:
    from jester_eval.runs.record import BASELINE_PREFIX

    if subject.run is None:
        return
    plan, metrics = subject.run.record.plan, subject.run.metrics
    if not plan.top_n:
        notice("Its lists were never judged, and a low error does not make a good list. experiment=lists judges them.")
        return
    key = list_metric("ndcg", nearest_list_size(plan.top_n)).name
    if metrics[key] < (popular := metrics.get(BASELINE_PREFIX + key, 0)):
        notice(f"Its lists lose to the most popular items: {key} {metrics[key]:.3f} against {popular:.3f}.")
