"""How a recogniser's input is scaled, and where ONNX models run."""

import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper

from afs.faces.recognise import Recogniser, onnx_session


def save_with_byte_input(original, path):
    """The same network behind SFace's interface: it takes [0, 255] and scales that itself."""
    model = onnx.load(original)
    graph = model.graph
    graph.initializer.append(numpy_helper.from_array(np.array(127.5, np.float32), "half_range"))
    graph.node.insert(0, helper.make_node("Sub", ["bytes", "half_range"], ["centred"]))
    graph.node.insert(1, helper.make_node("Div", ["centred", "half_range"], [graph.input[0].name]))
    graph.input[0].name = "bytes"
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("name", ["trainer.onnx", "judge.onnx"])
def test_the_scaling_follows_the_model_and_not_its_name(name, recognisers, pair, tmp_path):
    like_arcface = Recogniser(shutil.copyfile(recognisers / name, tmp_path / "sface.onnx"))
    like_sface = Recogniser(save_with_byte_input(recognisers / name, tmp_path / "judge.onnx"))
    assert (like_arcface.gain, like_arcface.offset) == (1, 0)
    assert (like_sface.gain, like_sface.offset) == (127.5, 127.5)
    faces = pair.target.spread(2)
    vectors = [recogniser.embed(faces.crops(128), faces.points) for recogniser in (like_arcface, like_sface)]
    np.testing.assert_allclose(*vectors, atol=1e-4)


@pytest.mark.parametrize(
    ("device", "installed", "chosen"),
    [
        (None, "Azure CPU", "CPU"),
        (None, "Tensorrt CUDA CPU", "CUDA CPU"),
        ("cuda", "MIGraphX CPU", "MIGraphX CPU"),
        ("cpu", "Tensorrt CUDA CPU", "CPU"),
        (None, "CoreML Azure CPU", "CPU"),
        ("mps", "CoreML Azure CPU", "CoreML CPU"),
    ],
)
def test_an_installed_gpu_provider_is_used_unless_the_cpu_is_asked_for(
    device, installed, chosen, tmp_path, monkeypatch
):
    def providers(names):
        return [f"{name}ExecutionProvider" for name in names.split()]

    monkeypatch.delenv("AFS_DEVICE", raising=False)
    if device:
        monkeypatch.setenv("AFS_DEVICE", device)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers(installed))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda path, options, providers: providers)
    assert onnx_session(tmp_path / "model.onnx") == providers(chosen)
