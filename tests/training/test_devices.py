"""Which device trains, and what Accelerate is told. No GPU is needed."""

import os
import subprocess
import sys

import pytest
import torch

from afs.cli import main
from afs.errors import AfsError
from afs.tensors import best_device, mixed_precision
from afs.training import processes

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def no_chosen_device(monkeypatch):
    monkeypatch.setattr(os, "environ", {name: value for name, value in os.environ.items() if name != "AFS_DEVICE"})


@pytest.mark.parametrize(
    ("present", "asked", "used"),
    [("mps", "", "cpu"), ("mps", "mps", "mps"), ("cuda", "", "cuda"), ("cuda", "cpu", "cpu")],
)
def test_mps_is_only_by_request_and_the_loop_follows(present, asked, used, monkeypatch):
    processes.Processes()  # Accelerate now remembers this machine's own device
    for name in ("cuda", "mps"):
        monkeypatch.setattr(getattr(torch, name), "is_available", lambda found=name == present: found)
    os.environ["AFS_DEVICE"] = asked
    assert best_device().type == processes.Processes().device.type == used


@pytest.mark.parametrize(
    "command",
    [
        "train --resume --consent",
        "swap model clip --consent",
        "compare model clip --consent",
        "ablate 3 --source a --target b --consent",
        "demo",
    ],
)
def test_an_absent_device_gets_one_line_before_any_work(command, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    assert main([*command.split(), "--out", str(tmp_path / "out"), "--device", "mps"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "the device mps is not available" in line and not list(tmp_path.iterdir())


def test_an_unknown_device_is_named():
    os.environ["AFS_DEVICE"] = "gpu"
    with pytest.raises(AfsError, match="AFS_DEVICE is gpu"):
        best_device()


def test_an_nvidia_card_with_a_cpu_build_is_pointed_out(monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    for tool in (None, "nvidia-smi"):
        monkeypatch.setattr(processes.shutil, "which", lambda _, found=tool: found)
        assert ("CPU build" in processes.describe(CPU)) == bool(tool)


def test_a_torch_that_cannot_list_the_cpus_features_keeps_float32(monkeypatch):
    monkeypatch.delattr(torch.cpu, "get_capabilities", raising=False)
    with mixed_precision(CPU):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32


def test_accelerate_obeys_the_device_ignores_fp16_and_waits_long():
    program = """
from afs.training.processes import Processes
for _ in range(2):
    (processes := Processes()).announce()
accelerator = processes.accelerator
print(accelerator.device, accelerator.mixed_precision, accelerator.scaler, accelerator.init_handler.timeout.days)
"""
    environment = os.environ | {"ACCELERATE_MIXED_PRECISION": "fp16", "AFS_DEVICE": "cpu"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["Training on the CPU.", "cpu no None 1"]
