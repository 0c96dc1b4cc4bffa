import numpy as np
import torch

from afs.course.pictures import TITLE, Swap, grid, row
from afs.media.writer import marked


def test_a_swap_is_marked_at_the_size_shown_and_nothing_else_is():
    batch, grey = torch.zeros(2, 3, 64, 64), np.full((150, 150, 3), 128, np.uint8)

    def first_tile(sheet):
        return sheet.rgb[TITLE : TITLE + 150, :150]

    assert (first_tile(row({"real": batch[0]}, 150)) == grey).all()
    for sheet in row({"one": Swap(batch[0])}, 150), grid({"a batch": Swap(batch)}, 150):
        assert (first_tile(sheet) == marked(grey)).all()
