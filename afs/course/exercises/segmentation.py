"""The exercises of notebook 6."""

import numpy as np

from afs.course.exercise import Case, Exercise

EXERCISES = {
    "ast_mask": Exercise(
        "`any(0)` joins a stack of masks into one, and `~` inverts a mask.",
        Case(
            (np.array([[[1, 1, 0, 0]], [[0, 1, 1, 0]]], bool), np.array([[[1, 0, 0, 1]], [[0, 0, 0, 0]]], bool)),
            [[0, 1, 1, 0]],
            {"An occluder beside the face must not become face.": [[0, 1, 1, 1]]},
        ),
    ),
    "iou_from_dice": Exercise(
        "with overlap O and S = Σp + Σy, the Dice score is 2O / S and IoU is O / (S - O). The loss is 1 - score.",
        Case((0.2,), 2 / 3, {"You were given the loss, not the score.": 1 / 9, "That is the Dice score.": 0.8}),
        Case((0.5,), 1 / 3),
    ),
}
