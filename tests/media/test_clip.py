"""The clips that people bring, through the reader and the writer, checked by decoding the result independently."""

import tempfile
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afs.errors import AfsError
from afs.media.plain import write_plain
from afs.media.reader import open_media

pytestmark = pytest.mark.filterwarnings("error::DeprecationWarning:afs")

HDR = "-vf zscale=min=470bg:pin=bt709:tin=bt709:m=2020_ncl:p=2020:t={0},format=yuv420p10le -color_trc {0} -crf 10"
KINDS = {
    "课堂 démo: 100%d (1).MP4": "-c copy",
    "full_range.mp4": "-vf scale=out_range=pc -pix_fmt yuvj420p",
    "full_range.webm": "-vf scale=out_range=pc -color_range pc -c:v libvpx-vp9 -deadline realtime -crf 10",
    "bt709.mp4": "-vf scale=out_color_matrix=bt709 -colorspace bt709 -color_primaries bt709 -color_trc bt709",
    "odd_size.mp4": "-vf format=yuv444p,pad=161:129",
    "wide_pixels.mp4": "-vf scale=120:128",
    "no_duration.webm": "-c:v libvpx -b:v 1M -c:a libopus -live 1",
    "camcorder.mts": "-vf setfield=tff -flags +ildct+ilme -c:v libx264 -c:a ac3 -ac 6",
    "fragments.mp4": "-movflags frag_keyframe+empty_moov -bf 0 -c:a libopus",
    "screen.mov": "-c:v png -c:a pcm_s24le -ar 96000",
    "dvd.mpg": "-q:v 2",
    "hlg.mov": HDR.format("arib-std-b67") + " -colorspace bt2020nc -color_primaries bt2020",
    "pq.mp4": HDR.format("smpte2084") + " -colorspace bt2020nc -color_primaries bt2020",
}


def decoded(path):
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def times(path):
    return [frame.time for frame in decoded(path)]


def sound(path):
    """When the beep starts and when the sound ends."""
    with av.open(str(path)) as container:
        frames = list(container.decode(audio=0))
    clock = np.concatenate([frame.time + np.arange(frame.samples) / frame.sample_rate for frame in frames])
    return clock[np.concatenate([np.abs(frame.to_ndarray()[0]) for frame in frames]) > 0.1][0], clock[-1]


@pytest.mark.parametrize("name", KINDS)
def test_each_kind_comes_out_as_the_clean_clip(name, variant, rewrite, picture, difference):
    source = variant(name, KINDS[name])
    result = rewrite(source)
    frames = decoded(result)
    assert (len(frames), open_media(source).frame_count, frames[0].format.name) == (25, 25, "yuv420p")
    assert np.diff([frame.time for frame in frames]) == pytest.approx(0.04, abs=0.008)
    assert frames[0].color_trc not in (16, 18)
    assert difference(frames[0].to_ndarray(format="rgb24"), picture) < 4
    assert difference(next(open_media(source).frames()).rgb(), picture) < 3
    assert sound(result)[0] - frames[0].time == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_turned_clip_is_upright(degrees, mirrored, tmp_path, picture, rewrite, difference):
    stored = np.ascontiguousarray(np.rot90(picture[:, ::-1] if mirrored else picture, -degrees // 90))
    with av.open(str(tmp_path / "phone.mov"), "w") as container:
        stream = container.add_stream("libx264", 25, height=stored.shape[0], width=stored.shape[1])
        stream.set_display_rotation(degrees, hflip=mirrored)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(stored)) + stream.encode(None))
    [frame] = decoded(rewrite(tmp_path / "phone.mov"))
    assert frame.rotation == 0
    assert difference(frame.to_ndarray(format="rgb24"), picture) < 4


@settings(max_examples=25)
@given(
    gaps=st.lists(st.integers(1, 400), max_size=12),
    tick=st.sampled_from([Fraction(1, 25), Fraction(1, 600), Fraction(1, 1000), Fraction(1001, 60000)]),
    suffix=st.sampled_from([".mp4", ".mkv"]),
)
def test_every_frame_keeps_its_time(gaps, tick, suffix, rewrite):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / f"uneven{suffix}"
        with av.open(str(source), "w") as container:
            stream = container.add_stream("libx264", 25, {"bf": "0"}, width=34, height=34, time_base=tick)
            for stamp in np.cumsum([0, *gaps]).tolist():
                frame = av.VideoFrame.from_ndarray(np.full((34, 34, 3), stamp % 256, np.uint8))
                frame.pts = stamp
                frame.time_base = tick
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        assert len(times(source)) == len(gaps) + 1
        assert times(rewrite(source)) == pytest.approx(times(source), abs=1e-9)


@pytest.mark.parametrize("options", ["-r 60000/1001", "-vf select=lt(n\\,8)+not(mod(n\\,3)) -fps_mode vfr", "-an"])
def test_rates_are_kept(options, variant, rewrite):
    source = variant("in.mp4", options)
    assert times(rewrite(source)) == times(source)


@pytest.mark.parametrize("name", ["in.mp4", "in.mkv", "in.avi"])
def test_tags_that_are_not_utf8_are_harmless(name, variant, rewrite):
    source = variant(name, "-metadata title=caf# -metadata:s handler_name=caf# -metadata:s title=caf#")
    assert b"caf#" in source.read_bytes()
    source.write_bytes(source.read_bytes().replace(b"caf#", "café".encode("latin-1")))
    assert len(decoded(rewrite(source))) == 25


def test_the_rate_is_a_fraction(variant):
    rate = open_media(variant("in.mp4", "-r 30000/1001")).rate
    assert isinstance(rate, Fraction) and rate == Fraction(30000, 1001)


def test_an_avi_with_reordered_frames_is_even(variant):
    stamps = [frame.time for frame in open_media(variant("old.avi", "-c:v libx264 -an")).frames()]
    assert stamps == pytest.approx(np.arange(25) / 25)


def test_aac_is_copied_and_outlasts_a_shorter_picture(variant, rewrite):
    def packets(path):
        with av.open(str(path)) as container:
            return [(packet.pts, bytes(packet)) for packet in container.demux(audio=0)]

    source = variant("in.mp4", "-vf trim=0:0.4 -c:a copy")
    assert packets(rewrite(source)) == packets(source)


def test_a_late_picture_and_a_pause_in_the_sound_stay_in_step(variant, rewrite):
    options = "-vf setpts=PTS+0.2/TB -fps_mode passthrough -af aselect=not(between(t\\,0.1\\,0.4)) -c:a pcm_s16le"
    result = rewrite(variant("in.mkv", options))
    assert times(result)[0] == pytest.approx(0.2)
    assert sound(result)[0] == pytest.approx(0.5, abs=0.003)


def test_joined_recordings_of_two_sizes_play_on(variant, rewrite, tmp_path):
    parts = variant("a.ts", "-c:v libx264 -vf tpad=stop=25"), variant("b.ts", "-c:v libx264 -s 64x128 -vf setsar=1")
    (tmp_path / "joined.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    frames = decoded(rewrite(tmp_path / "joined.ts"))
    assert np.diff([frame.time for frame in frames]) == pytest.approx([0.04] * 74)
    last = frames[-1].to_ndarray(format="rgb24")
    assert last[:, :44].mean() < 3 and last[:, 50:110].mean() > 100


def test_pasting_does_not_reach_the_decoder_and_steps_skip(clean):
    media = open_media(clean)
    untouched = [frame.rgb() for frame in media.frames()]
    for index, frame in enumerate(media.frames(step=2)):
        assert frame.time == pytest.approx(index * 2 / 25)
        assert np.array_equal(frame.rgb(), untouched[index * 2])
        frame.paste((0, 0, 160, 128), np.zeros((128, 160, 3), np.uint8))
    assert (index, media.rate, media.duration) == (12, 25, pytest.approx(1))


def test_a_plain_copy_is_trimmed_and_has_no_metadata(variant, tmp_path):
    media = open_media(variant("in.mov", "-c copy -metadata title=Secret -metadata:s:a handler_name=Secret"))
    write_plain(media, tmp_path / "whole.mp4")
    assert b"Secret" in media.path.read_bytes() and b"Secret" not in (tmp_path / "whole.mp4").read_bytes()
    write_plain(media, tmp_path / "part.mp4", start=0.4, end=0.8)
    assert times(tmp_path / "part.mp4") == pytest.approx(np.arange(10) / 25)
    assert sound(tmp_path / "part.mp4") == (pytest.approx(0.1, abs=0.003), pytest.approx(0.4, abs=0.03))
    with pytest.raises(AfsError, match="no frames from 5 s"):
        write_plain(media, tmp_path / "none.mp4", start=5)
