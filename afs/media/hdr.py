"""Tone-maps a phone's HDR picture (HLG or PQ, in BT.2020) to ordinary BT.709."""

from functools import cache

import cv2
import numpy as np

PQ, HLG = TRANSFERS = 16, 18  # code points of ITU-T H.273
BT2020_LUMA = np.array([[0.2627, 0.6780, 0.0593]])
BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
PEAK = 1000.0  # cd/m² of the HDR display; brighter light is white
WHITE = 100.0  # cd/m² of the ordinary display
KNEE = 55.0  # light up to here, which takes in skin, is shown unchanged


def tone_map(signal: np.ndarray, transfer: int) -> np.ndarray:
    """From a uint16 H×W×3 HDR signal to uint8 RGB."""
    light = cv2.LUT(signal, _to_light(transfer))  # as a share of PEAK
    if transfer == HLG:  # HLG codes the scene's light; a display applies a gamma of 1.2 to its luminance
        gain = cv2.pow(cv2.transform(light, BT2020_LUMA) + np.float32(1e-9), 0.2)
        light *= cv2.merge([gain] * 3)
    light = cv2.transform(light, BT2020_TO_BT709).clip(0, 1)
    return cv2.LUT((cv2.sqrt(light) * 65535).astype(np.uint16), _to_display())


@cache
def _to_light(transfer: int) -> np.ndarray:
    """The inverse of BT.2100's transfer functions, for every 16-bit signal."""
    signal = np.linspace(0, 1, 65536)
    if transfer == HLG:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    else:
        power = signal ** (1 / 78.84375)
        light = (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610) * 10_000 / PEAK
    return light.astype(np.float32)


@cache
def _to_display() -> np.ndarray:
    """8-bit levels by the square root of light: straight up to the knee, then a shoulder that nears white."""
    light = np.linspace(0, 1, 65536) ** 2 * PEAK
    over = np.maximum(light - KNEE, 0)
    shown = np.minimum(light, KNEE) + over / (1 + over / (WHITE - KNEE))
    return np.round(255 * (shown / WHITE) ** (1 / 2.4)).astype(np.uint8)
