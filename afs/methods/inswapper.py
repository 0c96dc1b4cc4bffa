"""`inswapper`: the published model, run through insightface."""

import io
from contextlib import redirect_stdout
from types import SimpleNamespace

import cv2
import numpy as np

from afs.downloads import local_model
from afs.extras import import_extra
from afs.faces.faceset import FaceSet
from afs.faces.recognise import ARCFACE, five_points
from afs.methods.published import Swapper, arcface_vector, checked_session, published_method

WEIGHTS = "inswapper_128.onnx"


def load(source: FaceSet) -> Swapper:
    library = import_extra("insightface.model_zoo.inswapper", "paper")
    session = checked_session(WEIGHTS, first=[3, 128, 128], second=[512])
    vector = arcface_vector(source)
    with redirect_stdout(io.StringIO()):  # it prints its input's shape
        network = library.INSwapper(str(local_model(WEIGHTS)), session)
    person = SimpleNamespace(normed_embedding=vector / np.linalg.norm(vector))

    def swap(image: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        face = SimpleNamespace(kps=five_points(points) - 0.5)
        bgr, matrix = network.get(cv2.cvtColor(image, cv2.COLOR_RGB2BGR), face, person, paste_back=False)
        return np.ascontiguousarray(bgr[..., ::-1]), matrix

    return swap


METHOD = published_method(load, WEIGHTS, ARCFACE)
