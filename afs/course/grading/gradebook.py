"""From a folder of submissions to a CSV, with one row for each notebook that a student handed in."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from afs.course.exercises import BY_NOTEBOOK, EXERCISES
from afs.course.grading.submission import Submission
from afs.course.grading.worker import faults
from afs.errors import AfsError
from afs.files import check_replaceable, write_bytes
from afs.study.ratings import as_text

Row = dict[str, str | int]
NOTEBOOK_START = re.compile(rb'\{\s*"(cells|nbformat)"\s*:')
LONGEST_NOTE = 300  # characters for each exercise


def grade_folder(folder: Path, out: Path, seconds: float = 30, overwrite: bool = False) -> list[Row]:
    """Check the answers in every notebook under `folder`, and write the grades. This runs the students' code.

    Args:
        folder: Notebooks under any names, or a folder of them for each student.
        out: The CSV file.
        seconds: The time limit of each answer.
        overwrite: Whether `out` may be replaced.

    Returns:
        The file's rows. That of a submission which could not be graded has a note and no `correct`.
    """
    if not folder.is_dir():
        raise AfsError(f"{folder}: is not a folder; unpack the submissions into one")
    handed_in = [(entry, file) for entry in _visible(folder) for file in _submissions(entry)]
    if all(file.is_dir() for _, file in handed_in):
        raise AfsError(f"{folder}: holds no notebook")
    check_replaceable(out, overwrite, [file for _, file in handed_in])
    rows: list[Row] = []
    for entry, file in tqdm(handed_in, unit="file", leave=False, disable=None):
        origin: Row = {"student": entry.name if entry.is_dir() else entry.stem}
        origin["file"] = file.relative_to(folder).as_posix()
        rows += [origin | grades for grades in _grade(file, seconds)]
    write_bytes(out, _as_csv(rows))
    return rows


def _visible(folder: Path) -> list[Path]:
    """Without Jupyter's checkpoints, and what macOS adds to an archive."""
    return sorted(entry for entry in folder.iterdir() if entry.name[0] != "." and entry.name != "__MACOSX")


def _submissions(entry: Path) -> list[Path]:
    """The files to grade in `entry`. A student's folder with none stands for itself, so that it gets a row."""
    return list(_files(entry)) or ([entry] if entry.is_dir() else [])


def _files(entry: Path) -> Iterator[Path]:
    if entry.is_dir() and not entry.is_symlink():
        for inner in _visible(entry):
            yield from _files(inner)
    elif entry.is_file() and (entry.suffix.lower() in (".ipynb", ".zip") or _starts_as_a_notebook(entry)):
        yield entry


def _starts_as_a_notebook(file: Path) -> bool:
    """Browsers save notebooks as .txt and .json too."""
    with suppress(OSError), file.open("rb") as stream:
        return bool(NOTEBOOK_START.search(stream.read(64)))
    return False


def _grade(file: Path, seconds: float) -> list[Row]:
    """A row for each of the course's notebooks whose exercises are in `file`."""
    if file.is_dir():
        return [{"notes": "The folder holds no notebook."}]
    if file.suffix.lower() == ".zip":
        return [{"notes": "Unpack this archive, and grade again."}]
    try:
        submission = Submission(file)
    except AfsError as error:
        return [{"notes": str(error)}]
    topics = [topic for topic, names in BY_NOTEBOOK.items() if any(map(submission.mentions, names))]
    return [_grade_topic(submission, topic, seconds) for topic in topics] or [{"notes": "It holds no exercise."}]


def _grade_topic(submission: Submission, topic: str, seconds: float) -> Row:
    names = BY_NOTEBOOK[topic]
    found = dict.fromkeys(names, "The notebook does not define it.")
    found |= faults({name: program for name in names if (program := submission.program(name))}, seconds)
    found |= {name: "It has a syntax error." for name in names if found[name] and submission.has_syntax_error_in(name)}
    points = {name: int(not fault) for name, fault in found.items()}
    notes = " | ".join(f"{name}: {' '.join(fault.split())[:LONGEST_NOTE]}" for name, fault in found.items() if fault)
    return {"notebook": topic, "correct": sum(points.values()), "out_of": len(points), **points, "notes": notes}


def _as_csv(rows: list[Row]) -> bytes:
    exercises = [name for name in EXERCISES if any(name in row for row in rows)]
    text = io.StringIO()
    writer = csv.DictWriter(text, ["student", "file", "notebook", "correct", "out_of", *exercises, "notes"])
    writer.writeheader()
    for row in rows:
        writer.writerow({column: as_text(cell) if isinstance(cell, str) else cell for column, cell in row.items()})
    return text.getvalue().encode("utf-8-sig", errors="replace")
