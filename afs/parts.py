"""Your own attention block, normalisation or losses, for the `amazingfs` and `guided` generators."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial

from torch import Tensor, nn

from afs.errors import AfsError
from afs.presets import Losses

RESERVED = {"step", "total", "discriminator", *(weight.name for weight in fields(Losses))}  # in the loss history


@dataclass(frozen=True)
class PartNames:
    """What a model folder records of its parts: names only, never code."""

    attention: str | None = None
    normalisation: str | None = None
    losses: tuple[str, ...] = ()

    @property
    def blocks(self) -> "PartNames":
        """Only the parts that inference needs."""
        return PartNames(self.attention, self.normalisation)

    def __str__(self) -> str:
        values = {"attention": self.attention, "normalisation": self.normalisation, "losses": ", ".join(self.losses)}
        return "; ".join(f"{kind} {name}" for kind, name in values.items() if name) or "the built-in parts"


@dataclass(frozen=True)
class Parts:
    """Blocks that replace the paper's in every decoder stage, and losses that are added to the preset's.

    Args:
        attention: Replaces STAM. Called with a channel count C, it returns a module that maps features
            (B, C, H, W) to the same shape.
        normalisation: Replaces AdaIN+. Called with C, it returns a module that maps content (B, C, H, W) and
            identity features (B or 1, C, h, w) to the content's shape.
        losses: Functions by name. Each takes the result and the truth, (B, 3, S, S) in [-1, 1], and the pixel
            weights (B, 1, S, S). It returns a scalar, which is added to the total as it is.
    """

    attention: Callable[[int], nn.Module] | None = None
    normalisation: Callable[[int], nn.Module] | None = None
    losses: Mapping[str, Callable[[Tensor, Tensor, Tensor], Tensor]] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if taken := sorted(RESERVED & set(self.losses)):
            raise AfsError(f"{taken[0]}: a built-in loss has this name; give yours another")
        self.names()  # a block without a name is refused now, not after the faces are extracted

    def names(self) -> PartNames:
        """The names by which a model recognises these parts."""
        return PartNames(_name(self.attention), _name(self.normalisation), tuple(sorted(self.losses)))


def _name(factory: Callable[..., nn.Module] | None) -> str | None:
    if factory is None:
        return None
    if isinstance(factory, partial):
        keywords = (f"{key}={_argument(value)}" for key, value in sorted(factory.keywords.items()))
        return f"{_name(factory.func)}({', '.join([*map(_argument, factory.args), *keywords])})"
    name = getattr(factory, "__name__", "")
    if not name.isidentifier():
        raise AfsError("a block needs a name: give its class, a function made with def, or a functools.partial of one")
    return name


def _argument(value: object) -> str:
    """A function's repr holds its address, which differs in the next process."""
    return getattr(value, "__name__", None) or repr(value)


BUILT_IN = Parts()
