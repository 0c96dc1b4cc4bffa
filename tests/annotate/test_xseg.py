import os
import pickle

import numpy as np
import pytest

from afs.annotate.labels import load_labels
from afs.annotate.xseg import import_xseg
from tests.annotate.helpers import block, corners, face_jpeg

POLYS = [
    {"type": 1, "pts": np.float32(corners(10, 10, 50, 40))},
    {"type": 0, "pts": np.asfortranarray(corners(40, 30, 60, 45), ">f8")},
    {"type": 1, "pts": np.empty((0, 2), np.float32)},
]


def pickled(polys=POLYS, protocol=3):
    others = {"face_type": "whole_face", "landmarks": np.zeros((68, 2)), "eyebrows_expand_mod": np.float64(1)}
    return pickle.dumps(others | {"seg_ie_polys": {"polys": polys}}, protocol)


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_arrays_import(tmp_path, protocol):
    face_jpeg(tmp_path / "aligned/a.jpg", pickled(protocol=protocol))
    face_jpeg(tmp_path / "aligned/unlabelled.jpg", pickled([]))
    (label,), errors = import_xseg(tmp_path / "aligned", tmp_path / "out")
    assert errors == [] and load_labels(tmp_path / "out") == ([label], [])
    assert np.array_equal(label.mask(), block(10, 10, 50, 40) & ~block(40, 30, 60, 45))


def test_a_pickle_cannot_call_anything(tmp_path):
    class Call:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "called"),)

    face_jpeg(tmp_path / "a.jpg", pickled([Call()]))
    face_jpeg(tmp_path / "b.jpg", pickled())
    labels, (error,) = import_xseg(tmp_path, tmp_path / "out")
    assert "a.jpg: APP15" in error and "mkdir" in error and not (tmp_path / "called").exists()
    assert [label.image.name for label in labels] == ["b.jpg"]


@pytest.mark.parametrize(
    ("segment", "field"),
    [
        (pickled()[:-40], "APP15"),
        (b"\x80\x03}r\xff\xff\xff\x7f.", "APP15"),
        (pickled([{"type": 1, "pts": np.array(corners(1, 1, 9, 9), object)}]), "seg_ie_polys"),
        (pickled([{"type": 7, "pts": corners(1, 1, 9, 9)}]), "seg_ie_polys"),
        (pickled([]), "seg_ie_polys"),
    ],
    ids=["cut short", "huge memo", "objects", "unknown type", "unlabelled"],
)
def test_a_bad_file_is_named(tmp_path, segment, field):
    labels, (error,) = import_xseg([face_jpeg(tmp_path / "a.jpg", segment)], tmp_path / "out")
    assert labels == [] and f"a.jpg: {field}: " in error


def test_importing_again_keeps_later_edits(tmp_path):
    file = face_jpeg(tmp_path / "a.jpg", pickled())
    (label,), _ = import_xseg(file, tmp_path / "out")
    assert import_xseg(file, tmp_path / "out") == ([label], [])
    label.polygons.pop()
    label.save()
    assert "already holds another label" in import_xseg(file, tmp_path / "out")[1][0]
    assert load_labels(tmp_path / "out") == ([label], [])
