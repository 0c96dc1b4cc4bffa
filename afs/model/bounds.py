"""The numbers that a model's settings may hold. A folder may come from anyone, and they decide what is allocated."""

import math
from collections.abc import Iterator
from typing import Any

from afs.nets.config import GeneratorConfig

# By the field's name. Any other number need only be within ±LARGEST.
RANGES: dict[str, tuple[float, float]] = {
    "people": (2, 100_000),
    "faces": (1, 100_000),
    "size": (32, 1024),
    "dim": (2, 256),
    "max_width": (2, 1024),
    "latent": (0, 4096),  # both a length and a loss's weight
    "fold": (1, 16),
    "expansion": (1 / 64, 16),
    "batch": (1, 1024),
    "partners": (0, 1000),
    "noise": (0, 100),
    "seconds": (0, math.inf),
    "steps": (0, 10**12),
    "rate": (0, 1),
    "betas": (0, 0.999_999),
    "seed": (0, 2**32 - 1),
}
LARGEST = 10**15
MOST_WEIGHTS = 300_000_000  # in the fully connected layer after the encoder; the paper's has 34 million


def number_faults(value: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """One message for each number in nested settings that is out of its range. It starts with the field's path."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield from number_faults(item, (*path, name))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from number_faults(item, path)
    elif isinstance(value, int | float):
        low, high = RANGES.get(path[-1], (-LARGEST, LARGEST))
        if not low <= value <= high:
            yield f"{'.'.join(path)} must be from {low:g} to {high:g}"


def generator_faults(config: GeneratorConfig, path: str) -> Iterator[str]:
    """The same for sizes that are each in range, but do not fit together."""
    if config.size % (32 * config.fold):
        yield f"{path}.size must be a multiple of 32 times fold"
    if not config.latent:
        yield f"{path}.latent must be at least 1"
    # The -style methods build this layer from the same sizes, without `fold` or `max_width`.
    if 8 * config.dim * (config.size // 16) ** 2 * config.latent > MOST_WEIGHTS:
        yield f"{path} is too large; lower its size, dim or latent"
