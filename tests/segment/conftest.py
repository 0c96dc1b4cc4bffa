import shutil
from pathlib import Path

import pytest
from PIL import Image

from afs.annotate.labels import load_labels
from afs.media.reader import open_media
from afs.segment.examples import labelled_examples
from afs.segment.segmenter import Segmenter

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture(scope="package")
def labelled(demo_clip, tmp_path_factory):
    """A folder of the demo's model-labelled frames. All but the first and the last two have a hand on the face."""
    folder = tmp_path_factory.mktemp("labelled")
    for number, frame in enumerate(open_media(demo_clip).frames()):
        if (label := SAMPLES / f"demo_{number:03}.json").exists():
            Image.fromarray(frame.rgb()).save(Path(shutil.copy(label, folder)).with_suffix(".png"), compress_level=1)
    return folder


@pytest.fixture(scope="package")
def labels(labelled):
    return load_labels(labelled)[0]


@pytest.fixture(scope="package")
def examples(labels):
    found, errors = labelled_examples(labels)
    assert len(found) == 14 and not errors
    return found


@pytest.fixture(scope="package")
def segmenter():
    return Segmenter()
