"""Only the right person is tracked, and they are never lost."""

from itertools import permutations

import cv2
import numpy as np
import pytest

from afs.faces.find import MeshFinder
from afs.faces.identity import Identifier, KnownPerson, View
from afs.faces.landmarks import extent, is_upturned, mean_face
from afs.faces.mesh import silhouette
from afs.faces.overlap import hidden_share
from afs.faces.smooth import smoothed
from afs.faces.track import track
from afs.media.frame import Frame
from afs.media.reader import open_media
from tests.faces.conftest import BLANK


def known(*pictures):
    frames = map(Frame.from_rgb, pictures)
    return KnownPerson([View.of(frame, MeshFinder().find(frame, small=False)[0]) for frame in frames])


def tracked(pictures, person, identifier, finder=None):
    return list(track(map(Frame.from_rgb, pictures), finder or MeshFinder(), [person], identifier))


def counts(*arguments):
    return [len(frame.faces[0]) for frame in tracked(*arguments)]


def test_the_person_is_kept_across_a_cut_and_a_stranger_is_left_alone(people, identifier):
    actor, other = people
    pairs = [(other, actor)] * 2 + [(actor, other)] * 2 + [(other, BLANK), (BLANK, BLANK), (other, actor)]
    frames = tracked(map(np.hstack, pairs), known(actor), identifier)
    sides = [[face.smoothed[1, 0] // 360 for face in frame.faces[0]] for frame in frames]
    assert sides == [[1], [1], [0], [0], [], [], [1]]


def test_no_talker_is_taken_for_another_after_a_cut(talkers, identifier):
    finder = MeshFinder()
    persons = {name: known(*pictures[10::8]) for name, pictures in talkers.items()}
    cuts = {(a, b): [talkers[a][5], talkers[b][30]] for a, b in permutations(talkers, 2)}
    assert len(cuts) == 132
    assert not [pair for pair, cut in cuts.items() if counts(cut, persons[pair[0]], identifier, finder) != [1, 0]]


@pytest.mark.parametrize(("target", "stranger"), [("grid01", "grid08"), ("grid11", "grid05")])  # the most alike
def test_a_dissolve_never_hands_the_track_to_a_stranger(target, stranger, talkers, identifier):
    weights = np.clip(np.arange(-2, 14) / 10, 0, 1)
    pictures = [
        cv2.addWeighted(a, 1 - weight, b, weight, 0)
        for a, b, weight in zip(talkers[target], talkers[stranger], weights, strict=False)
    ]
    for order in (1, -1):
        found = np.array(counts(pictures[::order], known(talkers[target][40]), identifier))[::order]
        assert found[weights < 0.25].all() and not found[weights > 0.75].any()


def test_coloured_light_after_a_cut_does_not_lose_the_person(talkers, identifier):
    pictures = talkers["grid11"]
    tints = {20: (1, 1, 1), 40: (1.2, 0.8, 0.45), 10: (0.55, 0.8, 1.3)}
    lit = [(pictures[index] * tint).clip(0, 255).astype(np.uint8) for index, tint in tints.items()]
    assert counts(lit, known(pictures[0]), identifier) == [1, 1, 1]


@pytest.mark.parametrize("degrees", [90, 135, 180, 270])
def test_a_face_is_found_whichever_way_up_it_is(people, degrees):
    matrix = cv2.getRotationMatrix2D((180, 180), degrees, 1)
    (frame,) = tracked([cv2.warpAffine(people[1], matrix, (360, 360))], known(people[1]), Identifier())
    (upright,) = MeshFinder().find(Frame.from_rgb(people[1]))
    error = frame.faces[0][0].smoothed[:, :2] - cv2.transform(upright[None, :, :2], matrix)[0]
    assert np.linalg.norm(error, axis=1).mean() < 0.02 * extent(upright)[1]


def test_a_difficult_upright_face_is_not_fitted_upside_down(shared):
    frame = next(open_media(shared / "data/photos/portraits/t2i0274_angry.jpg").frames())
    assert not any(map(is_upturned, MeshFinder().find(frame)))


def test_a_mirror_image_is_tracked_from_the_frame_in_which_it_appears(people, identifier):
    actor, other = people
    small = cv2.resize(actor[:, ::-1], (180, 180), interpolation=cv2.INTER_AREA)
    before = np.hstack([actor, other, BLANK])
    after = before.copy()
    after[:180, 800:980] = small  # too small a change to start a search at once
    assert counts([before] * 2 + [after] * 3, known(actor), identifier) == [1, 1, 2, 2, 2]


def test_a_head_that_passes_in_front_hides_the_person_but_does_not_replace_them(talkers):
    behind, front = talkers["grid01"][0], talkers["grid02"][0]
    (points,), (theirs,) = (MeshFinder().find(Frame.from_rgb(picture)) for picture in (behind, front))
    outline = silhouette(theirs)
    head = cv2.fillPoly(0 * front, [(outline + 0.15 * (outline - outline.mean(0))).astype(np.int32)], (1, 1, 1))
    pictures = []
    for across in range(-135, 160, 9):
        matrix = np.c_[np.eye(2), (points - theirs).mean(0)[:2] + np.array([across, 10])]
        face, mask = (cv2.warpAffine(layer, matrix, (360, 288)) for layer in (front, head))
        pictures.append(np.where(mask, face, behind))
    sightings = [frame.faces[0][0].sighting for frame in tracked(pictures, known(behind), Identifier())]
    assert max(np.linalg.norm(extent(one.points)[0] - extent(points)[0]) for one in sightings) < 8
    hidden = [hidden_share(one.points, one.fronts) for one in sightings]
    assert hidden[0] < 0.1 and hidden[15] > 0.9 and hidden[-1] == 0


def test_a_turning_head_is_kept_where_the_recogniser_would_lose_it(shared):
    pictures = [frame.rgb() for frame in open_media(shared / "data/clips/pose01/headturn.mp4").frames()]
    assert counts(pictures, known(pictures[9]), Identifier()) == [1] * len(pictures)


def test_the_recogniser_rests_while_the_face_stays_the_same(talkers):
    frames = tracked(talkers["grid01"][:30], known(talkers["grid01"][40]), Identifier())
    assert sum(frame.faces[0][0].sighting.view.vector is not None for frame in frames) == 1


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
    steadied = np.array([smoothed(noisy[i], noisy[:i][::-1], noisy[i + 1 :]) for i in range(40)])
    assert steadied.shape == truth.shape
    assert (steadied - truth)[2:-2].std() < 0.6 * 0.25
    assert np.abs((steadied - truth).mean((0, 1))).max() < 0.01
    assert steadied[20, 159, 1] == pytest.approx(truth[20, 159, 1], abs=0.8)
