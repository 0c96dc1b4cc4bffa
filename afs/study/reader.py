"""Reads a file of ratings: one score a row, a column for each rater, or a form's column for each clip."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from afs.errors import AfsError
from afs.study.doubts import check_names, check_range, check_totals
from afs.study.headings import (
    COMMENT,
    DETAIL,
    PHASES,
    ROLES,
    SUMMARIES,
    TIMESTAMPS,
    find_roles,
    find_timestamp,
    plain,
    trial_kind,
)
from afs.study.ratings import ANALYSED, EXPORTED, NAMES, REQUIRED
from afs.study.scales import SCALES
from afs.study.table import Doubt, Row, Table, number, read_table

Rating = dict[str, str | float]
WORDED = re.compile(r"(\d+) ?[-–:=(.)]? ?\(?[^\W\d]\D*")  # a form's "4 - Good"
GRID = re.compile(r"(.*) \[(.+)\]")  # a form's "question [row]"


def read_csv(path: Path, score_range: Sequence[float] | None = None) -> pd.DataFrame:
    """Read ratings from a CSV file. Anything doubtful raises an `AfsError` that names its line.

    Args:
        path: The file.
        score_range: The scale's lowest and highest score. By default, a score far from the others is refused.

    Returns:
        One row for each score, with the columns `ANALYSED`, and also `position` for a study's export.
        Its `attrs["notes"]` tells what was left out.
    """
    notes: list[str] = []
    try:
        if not (table := read_table(path.read_text(encoding="utf-8-sig"), _merit)):
            raise AfsError(
                f"{path}: no line names the columns stimulus, rater and score. "
                'A table with a column for each rater starts with "stimulus", and one for each clip with "rater"'
            )
        roles = _roles(table.header)
        rows = _long(table, roles) if roles.keys() >= set(REQUIRED) else _wide(table, roles, notes)
        ratings = pd.DataFrame(list(rows), columns=[*ANALYSED, "line"])
        if not ratings.score.notna().any():
            raise AfsError(f"{path}: there are no scores under the header, on line {table.header.line}")
        check_names(ratings)
        check_totals(ratings)
        check_range(ratings, score_range)
    except OSError as error:
        raise AfsError(f"{path}: could not be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise AfsError(f'{path}: not UTF-8 text. In the spreadsheet, save it as "CSV UTF-8"') from error
    except Doubt as error:
        raise AfsError(f"{path}: {error}") from error
    if set(map(plain, table.header.cells)) >= set(EXPORTED) - {"seconds", "comment"}:
        ratings["position"] = ratings.line
    ratings = ratings.drop(columns="line")
    ratings.attrs["notes"] = notes
    return ratings


def _merit(cells: list[str]) -> float:
    """How much `cells` look like the header. Of lines that could head a wide table, the fullest is best."""
    roles = find_roles(cells)
    filled = sum(map(bool, cells))
    if roles.keys() >= set(REQUIRED):
        return math.inf
    if filled > 1 and find_timestamp(cells) is not None:
        return filled
    return filled if filled > 2 and "score" not in roles and ("stimulus" in roles) != ("rater" in roles) else 0


def _roles(header: Row) -> dict[str, int]:
    roles = find_roles(header.cells)
    headings = [plain(cell) for cell in header.cells]
    if not roles.keys() >= set(REQUIRED) and find_timestamp(header.cells) is not None:
        if roles.keys() >= {"stimulus", "score"}:
            raise Doubt(header.line, 'has no "rater" column')
        # A form, whose questions may have any title. They may all be "Video".
        return {"rater": roles["rater"]} if "rater" in roles else {}
    for column in roles.values():
        if headings.count(headings[column]) > 1:
            raise Doubt(header.line, f'has two "{headings[column]}" columns')
    return roles


def _long(table: Table, roles: dict[str, int]) -> Iterator[Rating]:
    """One score a row."""
    at = roles["score"]
    phases = _columns(table, lambda heading: heading in PHASES)
    rows = _data_rows(table, lambda cells: at < len(cells) and number(cells[at].strip()) is not None)
    rows = [row for row in rows if row[roles["rater"]] or row[at]]  # not an empty line, or a note
    _check_decimal_commas(table, rows, at)
    for row in rows:
        yield _rating(row, _named(row, roles, phases), row[at])


def _wide(table: Table, roles: dict[str, int], notes: list[str]) -> Iterator[Rating]:
    """A row for each stimulus and a column for each rater, or the reverse."""
    header = table.header
    row_role, column_role = ("stimulus", "rater") if "stimulus" in roles else ("rater", "stimulus")
    rows = _data_rows(table, lambda cells: len(cells) > 2 and any(cell.strip().isdigit() for cell in cells[1:]))
    timestamp = find_timestamp(header.cells)
    labels = [column for column in (roles.get(row_role), timestamp) if column is not None]
    totals = {row.line: row[column] for row in rows for column in labels if plain(row[column]) in SUMMARIES}
    notes += [f'Line {line}, "{label}", was left out as a summary.' for line, label in totals.items()]
    rows = [row for row in rows if row.line not in totals]
    columns = _score_columns(table, rows, roles, notes)
    titles = [header[column] for column in columns]
    if column_role == "stimulus":
        names = _questions(titles)
    elif twice := [title for title, count in Counter(titles).items() if count > 1]:
        raise Doubt(header.line, f'has two "{twice[0]}" columns')
    else:
        names = [{"rater": title} for title in titles]

    phases = _columns(table, lambda heading: heading in PHASES)
    first_lines: dict[tuple[str, ...], int] = {}
    for row in rows:
        if not any(row[column] for column in columns):
            continue
        named = _named(row, roles, phases)
        if timestamp is not None and row[timestamp] and not named.get("rater"):
            named["rater"] = f"line {row.line}"
        if not named.get(row_role):
            raise Doubt(row.line, f"has no {row_role}. Fill it in, or delete the line if it is a total")
        if (first := first_lines.setdefault(tuple(named.values()), row.line)) != row.line:
            problem = f'is for the {row_role} "{named[row_role]}", like line {first}. Rename one, or delete it'
            raise Doubt(row.line, f'{problem}. (With one score a row, the columns are "stimulus", "rater" and "score")')
        for column, name in zip(columns, names, strict=True):
            yield _rating(row, named | name, _unworded(row[column]), header[column])


def _score_columns(table: Table, rows: list[Row], roles: dict[str, int], notes: list[str]) -> list[int]:
    """The columns of a wide table that hold scores. The others are named in `notes`."""
    columns = []
    skipped = []
    for column, title in enumerate(table.header.cells):
        cells = [row for row in rows if row[column]]
        if column in roles.values() or not cells:
            continue
        heading = plain(title)
        values = [number(_unworded(row[column])) for row in cells]
        has_numbers = any(value is not None and not math.isnan(value) for value in values)
        if has_numbers and not title and column > min(roles.values(), default=0):
            raise Doubt(cells[0].line, f'has "{cells[0][column]}" in a column with no heading')
        is_other = heading in (*SUMMARIES, *TIMESTAMPS, *PHASES, *ROLES["rater"]) or DETAIL.fullmatch(heading)
        # A form's question may well mention a note or feedback.
        is_comment = COMMENT.search(heading) and ("stimulus" in roles or None in values or len(cells) <= len(rows) / 2)
        if has_numbers and not is_other and not is_comment and not title.endswith("[Score]"):
            columns.append(column)
        elif title:
            skipped.append(f'"{title}"')
    if skipped:
        notes.append(f"Columns that were not read as scores: {', '.join(skipped)}.")
    return columns


def _questions(titles: list[str]) -> list[dict[str, str]]:
    """The stimulus that each of a form's questions is about, and its scale where the title gives one."""
    scales = {plain(word): name for name, scale in SCALES.items() for word in (name, scale.title, scale.question)}
    grids = [GRID.fullmatch(title) for title in titles]
    one_question = all(grids) and len({grid[1] for grid in grids if grid}) == 1
    names = []
    for title, grid in zip(titles, grids, strict=True):
        if grid and plain(grid[2]) in scales:
            names.append({"stimulus": grid[1], "scale": scales[plain(grid[2])]})
        elif grid and plain(grid[1]) in scales:
            names.append({"stimulus": grid[2], "scale": scales[plain(grid[1])]})
        else:
            names.append({"stimulus": grid[2] if grid and one_question else title})

    # A form often asks the same question under each clip. Such columns are numbered from the left.
    totals = Counter(titles)
    seen: Counter[str] = Counter()
    for title, name in zip(titles, names, strict=True):
        seen[title] += 1
        if totals[title] > 1:
            name["stimulus"] += f" ({seen[title]})"
    return names


def _unworded(cell: str) -> str:
    return worded[1] if (worded := WORDED.fullmatch(cell)) else cell


def _columns(table: Table, wanted: Callable[[str], bool]) -> list[int]:
    return [column for column, title in enumerate(table.header.cells) if wanted(plain(title))]


def _data_rows(table: Table, has_score: Callable[[list[str]], bool]) -> list[Row]:
    """The rows, without repeats of the header. `has_score` says whether some cells could be a row by themselves."""
    heading = [cell.casefold() for cell in table.header.cells if cell]
    rows = [row for row in table.rows if any(row.cells) and [c.casefold() for c in row.cells if c] != heading]
    width = len(table.header.cells)
    fewest = min((len(row.cells) for row in rows), default=0)  # some tools end every row with a delimiter
    for row in rows:
        if len(row.source) > 1 and sum(has_score(line.split(table.delimiter)) for line in row.source) > 1:
            last = row.line + len(row.source) - 1
            raise Doubt(row.line, f'opens a " that closes on line {last}, with ratings between. Delete the two marks')
        shifted = len(row.cells) > max(width, fewest) and table.delimiter == "," and re.search(r"\d,\d", row.source[0])
        if shifted or any(row.cells[width:]):
            raise Doubt(row.line, "has more cells than the header. Is there a comma in a name or a score?")
    return rows


def _check_decimal_commas(table: Table, rows: list[Row], at: int) -> None:
    """Refuse a score such as 4,5 that the delimiter has cut in two. `at` is the scores' column."""
    heading = plain(table.header[at + 1])
    numbers = sum(number(row[at + 1]) is not None for row in rows if row[at + 1])
    holds_numbers = heading in ROLES or DETAIL.fullmatch(heading) or numbers > len(rows) / 2
    if table.delimiter != "," or (heading and holds_numbers and not COMMENT.search(heading)):
        return
    for row in rows:
        if re.fullmatch(r"-?\d+,\d+", both := f"{row[at]},{row[at + 1]}") and both in "".join(row.source):
            advice = f'Write {both.replace(",", ".")}, or put quotation marks around "{row[at + 1]}"'
            raise Doubt(row.line, f": is the score {both} or {row[at]}? {advice}")


def _named(row: Row, roles: dict[str, int], phases: list[int]) -> dict[str, str]:
    """The row's cell for each role. A warm-up may also be marked in one of the `phases` columns."""
    named = {role: row[column] for role, column in roles.items()}
    if any(trial_kind(row[column]) == "warm-up" for column in phases):
        named["trial"] = "warm-up"
    return named


def _rating(row: Row, named: dict[str, str], score: str, column: str = "") -> Rating:
    if missing := [name for name in NAMES if named.get(name) == ""]:
        raise Doubt(row.line, f"has no {missing[0]}. Fill it in, or delete the line if it is a total")
    if not (trial := trial_kind(named.get("trial", ""))):
        raise Doubt(row.line, f': is the trial "{named["trial"]}" scored? Write test, warm-up, repeat or check')

    def parsed(cell: str) -> float:
        if (value := number(cell)) is None:
            raise Doubt(row.line, f': the score "{cell[:40]}" is not a number{column and f" (under {column})"}')
        return value

    return {
        "stimulus": named["stimulus"],
        "rater": named["rater"],
        "score": parsed(score),
        "scale": named.get("scale", "score"),
        "method": named.get("method", named["stimulus"]),
        "scene": named.get("scene", ""),
        "trial": trial,
        "asked": parsed(named.get("asked", "")) if trial == "check" else math.nan,
        "line": row.line,
    }
