from itertools import islice

import cv2
import numpy as np
import pytest
from PIL import Image

from afs.demo import PORTRAITS
from afs.faces.identity import Identifier
from afs.faces.recognise import Recogniser
from afs.media.reader import open_media

BLANK = np.full((360, 360, 3), 128, np.uint8)


@pytest.fixture(scope="session")
def people(demo_clip):
    """The demo's actor and its invented person, each 360 px square."""
    actor = next(islice(open_media(demo_clip).frames(), 260, None)).rgb()[:, 250:610]
    return actor, cv2.resize(np.array(Image.open(PORTRAITS[0])), (360, 360), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def talkers(shared):
    """The first 45 frames of a clip of each of the 12 talkers."""
    clips = {folder.name: max(folder.iterdir()) for folder in sorted((shared / "data/clips").glob("grid*"))}
    return {name: [frame.rgb() for frame in islice(open_media(clip).frames(), 45)] for name, clip in clips.items()}


@pytest.fixture(scope="session", params=["default", "trainer.onnx"])
def recogniser(request):
    """None for the default, and then an ONNX recogniser."""
    return None if request.param == "default" else Recogniser(request.getfixturevalue("recognisers") / request.param)


@pytest.fixture
def identifier(recogniser):
    return Identifier(recogniser)
