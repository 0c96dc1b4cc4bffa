"""What a clip holds besides its picture: the sound that a result keeps, and the parts that it leaves out."""

from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

MOST_SOUND_TRACKS = 16  # each needs a reader and an encoder of its own


def sound_tracks(container: InputContainer) -> list[AudioStream]:
    """The sound tracks that can be kept. The main one is first, because browsers play only that."""
    playable = [s for s in container.streams.audio if s.codec_context and s.codec_context.sample_rate]
    playable.sort(key=lambda stream: not stream.disposition & Disposition.default)
    return playable[:MOST_SOUND_TRACKS]


def left_out(container: InputContainer, picture: VideoStream) -> tuple[str, ...]:
    """Name the parts that a result lacks. Other pictures may show the real face, and text a name or a place."""
    others = [stream for stream in container.streams.video if stream is not picture]
    covers = sum(bool(stream.disposition & Disposition.attached_pic) for stream in others)
    counts = {
        "other video track": len(others) - covers,
        "cover picture": covers,
        "sound track": len(container.streams.audio) - len(sound_tracks(container)),
        "subtitle track": len(container.streams.subtitles),
        "chapter": len(container.chapters()),
        "attached file": len(container.streams.attachments),
    }
    return tuple(counted(count, name) for name, count in counts.items() if count)


def counted(count: int, name: str) -> str:
    """For example, "1 chapter" or "2 chapters"."""
    return f"{count} {name}{'s' * (count != 1)}"
