"""`blendswap`: the published model, with the crop and value ranges of FaceFusion's ONNX export."""

import numpy as np

from afs.faces.faceset import FaceSet
from afs.faces.recognise import SIZE
from afs.methods.published import ARCFACE_CROP, Swapper, checked_session, cut, published_method, to_image
from afs.warp.appearance import portrait_index

WEIGHTS = "blendswap_256.onnx"
TEMPLATE = np.array([[0.3769, 0.4686], [0.6229, 0.4691], [0.5012, 0.6133], [0.3931, 0.7254], [0.6115, 0.7249]])  # FFHQ


def load(source: FaceSet) -> Swapper:
    session = checked_session(WEIGHTS, target=[3, 256, 256], source=[3, SIZE, SIZE])
    index = portrait_index(source)
    neutral = source.crop(index)
    person = cut(neutral, len(neutral) * source.points[index], ARCFACE_CROP, SIZE)[0]

    def swap(image: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        face, matrix = cut(image, points, TEMPLATE, 256)
        return to_image(session.run(None, {"target": face, "source": person})[0]), matrix

    return swap


METHOD = published_method(load, WEIGHTS)
