"""AmazingFS: occlusion-resistant video face swapping, as a teaching suite."""

import os

__version__ = "0.1.0"

# Turn off the dependencies' telemetry and update checks. Each reads its variable as it loads, so this comes first.
os.environ.update(
    ORT_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    GRADIO_ANALYTICS_ENABLED="False",
    NO_ALBUMENTATIONS_UPDATE="1",
    PIP_DISABLE_PIP_VERSION_CHECK="1",
)
