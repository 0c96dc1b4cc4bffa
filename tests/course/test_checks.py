import numpy as np
import pytest
import torch

from afs.course.checks import UNSOLVED, WRONG, check
from afs.course.exercises import EXERCISES
from afs.nets.blocks import ResidualBlock


def named(name, function):
    function.__name__ = name
    return function


@pytest.mark.parametrize("name", EXERCISES)
def test_an_unsolved_exercise_gets_its_hint(name):
    class Unwritten(torch.nn.Module):
        def __init__(self, *sizes):
            super().__init__()

        def forward(self, *inputs): ...

    is_module = bool(getattr(EXERCISES[name], "built_with", ()))
    verdict = check(named(name, Unwritten if is_module else lambda *_: None))
    assert not verdict and verdict.text.startswith(UNSOLVED) and EXERCISES[name].hint in verdict.text


@pytest.mark.parametrize(
    ("name", "answer", "told"),
    [
        ("to_network", lambda p: (torch.from_numpy(p) / 127.5 - 1).reshape(1, 3, 1, 2), "mixes the colours"),
        ("to_network", lambda p: torch.from_numpy(p).permute(2, 0, 1), "shape (3, 1, 2)"),
        ("changed_share", lambda a, b, limit: (np.abs(b - a).max(2) > limit).mean(), "is 255"),
        ("undo", lambda points, s, r, t: (points - t) @ r.T / s, "instead of back"),
        ("ideal_discriminator", lambda p, q: 0.75, "For `0.2, 0.2` it should give `0.5`, and yours gives `0.75`"),
        ("ideal_discriminator", lambda p, q: p / 0, "ZeroDivisionError"),
        ("ideal_discriminator", lambda p, q: "a half", "ValueError"),
        ("renamed", lambda: 1, "under the name"),
    ],
)
def test_a_wrong_answer_is_told_what_is_wrong(name, answer, told):
    verdict = check(named(name, answer))
    assert not verdict and verdict.text.startswith(WRONG) and told in verdict.text


def test_an_answer_that_changes_its_arguments_passes_twice():
    def ast_mask(faces, occluders):
        faces &= ~occluders.any(0)
        return faces.any(0)

    assert check(ast_mask) and check(ast_mask)


def test_a_check_leaves_the_random_numbers_alone_and_works_without_gradients():
    before = torch.get_rng_state()
    with torch.no_grad():
        assert check(ResidualBlock)
    assert torch.equal(torch.get_rng_state(), before)
