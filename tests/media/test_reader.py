"""What is refused, and how."""

import socket

import pytest

from afs.errors import AfsError
from afs.media.reader import Limits, media_files, open_media


def refused(path, cause, **limits):
    with pytest.raises(AfsError, match=cause) as error:
        open_media(path, Limits(**limits))
    assert str(error.value).startswith(f"{path}: ") and "\n" not in str(error.value)


def test_what_is_not_media_is_refused(tmp_path, variant):
    refused(tmp_path / "missing.mp4", "No such file")
    refused(tmp_path, "is a folder")
    (tmp_path / "empty.mp4").touch()
    refused(tmp_path / "empty.mp4", "is empty")
    (tmp_path / "notes.jpg").write_text("not a picture\n" * 99)
    refused(tmp_path / "notes.jpg", "not a clip or photo")
    refused(variant("sound.m4a", "-vn"), "sound but no picture")
    refused(variant("cover.m4a", "-vf trim=end_frame=1 -c:v mjpeg -disposition:v attached_pic"), "sound but no picture")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("index_last.mp4", "-c copy"),
        ("index_first.mp4", "-c copy -movflags +faststart"),
        ("fragments.mp4", "-c copy -movflags frag_keyframe+empty_moov"),
        ("clip.mkv", "-c:v mjpeg"),
        ("clip.avi", "-c:v mjpeg -an"),
        ("photo.jpg", "-frames:v 1"),
        ("photo.png", "-frames:v 1"),
    ],
)
def test_a_file_cut_short_is_refused_at_once(name, options, variant):
    path = variant(name, options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    refused(path, "cut short")


def test_each_limit_holds(clean, variant):
    refused(clean, "over the limit of 0.001 MB", file_bytes=1000)
    refused(clean, "160×128 is over the limit of 0.02 megapixels", clip_pixels=20_000)
    refused(variant("large.mp4", "-s 640x480 -t 0.1"), "over the limit", clip_pixels=20_000)
    refused(variant("photo.png", "-frames:v 1"), "160×128 is over the limit", photo_pixels=20_000)
    refused(clean, "limit of 24 frames", frames=24)
    refused(clean, "limit of 0.5 seconds", seconds=0.5)
    refused(variant("no_duration.mkv", "-c copy -live 1"), "limit of 0.5 seconds", seconds=0.5)
    assert open_media(clean, Limits(clip_pixels=160 * 128, frames=25, seconds=1.1)).frame_count == 25


@pytest.mark.parametrize("suffix", [".mp4", ".m3u8", ".ffconcat"])
def test_a_list_cannot_open_other_files_or_urls(suffix, variant, tmp_path):
    variant("other.ts", "-c copy")
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"
    with socket.create_server(("127.0.0.1", 0)) as server:
        for other in ("other.ts", f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"):
            for text in (playlist.format(other), f"ffconcat version 1.0\nfile '{other}'\n"):
                (tmp_path / f"list{suffix}").write_text(text)
                refused(tmp_path / f"list{suffix}", "not a clip or photo")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_folders_are_expanded(tmp_path):
    root = tmp_path / ".faces"
    for name in ("b.MP4", "a/c.jpg", "a/._c.jpg", ".cache/d.png", "text/notes.txt"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    assert media_files([tmp_path / "given", root]) == [tmp_path / "given", root / "a/c.jpg", root / "b.MP4"]
    with pytest.raises(AfsError, match="holds no clips or photos"):
        media_files([root / "text"])
