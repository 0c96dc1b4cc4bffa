"""A part of a clip: its frames, its sound, and the times that are refused."""

import math

import av
import numpy as np
import pytest

from afs.errors import AfsError
from afs.media.clip import Clip
from afs.media.plain import write_plain
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter

KINDS = {
    "b_frames.mp4": "-g 12",
    "open_gop.mp4": "-x264-params open-gop=1:keyint=12:scenecut=0:b-adapt=0",
    "phone.mov": "-c:v libx265 -preset ultrafast -x265-params keyint=12:log-level=none",
    "intra_refresh.mp4": "-x264-params intra-refresh=1:keyint=12",
    "one_key_frame.mp4": "-g 999",
    "uneven.mp4": "-g 12 -vf select=lt(n\\,8)+not(mod(n\\,3)) -fps_mode vfr",
    "ntsc.mkv": "-g 12 -r 30000/1001",
    "no_index.webm": "-c:v libvpx -g 12 -c:a libopus -live 1",
    "interlaced.mts": "-vf setfield=tff -flags +ildct+ilme -c:v libx264 -g 12 -c:a ac3",
    "broadcast.ts": "-c:v mpeg2video -bf 2",
    "dvd.mpg": "-bf 2",
    "old.avi": "-c:v libx264 -g 12 -c:a pcm_s16le",
    "moving.gif": "",
}


@pytest.fixture(scope="module")
def long(ffmpeg, tmp_path_factory):
    """Five seconds. The sound is loud, except for silence from 3 s to 4 s with a quiet beep from 3.5 s to 3.6 s."""
    path = tmp_path_factory.mktemp("trim") / "long.mov"
    sound = "aevalsrc='sin(2*PI*880*t)*(0.9*(lt(t,3)+gte(t,4))+0.3*between(t,3.5,3.6))':s=48000:d=5"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=s=96x64:d=5", "-f", "lavfi", "-i", sound, "-g", 12, "-c:a", "pcm_s16le", path)
    return path


def assert_same_as_reading_through(media, start, end):
    wanted = [frame for frame in media.frames() if start <= frame.time < (end or math.inf)]
    part = media.trimmed(start, end)
    frames = list(part.frames())
    zero = wanted[0].time if start else 0
    assert [frame.time for frame in frames] == pytest.approx([frame.time - zero for frame in wanted], abs=1e-9)
    assert np.array_equal([frame.packed for frame in frames], [frame.packed for frame in wanted])
    assert part.frame_count == len(wanted)
    following = next((frame.time for frame in media.frames() if frame.time > wanted[-1].time), media.duration)
    shown_until = max(wanted[-1].time + 1 / media.rate, min(following, end or math.inf))
    assert part.duration == pytest.approx(shown_until - zero)


def stored_sound(path):
    """The size of every stored sample, with those that an edit list would hide, and the sample rate."""
    with av.open(str(path), container_options={"ignore_editlist": "1"}) as container:
        frames = list(container.decode(audio=0))
    return np.abs(np.concatenate([frame.to_ndarray()[0] for frame in frames])), frames[0].sample_rate


@pytest.mark.parametrize("name", KINDS)
def test_a_part_has_the_same_frames_as_reading_through(name, variant, long):
    media = open_media(variant(name, KINDS[name], long))
    for start, end in [(0, 0.5), (0.03, 1), (0.96, 1.5), (1.41, 2.03), (2.9, 3.2), (4.5, None)]:
        assert_same_as_reading_through(media, start, end)


def test_joined_recordings_are_trimmed_on_one_clock(variant, long, tmp_path):
    (tmp_path / "joined.ts").write_bytes(variant("a.ts", "-c:v libx264 -g 12", long).read_bytes() * 2)
    media = open_media(tmp_path / "joined.ts")
    assert_same_as_reading_through(media, 4.5, 6)
    assert_same_as_reading_through(media, 8, 9)


@pytest.mark.parametrize("name", ["b_frames.mp4", "ntsc.mkv", "broadcast.ts"])
def test_what_lies_well_before_the_start_is_not_decoded(name, variant, long, monkeypatch):
    part = open_media(variant(name, KINDS[name], long)).trimmed(4.4, 4.6)
    decode = Clip._decode
    decoded = []

    def counting(*arguments, **options):
        for picture in decode(*arguments, **options):
            decoded.append(picture.pts)
            yield picture

    monkeypatch.setattr(Clip, "_decode", counting)
    assert len(list(part.frames())) <= len(decoded) < 70  # reading through takes 115 or more


def test_a_part_can_be_trimmed_again_and_read_in_steps(long):
    whole = open_media(long)
    part = whole.trimmed(1, 4).trimmed(1, 3.2)
    wanted = list(whole.frames())[50:100:7]
    assert np.array_equal([frame.packed for frame in part.frames(7)], [frame.packed for frame in wanted])
    assert (part.frame_count, whole.frame_count) == (50, 125)


@pytest.mark.parametrize(("name", "options"), [("in.mov", "-c copy"), ("in.avi", "-c:v mjpeg -c:a copy")])
def test_only_the_sound_of_the_part_is_written(name, options, variant, long, consent, tmp_path):
    part = open_media(variant(name, options, long)).trimmed(3, 4)
    with MarkedWriter(tmp_path / "out.mp4", part, consent) as writer:
        for frame in part.frames():
            writer.write(frame)
    samples, rate = stored_sound(tmp_path / "out.mp4")
    heard = (np.flatnonzero(samples > 0.1) - 1024) / rate  # AAC begins with 1024 samples of padding
    assert (heard[0], heard[-1]) == pytest.approx((0.5, 0.6), abs=0.003)
    with av.open(str(tmp_path / "out.mp4")) as container:
        assert [float(s.duration * s.time_base) for s in container.streams] == pytest.approx([1, 1], abs=0.001)


def test_aac_is_cut_to_the_sample_even_from_the_beginning(clean, tmp_path):
    write_plain(open_media(clean), tmp_path / "out.mp4", end=0.49)  # the beep starts in the same AAC packet
    assert stored_sound(tmp_path / "out.mp4")[0].max() < 0.05


@pytest.mark.parametrize(
    ("start", "end", "cause"),
    [
        (-1, None, "start must be a number of seconds"),
        (math.nan, 1, "start must be a number of seconds"),
        ("0:02", None, "start must be a number of seconds"),
        (0, math.nan, "end must be a number of seconds"),
        (0, math.inf, "end must be a number of seconds"),
        (0.6, 0.2, "must be after the start"),
        (None, 0, "must be after the start"),
        (1e300, None, "has no frames from"),
        (1, None, "no frames from 1 s to its end; the clip lasts 1.00 s"),
        (0.41, 0.42, "no frames from 0.41 s to 0.42 s"),
        (0.5, 9, "9 s, is too late; the clip lasts 1.00 s"),
    ],
)
def test_bad_times_are_refused(start, end, cause, clean):
    with pytest.raises(AfsError, match=cause):
        open_media(clean).trimmed(start, end)


def test_a_photo_cannot_be_trimmed(picture):
    photo = open_media(picture)
    assert photo.trimmed() is photo
    with pytest.raises(AfsError, match="is a photo"):
        photo.trimmed(1, 2)


def test_a_plain_copy_stops_at_the_end_of_the_clip(clean, tmp_path):
    write_plain(open_media(clean), tmp_path / "out.mp4", 0.8, 9)
    assert open_media(tmp_path / "out.mp4").frame_count == 5
