"""Random weights for S3FD and 2DFAN, which run and cost the same as the real ones."""

from pathlib import Path

import torch
from face_alignment.detection.sfd.net_s3fd import s3fd
from face_alignment.models import FAN


def write_random_weights():
    """Put them where face-alignment looks: set TORCH_HOME to a scratch folder first."""
    folder = Path(torch.hub.get_dir()) / "checkpoints"
    folder.mkdir(parents=True)
    torch.manual_seed(0)
    detector = s3fd().state_dict()
    for name in detector:
        if name.endswith("mbox_conf.bias"):
            detector[name][-1] = -100  # so that it sees no faces in noise
    torch.save(detector, folder / "s3fd-619a316812.pth")
    torch.save(FAN(4).state_dict(), folder / "2DFAN4-11f355bf06.pth.tar")
