"""A checkpoint is one safetensors file: weights, Adam's moments, and how far training has come."""

from pathlib import Path
from typing import Annotated, Final, Literal

import torch
from pydantic import BaseModel, Field, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from afs.errors import AfsError
from afs.files import remove_drafts, write_bytes

FORMAT: Final = 2  # format 1 lacks `planned_steps` and `peak`
ADAM = "adam/"  # prefix of the optimiser's tensors: adam/<moment>/<parameter>
Count = Annotated[int, Field(ge=0, le=10**15)]
Amount = Annotated[float, Field(ge=0, le=1e15)]


class Progress(BaseModel):
    """How far a training has come. It ends when either limit is reached."""

    format: Literal[1, 2] = FORMAT
    step: Count = 0
    seconds: Amount = 0.0
    step_limit: Count | None = None
    seconds_limit: float | None = None
    planned_steps: Count | None = None  # a longer step budget, of which the limits above are one instalment
    peak: Amount = 0.0  # the highest `position` under earlier limits
    history: list[dict[str, float]] = []  # `step` and each loss, averaged since the entry before

    @property
    def fraction(self) -> float:
        """How near the nearer limit is, from 0 to 1."""
        by_steps = self.step / self.step_limit if self.step_limit else 0.0
        return min(1.0, max(by_steps, self.seconds / self.seconds_limit if self.seconds_limit else 0.0))

    @property
    def position(self) -> float:
        """The share of the whole budget that is used, from 0 to 1. It sets the learning rate."""
        return self.step / self.planned_steps if self.planned_steps else self.fraction

    @property
    def peak_position(self) -> float:
        """The highest `position` so far. It sets progressive growth, which a longer budget must not undo."""
        return max(self.peak, self.position)

    def extend(self, seconds: float | None, steps: int | None) -> None:
        """Set the limits this far from now. A longer step budget that is not used up is kept for later."""
        self.peak = self.peak_position
        plan = self.planned_steps or (self.step_limit if self.fraction < 1 else None)
        self.planned_steps = plan if plan and plan > self.step + (steps or 0) else None
        self.step_limit = self.step + steps if steps else self.planned_steps
        self.seconds_limit = self.seconds + seconds if seconds else None

    def return_to_plan(self) -> None:
        """If an instalment is over, make the rest of the planned steps the limit."""
        if self.planned_steps and self.fraction >= 1:
            self.step_limit = self.planned_steps
            self.seconds_limit = self.planned_steps = None


def diverged(progress: Progress) -> AfsError:
    return AfsError(f"training diverged at step {progress.step}; the last checkpoint is kept")


def save_checkpoint(
    path: Path, module: nn.Module, progress: Progress, adam: torch.optim.Optimizer | None = None
) -> None:
    """Write `module` and `progress` atomically. Without `adam`, the weights are saved at half precision, as shipped."""
    tensors = dict(module.state_dict())
    if adam is None:
        tensors = {name: value.half() if value.is_floating_point() else value for name, value in tensors.items()}
    else:
        for name, parameter in module.named_parameters():
            tensors |= {f"{ADAM}{moment}/{name}": value for moment, value in adam.state.get(parameter, {}).items()}
    tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    if not all(value.isfinite().all() for value in tensors.values()):
        raise diverged(progress)
    content = save(tensors, {"progress": progress.model_copy(update={"format": FORMAT}).model_dump_json()})
    remove_drafts(path)
    write_bytes(path, content)


def read_checkpoint(path: Path, prefix: str | None = "") -> tuple[dict[str, Tensor], Progress]:
    """The tensors whose names start with `prefix`, without it (none for `None`), and the progress."""
    try:
        with safe_open(path, "pt") as file:
            names = [] if prefix is None else [name for name in file.keys() if name.startswith(prefix)]  # noqa: SIM118
            tensors = {name.removeprefix(prefix or ""): file.get_tensor(name).clone() for name in names}
            return tensors, Progress.model_validate_json((file.metadata() or {})["progress"])
    except (OSError, SafetensorError, KeyError, ValidationError) as error:
        raise AfsError(f"{path}: the checkpoint is missing, damaged, or from a later release") from error


def load_checkpoint(
    path: Path, module: nn.Module, adam: torch.optim.Optimizer | None = None, prefix: str = ""
) -> Progress:
    """Fill `module`, and `adam` if given, and return the progress. `prefix` picks one network, such as "generator."."""
    tensors, progress = read_checkpoint(path, prefix)
    try:
        if not all(value.isfinite().all() for value in tensors.values()):
            raise AfsError(f"{path}: the checkpoint is damaged; some of its numbers are not finite")
        module.load_state_dict({name: value for name, value in tensors.items() if not name.startswith(ADAM)})
        if adam is not None:
            _load_moments(tensors, module, adam)
    except (RuntimeError, KeyError, ValueError) as error:
        raise AfsError(f"{path}: these weights belong to a network of another shape") from error
    return progress


def _load_moments(tensors: dict[str, Tensor], module: nn.Module, adam: torch.optim.Optimizer) -> None:
    parameters = dict(module.named_parameters())
    for name, value in tensors.items():
        if name.startswith(ADAM):
            _, moment, owner = name.split("/")
            like = parameters[owner]
            adam.state[like][moment] = (
                value.to(like.device) if moment == "step" else torch.empty_like(like).copy_(value)
            )
