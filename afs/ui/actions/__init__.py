"""What a visitor can do, checked against their policy. Each action takes the backend and the visitor.

An action that starts a job returns at once, and the job outlives its request. Modules that need torch are imported on
first use, so that the first page does not wait for them.
"""

from afs.ui.actions.comparison import available_methods, compare
from afs.ui.actions.footage import lent, marks, pick, receive, trim
from afs.ui.actions.labels import annotation, export_labels, fine_tune, import_labels
from afs.ui.actions.swaps import draw_mask, sample, stop, swap, swap_again, train

__all__ = [
    "annotation",
    "available_methods",
    "compare",
    "draw_mask",
    "export_labels",
    "fine_tune",
    "import_labels",
    "lent",
    "marks",
    "pick",
    "receive",
    "sample",
    "stop",
    "swap",
    "swap_again",
    "train",
    "trim",
]
