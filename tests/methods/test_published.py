"""The published swappers, on generated graphs with their signatures. No real weights are run."""

import io
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import pytest
from insightface.utils.face_align import norm_crop
from onnx import TensorProto, helper, numpy_helper

import afs
from afs.cli import main
from afs.downloads import local_model
from afs.errors import AfsError
from afs.faces.aligned import aligned_faces
from afs.faces.recognise import five_points
from afs.files import home
from afs.methods import blendswap, inswapper, published, simswap, weights
from afs.methods.load import load_drawer, missing
from afs.metrics.judge import trained_with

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
    with pytest.raises(AfsError, match=r"simswap cannot run: .* run afs download --method simswap"):
        load_drawer(pair, "simswap")
    (models / "inswapper_128.onnx").replace(models / "blendswap_256.onnx")
    with pytest.raises(AfsError, match=r"blendswap_256\.onnx: not the published model"):
        load_drawer(pair, "blendswap")
    (models / "inswapper_128.onnx").write_text("<html>Not found</html>")
    with pytest.raises(AfsError, match=r"inswapper_128\.onnx: not a readable ONNX model"):
        load_drawer(pair, "inswapper")


@pytest.fixture
def stocked(hub, models, monkeypatch):
    """The hub has those graphs, and this machine does not."""
    monkeypatch.delenv("AFS_MODELS")
    for file in models.glob("*.onnx"):
        hub.publish(file.name, file.read_bytes())
    return hub


def kept():
    return {path.name for path in (home() / "downloads").rglob("*.onnx")}


@pytest.mark.parametrize("name", SWAPPERS)
def test_a_method_runs_as_soon_as_it_is_downloaded(name, stocked, pair, monkeypatch, capsys, tmp_path):
    assert missing(pair, name)
    monkeypatch.setattr("sys.stdin", io.StringIO("yes\n"))
    assert main(["download", "--method", name, "--to", str(tmp_path / "copy")]) == 0
    before, after = capsys.readouterr().out.split("Do you agree?")
    assert all(f"{file}, from huggingface.co/facefusion" in before for file in weights.files(name))
    assert "commercial" in before and f"{name} is ready" in after
    assert kept() == set(weights.files(name)) == {path.name for path in (tmp_path / "copy").iterdir()}
    picture = pair.target.crop(0)
    assert afs.load(pair.folder).swap(picture, consent=True, method=name, face=1).save(tmp_path / "out.png").exists()
    stocked.requests.clear()
    assert main(["download", "--method", name]) == 0 and not stocked.requests


@pytest.mark.parametrize("answer", ["", "\n", "no\n"])
def test_nothing_is_fetched_without_agreement(answer, stocked, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    assert main(["download", "--method", "blendswap"]) == 1 and "--agree" in capsys.readouterr().err
    with pytest.raises(AfsError, match="was not downloaded"):
        weights.download("blendswap", agreed="yes")
    with pytest.raises(AfsError, match="warp: has no weights"):
        weights.download("warp", agreed=True)
    assert not stocked.requests


def test_the_progress_rises_through_the_files_and_may_stop_them(stocked, monkeypatch):
    def stop(fraction, text):
        if fraction > 0.4:
            raise InterruptedError

    monkeypatch.setattr("huggingface_hub.constants.DOWNLOAD_CHUNK_SIZE", 2**17)
    with pytest.raises(InterruptedError):
        weights.download("simswap", agreed=True, progress=stop)
    assert kept() == {"simswap_256.onnx"} and not weights.is_downloaded("simswap")
    told = []
    weights.download("simswap", agreed=True, progress=lambda *now: told.append(now))
    shares = [share for share, _ in told]
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1) and len(set(shares)) > 5
    assert told[0][1] == "downloading crossface_simswap.onnx" and weights.is_downloaded("simswap")


def test_a_file_that_is_absent_changed_or_cut_short_is_not_kept(hub, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the client's retries
    with pytest.raises(AfsError, match=r"could not be downloaded\. Get blendswap_256\.onnx from"):
        weights.download("blendswap", agreed=True)
    hub.publish("blendswap_256.onnx", b"changed", checksum_of=b"weights")
    with pytest.raises(AfsError, match="does not have its published checksum"):
        weights.download("blendswap", agreed=True)
    hub.publish("blendswap_256.onnx", b"weights")
    hub.breaks = True
    with pytest.raises(AfsError, match="could not be downloaded"):
        weights.download("blendswap", agreed=True)
    assert not kept()
    hub.breaks = False
    assert main(["download", "--method", "blendswap", "--agree"]) == 0
    assert local_model("blendswap_256.onnx").read_bytes() == b"weights"


def test_the_downloaded_arcface_is_no_fair_judge_of_the_methods_that_use_it(stocked, pair):
    weights.download("inswapper", agreed=True)
    judge = SimpleNamespace(path=local_model("w600k_r50.onnx"))
    assert trained_with(judge, pair.settings, ["warp", *SWAPPERS]) == ["inswapper", "simswap"]
