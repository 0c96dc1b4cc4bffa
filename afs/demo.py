"""The sample: an invented person, averaged from twelve London Set faces, onto a licensed stock clip."""

from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
from filelock import FileLock

from afs import __version__
from afs.consent import SAMPLE_LICENCES, licensed, require_consent
from afs.downloads import fetch
from afs.errors import AfsError
from afs.faces.align import resize
from afs.files import DATA, copy_file, home
from afs.media import manifest
from afs.media.reader import open_media
from afs.media.writer import write_marked_picture
from afs.model.folder import Model
from afs.model.settings import INDEX
from afs.presets import PRESETS
from afs.swap.pipeline import swap
from afs.training.preview import train_with_previews
from afs.training.train import create_pair

PORTRAITS = (DATA / "portrait-neutral.jpg", DATA / "portrait-smiling.jpg")
PRESET = replace(PRESETS["quick"], faces=120)
ACTOR = slice(280, 640)  # the columns of the clip that show the actor
FOOTER = 64  # pixels under the picture for its own label, which would otherwise cover the clip's
MOMENTS = (1.0, 7.5, 11.0, 16.0)  # seconds: calm, a hand over the face, looking up, laughing


def demo_clip() -> Path:
    """The path of the demo's clip, fetched on first use. Video by Wolfgang Langer, Pexels 3063838."""
    return fetch("demo.mp4")


@licensed(SAMPLE_LICENCES)
def demo_pair(folder: Path) -> Model:
    """The sample's model folder, made if it is not there. Its people consented through their licences."""
    if (folder / INDEX).exists():
        return Model(folder)
    return create_pair(PORTRAITS, [demo_clip()], folder, consent=True, preset=PRESET)


def sample_weights(method: str) -> Path:
    """The path of the shipped weights of `method` for the sample pair, whether or not there are any."""
    return DATA / f"sample-{method}.safetensors"


def sample_model() -> Model:
    """The sample with its shipped, ready-trained weights. It is shared, so copy the folder before training it."""
    folder = home() / f"sample-{__version__}"
    with FileLock(f"{folder}.lock"):
        model = demo_pair(folder)
        for method in PRESET.generators:
            if sample_weights(method).exists() and not model.checkpoint(method).exists():
                with model.locked():
                    copy_file(sample_weights(method), model.checkpoint(method))
    return model


@licensed(SAMPLE_LICENCES)
def run_demo(out: Path, seconds: float = 60) -> tuple[Path, Path]:
    """Train the sample from the base model and swap its clip. Returns the clip and the before-and-after picture.

    Run again on the same folder, it keeps the model and replaces only its own two results.
    """
    folder = out / "demo-model"
    clip = out / "demo.mp4"
    picture = out / "demo-before-after.png"
    for path in (clip, picture):
        if path.exists() and not (folder.exists() and manifest.read(path).consent):
            raise AfsError(f"{path}: already exists, and the demo did not make it; choose another folder")
    model = demo_pair(folder)
    train_with_previews(model, consent=True, seconds=None if model.progress() else seconds)
    swap(model, demo_clip(), clip, consent=True, overwrite=True, quiet=False)
    write_marked_picture(picture, before_and_after(demo_clip(), clip), require_consent(True), overwrite=True)
    return clip, picture


def before_and_after(before: Path, after: Path) -> np.ndarray:
    """A uint8 RGB picture with a row for each of the two clips: a portrait, then the actor at each of MOMENTS."""
    rows = []
    for portrait, media in zip(PORTRAITS, map(open_media, (before, after)), strict=True):
        wanted = {round(moment * media.rate) for moment in MOMENTS}
        frames = (frame for index, frame in enumerate(islice(media.frames(), max(wanted) + 1)) if index in wanted)
        source = resize(next(open_media(portrait).frames()).rgb(), media.height)
        rows.append(np.hstack([source, *(frame.rgb()[:, ACTOR] for frame in frames)]))
    return np.pad(np.vstack(rows), [(0, FOOTER), (0, 0), (0, 0)])
