"""AmazingFS: occlusion-resistant video face swapping, as a teaching suite.

    result = afs.face_swap("me.jpg", "clip.mp4", consent=True)
    result.save("swapped.mp4")

Each name is imported on first use, so `import afs` loads neither torch nor numpy.
"""

import importlib
import os
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# Turn off the dependencies' telemetry and update checks. Each reads its variable as it loads, so this comes first.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    GRADIO_ANALYTICS_ENABLED="False",
    NO_ALBUMENTATIONS_UPDATE="1",
    PIP_DISABLE_PIP_VERSION_CHECK="1",
)
# A swap runs three stages at once, so further OpenCV threads would only spin. Setting this later is not thread-safe.
os.environ.setdefault("OPENCV_FOR_THREADS_NUM", str(max(1, (os.cpu_count() or 1) // 3)))

__all__ = [
    "AfsError",
    "ComparisonResult",
    "Exposure",
    "FoundPerson",
    "Parts",
    "Result",
    "SwapModel",
    "face_swap",
    "find_people",
    "load",
    "swap_together",
    "train",
    "use_device",
    "verify",
]
_MODULES = {
    "AfsError": "afs.errors",
    "ComparisonResult": "afs.api.comparison",
    "Exposure": "afs.swap.exposure",
    "FoundPerson": "afs.api.people",
    "Parts": "afs.parts",
    "Result": "afs.api.result",
    "SwapModel": "afs.api.model",
    "face_swap": "afs.api.training",
    "find_people": "afs.api.people",
    "load": "afs.api.model",
    "swap_together": "afs.api.swapping",
    "train": "afs.api.training",
    "use_device": "afs.api.device",
    "verify": "afs.media.verify",
}

if TYPE_CHECKING:
    from afs.api.comparison import ComparisonResult
    from afs.api.device import use_device
    from afs.api.model import SwapModel, load
    from afs.api.people import FoundPerson, find_people
    from afs.api.result import Result
    from afs.api.swapping import swap_together
    from afs.api.training import face_swap, train
    from afs.errors import AfsError
    from afs.media.verify import verify
    from afs.parts import Parts
    from afs.swap.exposure import Exposure
else:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'afs' has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
