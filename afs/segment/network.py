"""The two sizes of AmazingSeg that we train. Both take our landmark channels, which the paper does not have."""

from afs.nets.segmenter import SegmenterConfig
from afs.segment.inputs import CHANNELS

SIZES = {
    "small": SegmenterConfig(CHANNELS, widths=(16, 48, 64, 96, 128), depths=(1, 2, 2, 2, 1), stride=2),  # for CPUs
    "paper": SegmenterConfig(CHANNELS),
}
