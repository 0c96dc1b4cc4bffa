import csv
import re

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afs.errors import AfsError
from afs.study.analysis import analyse
from afs.study.ratings import EXPORTED, REQUIRED, to_csv
from afs.study.reader import read_csv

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
        (b"stimulus,rater,score,trial\na,r,4,1\nb,r,4,pilot", 'line 3: is the trial "pilot"'),
        (b'stimulus,rater,score,comment\na,r,4,"good\nb,r,1,\nc,r,2,bad"', 'line 2 opens a " that closes on line 4'),
        (b'stimulus;note;rater;score\na;"good;r;4\nb;bad";r;1', 'line 2 opens a "'),
        (b'stimulus,rater,score,comment\na,r,4,\nb,r,1,"so" bad', 'line 3 has a "'),
        (b'clip,ann,bo,note\na,4,3,"good\nb,1,2,bad"', 'line 2 opens a "'),
        (b"stimulus,rater,score,comment\na,r1,4,5", "line 2: is the score 4,5 or 4"),
        (b"stimulus,rater,score,why\na,r1,4,\nb,r1,3,blurry\nc,r1,4,5", "line 4: is the score 4,5"),
        (b"stimulus,rater,score,,\na,r1,4,5,", "line 2: is the score 4,5"),
        (b"stimulus,rater,score,seconds\na,r1,4,12\nb,r1,4,5,", "line 3 has more cells"),
        (b"clip,ann,bo\na,4,3\nb,4,5,", "line 3 has more cells"),
        *(
            (b"stimulus,rater,score\na,r1,1\na,r2,5\na,r3,%s\nb,r1,3" % slip, "line 4: the score .* not within 1 to 5")
            for slip in (b"44", b"-99", b"-1", b"11", b"99", b"999", b"45.5")
        ),
        (b"clip,ann,bo\na,4,99\nb,2,99", 'line 2: the score 99 of "bo"'),
        (b"clip,ann,bo\na,40,85\nb,20,999", "line 3: the score 999"),
        (b"clip,ann,bo\n" + b"".join(b"c%d,2,5\n" % n for n in range(10)) + b"x,3,9", "line 12: the score 9"),
        (b"stimulus,rater,score\na,r1,4\na,r2,2\na,Mean,3", 'line 4: is the rater "Mean" a summary'),
        (b"stimulus,rater,score\na,r1,4\nAverage:,r1,4", 'line 3: is the stimulus "Average:"'),
        (b"clip,ann,bo,Keskiarvo\na,4,3,3.5\nb,2,2,2", 'line 2: the scores of the rater "Keskiarvo" are the mean'),
        (b"clip,ann,bo,ssim\na,4,3,0.912\nb,2,2,0.87", 'the rater "ssim" has computed values'),
        (b"Timestamp,stimulus,score\nx,a,4\nx,b,1", 'line 1 has no "rater" column'),
        (b"clip,ann,bo,Max\na,4,3,4\nb,1,2,2", '"Max" are the max'),
        (b"stimulus,rater,score,method\na,r,4,warp\nb,r,4,warp.", 'line 3: is the method "warp." the same as "warp"'),
        (b"stimulus,rater,score\nliae-style,r,4\nLIAE style,r,4", 'same as "liae-style" on line 2'),
        (b"clip,ann,ann\na,4,3", 'line 1 has two "ann" columns'),
        (b"clip,ann,bo\na,4,good\nb,3,2", r'line 2: the score "good" is not a number \(under bo\)'),
        (b"clip,ann,bo,\na,4,3,2", "line 2 has .* no heading"),
        (b"clip,ann,bo\na,4,3\n,2,2", "line 3 has no stimulus"),
        (b"clip,judge,mark\na,1,4\na,2,3", 'line 3 is for the stimulus "a", like line 2'),
        (b"Timestamp,Name,a\n1/2/2026,Ann,4\n1/2/2026,Ann,1", 'line 3 is for the rater "Ann", like line 2'),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(content, cause, tmp_path):
    (tmp_path / "r.csv").write_bytes(content)
    with pytest.raises(AfsError, match=rf"r\.csv: .*{cause}"):
        read_csv(tmp_path / "r.csv")


FORM = """"Timestamp","Your age","How real is it?","How real is it?","Any comments?"
"2026/03/02 9:01:11 AM GMT+1","19","4","1","Two lines,
with 3 flaws"
"2026/03/02 9:01:11 AM GMT+1","20","5","","5"
"""


@pytest.mark.parametrize(
    ("content", "means"),
    [
        ("stimulus,r1,r2\na,4,5\nb,1,", {"a": 4.5, "b": 1}),
        (
            "Name;Class 7\n\nNo.;Video;Max;Bo;Mean;SD;Notes\n1;a;4;4,5;4,25;0,3;ok\n2;b;1;-;1\n;Average;2,5;4,5",
            {"a": 4.25, "b": 1},
        ),
        ("clip,trial,1,2\na,practice,1,1\na,,4,5", {"a": 4.5}),
        ("Participant\ta\tb\n1\t4\t1\n2\t5\t2", {"a": 4.5, "b": 1.5}),
        (FORM, {"How real is it? (1)": 4.5, "How real is it? (2)": 1}),
        ("Zeitstempel,Name,Wie echt? [a],Wie echt? [b]\nx,Jo,4 - Gut,1 (Mies)\nx,,5 - Top,2", {"a": 4.5, "b": 1.5}),
        (
            "Timestamp,a [Identity],a [Details],Fidelity [a]\nx,4,3,2",
            {"a:identity": 4, "a:details": 3, "a:fidelity": 2},
        ),
        ('Timestamp,Total score,"Clip 1\nWatch it",Clip 1 [Score]\nx,0,4,0', {"Clip 1 Watch it": 4}),
        ("a,Timestamp,b (note the hand)\n4,x,1\n５,x,２．５\n4.5,Average,1.75", {"a": 4.5, "b (note the hand)": 1.75}),
        ("clip,Sem,Bo\n\x1ba,4,5", {"a": 4.5}),
        ("Timestamp,Video,Video\nx,4,2", {"Video (1)": 4, "Video (2)": 2}),
        ("Video,Subject,Rating\na,1,4\na,2,5", {"a": 4.5}),
        (
            "stimulus,rater,score,trial\na,r,1,warmup\na,r,1,Warm up\na,r,1,practice\na,r,1,Practice trial 2\na,r,4,T5",
            {"a": 4},
        ),
        ("stimulus,rater,score,phase\na,r,1,training\na,r,4,afternoon", {"a": 4}),
        ('stimulus,rater,score,comment\na,r1,4,"5"\nb,r1,2,"blurry,\nand 2, or 3, jumps"', {"a": 4, "b": 2}),
        ("stimulus,rater,score,seconds\na,r1,4,5\nb,r1,2,", {"a": 4, "b": 2}),
        (
            "stimulus,rater,score\nAdaIN,r,1\nAdaIN+,r,2\nq1.5,r,3\nq15,r,4",
            {"AdaIN": 1, "AdaIN+": 2, "q1.5": 3, "q15": 4},
        ),
    ],
)
def test_tables_as_people_keep_them(content, means, tmp_path):
    (tmp_path / "r.csv").write_text(content, encoding="utf-8")
    assert analyse(read_csv(tmp_path / "r.csv")).mos == means


def test_the_report_says_what_was_left_out(tmp_path):
    (tmp_path / "r.csv").write_text("clip,ann,bo,Mean\na,4,2,3\nTotal,4,2,3")
    notes = " ".join(analyse(read_csv(tmp_path / "r.csv")).notes)
    assert 'Line 3, "Total"' in notes and 'scores: "Mean"' in notes


@pytest.mark.parametrize(
    "scores", [(1, 5, 5), (2, 3, 3, 9), (80, 82, 85, 20), (5, 30, 70, 100), (-3, -1, 2, 3), (-1, 0, 1), (8, 9, 12)]
)
def test_other_scales_are_not_taken_for_slips(scores, tmp_path):
    (tmp_path / "r.csv").write_text("stimulus,rater,score" + "".join(f"\na,r{n},{s}" for n, s in enumerate(scores)))
    assert tuple(read_csv(tmp_path / "r.csv").score) == scores


def test_a_table_with_a_column_for_each_rater_gives_the_same_report(shared, tmp_path):
    long = shared / "data/ratings/nflx_public_4outliers.csv"
    wide = pd.read_csv(long).pivot_table("score", ["stimulus", "content"], "rater", sort=False)
    wide.assign(MOS=wide.mean(axis=1)).to_csv(tmp_path / "wide.csv")
    reports = [analyse(read_csv(path)).model_dump_json(exclude={"notes"}) for path in (long, tmp_path / "wide.csv")]
    assert reports[0] == reports[1]


# Awkward for a CSV or a spreadsheet, but with no two spellings of one name.
NAME = st.text("ab7é蝋,;|\"'=+-@.#/ ", min_size=1, max_size=6).map(lambda name: " ".join(name.split())).filter(bool)
ROWS = st.lists(
    st.tuples(NAME, NAME, st.integers(-100, 1000).map(lambda n: n / 10)),
    min_size=1,
    max_size=5,
    unique_by=(lambda row: re.sub(r"\W", "", row[0]), lambda row: re.sub(r"\W", "", row[1])),
)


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
    assert list(read_csv(file, (-10, 100))[REQUIRED].itertuples(index=False, name=None)) == rows


@settings(max_examples=150)
@given(rows=ROWS)
def test_an_export_reads_back_as_it_was(rows, file):
    ratings = pd.DataFrame(rows, columns=REQUIRED).reindex(columns=EXPORTED, fill_value="x")
    file.write_bytes(to_csv(ratings.assign(trial="test")))
    assert list(read_csv(file, (-10, 100))[REQUIRED].itertuples(index=False, name=None)) == rows


@settings(max_examples=150)
@given(
    header=st.sampled_from([b"stimulus,rater,score\n", b"clip,a,b\n", b"Timestamp,name,a\n", b""]),
    tail=st.binary() | st.text('a1,;"\n\r\0 e.-').map(str.encode),
)
def test_any_bytes_give_ratings_or_one_line(header, tail, file):
    file.write_bytes(header + tail)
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
