from itertools import islice

import cv2
import numpy as np
import pytest
from PIL import Image

from afs.consent import require_consent
from afs.demo import PORTRAITS
from afs.faces.extract import extract, outline_masker
from afs.faces.find import MeshFinder
from afs.faces.landmarks import extent, mean_face
from afs.faces.likeness import PersonChooser
from afs.faces.lineup import numbered_faces
from afs.faces.recognise import Recogniser
from afs.faces.track import TrackedFrame, smooth_landmarks, track
from afs.media.frame import Frame
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter

BLANK = np.full((360, 360, 3), 128, np.uint8)


@pytest.fixture(scope="module")
def people(demo_clip):
    actor = next(islice(open_media(demo_clip).frames(), 260, None)).rgb()[:, 250:610]
    return actor, cv2.resize(np.array(Image.open(PORTRAITS[0])), (360, 360), interpolation=cv2.INTER_AREA)


def sides(pictures, chooser):
    """Which half of each picture the followed face is in."""
    frames = [Frame.from_rgb(np.hstack(pair)) for pair in pictures]
    return [s.points if s.points is None else int(s.points[1, 0] // 360) for s in track(frames, MeshFinder(), chooser)]


@pytest.mark.parametrize("recogniser", [False, True])
def test_the_chosen_person_is_kept_across_a_cut_and_a_stranger_is_left_alone(people, recogniser, request):
    actor, other = people
    model = Recogniser(request.getfixturevalue("recognisers") / "trainer.onnx") if recogniser else None
    pictures = [(other, actor)] * 2 + [(actor, other)] * 2 + [(other, BLANK), (BLANK, BLANK), (other, actor)]
    assert sides(pictures, PersonChooser(2, model)) == [1, 1, 0, 0, None, None, 1]


def test_asking_for_a_face_that_is_not_there_says_so(people):
    chooser = PersonChooser(3)
    assert sides([people], chooser) == [None]
    assert chooser.why_nobody() == "face 3 was asked for, but no frame shows more than 2"


@pytest.mark.parametrize("zoom", [0.3, 3.5])
def test_small_faces_and_close_ups_are_found(people, zoom):
    matrix = np.array([[zoom, 0, 1300 - 180 * zoom], [0, zoom, 500 - 190 * zoom]])
    (face,) = MeshFinder().find(Frame.from_rgb(cv2.warpAffine(people[0], matrix, (1920, 1080))))
    (original,) = MeshFinder().find(Frame.from_rgb(people[0]))
    error = np.linalg.norm(face[:, :2] - cv2.transform(original[None, :, :2], matrix)[0], axis=1)
    assert error.mean() < 0.02 * extent(face)[1]


def test_smoothing_reduces_jitter_without_lag_and_keeps_a_blink():
    truth = 200 * mean_face().points + np.arange(40)[:, None, None] * np.array([3, 1, 0])
    truth[20, 159, 1] += 8
    noisy = truth + np.random.default_rng(0).normal(0, 0.25, truth.shape)
    steadied = np.array([s.points for s in smooth_landmarks(TrackedFrame(None, points) for points in noisy)])
    assert steadied.shape == truth.shape
    assert (steadied - truth)[2:-2].std() < 0.6 * 0.25
    assert np.abs((steadied - truth).mean((0, 1))).max() < 0.01
    assert steadied[20, 159, 1] == pytest.approx(truth[20, 159, 1], abs=0.8)


def test_the_face_asked_for_is_the_one_in_the_line_up_though_another_shows_first(people, tmp_path):
    actor, other = people
    with MarkedWriter(tmp_path / "two.mp4", None, require_consent(True)) as writer:
        for pair in [(BLANK, BLANK)] * 3 + [(BLANK, actor)] * 6 + [(other, actor)] * 12:
            writer.write(Frame.from_rgb(np.hstack(pair)))
    assert len(numbered_faces(open_media(tmp_path / "two.mp4"), MeshFinder()).faces) == 2
    assert [len(extract([tmp_path / "two.mp4"], outline_masker, face=number)) for number in (1, 2)] == [12, 18]
