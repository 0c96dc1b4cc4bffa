import shutil

import numpy as np
import pytest
import torch

from afs.demo import demo_pair
from afs.faces.aligned import aligned_faces
from afs.faces.find import MeshFinder
from afs.faces.landmarks import LIPS, eye_gap, gap
from afs.faces.recognise import Recogniser
from afs.media.frame import Frame
from afs.methods.amazingfs import network
from afs.methods.framing import Framing
from afs.methods.load import load_drawer
from afs.model.checkpoint import load_checkpoint, read_checkpoint
from afs.model.folder import Model
from afs.nets.stam import Gate
from afs.parts import BUILT_IN
from afs.presets import PRESETS
from afs.swap.blend import blend
from afs.tensors import to_tensor
from afs.training.base import shipped_base
from afs.training.train import train

FRAMING = Framing(128, tight=True)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The demo's pair after a short training on every second face, and the faces between."""
    folder = tmp_path_factory.mktemp("taught")
    whole = demo_pair(folder / "whole")
    model = Model.write(folder / "half", whole.settings, [whole.source, whole.target[range(0, len(whole.target), 2)]])
    train(model, consent=True, method="amazingfs", steps=120, quiet=True)
    return model, whole.target[[*range(1, 11, 2), *range(61, len(whole.target), 2)]]  # before and after the hand


def test_a_short_training_gives_the_source_s_face_with_the_target_s_mouth_and_eyes(trained, recognisers, monkeypatch):
    model, unseen = trained
    monkeypatch.setattr("afs.faces.mesh.rasterise", lambda *_: pytest.fail("a swap by amazingfs warps nothing"))
    faces = aligned_faces(unseen)
    results = list(map(blend, faces, load_drawer(model, "amazingfs")(faces)))
    finder = MeshFinder()
    found = (
        finder.follow(Frame.from_rgb(image), 256 * face.points) for image, face in zip(results, faces, strict=True)
    )
    points = np.array(list(found)) / 256
    assert np.corrcoef(gap(points, LIPS), gap(unseen.points, LIPS))[0, 1] > 0.85
    assert np.corrcoef(eye_gap(points), eye_gap(unseen.points))[0, 1] > 0.7
    judge = Recogniser(recognisers / "judge.onnx")
    source, target = (judge.embed(who.crops(256), who.points).mean(0) for who in (model.source, unseen))
    assert (judge.embed(results, points) @ (source - target)).mean() > 0.1


def test_a_paused_training_with_the_teacher_resumes_to_the_very_same_weights(pair, tmp_path, monkeypatch):
    monkeypatch.setattr("afs.training.loop.REPORT_SECONDS", 0)
    whole, halves = (Model(shutil.copytree(pair.folder, tmp_path / name)) for name in ("whole", "halves"))
    options = {"consent": True, "method": "amazingfs", "quiet": True}
    train(whole, steps=4, **options)
    assert train(halves, steps=4, watch=lambda progress, task: progress.step == 2, **options).step == 2
    train(halves, **options)
    first, second = (read_checkpoint(model.checkpoint("amazingfs"), "generator.")[0] for model in (whole, halves))
    assert all(torch.equal(first[name], second[name]) for name in first)


def test_the_base_model_s_gates_are_not_saturated_and_move_with_the_face(trained):
    generator = network(PRESETS["quick"], BUILT_IN)
    load_checkpoint(shipped_base("amazingfs"), generator, prefix="generator.")
    gates = []
    for layer in (layer for layer in generator.modules() if isinstance(layer, Gate)):
        layer.register_forward_hook(lambda module, inputs, output: gates.append(output))
    faces = to_tensor(np.stack([FRAMING.cut(crop) for crop in trained[0].target.spread(8).crops(256)]))
    with torch.no_grad():
        generator(faces, generator.identity(faces[:1]))
    assert len(gates) == 12  # CAM+, SAM and W in each of four stages
    assert all(((gate - 0.5).abs() > 0.45).float().mean() < 0.2 for gate in gates)
    # SAM and W follow the face. CAM+ sees only pooled features, which hardly differ between faces.
    assert all(gate.std(0).mean() > 0.005 for gate in gates if gate.ndim == 4)
