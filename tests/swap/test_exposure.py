"""A result says where the target's own face may show, and a file in which nothing changed is refused."""

from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

import afs
from afs.faces.aligned import aligned_faces
from afs.media.frame import Frame
from afs.swap.exposure import COVERED, IN_DOUBT, LOST, TURNED, ExposureLog, describe
from tests.faces.test_geometry import MEAN, posed


@pytest.mark.parametrize(
    ("story", "swapped", "spans"),
    [
        ("fffff", 5, []),
        ("ffp..f", 3, [(2, 5, TURNED)]),  # the landmarks are lost in profile
        ("..pf", 1, [(0, 3, TURNED)]),
        ("f..f", 2, [(1, 3, LOST)]),
        ("f.|..", 1, [(1, 2, LOST)]),
        ("fe..ef", 4, []),  # they leave the picture, and return
        ("f|.|f", 2, []),
        ("f|??|h", 1, [(1, 3, IN_DOUBT), (3, 4, COVERED)]),
        ("2f2", 2, [(1, 2, LOST)]),
    ],
)
def test_each_frame_in_which_the_target_is_not_fully_swapped_is_reported(story, swapped, spans, pair):
    """f: frontal, p: profile, e: at the edge, h: hidden, 2: twice, ?: in doubt, .: not found, |: a cut."""
    (stored,) = aligned_faces(pair.target.spread(1))
    stored.visible[:] = 1
    frontal, profile, edge = (
        replace(stored, points=posed(MEAN, yaw, 0, 0.8, (x, 0.5, 0))) for yaw, x in ((0, 0.5), (85, 0.5), (0, 0))
    )
    hidden = replace(frontal, visible=0 * stored.visible)
    faces = {"f": [frontal], "p": [profile], "e": [edge], "h": [hidden], "2": [frontal] * 2, "?": [], ".": []}
    log = ExposureLog(SimpleNamespace(is_photo=False, rate=Fraction(1)))
    for shot in story.split("|"):
        for index, kind in enumerate(shot):
            log.add(Frame.from_rgb(stored.patch, log.frames), faces[kind], kind == "?", index == 0)
    assert log.swapped == swapped
    assert [(one.start, one.end, one.cause) for one in log.exposures] == spans


def test_times_are_rounded_outwards_and_joined():
    exposures = [afs.Exposure(0.44, 0.48, LOST), afs.Exposure(0.52, 0.8, LOST), afs.Exposure(2, 2.04, LOST)]
    assert describe(exposures) == [f"The target's own face may show at 0.4-0.8, 2.0-2.1 s: {LOST}."]


def test_a_photo_that_would_not_change_is_refused_and_one_that_fades_says_so(pair, tmp_path, monkeypatch, caplog):
    photo = np.array(pair.target.crop(0))
    monkeypatch.setattr("afs.swap.exposure.opacity", lambda points: 0.0)
    with pytest.raises(afs.AfsError, match=f"nothing could be swapped, because {TURNED}"):
        afs.swap_together([pair], photo, consent=True, method="warp", out=tmp_path / "out.png")
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr("afs.swap.exposure.opacity", lambda points: 0.5)
    result = afs.swap_together([pair], photo, consent=True, method="warp")
    assert result.swapped_counts == (0,)
    assert result.notes == caplog.messages[-1:] == [f"The target's own face may show: {TURNED}."]


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_photo_in_full_profile_is_refused(side, pair, shared):
    photo = shared / f"data/photos/london_views/london140_smiling_{side}_profile.jpg"
    with pytest.raises(afs.AfsError, match="nothing could be swapped"):
        afs.swap_together([pair], photo, consent=True, method="warp", faces=[1])
