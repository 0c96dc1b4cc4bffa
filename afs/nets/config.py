"""Every switch of the generator, and the weights of its losses. The defaults are the paper's best row of Tables 3-6."""

from dataclasses import dataclass


@dataclass(frozen=True)
class STAMConfig:
    expansion: float = 4  # Table 3: r, the width of CAM+'s perceptron as a multiple of C
    channel: bool = True  # Table 4: CAM+
    spatial: bool = True  # Table 4: SAM
    parallel: bool = True  # Table 4: parallel, or else in cascade
    recalibrate: bool = True  # Table 4: W in Eq. 1
    normalise: bool = False  # standardise the input of each σ, so that the gates cannot saturate; the paper does not


@dataclass(frozen=True)
class AdaINConfig:
    dynamic: bool = True  # Table 5: f in Eq. 5
    multi_scale: bool = True  # Table 5: Eq. 6
    regularised: bool = True  # Table 5: Eq. 7


@dataclass(frozen=True)
class GeneratorConfig:
    size: int = 256  # pixels in and out; a multiple of 16 * fold
    dim: int = 64  # channels double from this at each of the four scales...
    max_width: int = 512  # ...up to this
    latent: int = 256  # length of the latent vector in Inter
    stam: STAMConfig | None = STAMConfig()  # Table 6
    adain: AdaINConfig | None = AdaINConfig()  # Tables 5 and 6
    multi_scale: bool = True  # Table 6: an image and a discriminator at every scale, or only at the last
    residual_encoder: bool = False  # a residual block after each Conv2DBlock; the paper has none
    fold: int = 1  # pack fold x fold pixels into channels, so that each layer has fewer positions; the paper has 1

    @property
    def widths(self) -> list[int]:
        """dim, 2 dim, 4 dim, 8 dim (section 3.1)."""
        return [min(self.dim * 2**i, self.max_width) for i in range(4)]

    @property
    def sizes(self) -> list[int]:
        """The side of each image that the generator draws, smallest first."""
        return [self.size // 2**i for i in (3, 2, 1, 0)] if self.multi_scale else [self.size]


@dataclass(frozen=True)
class LossWeights:
    """Eq. 13's α, β, γ, δ and η, at the paper's values."""

    reconstruction: float = 1.0
    adversarial: float = 0.1
    perceptual: float = 0.01
    style: float = 0.01
    identity: float = 1.0
