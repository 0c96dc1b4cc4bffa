"""`simswap`: the published model, with the crop and value ranges of FaceFusion's ONNX export."""

import numpy as np

from afs.faces.faceset import FaceSet
from afs.faces.recognise import ARCFACE
from afs.methods.loss_networks import IMAGENET
from afs.methods.published import Swapper, arcface_vector, checked_session, cut, published_method, to_image

WEIGHTS = "simswap_256.onnx"
CONVERTER = "crossface_simswap.onnx"  # from ArcFace's vectors to those of SimSwap's own recogniser
TEMPLATE = np.array([[0.3547, 0.4566], [0.6453, 0.4566], [0.5, 0.6115], [0.3791, 0.7769], [0.6209, 0.7769]])


def load(source: FaceSet) -> Swapper:
    session = checked_session(WEIGHTS, target=[3, 256, 256], source=[512])
    vector = checked_session(CONVERTER, input=[512]).run(None, {"input": arcface_vector(source)})[0]
    mean, std = IMAGENET

    def swap(image: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        face, matrix = cut(image, points, TEMPLATE, 256)
        inputs = {"target": (face - mean) / std, "source": vector / np.linalg.norm(vector)}
        return to_image(session.run(None, inputs)[0]), matrix

    return swap


METHOD = published_method(load, WEIGHTS, CONVERTER, ARCFACE)
