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

_TEXT_COLUMNS = ("model", "verdict", "chosen in each fold")
_HEADER_CHARACTERS, _RESULT_CHARACTERS, _LABEL_CHARACTERS = 8, 18, 28
"""The widths at which text is broken: a narrow column's header, any header, and a cell."""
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
    caption: str
    headers: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    best: frozenset[tuple[int, int]] = frozenset()
    """The row and column of each cell that is set in bold."""
    marked: bool = False
    """Its numbers end in marks, so they line up on the left."""

    @classmethod
    def of(cls, caption: str, rows: list[dict[str, str]], notes: list[str] | None = None) -> Self:
        headers = list(dict.fromkeys(header for row in rows for header in row))
        return cls(caption, headers, [[row.get(header, "") for header in headers] for row in rows], notes or [])

    def as_text(self) -> str:
        headers = ["\n".join(_lines(each, _RESULT_CHARACTERS)) if self.marked else each for each in self.headers]
        body = self._tabulated("simple", headers, self._cells(one_line, "{} best"))
        return "\n\n".join(filter(None, [self.caption, body, "\n".join(self.notes)]))

    def as_markdown(self) -> str:
        body = self._tabulated("pipe", [*map(markdown_text, self.headers)], self._cells(markdown_text, "**{}**"))
        parts = [markdown_text(self.caption), body, markdown_text(" ".join(self.notes))]
        return "\n\n".join(filter(None, parts)) + "\n"

    def as_latex(self) -> str:
        """It needs no package. Long names are broken, and a table that is still wider than the text stays centred."""
        widths = [max(len(cell) for cell in column) for column in zip(*self.rows, strict=True)]
        headers = [
            _latex_cell(header, min(max(width, _HEADER_CHARACTERS), _RESULT_CHARACTERS))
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
        """Each cell names its column, for screens that are too narrow for a row."""
        headers, sides = [*map(html.escape, self.headers)], self._alignment()
        head = "".join(f'<th class="{side}">{header}</th>' for header, side in zip(headers, sides, strict=True))
        rows = (
            "".join(
                f'<td class="{side}" data-column="{header}">{_unbroken(cell, side)}</td>'
                for cell, header, side in zip(row, headers, sides, strict=True)
            )
            for row in self._cells(html.escape, "<b>{}</b>")
        )
        body = "\n".join(f"<tr>{row}</tr>" for row in rows)
        caption = f"<caption>{html.escape(self.caption)}</caption>" if self.caption else ""
        notes = f'<p class="note">{html.escape(" ".join(self.notes))}</p>' if self.notes else ""
        return f"<table>{caption}<thead><tr>{head}</tr></thead>\n<tbody>{body}</tbody></table>{notes}"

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


def _latex_cell(text: str, width: int = _LABEL_CHARACTERS) -> str:
    lines = [*map(_latex_text, _lines(text, width))]
    return "".join(lines) if len(lines) < 2 else r"\shortstack[l]{\strut " + r"\\".join(lines) + "}"


def _unbroken(cell: str, side: str) -> str:
    """An interval stays on one line."""
    return cell.replace(", ", ",&nbsp;") if side == "right" else cell


def _latex_text(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", one_line(text))))
    return re.sub("-(?=-)", "-{}", escaped)


def _latex_character(character: str) -> str:
    """pdfLaTeX stops at a letter that its fonts lack, so it gets the code point. The other engines get the letter."""
    if character in _LATEX_SIGNS or character.isascii():
        return _LATEX_SIGNS.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[0].isalpha() and parts[1:] in _LATEX_ACCENTS:
        return f"\\{_LATEX_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    return f"\\ifdefined\\Umathchar {character}\\else(U+{ord(character):04X})\\fi{{}}"
