"""A CSV file as a spreadsheet or a person wrote it: its header, and its rows with their line numbers."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from afs.errors import excerpt
from afs.study.ratings import FORMULA

DELIMITERS = ",;\t|"
TITLE_LINES = 200  # above the header, at most
NO_SCORE = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "."}
NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_ASCII = str.maketrans("−－．，", "--.,")  # `float` itself takes the digits of any script
LARGEST = 1e6  # no rating scale is this wide


class Doubt(Exception):
    """Something in the file that could be read in two ways, or not at all."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}{'' if problem.startswith(':') else ' '}{excerpt(problem, 400)}")


@dataclass(frozen=True)
class Row:
    """One record. `line` is the number of its first line, and `source` holds its lines as they are in the file."""

    line: int
    cells: list[str]
    source: list[str]

    def __getitem__(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass(frozen=True)
class Table:
    header: Row
    rows: list[Row]
    delimiter: str


def read_table(text: str, merit: Callable[[list[str]], float]) -> Table | None:
    """Split `text` into cells.

    Args:
        text: The file's contents.
        merit: Says how much some cells look like the header. The first line with the highest merit is taken,
            with the delimiter that gave it.

    Returns:
        The table, or None if no line has a merit above zero.
    """
    lines = io.StringIO(text).readlines()
    candidates = []
    for start in range(min(len(lines), TITLE_LINES)):
        for delimiter in DELIMITERS:
            with suppress(Doubt):
                header = next(_rows(lines[: start + TITLE_LINES], start, delimiter))
                candidates.append((merit(header.cells), header, delimiter))
    best = max(candidates, key=lambda candidate: candidate[0], default=None)
    if not best or not best[0]:
        return None
    _, header, delimiter = best
    return Table(header, list(_rows(lines, header.line - 1 + len(header.source), delimiter)), delimiter)


def _rows(lines: list[str], start: int, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    first = start
    try:
        for cells in reader:
            after = start + reader.line_num
            yield Row(first + 1, [clean(cell) for cell in cells], lines[first:after])
            first = after
    except csv.Error as error:
        raise Doubt(first + 1, f'has a " that does not enclose a whole cell ({error}). Delete it') from error


def clean(cell: str) -> str:
    """A cell without invisible characters, extra spaces, or the marks that make a spreadsheet keep it as text."""
    if cell.isascii() and cell.isalnum():
        return cell
    cell = " ".join(re.sub(r"[\0-\x08\x0e-\x1b\x7f\u200b\ufeff]", "", unicodedata.normalize("NFC", cell)).split())
    cell = re.sub(f";'{FORMULA}", ";", cell) if ";'" in cell else cell
    return cell[2:-1] if re.fullmatch(r'=".*"', cell) else cell.removeprefix("'")


def number(cell: str) -> float | None:
    """A score: NaN for none, or None if the cell is not a number. A comma is always a decimal separator."""
    text = cell.casefold().translate(_ASCII)
    if text in NO_SCORE:
        return math.nan
    if NUMBER.fullmatch(text) and abs(value := float(text.replace(",", "."))) < LARGEST:
        return value
    return None
