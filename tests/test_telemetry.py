"""The dependencies' telemetry and update checks are off."""

import json
import os
import subprocess
import sys
from pathlib import Path

from traitlets.config import Config

TURNED_ON = {"ORT_DISABLE_TELEMETRY": "0", "HF_HUB_DISABLE_TELEMETRY": "0", "GRADIO_ANALYTICS_ENABLED": "True"}


def test_importing_any_part_of_afs_turns_telemetry_off_before_the_libraries_load():
    program = """
import os, sys
import afs.errors
assert not {"onnxruntime", "huggingface_hub", "gradio"} & set(sys.modules)
import gradio.analytics, huggingface_hub.constants
print(os.environ["ORT_DISABLE_TELEMETRY"], huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY)
print(gradio.analytics.analytics_enabled())
"""
    output = subprocess.check_output([sys.executable, "-c", program], env=os.environ | TURNED_ON, text=True)
    assert output.split() == ["1", "True", "False"]


def test_jupyterlab_accepts_the_settings_that_keep_it_offline():
    from jupyterlab import NeverCheckForUpdate
    from jupyterlab.labapp import LabApp

    settings = json.loads((Path(__file__).parents[1] / "jupyter_lab_config.json").read_text(encoding="utf-8"))
    lab = LabApp(config=Config(settings))
    assert (lab.news_url, lab.check_for_updates_class, lab.extension_manager) == (None, NeverCheckForUpdate, "readonly")
