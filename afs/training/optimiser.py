"""Adam, with Muon (Jordan et al. 2024) for the weight matrices of a network that must learn in a minute."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from afs.tensors import mixed_precision

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
ITERATIONS = 4
NARROWEST = 16  # a layer with fewer inputs or outputs is left to Adam


class Optimiser(torch.optim.Adam):
    """Adam for `parameters`, except that those in `matrices` get Muon's step. `state` holds the moments of both.

    `muon` is the root mean square of that step, and its weight decay, as multiples of the learning rate.
    """

    def __init__(
        self, parameters: Sequence[Tensor], betas: tuple[float, float], matrices: Sequence[Tensor] = (), muon: float = 0
    ) -> None:
        taken = set(map(id, matrices))
        super().__init__([each for each in parameters if id(each) not in taken], betas=betas, fused=True)
        self.matrices = matrices
        self.muon = muon

    @torch.no_grad()
    def descend(self, rate: float) -> None:
        """Take one step at the learning rate `rate`, and clear the gradients."""
        self.param_groups[0]["lr"] = rate
        self.step()
        self.zero_grad()
        for weight in self.matrices:
            if weight.grad is None:  # a scale that progressive training has not reached
                continue
            if "momentum" not in self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
            momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - MOMENTUM)
            direction = orthogonalise(weight.grad.lerp_(momentum, MOMENTUM).movedim(1, -1).flatten(1))
            channels_last = weight.movedim(1, -1).mul_(1 - rate * self.muon)
            channels_last.sub_(direction.view_as(channels_last), alpha=rate * self.muon * max(direction.shape) ** 0.5)
            weight.grad = None


def orthogonalise(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values brought near to 1, so that weak directions are learnt as fast as strong."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T.contiguous()
    a, b, c = NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-7)
    with mixed_precision(matrix.device):
        for _ in range(ITERATIONS):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def hidden_matrices(network: nn.Module) -> list[Tensor]:
    """The weights that Muon suits: not those of output layers, attention or normalisation."""
    return [
        layer.weight
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Conv2d | nn.Linear)
        and min(len(layer.weight), layer.weight[0].numel()) >= NARROWEST
        and not {"to_rgb", "stam", "adain"} & set(name.split("."))
    ]
