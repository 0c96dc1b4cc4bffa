import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest

from afs.errors import AfsError
from afs.media.frame import Frame
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter, marked, write_marked_picture


def test_bad_outputs_are_refused_on_entering(variant, consent, tmp_path):
    media = open_media(variant("in.mp4", "-c copy"))
    (tmp_path / "old.mp4").write_text("kept")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name, overwrite, cause in [
        ("out.avi", False, "must end in"),
        ("old.mp4", False, "already exists"),
        ("in.mp4", True, "is the input"),
        ("old.mp4/out.mp4", True, "could not be written"),
    ]:
        with pytest.raises(AfsError, match=cause), MarkedWriter(tmp_path / name, media, consent, overwrite=overwrite):
            pytest.fail("entered")
    with pytest.raises(AfsError, match="Consent is needed"):
        MarkedWriter(tmp_path / "out.mp4", media, None)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_link_to_the_input_is_refused(clean, consent, symlinks, tmp_path):
    link = tmp_path / "link.mp4"
    link.symlink_to(clean)
    with pytest.raises(AfsError, match="is the input"), MarkedWriter(link, open_media(clean), consent, overwrite=True):
        pytest.fail("entered")
    assert link.is_symlink()


@pytest.mark.parametrize("name", ["out.mp4", "out.png"])
@pytest.mark.parametrize("fault", [KeyboardInterrupt, FileNotFoundError])
def test_a_fault_passes_through_and_leaves_the_old_file(name, fault, clean, consent, tmp_path):
    media = open_media(clean)
    (tmp_path / name).write_text("kept")
    with pytest.raises(fault), MarkedWriter(tmp_path / name, media, consent, overwrite=True) as writer:
        writer.write(next(media.frames()))
        raise fault
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_a_name_taken_meanwhile_is_not_overwritten(picture, consent, tmp_path):
    with pytest.raises(AfsError, match="already exists"), MarkedWriter(tmp_path / "a.png", None, consent) as writer:
        writer.write(Frame.from_rgb(picture))
        (tmp_path / "a.png").write_text("kept")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize(("name", "count", "cause"), [("a.mp4", 0, "no frames"), ("a.jpg", 2, "holds one frame")])
def test_the_wrong_number_of_frames_writes_nothing(name, count, cause, picture, consent, tmp_path):
    with pytest.raises(AfsError, match=cause), MarkedWriter(tmp_path / name, None, consent) as writer:
        for _ in range(count):
            writer.write(Frame.from_rgb(picture))
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="caps file size the POSIX way")
def test_a_disk_that_fills_while_encoding_or_signing_leaves_nothing(clean, rewrite, tmp_path):
    size = rewrite(clean, tmp_path / "whole.mp4").stat().st_size
    program = """
import resource, sys
from afs.consent import require_consent
from afs.errors import AfsError
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter

media = open_media(sys.argv[1])
for room in sys.argv[3:]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(room), resource.RLIM_INFINITY))
    try:
        with MarkedWriter(sys.argv[2], media, require_consent(True)) as writer:
            for frame in media.frames():
                writer.write(frame)
    except AfsError as error:
        print(error)
"""
    command = [sys.executable, "-c", program, clean, tmp_path / "full/out.mp4", "10", "3000", str(size - 500)]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ["out.mp4: could not be written" in line for line in run.stdout.splitlines()] == [True] * 3
    assert not run.stderr and not list((tmp_path / "full").iterdir())


def test_made_frames_follow_the_rate_and_are_left_unchanged(picture, consent, tmp_path):
    frame = Frame.from_rgb(picture[:127, :159]).to_yuv()
    before = frame.rgb()
    with MarkedWriter(tmp_path / "grid.mp4", None, consent, rate=Fraction(10)) as writer:
        for _ in range(3):
            writer.write(frame)
    media = open_media(tmp_path / "grid.mp4")
    data = (tmp_path / "grid.mp4").read_bytes()
    assert [frame.time for frame in media.frames()] == pytest.approx([0, 0.1, 0.2])
    assert (media.width, media.height, media.rate) == (158, 126, 10)
    assert np.array_equal(frame.rgb(), before)
    assert data.index(b"moov") < data.index(b"mdat")


def test_read_and_made_frames_share_their_colours(clean, picture, consent, tmp_path, difference):
    media = open_media(clean)
    with MarkedWriter(tmp_path / "mixed.mp4", media, consent) as writer:
        writer.write(next(media.frames()))
        writer.write(Frame.from_rgb(picture, 0.04))
    assert difference(*(frame.rgb() for frame in open_media(tmp_path / "mixed.mp4").frames())) < 1


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("name", ["a.mp4", "a.png"])
def test_the_label_stands_out_in_its_corner_and_the_rest_is_kept(level, name, consent, tmp_path):
    write_marked_picture(tmp_path / name, np.full((288, 360, 3), level, np.uint8), consent)
    grey = next(open_media(tmp_path / name).frames()).rgb().mean(2)
    letters = grey[-18:-6, -72:-8]
    assert np.quantile(letters, 0.95) - np.quantile(letters, 0.3) > 100
    grey[-24:, -84:] = level
    assert np.abs(grey - level).max() <= 8


@pytest.mark.parametrize("shape", [(2, 2), (17, 31), (300, 9)])
def test_any_size_can_be_marked(shape):
    assert marked(np.full((*shape, 3), 200, np.uint8)).shape == (*shape, 3)


def test_a_browser_plays_the_result(browser, variant, rewrite):
    result = rewrite(variant("odd.mkv", "-vf format=yuv444p,pad=161:129 -c:a flac"))
    page = browser.new_page()
    page.goto(result.as_uri())
    page.evaluate("() => { const video = document.querySelector('video'); video.muted = true; video.play() }")
    page.wait_for_function("() => document.querySelector('video').ended", timeout=120_000)
    facts = page.eval_on_selector("video", "v => [v.videoWidth, v.duration, v.webkitAudioDecodedByteCount > 0]")
    assert facts == [160, pytest.approx(1, abs=0.05), True]
