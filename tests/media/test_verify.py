import json
import socket
from pathlib import Path

import c2pa
import numpy as np
import pytest

from afs.cli import main
from afs.consent import STATEMENT
from afs.media import watermark
from afs.media.keys import signing_identity
from afs.media.plain import write_plain
from afs.media.reader import open_media
from afs.media.verify import verify

HALF = "-vf scale=iw/2:ih/2 -pix_fmt yuv420p -crf 28"


@pytest.fixture(scope="module")
def files(demo_clip, ffmpeg, rewrite, tmp_path_factory):
    """Real footage at 360×288, as a clip and as stills, before and after marking."""
    folder = tmp_path_factory.mktemp("marks")
    ffmpeg("-i", demo_clip, "-t", 1, "-vf", "scale=512:288,crop=360:288", "-crf", 16, folder / "private-name.mp4")
    for suffix in (".png", ".jpg"):
        write_plain(open_media(folder / "private-name.mp4"), folder / f"private-name{suffix}")
    for source in list(folder.iterdir()):
        rewrite(source, source.with_stem("marked"))
    return folder


@pytest.mark.parametrize("suffix", [".mp4", ".png", ".jpg"])
def test_marks_are_found_only_where_they_were_put(suffix, files, consent, variant):
    result = files / f"marked{suffix}"
    marks = verify(result)
    assert (marks.watermark, marks.c2pa, marks.consent) == (True, "valid", consent)
    assert b"compositeWithTrainedAlgorithmicMedia" in result.read_bytes()
    assert b"private-name" not in result.read_bytes() and b"thumbnail" not in result.read_bytes()
    marks = verify(files / f"private-name{suffix}")
    assert (marks.watermark, marks.c2pa, marks.consent) == (False, "absent", None)
    marks = verify(variant("half.mp4", HALF, result))
    assert (marks.watermark, marks.c2pa) == (True, "absent")


@pytest.mark.parametrize("edit", ["crop=300:240:10:4", "pad=512:288:76:0", "hflip"])
def test_the_watermark_outlasts_a_crop_a_border_or_a_mirror(edit, files, variant):
    assert verify(variant("edited.mp4", f"-vf {edit}", files / "marked.mp4")).watermark


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((a.astype(float) - b) ** 2))


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
@pytest.mark.parametrize("name", ["london001_neutral.jpg", "london141_smiling.jpg"])
def test_a_plain_wall_stays_plain_however_often_it_is_marked(name, suffix, shared, rewrite, variant, tmp_path):
    original = shared / "data/photos/london" / name
    once = rewrite(original, tmp_path / f"once{suffix}")
    twice = rewrite(once, tmp_path / f"twice{suffix}")
    before, first, second = (next(open_media(path).frames()).rgb()[:400, :100] for path in (original, once, twice))
    assert min(psnr(before, first), psnr(before, second)) >= 53
    assert suffix == ".jpg" or np.array_equal(first, second)
    assert verify(variant("half.mp4", HALF.replace("iw/2:ih/2", "336:336"), twice)).watermark


def test_a_marked_picture_is_marked_again_only_where_it_was_redrawn(files):
    original = next(open_media(files / "private-name.png").frames()).rgb()
    redrawn = watermark.embed_still(original)
    redrawn[60:200, 110:250] = original[60:200, 110:250]
    change = np.abs(watermark.embed_still(redrawn).astype(int) - redrawn)
    assert change[90:170, 140:220].mean() > 0.5 and change[:, :70].mean() < 0.05


def test_a_clips_mark_follows_its_texture_after_a_cut():
    marker = watermark.ClipMarker()
    for _ in range(3):
        marker.embed(np.random.default_rng(0).integers(60, 200, (288, 360), np.uint8))
    for _ in range(watermark.REFRESH):
        marker.embed(wall := np.full((288, 360), 128, np.uint8))
    assert 0.3 < wall.std() < 0.8


@pytest.mark.parametrize("name", ["marks_v1.jpg", "marks_v1.mp4"])
@pytest.mark.parametrize("edit", ["-pix_fmt yuv420p", "-vf hflip,pad=1.5*iw:ih"])
def test_an_earlier_releases_uniform_watermark_is_found(name, edit, variant):
    assert verify(variant("edited.mp4", edit, Path(__file__).parent / "samples" / name)).watermark


def test_a_blank_picture_has_no_watermark(variant):
    assert verify(variant("black.png", "-frames:v 1 -vf drawbox=t=fill")).watermark_score == 0


@pytest.mark.parametrize("word", [b"x264 - core", b"an adult"])
def test_a_changed_byte_of_picture_or_consent_makes_the_manifest_invalid(word, files, tmp_path):
    (tmp_path / "changed.mp4").write_bytes((files / "marked.mp4").read_bytes().replace(word, word[:-1] + b"_"))
    marks = verify(tmp_path / "changed.mp4")
    assert (marks.watermark, marks.c2pa, marks.consent) == (True, "invalid", None)


def test_a_manifest_kept_elsewhere_is_not_fetched(files, tmp_path):
    identity = signing_identity()
    signer = c2pa.Signer.from_info(c2pa.C2paSignerInfo(b"es256", identity.chain, identity.key, None))
    with socket.create_server(("127.0.0.1", 0)) as server:
        builder = c2pa.Builder({}, c2pa.Context.from_dict({"verify": {"verify_after_sign": False}}))
        builder.set_no_embed()
        builder.set_remote_url(f"http://127.0.0.1:{server.getsockname()[1]}/manifest")
        builder.sign_file(files / "private-name.jpg", tmp_path / "remote.jpg", signer)
        assert verify(tmp_path / "remote.jpg").c2pa == "absent"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_the_command_reads_the_first_version_of_the_marks(capsys):
    sample = str(Path(__file__).parent / "samples" / "marks_v1.jpg")
    assert main(["verify", sample, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["watermark"], found["c2pa"], found["consent"]["statement"]) == (True, "valid", STATEMENT)
    assert main(["verify", sample]) == 0
    assert capsys.readouterr().out.startswith("Watermark: found\nC2PA manifest: valid\n")
