"""The rest of a file: what it hides must not come out, and what it holds is kept or named."""

import struct

import av
import numpy as np
import pytest
from PIL import Image

from afs.media.plain import write_plain
from afs.media.reader import open_media
from afs.media.verify import verify

# Four seconds of sound: loud, except from 1 s to 2 s and from 3 s on, with a quiet beep from 1.5 s and from 3.5 s.
SOUND = (
    "aevalsrc='sin(2*PI*880*t)*(0.5*(lt(t,1)+between(t,2,3))+0.2*(between(t,1.5,1.6)+between(t,3.5,3.6)))':s=48000:d=4"
)
PICTURE = "testsrc2=s=96x64:d=4"


def rewritten(data, route, change):
    """MP4 boxes with `change` applied to the contents of each box at `route`. The index must follow the media."""
    boxes = b""
    while data:
        size, name = struct.unpack(">I4s", data[:8])
        body = data[8:size]
        if name.decode("latin-1") == route[0]:
            body = rewritten(body, route[1:], change) if route[1:] else change(body)
        boxes += struct.pack(">I4s", len(body) + 8, name) + body
        data = data[size:]
    return boxes


def edit(path, spans):
    """Show only these spans of seconds, as a phone or QuickTime does: by edit lists, with all the media left in."""

    def track(body):
        rate = struct.unpack_from(">I", body, body.index(b"mdhd") + 16)[0]
        lead = struct.unpack_from(">i", body, body.index(b"elst") + 16)[0]
        rows = [struct.pack(">3I", round((b - a) * 1000), lead + round(a * rate), 1 << 16) for a, b in spans]
        return rewritten(body, ["edts", "elst"], lambda _: struct.pack(">2I", 0, len(rows)) + b"".join(rows))

    path.write_bytes(rewritten(path.read_bytes(), ["moov", "trak"], track))


def stored_sound(path, track=0):
    """The size of every stored sample, with those that an edit list would hide."""
    with av.open(str(path), container_options={"ignore_editlist": "1"}) as container:
        return np.abs(np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=track)]))


def seconds(path):
    with av.open(str(path)) as container:
        return [float(stream.duration * stream.time_base) for stream in container.streams]


@pytest.mark.parametrize("codec", ["aac", "pcm_s16le"])
@pytest.mark.parametrize("spans", [[(1.2, 4)], [(0, 0.8)], [(1.04, 1.96)], [(1.2, 1.8), (3.2, 3.8)]])
def test_sound_that_an_edit_list_hides_is_not_in_the_result(spans, codec, ffmpeg, rewrite, tmp_path):
    ffmpeg("-f", "lavfi", "-i", PICTURE, "-f", "lavfi", "-i", SOUND, "-c:a", codec, path := tmp_path / "in.mov")
    whole = stored_sound(rewrite(path))[1024:]
    edit(path, spans)
    result = rewrite(path)
    shown = np.concatenate([whole[round(a * 48_000) : round(b * 48_000)] for a, b in spans])
    stored = stored_sound(result)[1024:]
    assert len(stored) == pytest.approx(len(shown), abs=2048)
    assert (stored > 0.3).sum() == pytest.approx((shown > 0.3).sum(), rel=0.03)
    assert np.flatnonzero(stored > 0.1)[[0, -1]] == pytest.approx(np.flatnonzero(shown > 0.1)[[0, -1]], abs=1024)
    assert seconds(result) == pytest.approx([len(shown) / 48_000] * 2, abs=0.03)


def test_a_trim_that_copies_the_streams_leaves_no_hidden_sound(ffmpeg, rewrite, tmp_path):
    ffmpeg("-f", "lavfi", "-i", PICTURE, "-f", "lavfi", "-i", SOUND, whole := tmp_path / "whole.mp4")
    ffmpeg("-ss", 3.1, "-i", whole, "-c", "copy", path := tmp_path / "in.mp4")
    assert stored_sound(path).max() > 0.4 > 0.3 > stored_sound(rewrite(path)).max() > 0.1


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.gif"])
def test_a_held_last_frame_is_held_as_long(name, variant, rewrite):
    hold = "setts=duration=if(eq(N\\,24)\\,51*DURATION\\,DURATION)"
    if name == "in.gif":
        path = variant(name, "-final_delay 204")
    else:
        path = variant(name, f"-c copy -bsf:v {hold}", variant("even.mp4", "-an -bf 0"))
    assert open_media(path).duration == pytest.approx(3)
    assert seconds(rewrite(path)) == pytest.approx([3])


@pytest.mark.parametrize(
    ("start", "end", "times"),
    [(0, 2, [0, 0.04]), (1, None, [0, 2, 2.04]), (1, 2, [0]), (2, 3.04, [0, 1]), (2.9, 3.04, [0])],
)
def test_a_part_keeps_a_frame_that_is_held_across_its_cuts(start, end, times, ffmpeg, tmp_path):
    select = "select=lt(n\\,2)+between(n\\,75\\,76)"
    sources = "-f", "lavfi", "-i", PICTURE, "-f", "lavfi", "-i", SOUND
    ffmpeg(*sources, "-vf", select, "-fps_mode", "vfr", "-bf", 0, "-t", 3.08, path := tmp_path / "in.mp4")
    part = open_media(path).trimmed(start, end)
    write_plain(part, out := tmp_path / "out.mp4")
    assert [frame.time for frame in open_media(out).frames()] == pytest.approx(times)
    assert part.frame_count == len(times)
    assert seconds(out) == pytest.approx([(end or 3.08) - (3 if start == 2.9 else start)] * 2, abs=0.015)


@pytest.mark.parametrize("start", [None, 0.2])
@pytest.mark.parametrize("name", ["in.mp4", "in.mkv"])
def test_every_sound_track_is_kept_with_the_main_one_first(name, start, variant, tmp_path):
    tracks = "-map 0 -map 0:a -map 0:a -filter:a:1 volume=0.5 -filter:a:2 volume=0.2 -c:a aac -c:a:2 ac3"
    tags = "-disposition:a 0 -disposition:a:1 default -metadata:s:a:1 language=zho -metadata:s:a:0 language=eng"
    media = open_media(variant(name, f"{tracks} {tags}"))
    write_plain(media, out := tmp_path / "out.mp4", start)
    with av.open(str(out)) as container:
        found = [(stream.language, bool(stream.disposition)) for stream in container.streams.audio]
    assert found == [("zho", True), ("eng", False), ("und", False)]
    assert [np.quantile(stored_sound(out, n), 0.95) for n in range(3)] == pytest.approx([0.25, 0.5, 0.1], rel=0.1)
    assert media.left_out == ()


def test_sound_tracks_beyond_the_limit_are_named(variant, rewrite):
    path = variant("in.mp4", "-c copy -map 0" + " -map 0:a" * 17)
    assert open_media(path).left_out == ("2 sound tracks",)
    assert len(seconds(rewrite(path))) == 17


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv"])
def test_other_pictures_and_text_are_left_out_and_named(name, clean, picture, ffmpeg, rewrite, tmp_path):
    Image.fromarray(picture).save(cover := tmp_path / "cover.jpg", comment="Secret")
    (words := tmp_path / "words.srt").write_text("1\n00:00:00,000 --> 00:00:00,900\nSecret\n")
    chapter = "[CHAPTER]\nTIMEBASE=1/10\nSTART={}\nEND={}\ntitle=Secret\n"
    (chapters := tmp_path / "chapters.txt").write_text(";FFMETADATA1\n" + chapter.format(0, 5) + chapter.format(5, 9))
    options = {
        "in.mp4": ["-i", cover, "-map", 3, "-c:s", "mov_text", "-disposition:v:2", "attached_pic"],
        "in.mkv": ["-attach", cover, "-metadata:s:t", "mimetype=image/jpeg"],
    }[name]
    inputs = ["-i", clean, "-i", words, "-i", chapters, *options[:2]]
    ffmpeg(*inputs, "-map", 0, "-map", "0:v", "-map", 1, "-c:v", "copy", *options[2:], path := tmp_path / name)
    assert open_media(path).left_out == ("1 other video track", "1 cover picture", "1 subtitle track", "2 chapters")
    result = rewrite(path)
    assert len(seconds(result)) == 2
    assert b"Secret" in path.read_bytes() and b"Secret" not in result.read_bytes()


@pytest.mark.parametrize(("name", "named"), [("in.tif", ("1 other picture",)), ("in.mpo", ())])
def test_a_photos_other_pictures_are_left_out(name, named, picture, rewrite, tmp_path):
    Image.fromarray(picture).save(path := tmp_path / name, save_all=True, append_images=[Image.new("RGB", (16, 16))])
    assert open_media(path).left_out == named
    with Image.open(rewrite(path, tmp_path / "out.jpg")) as result:
        assert (result.format, result.size, dict(result.getexif())) == ("JPEG", (160, 128), {})
    assert (tmp_path / "out.jpg").read_bytes().count(b"\xff\xd8\xff") == 1


@pytest.mark.parametrize(
    ("name", "codec"), [("in.mov", "png"), ("in.mov", "prores_ks -pix_fmt yuva444p10le"), ("in.apng", "apng")]
)
def test_what_a_transparent_clip_hides_stays_hidden(name, codec, variant, picture, difference):
    hide = "format=rgba,geq=r=r(X\\,Y):g=g(X\\,Y):b=b(X\\,Y):a=255*gte(X\\,80)"
    shown = next(open_media(variant(name, f"-frames:v 2 -vf {hide} -c:v {codec}")).frames()).rgb()
    assert shown[:, :76].min() > 250
    assert difference(shown[:, 84:], picture[:, 84:]) < 3


def test_what_the_container_crops_stays_hidden(variant, picture):
    aperture = struct.pack(">I4s8i", 40, b"clap", 100, 1, 80, 1, 10, 1, 0, 1)  # 100×80, 10 right of the centre

    def describe(body):
        return body[:8] + rewritten(body[8:], ["avc1"], lambda entry: entry + aperture)

    path = variant("in.mp4", "-c copy")
    path.write_bytes(rewritten(path.read_bytes(), ["moov", "trak", "mdia", "minf", "stbl", "stsd"], describe))
    frames = list(open_media(path).frames())
    assert np.array_equal(frames[0].rgb(), picture[24:104, 40:140])
    assert frames[-1].time == pytest.approx(0.96)


@pytest.mark.parametrize("name", ["copy.mp4", "copy.png"])
def test_a_plain_copy_of_a_swap_keeps_its_manifest(name, clean, rewrite, consent, tmp_path):
    write_plain(open_media(rewrite(clean, tmp_path / "swap.mp4")), tmp_path / name)
    marks = verify(tmp_path / name)
    assert (marks.c2pa, marks.consent) == ("valid", consent)
