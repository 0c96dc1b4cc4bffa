"""The published swappers, on generated graphs with their signatures. No real weights are run."""

import cv2
import numpy as np
import onnx
import pytest
from insightface.utils.face_align import norm_crop
from onnx import TensorProto, helper, numpy_helper

from afs.errors import AfsError
from afs.faces.aligned import aligned_faces
from afs.faces.recognise import five_points
from afs.methods import blendswap, inswapper, published, simswap
from afs.methods.load import load_drawer

UNIT = np.eye(1, 512, 7, dtype=np.float32)
PICTURE = [3, 256, 256]
SWAPPERS = {"inswapper": inswapper, "simswap": simswap, "blendswap": blendswap}


def graph(path, inputs, text, **constants):
    """Each line of `text` is `result = Operator operand...`; the last one gives `output`."""
    nodes = [helper.make_node(op, operands, [result]) for result, _, op, *operands in map(str.split, text.split(";"))]
    given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, *shape]) for name, shape in inputs.items()]
    output = helper.make_tensor_value_info("output", TensorProto.FLOAT, None)
    arrays = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    body = helper.make_graph(nodes, "generated", given, [output], arrays)
    onnx.save(helper.make_model(body, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]), path)


@pytest.fixture
def models(tmp_path, monkeypatch):
    """Each swapper gives its target back, but only if the source's vector took the published route."""
    monkeypatch.setenv("AFS_MODELS", str(tmp_path))
    mean, std = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    shift, zero = np.roll(np.eye(512, dtype=np.float32), 1, 1), np.float32(0)
    read = "w = Mul source wanted; s = ReduceSum w;"
    graph(
        tmp_path / "w600k_r50.onnx",
        {"input.1": [3, 112, 112]},
        "m = ReduceMean input.1; f = Flatten m; z = Mul f zero; output = Add z vector",
        zero=zero,
        vector=20 * UNIT,
    )
    graph(
        tmp_path / "inswapper_128.onnx",
        {"target": [3, 128, 128], "source": [512]},
        f"{read} output = Mul target s",
        wanted=UNIT @ shift,
        emap=3 * shift,
    )
    converter = {"matrix": shift, "bias": -19 * UNIT @ shift}  # a vector of unit length would come out reversed
    graph(tmp_path / "crossface_simswap.onnx", {"input": [512]}, "output = Gemm input matrix bias", **converter)
    graph(
        tmp_path / "simswap_256.onnx",
        {"target": PICTURE, "source": [512]},
        f"{read} a = Mul target std; b = Add a mean; output = Mul b s",
        wanted=UNIT @ shift,
        mean=mean,
        std=std,
    )
    graph(
        tmp_path / "blendswap_256.onnx",
        {"source": [3, 112, 112], "target": PICTURE},
        "m = ReduceMax source; s = Ceil m; output = Mul target s",
    )
    return tmp_path


@pytest.mark.parametrize("name", SWAPPERS)
def test_a_face_goes_through_and_comes_back_in_place(name, models, pair):
    [aligned] = aligned_faces(pair.target.spread(1))
    face, matrix = SWAPPERS[name].load(pair.source)(aligned.patch, 256 * aligned.points)
    expected = cv2.warpAffine(aligned.patch, matrix, face.shape[:2])
    middle = np.s_[len(face) // 4 : -len(face) // 4, len(face) // 4 : -len(face) // 4]
    assert cv2.absdiff(face, expected)[middle].mean() < 1
    eyes = cv2.transform(five_points(256 * aligned.points)[None, :2], matrix)[0].mean(0) / len(face)
    height = {"inswapper": 0.403, "simswap": 0.457, "blendswap": 0.469}[name]
    assert eyes == pytest.approx((0.5, height), abs=0.03)
    [drawn] = load_drawer(pair, name)([aligned])
    soft, moved = (cv2.GaussianBlur(x, (0, 0), 2) for x in (drawn.face, np.roll(drawn.face, 1, 0)))
    wanted = cv2.GaussianBlur(aligned.patch, (0, 0), 2)  # a small crop loses the finest detail
    assert cv2.absdiff(soft, wanted).mean() < min(1, cv2.absdiff(moved, wanted).mean() / 2)


def test_our_arcface_crop_is_insightfaces(pair):
    crop, points = pair.source.crops(128)[0], 128 * pair.source.points[0]
    ours = published.to_image(published.cut(crop, points, published.ARCFACE_CROP, 112)[0])
    assert cv2.absdiff(ours, norm_crop(crop, five_points(points) - 0.5))[8:-8, 8:-8].mean() < 0.5  # its border is black


def test_a_missing_damaged_or_different_file_is_named(models, pair):
    (models / "crossface_simswap.onnx").unlink()
    with pytest.raises(AfsError, match=r"simswap cannot run: put crossface_simswap\.onnx from"):
        load_drawer(pair, "simswap")
    (models / "inswapper_128.onnx").replace(models / "blendswap_256.onnx")
    with pytest.raises(AfsError, match=r"blendswap_256\.onnx: not the published model"):
        load_drawer(pair, "blendswap")
    (models / "inswapper_128.onnx").write_text("<html>Not found</html>")
    with pytest.raises(AfsError, match=r"inswapper_128\.onnx: not a readable ONNX model"):
        load_drawer(pair, "inswapper")
