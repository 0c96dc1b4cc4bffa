"""The generator's losses (section 3.5). Images are (B, 3, H, W) in [-1, 1], and each loss is a scalar.

The paper does not name its norm ‖·‖. We take the mean absolute difference throughout.
"""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from afs.nets.config import LossWeights


def reconstruction_loss(result: Tensor, target: Tensor, weight: Tensor | float = 1.0) -> Tensor:
    """Eq. 8: ‖I_R - I_T‖, for two images of one person. `weight`, (B, 1, H, W), weights the pixels."""
    return ((result - target).abs() * weight).mean()


def adversarial_loss(fake_logits: Tensor) -> Tensor:
    """Eq. 9: -E[log D(G(z))], where D is the sigmoid of the logits, (B, 1)."""
    return -F.logsigmoid(fake_logits).mean()


def discriminator_loss(real_logits: Tensor, fake_logits: Tensor) -> Tensor:
    """The other side of Eq. 9: -E[log D(x)] - E[log(1 - D(G(z)))]."""
    return adversarial_loss(real_logits) + adversarial_loss(-fake_logits)


def perceptual_loss(result_features: Sequence[Tensor], target_features: Sequence[Tensor]) -> Tensor:
    """Eq. 10: Σ_i ‖φ_i(I_R) - φ_i(I_T)‖ over feature maps (B, C, H, W) of a pre-trained network."""
    return torch.stack([F.l1_loss(a, b) for a, b in zip(result_features, target_features, strict=True)]).sum()


def gram(features: Tensor) -> Tensor:
    """The mean product of each pair of channels over all positions: (B, C, H, W) -> (B, C, C)."""
    flat = features.flatten(2)
    return flat @ flat.mT / flat.shape[2]


def style_loss(result_features: Sequence[Tensor], target_features: Sequence[Tensor]) -> Tensor:
    """Eq. 11: Σ_i ‖G_φi(I_R) - G_φi(I_T)‖, where G is the Gram matrix."""
    return perceptual_loss([gram(f) for f in result_features], [gram(f) for f in target_features])


def identity_loss(result_vector: Tensor, source_vector: Tensor) -> Tensor:
    """Eq. 12: 1 - cos(V_R, V_S), for a recogniser's vectors (B, D). We drop the paper's stray + μ(y)."""
    return (1 - F.cosine_similarity(result_vector, source_vector)).mean()


def total_loss(terms: Mapping[str, Tensor], weights: LossWeights = LossWeights()) -> Tensor:
    """Eq. 13: α L_Rcon + β L_adv + γ L_per + δ L_style + η L_id, over the terms given by name."""
    return torch.stack([getattr(weights, name) * term.float() for name, term in terms.items()]).sum()
