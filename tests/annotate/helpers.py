"""Small images and shapes for the annotation tests."""

import numpy as np
from PIL import Image

WIDTH = 64
HEIGHT = 48


def picture(path, grey=128):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (WIDTH, HEIGHT), (grey,) * 3).save(path)
    return path


def face_jpeg(path, segment):
    jpeg = picture(path).read_bytes()
    path.write_bytes(jpeg[:2] + b"\xff\xef" + (len(segment) + 2).to_bytes(2) + segment + jpeg[2:])
    return path


def corners(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def block(left, top, right, bottom):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[top:bottom, left:right] = True
    return mask


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def propose(rgb):
    """A stand-in model: the same face everywhere, of which it is surer the brighter the image."""
    return block(10, 10, 50, 40) * (0.5 + rgb.mean() / 512)
