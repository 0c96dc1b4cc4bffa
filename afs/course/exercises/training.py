"""The exercises of notebook 8."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor, nn

from afs.course import training
from afs.course.exercise import Answer, Case, Exercise, Match
from afs.methods.losses import gradient_loss
from afs.nets import losses
from afs.nets.config import GeneratorConfig
from afs.nets.discriminator import discriminator
from afs.nets.generator import Generator

Observations = Iterator[tuple[str, Any]]  # the feedback if a value differs from ours, and that value


@dataclass(frozen=True)
class Observed(Match):
    """A function that is judged by its effects. `observe` calls it, and yields what it saw, the most basic first."""

    observe: Callable[..., Observations] = field(kw_only=True)

    def fault(self, answer: Answer) -> str | None:
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            for (feedback, got), (_, expected) in zip(self._seen(answer), self._seen(self.ours), strict=True):
                if isinstance(expected, Tensor):
                    if got.shape != expected.shape or (got - expected).norm().nan_to_num(1) > 1e-3 * expected.norm():
                        return feedback
                elif got != expected:
                    return feedback
        return None

    def _seen(self, answer: Answer) -> Observations:
        torch.default_generator.manual_seed(0)
        for arguments in self.trials():
            yield from self.observe(answer, *arguments)


def _flat(tensors: Any) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def _small_networks() -> list[tuple[Any, ...]]:
    generator = Generator(GeneratorConfig(size=32, dim=4, latent=4))
    for output in generator.to_rgb:  # a new generator draws grey, whatever its inputs
        nn.init.normal_(output.get_parameter("weight"), std=0.3)
    inputs, portraits, truth = torch.randn(3, 3, 3, 32, 32)
    weight = torch.randint(4, (3, 1, 32, 32)).float()
    return [(generator, discriminator(32, 4), training.Pairs(inputs, portraits, truth, weight))]


def _observe_losses(answer: Answer, generator: Generator, critic: nn.Module, batch: training.Pairs) -> Observations:
    terms = answer(generator, critic, batch, SimpleNamespace(**vars(losses), gradient_loss=gradient_loss))
    if terms is None:
        raise NotImplementedError
    yield "Return a dict with exactly the four names in the table.", sorted(terms)
    yield "Each loss must be a tensor that is still in the graph.", [terms[name].requires_grad for name in terms]
    causes = {
        "reconstruction": "Whose portrait gives `y`, which picture is the truth, and are the pixels weighted?",
        "gradient": "It takes the same arguments as Eq. 8.",
        "adversarial": "What exactly does the discriminator see?",
        "discriminator": "Which picture is real, which is fake, and are both masked?",
    }
    for name, cause in causes.items():
        yield f"`{name}` has the wrong value. {cause}", terms[name].detach()

    def slope(name: str, network: nn.Module) -> Tensor:
        return _flat(torch.autograd.grad(terms[name], [*network.parameters()], None, True, materialize_grads=True))

    yield "The discriminator's loss must give the generator no gradient.", slope("discriminator", generator)
    yield "The discriminator's loss must reach its weights through both pictures.", slope("discriminator", critic)
    for name in ("reconstruction", "gradient", "adversarial"):
        yield f"`{name}` must reach all of the generator, through `y` too.", slope(name, generator)


def _toy_game() -> list[tuple[Any, ...]]:
    return [(nn.Linear(4, 6), nn.Linear(6, 1), torch.randn(5, 7, 4), [0.05, 0.2, 0.1, 0.3, 0.02])]


def _observe_loop(
    answer: Answer, generator: nn.Module, critic: nn.Module, batches: Tensor, rates: list[float]
) -> Observations:
    weights = []  # of both networks: before each step, and at the end

    def record() -> None:
        weights.append([_flat(network.parameters()) for network in (generator, critic)])

    def losses_of(batch: Tensor) -> dict[str, Tensor]:
        record()
        fake = generator(batch)
        score = critic(fake.detach()).exp().mean()
        return {"total": fake.square().mean() - 3 * critic(fake).exp().mean(), "discriminator": score}

    history = answer(generator, critic, losses_of, iter(batches), rates)
    if history is None and not weights:
        raise NotImplementedError
    record()
    yield "Call `losses_of` exactly once for each batch.", len(weights)
    yield "The generator's first step is wrong. Does it descend `total`, at the first of `rates`?", weights[1][0]
    yield "The discriminator's first step is wrong. What did `total` leave in its gradients?", weights[1][1]
    later = "first step is right, and its later ones are not. Check the rate, the betas and stale gradients."
    yield f"The generator's {later}", weights[2][0]
    yield f"The discriminator's {later}", weights[2][1]
    yield "The first two steps are right, and the later ones are not.", torch.cat(weights[-1])
    yield "The training is right. Now return a list with a dict for each step.", list(map(sorted, history or []))
    values = [step[name] for step in history for name in sorted(step)]
    yield "Keep plain floats in the history: a tensor holds on to its graph.", list(map(type, values))
    yield "The history must hold the values that `losses_of` returned.", torch.tensor(values)


EXERCISES = {
    "swap_losses": Observed(
        "for each loss, ask which network it should change, and follow the graph back to see which it does.",
        training.swap_losses,
        _small_networks,
        observe=_observe_losses,
    ),
    "uncorrected_step": Exercise(
        "with a constant gradient, each running mean is a geometric series.",
        Case(
            (0.001, 0.5, 0.999, 1),
            0.0158114,
            {"That is the step with the correction.": 0.001, "The second mean is under a square root.": 0.5},
        ),
        Case((0.01, 0.9, 0.99, 10), 0.0210633, {"That is the first step, not step k.": 0.01}),
    ),
    "learning_rate": Match(
        "work out by hand what steps 0 and 19 should give.",
        training.learning_rate,
        lambda: [(0, 100, 1.0), (7, 300, 0.002), (19, 50, 0.1), (150, 300, 0.002), (299, 300, 0.5)],
        mistakes={"The first step would have a rate of zero.": lambda step, steps, peak: 0.0},
    ),
    "training_loop": Observed(
        "`backward` adds to the gradient of every weight that the loss depends on, whichever optimiser owns it.",
        training.training_loop,
        _toy_game,
        observe=_observe_loop,
    ),
}
