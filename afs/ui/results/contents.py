"""What the Results page says about a study, and the files that it hands out."""

import re

from afs.study.sitting import sittings
from afs.study.studies import Study

DOWNLOADS = {"ratings.csv": "text/csv", "report.html": "text/html", "report.json": "application/json"}


def made_message(study: Study, is_new: bool) -> str:
    """Markdown that says what `study_of` did, with links to the study's pages."""
    said = "is ready" if is_new else "was made earlier from these clips. For a second one, change the title"
    links = f"[Project its QR code](project?study={study.id}), or [see its results](results?study={study.id})."
    return f"The study {quoted(study)} {said}. {links}"


def details(study: Study) -> tuple[str, list[list[str]], list[list[str]]]:
    """A study's report as HTML, and its comments and its completion codes as rows of text."""
    # SciPy and Matplotlib are loaded now, not while the app starts.
    from afs.study.analysis import analyse, scored
    from afs.study.ratings import study_ratings
    from afs.study.report import as_html

    ratings = study_ratings(study)
    report = "" if scored(ratings).empty else as_html(analyse(ratings, study.design.measures()))
    comments = ratings[ratings.comment != ""].drop_duplicates(["rater", "position"])[["stimulus", "comment"]]
    codes = [[each.code, "finished" if each.finished else "ran out of time"] for each in sittings(study) if each.over]
    return report, comments.to_numpy().tolist(), codes


def file_content(study: Study, name: str) -> bytes:
    """The contents of one of the `DOWNLOADS`."""
    from afs.study.analysis import analyse
    from afs.study.ratings import study_ratings, to_csv
    from afs.study.report import as_html, as_page

    ratings = study_ratings(study)
    if name == "ratings.csv":
        return to_csv(ratings)
    report = analyse(ratings, study.design.measures())
    text = as_page(study.design.title, as_html(report)) if name == "report.html" else report.model_dump_json(indent=1)
    return text.encode()


def literal(text: str) -> str:
    """Markdown that shows `text` as it is."""
    return re.sub(r"[!-/:-@\[-`{-~]", lambda mark: f"&#{ord(mark[0])};", text)


def quoted(study: Study) -> str:
    """The study's title as Markdown, in quotation marks."""
    return f"“{literal(study.design.title)}”"
