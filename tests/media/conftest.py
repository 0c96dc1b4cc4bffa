import numpy as np
import pytest

from afs.consent import require_consent
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter

# One second of soft, moving colour, no two sides alike, with a beep from 0.5 s.
PICTURE = (
    "color=s=160x128:r=25:d=1,format=gbrp,geq=r='60+X':g='60+Y':b='120+60*sin((X+2*Y)/30+T*3)',scale,format=yuv420p"
)
BEEP = "aevalsrc='0.5*sin(2*PI*880*t)*gte(t,0.5)':s=44100:d=1"


@pytest.fixture(scope="session")
def consent():
    return require_consent(True)


@pytest.fixture(scope="session")
def clean(ffmpeg, tmp_path_factory):
    path = tmp_path_factory.mktemp("media") / "clean.mp4"
    ffmpeg("-f", "lavfi", "-i", PICTURE, "-f", "lavfi", "-i", BEEP, "-crf", 10, "-movflags", "+faststart", path)
    return path


@pytest.fixture(scope="session")
def picture(clean):
    return next(open_media(clean).frames()).rgb()


@pytest.fixture
def variant(ffmpeg, clean, tmp_path):
    """Saves the clean clip under a name, with ffmpeg options."""

    def make(name, options="", source=clean):
        ffmpeg("-i", source, *options.split(), tmp_path / name)
        return tmp_path / name

    return make


@pytest.fixture(scope="session")
def rewrite(consent):
    """Sends a file through the reader and the marked writer."""

    def run(source, out=None):
        media = open_media(source)
        out = out or source.with_name("result.png" if media.is_photo else "result.mp4")
        with MarkedWriter(out, media, consent, overwrite=True) as writer:
            for frame in media.frames():
                writer.write(frame)
        return out

    return run


@pytest.fixture(scope="session")
def difference():
    """The mean distance in levels between two pictures, above the label."""
    return lambda a, b: np.abs(a[:100].astype(int) - b[:100]).mean()
