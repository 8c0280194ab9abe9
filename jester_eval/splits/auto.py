"""The default split, which fits the data and the question."""

from typing import Any

from jester_eval.common import catalog
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.splits.by_user import Given, GivenCount
from jester_eval.splits.scheme import Scheme


class Auto(Scheme):
    """Stands for `time` where lists are judged on dated data, and otherwise for `given15`.

    Its settings go to the scheme that it picks. `given` and `max_given` always pick `given15`.
    """

    folds: int | None = None
    given: GivenCount | None = None
    max_given: int | None = None

    def validate(self) -> None:
        super().validate()
        if self.given is not None or self.max_given is not None or self.folds != 1:
            Given(**self._typed_settings())

    @classmethod
    def refuse_unknown(cls, values: dict[str, Any]) -> None:
        for key in values.keys() & {"start", "period", "test_share"}:
            raise UserError(f"split.{key} is not a setting of the default split. Add split=time.")
        super().refuse_unknown(values)

    def fitted_to(self, ratings: Ratings, judges_lists: bool) -> Scheme:
        by_time = judges_lists and ratings.is_dated and self.given is None and self.max_given is None
        return catalog.create(Scheme, "time" if by_time else "given15", **self._typed_settings())

    def _typed_settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.values().items() if value is not None and key != "name"}
