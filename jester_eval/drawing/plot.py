"""A plot with its caption, and the look that all plots share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from jester_eval.common.errors import UserError
from jester_eval.common.files import replacing

FORMATS = ("pdf", "svg", "png")
BLUE, ORANGE, GREY, GREEN = "#1f63a8", "#d9730d", "#777777", "#2a8a4a"
WIDTH, HEIGHT = 4.7, 3.1
"""In inches, without a legend. At this width, a phone shows the 10-point text at 10 pixels or more."""
_STYLE = {
    "text.parse_math": False,  # A $ in a user's name is a dollar sign.
    "svg.fonttype": "none",  # Text stays text, so the reader's fonts show any script.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.columnspacing": 1.0,
    "legend.handletextpad": 0.4,
    "legend.labelspacing": 0.35,
}


@dataclass(frozen=True)
class Plot:
    """A Matplotlib figure with its title and caption, which are not drawn into it."""

    title: str
    caption: str
    figure: Figure

    def image(self, image_format: str) -> bytes:
        """Return the figure as the content of a PDF, SVG or PNG file."""
        require_format(image_format)
        buffer = io.BytesIO()
        with styled():
            self.figure.savefig(buffer, format=image_format, dpi=160)
        return buffer.getvalue()

    def save(self, path: str | Path) -> None:
        """Write the figure as PDF, SVG or PNG, by the ending of `path`."""
        image = self.image(Path(path).suffix.lower().lstrip("."))
        with replacing(path) as scratch:
            scratch.write_bytes(image)

    def _repr_svg_(self) -> str:
        return self.image("svg").decode()


def require_format(image_format: str) -> None:
    """Raise a UserError unless figures can be written in that format."""
    if image_format not in FORMATS:
        raise UserError(f"A figure cannot be written as '{image_format}'. Choose from: {', '.join(FORMATS)}.")


@contextmanager
def styled() -> Iterator[None]:
    """Apply the shared look to the figures that are drawn or saved within this context."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_figure(height: float = HEIGHT) -> Figure:
    """Return an empty figure of the usual width."""
    return Figure((WIDTH, height), layout="constrained")
