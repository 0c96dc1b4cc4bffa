import shutil

import numpy as np
import pytest
import torch

from afs.faces.aligned import aligned_faces
from afs.methods.faceswap_style import TwoDecoders
from afs.methods.liae_style import LIAE
from afs.methods.load import load_drawer
from afs.model.folder import Model
from afs.training.train import train


@pytest.mark.parametrize(("kind", "only_target"), [(TwoDecoders, "target"), (LIAE, "b")])
def test_a_swap_takes_the_sources_route(kind, only_target):
    network, faces = kind(32, 4, 8), torch.rand(4, 3, 32, 32)
    rebuilt, swapped = network.reconstruct(faces), network(faces)
    assert torch.allclose(rebuilt[:2], swapped[:2], atol=1e-6) and not torch.allclose(rebuilt[2:], swapped[2:])
    swapped.sum().backward()
    unused = {name.split(".")[0] for name, weights in network.named_parameters() if weights.grad is None}
    assert unused == {only_target}


@pytest.mark.parametrize("method", ["faceswap-style", "liae-style"])
def test_it_learns_to_draw_the_source_on_the_target(method, pair, tmp_path):
    model = Model(shutil.copytree(pair.folder, tmp_path / "model"))
    train(model, consent=True, method=method, steps=100, quiet=True)
    faces = aligned_faces(model.target.spread(1), 64)
    [drawn] = load_drawer(model, method)(faces)

    def likeness(face):
        a, b = (np.diff(x[20:48, 22:42].mean(2), axis=0).ravel() for x in (drawn.face, face))
        return np.corrcoef(a, b)[0, 1]

    assert max(map(likeness, model.source.crops(64))) > max(0.4, likeness(faces[0].patch))
