import csv
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afs.errors import AfsError
from afs.study.ratings import EXPORTED, REQUIRED, read_csv, to_csv

SAVED_AS = {
    "clean": "stimulus,rater,score\ncafé,007,4.5\nNA,007,\nNA,r2,2\n",
    "German Excel": "\ufeffsep=;\r\nStimulus;Rater;Score;;\r\ncafé;007;4,5;;\r\nNA;007;;;\r\nNA;r2;2;;\r\n;;;;\r\n",
    "notes": 'Ratings, May\n\n Score ,RATER,stimulus,x\n"4,5", 007 ,café\n\nn/a,007,NA\n2.0,r2,NA,"a\nb"\n,,Note',
    "Mac tabs": "stimulus\trater\tscore\rcafe\u0301\t'007\t4.5\rstimulus\trater\tscore\rNA\t007\t-\rNA\0\tr2\t2\xa0",
}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("ratings") / "r.csv"


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_spreadsheets_save_them(form, tmp_path):
    (tmp_path / "r.csv").write_bytes(SAVED_AS[form].encode())
    table = read_csv(tmp_path / "r.csv")[["stimulus", "rater", "score"]].fillna(-1)
    assert table.to_numpy().tolist() == [["café", "007", 4.5], ["NA", "007", -1], ["NA", "r2", 2]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no line names the columns"),
        (b"stimulus,rater,score\n", "no scores"),
        (b"stimulus,rater,score,Score\na,r,1,2", 'two "score" columns'),
        (b"stimulus,rater,score\na,r,4,5", "line 2 has more cells"),
        (b"stimulus,rater,score\na,r,4\n\nb,r,good", 'line 4: the score "good"'),
        (b"stimulus,rater,score\na,r,1e999", "not a number"),
        (b"stimulus,rater,score\na,r,4\nTotal,,4", "line 3 has no rater"),
        (b"stimulus,rater,score\na,r,4\nb,R,4", '"R" the same as "r"'),
        (b'stimulus,rater,score\n"a,r,4\nb,r,4', "unexpected end"),
        (b"stimulus,rater,score\ncaf\xe9,r,4", "CSV UTF-8"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(content, cause, tmp_path):
    (tmp_path / "r.csv").write_bytes(content)
    with pytest.raises(AfsError, match=rf"r\.csv: .*{cause}"):
        read_csv(tmp_path / "r.csv")


# Awkward for a CSV or a spreadsheet, but with no two spellings of one name.
NAME = st.text("ab7é蝋,;|\"'=+-@.#/ ", min_size=1, max_size=6).map(lambda name: " ".join(name.split())).filter(bool)
ROWS = st.lists(st.tuples(NAME, NAME, st.integers(-100, 1000).map(lambda n: n / 10)), min_size=1, max_size=5)


@settings(max_examples=150)
@given(
    rows=ROWS.filter(
        lambda rows: not any(re.search("^['=]|;'", name) for row in rows for name in row[:2])
    ),  # these mean "text"
    order=st.permutations(range(3)),
    delimiter=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig"]),
)
def test_any_dialect_gives_the_same_ratings(rows, order, delimiter, decimal, ending, quoting, encoding, file):
    lines = [("Stimulus", "Rater", "Score"), *((*row[:2], str(row[2]).replace(".", decimal)) for row in rows)]
    with file.open("w", encoding=encoding, newline="") as opened:
        writer = csv.writer(opened, delimiter=delimiter, lineterminator=ending, quoting=quoting)
        writer.writerows([line[column] for column in order] for line in lines)
    assert list(read_csv(file)[REQUIRED].itertuples(index=False, name=None)) == rows


@settings(max_examples=150)
@given(rows=ROWS)
def test_an_export_reads_back_as_it_was(rows, file):
    ratings = pd.DataFrame(rows, columns=REQUIRED).reindex(columns=EXPORTED, fill_value="x")
    file.write_bytes(to_csv(ratings))
    assert list(read_csv(file)[REQUIRED].itertuples(index=False, name=None)) == rows


@settings(max_examples=150)
@given(tail=st.binary() | st.text('a1,;"\n\r\0 e.-').map(str.encode))
def test_any_bytes_give_ratings_or_one_line(tail, file):
    file.write_bytes(b"stimulus,rater,score\n" + tail)
    try:
        assert read_csv(file).score.notna().any()
    except AfsError as error:
        assert str(error).startswith(f"{file}: ") and "\n" not in str(error)


def test_exported_text_stays_text():
    converted = ["=1+1", "+1", "-1", "@SUM(A1)", "007", "1/2", "May 5", "TRUE", "＝1"]
    comments = [*converted, 'Blurry, "wax" 蝋', "a;=1", ""]
    exported = to_csv(pd.DataFrame([dict.fromkeys(EXPORTED, "x") | {"comment": text} for text in comments]))
    cells = [row["comment"] for row in csv.DictReader(exported.decode("utf-8-sig").splitlines())]
    assert cells == [*(f"'{text}" for text in converted), 'Blurry, "wax" 蝋', "a;'=1", ""]
