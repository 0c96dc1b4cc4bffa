"""Each measure against a change that we made ourselves."""

from itertools import accumulate

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.signal import lfilter
from scipy.spatial.transform import Rotation

from afs.demo import PORTRAITS
from afs.faces.align import CENTRE
from afs.faces.extract import extract, outline_masker
from afs.faces.find import MeshFinder
from afs.faces.landmarks import LIPS, mean_face
from afs.faces.recognise import Recogniser
from afs.media.frame import Frame
from afs.media.reader import open_media
from afs.metrics import readings
from afs.metrics.comparison import Estimate
from afs.metrics.judge import read_gallery
from afs.metrics.measures import MEASURES, best_of, estimate, lag, pooled, summarise
from afs.metrics.perceptual import lpips_distance
from afs.metrics.score import FaceReader, Scorer, Track


class Talk:
    """Two seconds of speech, and the measures of any changed copy of its frames."""

    def __init__(self, path):
        frames = list(open_media(path).frames())[:55]
        finder = MeshFinder()
        places = accumulate(frames[1:], lambda at, frame: finder.follow(frame, at), initial=finder.find(frames[0])[0])
        self.pictures = [frame.rgb() for frame in frames]
        self.track = Track([frame.time for frame in frames], dict(enumerate(places)))
        self.scorer = Scorer(self.looks(self.pictures))

    def looks(self, pictures):
        reader = FaceReader(self.track)
        for index, frame in enumerate(map(Frame.from_rgb, pictures, self.track.times)):
            reader.add(index, frame)
        return reader.faces

    def readings(self, pictures):
        return self.scorer(self.looks(pictures))

    def measures(self, pictures):
        return means(self.readings(pictures))


def means(table):
    return {name: value.mean for name, value in summarise(table).items()}


@pytest.fixture(scope="module")
def talk(shared):
    return Talk(shared / "data/clips/grid02/swwp2s.mpg")


def test_an_unchanged_clip_is_perfect(talk):
    perfect = {"ssim": 1, "pose": 0, "expression": 0, "shape": 0, "face_found": 100}
    perfect |= dict.fromkeys(["mouth_r", "mouth_gain", "blink_r", "flicker"], 1)
    table = talk.readings(talk.pictures)
    assert means(table) == pytest.approx(perfect, abs=1e-5)
    assert lag(table) == 0


def test_a_rotation_shows_as_pose_and_not_as_expression(talk):
    turn = cv2.getRotationMatrix2D(talk.track.places[0][:, :2].mean(0).tolist(), 10, 1)
    found = talk.measures([cv2.warpAffine(picture, turn, picture.shape[1::-1]) for picture in talk.pictures])
    assert found["pose"] == pytest.approx(10, abs=1)
    assert found["expression"] < 1.5 and found["mouth_r"] > 0.95


@pytest.mark.parametrize("axis", "xyz")
def test_pnp_recovers_a_turn_about_any_axis(axis):
    def photographed(degrees):
        solid = Rotation.from_euler(axis, degrees, degrees=True).apply(mean_face().points - CENTRE)
        return solid * readings.DISTANCE / (readings.DISTANCE + solid[:, 2:]) + CENTRE

    assert readings.geometry(photographed(25), photographed(10))["pose"] == pytest.approx(15, abs=0.1)


def test_expression_and_shape_each_see_their_own_points():
    face = mean_face().points
    span = np.linalg.norm(face[33] - face[263])
    opened, longer = face.copy(), face.copy()
    opened[LIPS[1][5], 1] += 0.51 * span  # one of the 51 points
    longer[152, 1] += 0.17 * span  # the chin: one of the 17
    assert readings.geometry(opened, face) == pytest.approx({"pose": 0, "expression": 1, "shape": 0}, abs=1e-3)
    assert readings.geometry(longer, face) == pytest.approx({"pose": 0, "expression": 0, "shape": 1}, abs=1e-3)


def test_a_blur_costs_ssim_and_lpips_but_not_movement(talk):
    slight, strong = (talk.looks([cv2.GaussianBlur(p, (0, 0), s) for p in talk.pictures]) for s in (1, 3))
    a, b = means(talk.scorer(slight)), means(talk.scorer(strong))
    assert 0.99 > a["ssim"] > b["ssim"] + 0.1
    assert a["mouth_r"] > 0.95 and a["pose"] < 1.5
    sharp = talk.scorer.original[0].crop
    assert lpips_distance(sharp, sharp) == 0
    assert 0.02 < lpips_distance(slight[0].crop, sharp) < lpips_distance(strong[0].crop, sharp) - 0.1


def test_lpips_is_that_of_its_authors_package():
    neutral, smiling = (np.asarray(Image.open(portrait).resize((64, 64))) for portrait in PORTRAITS)
    assert lpips_distance(neutral, smiling) == pytest.approx(0.03275, abs=5e-4)  # by lpips 0.1.4, on the same VGG16


def test_a_frozen_face_neither_follows_nor_flickers(talk):
    found = talk.measures([talk.pictures[0]] * len(talk.pictures))
    assert found["mouth_gain"] < 0.15 and found["mouth_r"] < 0.6 and found["flicker"] < 0.2
    assert found["expression"] > 0.7


def test_a_delay_of_three_frames_costs_timing_and_not_range(talk):
    table = talk.readings([talk.pictures[0]] * 3 + talk.pictures[:-3])
    assert lag(table) == 3
    found = means(table)
    assert found["mouth_r"] < 0.7 and found["blink_r"] < 0.8
    assert found["mouth_gain"] == pytest.approx(1, abs=0.1)


def test_flicker_sees_a_light_that_jumps(talk):
    assert talk.measures([cv2.add(p, (4 * (i % 2),) * 4) for i, p in enumerate(talk.pictures)])["flicker"] > 2.5


def test_a_wiped_face_is_counted_as_lost(talk):
    wiped = [picture if i % 5 else np.full_like(picture, 90) for i, picture in enumerate(talk.pictures)]
    assert talk.measures(wiped)["face_found"] == 80


def test_id_tells_the_source_from_the_target(talk, shared, recognisers, symlinks, tmp_path):
    judge, clips = Recogniser(recognisers / "judge.onnx"), shared / "data/clips"
    for clip in ("grid04/lbax4n.mpg", "grid02/pwij3p.mpg"):  # a stranger, and the talker again
        (tmp_path / clip.replace("/", "-")).symlink_to(clips / clip)
    source = extract([clips / "grid05/lbbc2a.mpg"], outline_masker, limit=6)
    scorer = Scorer(talk.scorer.original[:4])
    scorer.judge_by(judge, source, read_gallery(judge, tmp_path))
    unswapped = means(scorer(scorer.original))
    pasted = means(scorer([readings.MeasuredFace(0, source.crops(128)[i], source.points[i]) for i in range(4)]))
    assert unswapped["id"] < 0.5 < 0.8 < pasted["id"] and pasted["id_target"] < 0.5 < 0.8 < unswapped["id_target"]
    assert (unswapped["retrieval"], pasted["retrieval"]) == (0, 100)


def test_occluder_kept_counts_only_covered_pixels():
    original, hidden = np.full((128, 128, 3), 100, np.uint8), np.zeros((128, 128), bool)
    hidden[54:74, 44:84] = True
    face, result = readings.inside(mean_face().points), np.full_like(original, 160)
    result[:, :64] = 100
    kept = readings.occluder(result, original, face, hidden)
    assert kept["kept"] / kept["covered"] == pytest.approx(0.5, abs=0.04)
    assert readings.occluder(result, original, face, np.zeros_like(hidden)) == {}


def test_intervals_allow_for_correlated_frames():
    """Ten seconds of frames that correlate by 0.9, about a true mean of 5."""
    clips = 5 + lfilter([1], [1, -0.9], np.random.default_rng(0).normal(0, 0.2, (400, 350)))[:, 100:]
    intervals = np.array([estimate(MEASURES["pose"], np.arange(250) / 25, clip).ci95 for clip in clips])
    naive = abs(clips.mean(1) - 5) < 1.96 * clips.std(1) / np.sqrt(250)
    assert naive.mean() < 0.45
    assert 0.9 < np.mean((intervals[:, 0] < 5) & (intervals[:, 1] > 5)) < 0.98


def test_what_the_frames_cannot_tell_is_left_out():
    noise = np.random.default_rng(0).normal(0, 0.05, (2, 75))
    still = pd.DataFrame({"time": np.arange(75) / 25, "mouth": noise[0], "mouth_before": noise[1], "face_found": 100})
    [(name, found)] = summarise(still).items()
    assert name == "face_found" and 70 < found.ci95[0] < 90 and found.ci95[1] == 100  # three seconds prove little


def test_every_figure_of_a_clip_has_an_interval(talk):
    """The mouth opens in one stretch only, which once left it without any."""
    table = talk.readings([cv2.GaussianBlur(picture, (0, 0), 1) for picture in talk.pictures])
    opening = np.where(np.arange(len(table)) < 8, 10.0, 0)
    once = table.assign(mouth_before=opening, mouth=opening + np.random.default_rng(0).normal(0, 0.5, len(table)))
    for rows in (table, once, table[:12]):
        found = summarise(rows)
        assert len(found) > 5 and all(value.ci95[0] <= value.mean <= value.ci95[1] for value in found.values())
    mouth = summarise(once)["mouth_r"]
    assert mouth.mean > 0.95 and mouth.ci95[0] < 0.5  # one opening is little evidence


@pytest.mark.parametrize("frames", [25, 75, 250])
def test_the_mouths_interval_holds_the_true_correlation(frames):
    mouths, errors = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(0, 1, (2, 400, 100 + frames)))[..., 100:]
    times = np.arange(frames) / 25
    found = [estimate(MEASURES["mouth_r"], times, m + 0.75 * e, m).ci95 for m, e in zip(mouths, errors, strict=True)]
    assert np.mean([low < 0.8 < high for low, high in found]) > 0.9


def around(*values):
    return {
        name: Estimate(mean=(low + high) / 2, ci95=(low, high))
        for name, (low, high) in zip("abc", values, strict=False)
    }


def test_a_method_is_best_only_if_its_interval_is_clear_of_all_others():
    assert best_of(MEASURES["mouth_r"], around((0.1, 0.2), (0.8, 0.9), (0.5, 0.7))) == "b"
    assert best_of(MEASURES["mouth_r"], around((0.1, 0.2), (0.8, 0.9), (0.5, 0.81))) is None
    assert best_of(MEASURES["pose"], around((0.1, 0.2), (0.8, 0.9))) == "a"
    assert best_of(MEASURES["flicker"], around((0.9, 1.1), (1.3, 1.5), (0.2, 0.8))) == "a"
    assert best_of(MEASURES["flicker"], around((0.9, 1.1), (0.2, 2.0))) is None
    assert best_of(MEASURES["ssim"], around((1, 1), (1, 1))) is None
    assert best_of(MEASURES["ssim"], {"a": Estimate(mean=0.9), "b": Estimate(mean=0.1)}) is None


def test_clips_count_equally_and_their_interval_covers_their_differences():
    def pool(*clips):
        return pooled([{"pose": value} for value in clips])["pose"]

    photos = pool(*(Estimate(mean=value) for value in (4, 5, 6)))
    assert (photos.mean, *photos.ci95) == pytest.approx((5, 2.516, 7.484), abs=1e-3)  # Student's, with t = 4.303
    assert pool(*around((4, 6), (4, 6)).values()).ci95 == pytest.approx((5 - 0.5**0.5, 5 + 0.5**0.5))
    assert pool(one := Estimate(mean=5, ci95=(4, 7))) == one


def test_a_long_clip_is_measured_in_runs_from_end_to_end():
    measured = Track([], dict.fromkeys(range(9000))).measured()
    assert len(measured) == 500 and {0, 1, 2, 8998, 8999} <= measured
    assert Track([], dict.fromkeys(range(499))).measured() == set(range(499))
