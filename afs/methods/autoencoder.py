"""What the two "-style" methods share: their layers and their training step.

They are built from published outlines, and scaled to our budgets. Images are (B, 3, S, S) in [-1, 1].
"""

from dataclasses import replace
from itertools import pairwise

import torch.nn.functional as F
from torch import Tensor, nn

from afs.methods.interface import Batch, Training, TrainingStep
from afs.methods.losses import structure_loss
from afs.nets.blocks import ResidualBlock, conv_block, initialise, upscale_block
from afs.parts import Parts
from afs.presets import Preset

STRUCTURE = 0.15  # loss weights, where the squared error has 1
MASK = 0.05
FOCUS = 8.0  # see `MethodSettings`; of the values tried, these gave the best likeness and the most mouth movement
NOISE = 2.0
MUON = 0.4


def encoder(dim: int) -> nn.Sequential:
    """Four 5×5 convolutions, each halving the feature map, to 8 dim channels. The result is flattened."""
    widths = [3, dim, 2 * dim, 4 * dim, 8 * dim]
    return nn.Sequential(*(conv_block(a, b, stride=2, kernel=5) for a, b in pairwise(widths)), nn.Flatten())


def bottleneck(size: int, dim: int, latent: int, outputs: int) -> nn.Sequential:
    """From the encoder's result, through a vector of length `latent`, to (B, outputs, size / 8, size / 8)."""
    side = size // 16
    return nn.Sequential(
        nn.Linear(8 * dim * side**2, latent),
        nn.Linear(latent, outputs * side**2),
        nn.Unflatten(1, (outputs, side, side)),
        upscale_block(outputs, outputs),
    )


def decoder(dim: int, outputs: int, residual: bool = False) -> nn.Sequential:
    """(B, 4 dim, H, W) -> (B, outputs, 8H, 8W), by three doublings and a last convolution."""
    layers = nn.Sequential()
    for a, b in pairwise([4 * dim, 2 * dim, dim, dim]):
        layers.extend([upscale_block(a, b), *([ResidualBlock(b)] if residual and a > b else [])])
    return layers.append(nn.Conv2d(dim, outputs, 3, padding=1))


class Autoencoder(nn.Module):
    """Calling it draws the source. A subclass makes its layers from `dim` and `latent`, and then calls `start_grey`."""

    def __init__(self, size: int, dim: int, latent: int) -> None:
        super().__init__()
        self.size = size

    def reconstruct(self, x: Tensor) -> Tensor:
        """Each face as itself. The batch's first half is the source, and its second half the target."""
        raise NotImplementedError

    def start_grey(self, *decoders: nn.Sequential) -> None:
        """Initialise the weights. Each doubling starts as repetition (ICNR, Aitken et al. 2017): no checkerboard."""
        initialise(self)
        for block in self.modules():
            if isinstance(block, nn.Sequential) and isinstance(block[-1], nn.PixelShuffle):
                weight = block.get_parameter("0.0.weight").data
                weight.copy_(weight[::4].repeat_interleave(4, 0))
        for layers in decoders:
            nn.init.normal_(layers[-1].get_parameter("weight"), std=1e-3)


class AutoencoderStep(TrainingStep):
    """Reconstruct each person from an augmented copy of their own face. A fourth output channel learns the mask."""

    examples = "halves"
    generator: Autoencoder

    def __init__(self, network: Autoencoder, preset: Preset) -> None:
        self.generator = network
        sized = replace(preset.guided.generator, size=network.size)
        self.settings = replace(preset.guided, generator=sized, focus=FOCUS, background=0, noise=NOISE, muon=MUON)

    def __call__(self, batch: Batch, fraction: float) -> dict[str, Tensor]:
        images, logits = self.generator.reconstruct(batch.inputs).float().tensor_split([3], 1)
        terms = {
            "reconstruction": ((images - batch.truth).square() * batch.weight).mean(),
            "structure": structure_loss(images, batch.truth, batch.weight),
        }
        total = terms["reconstruction"] + STRUCTURE * terms["structure"]
        if logits.numel():
            terms["mask"] = F.binary_cross_entropy_with_logits(logits, batch.weight.clamp(max=1))
            total = total + MASK * terms["mask"]
        return {"total": total, **terms}


def autoencoder_training(kind: type[Autoencoder]) -> Training:
    """Train `kind` at the preset's size, or at 64 px for a small preset: on a CPU, steps are worth more than pixels."""

    def network(preset: Preset, parts: Parts) -> Autoencoder:
        config = preset.guided.generator
        if config.size <= 128:
            return kind(min(config.size, 64), dim=16, latent=16)  # a short latent must serve both people alike
        return kind(config.size, config.dim, config.latent)

    return Training(network, lambda network, preset, parts, model: AutoencoderStep(network, preset))
