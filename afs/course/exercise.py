"""The two kinds of exercise: cases that can be worked on paper, and a comparison with our own code."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

Answer = Callable[..., Any]  # a function, or a subclass of nn.Module


@dataclass(frozen=True)
class Case:
    arguments: tuple[Any, ...]
    expected: Any
    mistakes: dict[str, Any] = field(default_factory=dict)  # feedback -> the wrong result that prompts it


class Exercise:
    """A function that must give each case's expected result."""

    def __init__(self, hint: str, *cases: Case) -> None:
        self.hint = hint
        self.cases = cases

    def fault(self, answer: Answer) -> str | None:
        """What is wrong with `answer`, or None. Raises NotImplementedError if it is not written yet."""
        for case in self.cases:
            got = _numbers(_result(answer, copy.deepcopy(case.arguments)))
            expected = _numbers(case.expected)
            if _same(got, expected):
                continue
            for feedback, result in case.mistakes.items():
                if _same(got, _numbers(result)):
                    return feedback
            if got.shape != expected.shape:
                return f"Your result has the shape {got.shape}, and it should have {expected.shape}."
            given = ", ".join(_short(argument) for argument in case.arguments)
            return f"For `{given}` it should give `{_short(expected)}`, and yours gives `{_short(got)}`."
        return None


@dataclass(frozen=True)
class Match:
    """A function or a module that must match ours on random inputs, in its values and its gradients.

    Args:
        hint: Shown with every verdict but the right one.
        ours: The function, or what builds the module. Random weights are copied from it into the student's.
        trials: Makes the arguments of each call. Gradients are compared for the tensors that require them.
        built_with: For a module, the arguments of its constructor: a tuple for each trial.
        mistakes: Feedback -> a wrong answer, of the same kind as `ours`, that prompts it.
    """

    hint: str
    ours: Answer
    trials: Callable[[], Sequence[tuple[Any, ...]]]
    built_with: Sequence[tuple[Any, ...]] = ()
    mistakes: Mapping[str, Answer] = field(default_factory=dict)

    def fault(self, answer: Answer) -> str | None:
        """What is wrong with `answer`, or None. Raises NotImplementedError if it is not written yet."""
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(0)
            faults = (self._fault_in(answer, trial, arguments) for trial, arguments in enumerate(self.trials()))
            return next(filter(None, faults), None)

    def _fault_in(self, answer: Answer, trial: int, arguments: tuple[Any, ...]) -> str | None:
        ours = self.ours
        mistakes = dict(self.mistakes)
        if self.built_with:
            sizes = self.built_with[trial]
            answer = answer(*sizes)
            _result(answer, copy.deepcopy(arguments))  # an unwritten module has no weights to compare
            ours = _randomised(ours(*sizes))
            if sorted(map(_core_shape, answer.parameters())) != sorted(map(_core_shape, ours.parameters())):
                return f"Built with {sizes}, it has weights of the shapes {_shapes(answer)}. Ours has {_shapes(ours)}."
            answer = with_weights_of(ours, answer)
            mistakes = {feedback: with_weights_of(ours, build(*sizes)) for feedback, build in mistakes.items()}
        got, slopes = _run(answer, arguments)
        expected, our_slopes = _run(ours, arguments)
        if not _same(got, expected):
            known = (feedback for feedback, wrong in mistakes.items() if _same(got, _run(wrong, arguments)[0]))
            return next(known, None) or _difference(got, expected, answer, ours, arguments)
        if len(slopes) != len(our_slopes) or not all(map(_same, slopes, our_slopes)):
            return (
                "The values are right, but their gradients are not, so it would not train. "
                "`detach`, `item`, NumPy and `torch.tensor` all cut the graph."
            )
        return None


def variable(*shape: int) -> Tensor:
    """A random input for a trial of a `Match`, whose gradient is compared too."""
    return torch.randn(shape, requires_grad=True)


def rewritten(build: Answer, forward: Answer) -> Answer:
    """For the mistakes of a `Match`: what `build` builds, but with `forward(module, *inputs)` as its forward pass."""

    def wrong(*sizes: Any) -> nn.Module:
        module = build(*sizes)
        module.forward = partial(forward, module)
        return module

    return wrong


def with_weights_of(source: nn.Module, module: nn.Module) -> nn.Module:
    """Copy the weights of `source` into `module`, and return it.

    Weights are paired by shape, and those of one shape in the order of their definition. So names do not matter,
    and a 1×1 convolution may stand for a linear layer.
    """
    with torch.no_grad():
        for given, taken in zip(_weights(source), _weights(module), strict=True):
            taken.copy_(given.reshape(taken.shape))
    return module


def _core_shape(weight: Tensor) -> tuple[int, ...]:
    return tuple(weight.squeeze().shape)


def _weights(module: nn.Module) -> list[Tensor]:
    return sorted(module.parameters(), key=_core_shape)


def _shapes(module: nn.Module) -> list[tuple[int, ...]]:
    return [tuple(weight.shape) for weight in module.parameters()]


def _randomised(module: nn.Module) -> nn.Module:
    """Initial weights hide mistakes: biases are small, and Eq. 6's ω is the same at every scale."""
    for weight in module.parameters():
        nn.init.normal_(weight, std=weight[0].numel() ** -0.5)
    return module


def _result(answer: Answer, arguments: tuple[Any, ...]) -> Any:
    result = answer(*arguments)
    if result is None or result is ...:
        raise NotImplementedError
    return result


def _tensors(value: Any) -> Iterator[Tensor]:
    """The tensors in nested lists, tuples and dicts."""
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tensors(item)


def _run(answer: Answer, arguments: tuple[Any, ...]) -> tuple[np.ndarray, list[np.ndarray]]:
    """The result, and the gradients of a fixed projection of it with respect to the inputs and the weights."""
    arguments = copy.deepcopy(arguments)
    result = _result(answer, arguments)
    variables = [tensor for tensor in _tensors(arguments) if tensor.requires_grad]
    variables += _weights(answer) if isinstance(answer, nn.Module) else []
    if not (variables and isinstance(result, Tensor) and result.requires_grad):
        return _numbers(result), []
    projection = torch.arange(result.numel()).cos().reshape(result.shape)
    slopes = torch.autograd.grad((result * projection).sum(), variables, materialize_grads=True)
    return _numbers(result), [_numbers(slope.flatten()) for slope in slopes]


def _difference(got: np.ndarray, expected: np.ndarray, answer: Answer, ours: Answer, arguments: tuple[Any, ...]) -> str:
    if got.shape != expected.shape:
        return f"Your result has the shape {got.shape}, and it should have {expected.shape}."
    if not np.isfinite(got).all():
        return "On an extreme input your result is infinite or not a number. Ours stays finite."
    if all(isinstance(argument, Tensor) and argument.ndim == 4 for argument in arguments):
        first = tuple(argument[:1].detach() for argument in arguments)
        if len(arguments[0]) > 1 and _same(_run(answer, first)[0], _run(ours, first)[0]):
            return "It is right for one example, and wrong for a batch. Check each axis that you reduce."
    if got.size == 1:
        return f"On a random input yours gives `{_short(got)}`, and ours gives `{_short(expected)}`."
    return f"The shape is right, but on a random input your values are up to {np.abs(got - expected).max():.2g} off."


def _numbers(value: Any) -> np.ndarray:
    return np.asarray(value.detach() if isinstance(value, Tensor) else value, float)


def _same(got: np.ndarray, expected: np.ndarray) -> bool:
    """Equal but for rounding, which grows with the largest value."""
    floor = 1e-9 + 1e-5 * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return got.shape == expected.shape and np.allclose(got, expected, rtol=1e-3, atol=floor)


def _short(value: Any) -> str:
    if callable(value):
        return "a function"
    return " ".join(np.array2string(_numbers(value), separator=", ", formatter={"all": "{:.4g}".format}).split())
