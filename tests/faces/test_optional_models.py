import shutil

import numpy as np
import pytest
import torch

from afs import downloads
from afs.errors import AfsError
from afs.faces.fan import FanFinder
from afs.faces.landmarks import mean_face
from afs.faces.recognise import Recogniser, named_recogniser, own_recogniser
from afs.media.frame import Frame
from afs.methods.loss_networks import IdentityVectors
from afs.tensors import to_tensor
from tests.faces.fan_weights import write_random_weights


def refuse(*args, **kwargs):
    raise OSError("no network")


def test_the_papers_front_end_runs_through_face_alignment(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    write_random_weights()
    finder = FanFinder()
    frame = Frame.from_rgb(np.random.default_rng(0).integers(0, 255, (96, 96, 3), np.uint8))
    assert finder.find(frame) == []
    monkeypatch.setattr("afs.faces.fan.PRESENT", -np.inf)  # random weights are sure of nothing
    assert finder.follow(frame, 96 * mean_face().points).shape == (468, 3)


@pytest.mark.parametrize(
    ("load", "words"),
    [
        (FanFinder, "s3fd-619a316812.pth.*adrianbulat.com.*BSD"),
        (lambda: named_recogniser("arcface"), "w600k_r50.onnx.*insightface.*non-commercial"),
        (lambda: named_recogniser("sface"), "face_recognition_sface_2021dec.onnx.*huggingface.co.*Apache"),
    ],
)
def test_a_model_that_cannot_be_had_is_named_with_its_place_and_licence(load, words, tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(torch.hub, "download_url_to_file", refuse)
    monkeypatch.setattr("insightface.utils.storage.ensure_available", refuse)
    monkeypatch.setattr(downloads, "_from_hub", refuse)
    with pytest.raises(AfsError, match=words):
        load()


def test_the_judge_is_never_picked_up_for_training(recognisers, tmp_path, monkeypatch):
    monkeypatch.setenv("AFS_MODELS", str(tmp_path))
    shutil.copy(recognisers / "judge.onnx", tmp_path)
    (tmp_path / "broken.onnx").write_text("not a model")
    assert own_recogniser() is None
    with pytest.raises(AfsError, match="kept for scoring"):
        IdentityVectors(named_recogniser("judge.onnx"))
    shutil.copy(recognisers / "trainer.onnx", tmp_path)
    assert own_recogniser().path.name == "trainer.onnx"


def test_a_recogniser_gives_the_same_vectors_in_torch(recognisers, pair):
    recogniser = Recogniser(recognisers / "trainer.onnx")
    faces = pair.target.spread(2)
    vectors = IdentityVectors(recogniser)(to_tensor(faces.crops(128)), faces.points)
    assert (
        torch.cosine_similarity(vectors, torch.tensor(recogniser.embed(faces.crops(128), faces.points))).min() > 0.999
    )
