"""Tone-maps a phone's HDR picture (HLG or PQ, in BT.2020) to ordinary BT.709."""

from functools import cache, reduce

import cv2
import numpy as np

# Code points of ITU-T H.273.
PQ = 16
HLG = 18
TRANSFERS = (PQ, HLG)

BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
PEAK = 1000.0  # cd/m² of the HDR display; brighter light is white
WHITE = 100.0  # cd/m² of the ordinary display
KNEE = 0.6  # light up to this fraction of WHITE, which includes skin, is unchanged; the rest is compressed


def tone_map(signal: np.ndarray, transfer: int) -> np.ndarray:
    """From a uint16 H×W×3 HDR signal to uint8 RGB."""
    light = cv2.LUT(signal, _to_light(transfer))  # as a fraction of PEAK
    light = cv2.transform(light, BT2020_TO_BT709).clip(0, 1)
    # The brightest channel sets how much all three are dimmed, which keeps bright colours from washing out.
    brightest = reduce(cv2.max, cv2.split(light)) * np.float32(PEAK / WHITE) + np.float32(1e-9)
    over = np.maximum(brightest - KNEE, 0)
    shown = brightest - over + over / (1 + over / (1 - KNEE))
    light *= cv2.merge([shown / brightest * np.float32(65535 * PEAK / WHITE)] * 3)
    return cv2.LUT(light.astype(np.uint16), _to_display())


@cache
def _to_light(transfer: int) -> np.ndarray:
    """The inverse of BT.2100's transfer functions, for every 16-bit signal."""
    signal = np.linspace(0, 1, 65536)
    if transfer == HLG:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        light **= 1.2  # from the scene's light to a display's; on each channel, since on luminance it looks pale
    else:
        power = signal ** (1 / 78.84375)
        light = (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (16384 / 2610) * 10_000 / PEAK
    return light.astype(np.float32)


@cache
def _to_display() -> np.ndarray:
    """BT.1886's 8-bit level for every 16-bit amount of light."""
    return np.round(255 * np.linspace(0, 1, 65536) ** (1 / 2.4)).astype(np.uint8)
