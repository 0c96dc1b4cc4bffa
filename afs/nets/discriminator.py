"""One discriminator for each scale of the generator (section 3.1)."""

import math
from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from afs.nets.blocks import conv_block, initialise


def discriminator(size: int, dim: int) -> nn.Sequential:
    """Strided convolutions down to 4×4, then a fully connected layer: (B, 3, size, size) -> (B, 1) logits."""
    halvings = max(1, int(math.log2(size / 4)))
    widths = [3, *(dim * 2 ** min(i, 3) for i in range(halvings))]
    side = math.ceil(size / 2**halvings)
    blocks = (conv_block(a, b, stride=2) for a, b in pairwise(widths))
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear(widths[-1] * side**2, 1))


class Discriminators(nn.Module):
    def __init__(self, sizes: Sequence[int], dim: int) -> None:
        super().__init__()
        self.by_size = nn.ModuleDict({str(size): discriminator(size, dim) for size in sizes})
        initialise(self)

    def forward(self, images: Sequence[Tensor]) -> list[Tensor]:
        """Each image's logit of being real, from the discriminator of its size."""
        return [self.by_size[str(image.shape[-1])](image) for image in images]
