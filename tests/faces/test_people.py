"""Who is who: the default recogniser, the numbering of people, the person whom most files show, and the notes."""

import logging

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

import afs
from afs.consent import require_consent
from afs.demo import PORTRAITS
from afs.faces import identity
from afs.faces.dino import BLOCKS, Backbone
from afs.faces.extract import collect, extract, outline_masker
from afs.faces.find import MeshFinder
from afs.faces.footage import pair_notes
from afs.faces.identity import DINO, SFACE, Identifier, KnownPerson
from afs.faces.track import track
from afs.media.frame import Frame
from afs.media.reader import open_media
from afs.media.writer import MarkedWriter
from tests.faces.conftest import BLANK


def clip(path, pairs):
    with MarkedWriter(path, None, require_consent(True)) as writer:
        for pair in pairs:
            writer.write(Frame.from_rgb(np.hstack(pair)))
    return path


def footage(person, recogniser=None):
    return collect(person, outline_masker, limit=24, face=None, finder=None, recogniser=recogniser)


def test_our_blocks_give_the_tokens_of_timms_dinov2():
    import timm

    theirs = timm.create_model(
        "vit_small_patch14_dinov2", pretrained=True, pretrained_cfg_overlay={"file": identity.fetch(DINO)}, img_size=112
    ).eval()
    images = torch.randn(1, 3, 112, 112, generator=torch.Generator().manual_seed(0))
    (tokens,) = theirs.forward_intermediates(images, [BLOCKS - 1], output_fmt="NLC", intermediates_only=True)
    assert torch.allclose(Backbone()(images).flatten(1, 2), torch.nn.functional.layer_norm(tokens, [384]), atol=1e-3)


@pytest.mark.parametrize(
    ("here", "served", "asked", "used"),
    [([], [SFACE], [SFACE], "SFace."), ([], [DINO], [SFACE, DINO], "DINOv2"), ([DINO], [SFACE], [], "DINOv2")],
)
def test_sface_is_the_default_and_dinov2_stands_in_without_a_wait(here, served, asked, used, monkeypatch, caplog):
    calls = []

    def fetch(name):
        calls.append(name)
        if name not in served:
            raise afs.AfsError("not served")

    monkeypatch.setattr(identity, "fetch", fetch)
    monkeypatch.setattr(identity, "is_fetched", here.__contains__)
    monkeypatch.setattr(identity, "Recogniser", lambda path: None)
    monkeypatch.setattr("afs.faces.dino.DinoRecogniser", lambda: None)
    with caplog.at_level(logging.INFO, "afs"):
        identity.default_recogniser.__wrapped__()
    (message,) = caplog.messages
    assert calls == asked and message.startswith(f"People are told apart by {used}")


def test_the_face_asked_for_is_the_one_in_the_line_up_though_another_shows_first(people, tmp_path):
    actor, other = people
    two = clip(tmp_path / "two.mp4", [(BLANK, BLANK)] * 3 + [(BLANK, actor)] * 6 + [(other, actor)] * 12)
    assert [len(extract(two, outline_masker, face=number)) for number in (1, 2)] == [12, 18]
    with pytest.raises(afs.AfsError, match="face 3 was asked for, but it shows only 2 people"):
        extract(two, outline_masker, face=3)


def test_a_late_entrant_gets_the_next_number_and_someone_who_returns_keeps_theirs(people, tmp_path):
    actor, other = people
    late = clip(tmp_path / "late.mp4", [(BLANK, actor)] * 20 + [(other, BLANK)] * 4 + [(actor, other)] * 4)
    first, second = afs.find_people(late)
    assert (first.number, first.time, first.is_default) == (1, 0, True)
    assert (second.number, second.time, second.is_default) == (2, pytest.approx(0.8), False)
    faces = extract(late, outline_masker, face=2)
    assert len(faces) == 8
    assert cv2.PSNR(np.asarray(second.picture), faces.crops(160)[0]) > 30


def test_each_of_four_people_at_a_table_is_tracked_alone(shared, recogniser):
    scene = open_media(shared / "data/scenes/four_people.mp4")
    opening = scene.trimmed(end=0.03)
    persons = [KnownPerson.of(extract(opening, outline_masker, face=number)) for number in (1, 2, 3, 4)]
    frames = list(scene.trimmed(0.1, 0.2).frames())
    places = [points[1, 0] for points in MeshFinder().find(frames[0])]
    for person, place in zip(persons, places, strict=True):
        for frame in track(frames, MeshFinder(), [person], Identifier(recogniser)):
            assert [face.smoothed[1, 0] for face in frame.faces[0]] == pytest.approx([place], abs=20)


def test_a_stranger_who_is_first_by_name_is_left_out_and_named(talkers, recogniser, tmp_path):
    pictures = {"a": talkers["grid08"][0], "b": talkers["grid01"][0], "c": talkers["grid01"][40], "d": BLANK}
    for name, picture in pictures.items():
        Image.fromarray(picture).save(tmp_path / f"{name}.png")
    source = footage(tmp_path, recogniser)
    assert len(source.faces) == 2
    assert pair_notes(source, footage(PORTRAITS[0])) == [
        "Left out of the source (it seems to show somebody else): a.png.",
        "Left out of the source (no face found): d.png.",
    ]


def test_turned_views_of_the_person_are_kept_and_a_target_who_turns_alone_is_noted(shared, recogniser):
    frontal = sorted((shared / "data/photos/london").glob("london140_*"))
    turned = sorted((shared / "data/photos/london_views").glob("london140_*3quarter.jpg"))
    stranger = shared / "data/photos/london/london141_neutral.jpg"
    everything = footage([stranger, *frontal, *turned], recogniser)
    assert list(everything.left_out) == [stranger]
    target = footage(turned[0])
    (note,) = pair_notes(footage(frontal, recogniser), target)
    assert "to the picture's left, where the source never does" in note
    assert not [note for note in pair_notes(everything, target) if "turns" in note]


def test_a_tiny_or_blurred_face_is_noted_before_the_training(people, caplog):
    actor, other = people
    assert afs.train(other, actor, consent=True, method="warp").notes == []
    tiny = cv2.resize(other, (90, 90), interpolation=cv2.INTER_AREA)
    model = afs.train(tiny, cv2.GaussianBlur(actor, (0, 0), 5), consent=True, method="warp")
    assert [note[:26] for note in model.notes] == ["The source's face is tiny:", "The target's face is blurr"]
    assert caplog.messages[-2:] == model.notes
