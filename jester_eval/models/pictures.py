"""What a model can show, as plain data. `jester_eval.drawing` does the drawing."""

from dataclasses import dataclass, field

from jester_eval.common.arrays import Floats


@dataclass(frozen=True)
class Curve:
    """Values against 1, 2, 3 and so on, with labelled marks at some of those positions."""

    title: str
    x_label: str
    y_label: str
    values: Floats
    marks: dict[str, int]
    caption: str = ""


@dataclass(frozen=True)
class HeatMap:
    """Matrices side by side on one colour scale, by their captions. NaN stays blank."""

    title: str
    panels: dict[str, Floats]
    row_label: str
    column_label: str
    limits: tuple[float, float]
    row_ids: list[str] = field(default_factory=list)
    column_ids: list[str] = field(default_factory=list)
    caption: str = ""


@dataclass(frozen=True)
class WordLists:
    """Lists of words under headings, such as the strongest words of each topic."""

    title: str
    lists: dict[str, list[str]]
    caption: str = ""


Picture = Curve | HeatMap | WordLists
