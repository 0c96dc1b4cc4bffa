"""The words that people use in rating files, for their columns, their kinds of trial and their totals."""

import re
import unicodedata
from functools import lru_cache


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",")]


# A column's role, and its headings in order of preference.
ROLES = {
    "stimulus": _words("stimulus, stimuli, clip, video, file, filename, file name, item, image"),
    "rater": _words(
        "rater, rater id, participant, participant id, subject, subject id, observer, worker, worker id, respondent, "
        "email address, email, username, name, your name, full name, what is your name"
    ),
    "score": _words("score, rating, vote"),
    "scale": ["scale"],
    "method": ["method"],
    "scene": ["scene", "content"],
    "trial": ["trial"],
    "asked": ["asked"],
}
TIMESTAMPS = _words(  # the column that marks a form's export
    "timestamp, zeitstempel, horodateur, horodatage, marca temporal, marca de tiempo, carimbo de data hora, "
    "informazioni cronologiche, tijdstempel, sygnatura czasowa, отметка времени, "
    "时间戳记, 時間戳記, タイムスタンプ, 타임스탬프"
)
PHASES = _words("phase, block, stage, session, type, kind, trial type")  # other columns that may mark warm-ups
COMMENT = re.compile(r"\b(comments?|notes?|remarks?|feedback|anything else)\b")
DETAIL = re.compile(  # a column that may hold numbers, but no scores
    r"(total )?score|(\w+ )?(id|number)|no|n|rank|index|position|order|seconds|duration|time|date|year|class|group|"
    r"(what is )?(your )?age( in years| years)?|how old are you|"
)
SUMMARIES = _words(
    "mean, means, average, avg, median, mos, mean score, average score, overall mean, total, grand total, sum, count, "
    "sd, std, stdev, stddev, std dev, standard deviation, variance, ci95, 95 ci, "
    "mittelwert, durchschnitt, moyenne, promedio, média, 平均, 平均值"
)
TRIALS = {
    "test": ["", *_words("test, t, trial, main, real, experiment, experimental, scored, rating")],
    "warm-up": _words("warmup, warmups, practice, practise, training, train, tutorial, dummy, example, demo"),
    "repeat": _words("repeat, repeated, repetition, retest"),
    "check": _words("check, attention, attentioncheck, catch, trap"),
}


def plain(heading: str) -> str:
    """A heading in lower case, with one space for each run of punctuation."""
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", heading).casefold()).strip()


def find_roles(header: list[str]) -> dict[str, int]:
    """The index of the column for each of the `ROLES` that `header` has."""
    headings = [plain(cell) for cell in header]
    found = {role: [headings.index(name) for name in names if name in headings] for role, names in ROLES.items()}
    return {role: columns[0] for role, columns in found.items() if columns}


def find_timestamp(header: list[str]) -> int | None:
    """The index of the column of times, if `header` is that of a form's export."""
    return next((column for column, cell in enumerate(header) if plain(cell) in TIMESTAMPS), None)


@lru_cache(1024)
def trial_kind(cell: str) -> str | None:
    """The key of `TRIALS` that a cell means, or None. Other tools number their trials, so digits are ignored."""
    word = re.sub(r"[\W\d_]+", "", plain(cell))
    return next((kind for kind, words in TRIALS.items() if word.removesuffix("trial") in words), None)
