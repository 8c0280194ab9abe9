"""A table of text, and how it is written for a terminal, Markdown, LaTeX and HTML. Users' text stays text in each."""

import html
import re
import textwrap
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from tabulate import tabulate

from jester_eval.common.text import markdown_text, one_line

_TEXT_COLUMNS = ("model", "verdict", "chosen in each fold", "data", "cause")
_NARROW_HEADER_WIDTH, _HEADER_WIDTH, _CELL_WIDTH = 8, 18, 28
"""The widths at which text is broken into lines: the header of a narrow column, any other header, and a cell."""
_LONG_WORD_CHARACTERS = 20
_LATEX_SIGNS = (
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[`"}  # Bare, they would start an option of \\, or join in a ligature.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", '"': r"\texttt{\char34}", "*": "$^{*}$", "±": r"$\pm$"}
    | {"†": r"$^\dagger$", "‡": r"$^\ddagger$"}
    | {letter: letter for letter in "ßæÆøØœŒłŁ"}
)
_LATEX_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


@dataclass(frozen=True)
class Table:
    """A table whose cells are plain text, with a caption above it and notes below."""

    caption: str
    headers: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    best: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each cell that is set in bold."""
    marked: bool = False
    """Whether the numbers end in marks such as *. They then line up on the left."""

    @classmethod
    def of(cls, caption: str, rows: list[dict[str, str]], notes: list[str] | None = None) -> Self:
        """Make a table from rows that map headers to cells. A cell that a row lacks is empty."""
        headers = list(dict.fromkeys(header for row in rows for header in row))
        return cls(caption, headers, [[row.get(header, "") for header in headers] for row in rows], notes or [])

    def as_text(self) -> str:
        """Return the table as text for a terminal."""
        headers = ["\n".join(_lines(each, _HEADER_WIDTH)) if self.marked else each for each in self.headers]
        body = self._tabulated("simple", headers, self._cells(one_line, "{} best"))
        return "\n\n".join(filter(None, [self.caption, body, "\n".join(self.notes)]))

    def as_markdown(self) -> str:
        """Return the table as Markdown."""
        body = self._tabulated("pipe", [*map(markdown_text, self.headers)], self._cells(markdown_text, "**{}**"))
        parts = [markdown_text(self.caption), body, markdown_text(" ".join(self.notes))]
        return "\n\n".join(filter(None, parts)) + "\n"

    def as_latex(self) -> str:
        """Return the table as LaTeX that needs no package. Long names are broken, and a wide table stays centred."""
        widths = [max(len(cell) for cell in column) for column in zip(*self.rows, strict=True)]
        headers = [
            _latex_cell(header, min(max(width, _NARROW_HEADER_WIDTH), _HEADER_WIDTH))
            for header, width in zip(self.headers, widths, strict=True)
        ]
        return (
            "\\begin{table}[htbp]\n"
            f"\\caption{{{_latex_text(' '.join([f'{self.caption}.', *self.notes]))}}}\n"
            "\\medskip\\footnotesize\\setlength{\\tabcolsep}{4pt}\\renewcommand{\\arraystretch}{1.15}\n"
            "\\makebox[\\linewidth]{%\n"
            + self._tabulated("latex_raw", headers, self._cells(_latex_cell, "\\textbf{{{}}}"))
            + "}\n\\end{table}\n"
        )

    def as_html(self) -> str:
        """Return the table as HTML. Each cell names its column, for screens that are too narrow for a row."""
        sides = self._alignment()
        head = "".join(
            f'<th class="{side}">{_html_text(header)}</th>' for header, side in zip(self.headers, sides, strict=True)
        )
        rows = (
            "".join(
                f'<td class="{side}" data-column="{html.escape(header)}">{_keep_intervals_whole(cell, side)}</td>'
                for cell, header, side in zip(row, self.headers, sides, strict=True)
            )
            for row in self._cells(_html_text, "<b>{}</b>")
        )
        body = "\n".join(f"<tr>{row}</tr>" for row in rows)
        caption = f"<caption>{html.escape(self.caption)}</caption>" if self.caption else ""
        notes = f'<p class="note">{html.escape(" ".join(self.notes))}</p>' if self.notes else ""
        table = f"<table>{caption}<thead><tr>{head}</tr></thead>\n<tbody>{body}</tbody></table>"
        return f'<div class="table">{table}{notes}</div>'

    def _alignment(self) -> list[str]:
        return ["left" if self.marked or header in _TEXT_COLUMNS else "right" for header in self.headers]

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [(bold if (row, column) in self.best else "{}").format(escape(cell)) for column, cell in enumerate(cells)]
            for row, cells in enumerate(self.rows)
        ]

    def _tabulated(self, style: str, headers: list[str], cells: list[list[str]]) -> str:
        return tabulate(cells, headers, style, colalign=self._alignment(), disable_numparse=True)


def _lines(text: str, width: int) -> list[str]:
    return textwrap.wrap(one_line(text), width, break_long_words=False, break_on_hyphens=False)


def _latex_cell(text: str, width: int = _CELL_WIDTH) -> str:
    """Escape a text for a LaTeX table, and break it into lines if it is wider than `width`."""
    lines = [*map(_latex_text, _lines(text, width))]
    return "".join(lines) if len(lines) < 2 else r"\shortstack[l]{\strut " + r"\\".join(lines) + "}"


def _html_text(text: str) -> str:
    """Escape a text for a table. Only a word that is too long for a column may be broken across lines."""
    return " ".join(map(_html_word, text.split(" ")))


def _html_word(word: str) -> str:
    """Escape a word. A long one may break after an = or a /, and anywhere within a part that is still too long."""
    if len(word) <= _LONG_WORD_CHARACTERS:
        return html.escape(word)
    return "<wbr>".join(
        f'<span class="long-word">{html.escape(part)}</span>'
        if len(part) > _LONG_WORD_CHARACTERS
        else html.escape(part)
        for part in re.split(r"(?<=[=/])", word)
    )


def _keep_intervals_whole(cell: str, side: str) -> str:
    return cell.replace(", ", ",&nbsp;") if side == "right" else cell


def _latex_text(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", one_line(text))))
    return re.sub("-(?=-)", "-{}", escaped)


def _latex_character(character: str) -> str:
    """Escape one character for LaTeX.

    pdfLaTeX stops at a letter that its fonts lack, so it is given the code point. Other engines are given the letter.
    """
    if character in _LATEX_SIGNS or character.isascii():
        return _LATEX_SIGNS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"\\ifdefined\\Umathchar {character}\\else(U+{ord(character):04X})\\fi{{}}"
