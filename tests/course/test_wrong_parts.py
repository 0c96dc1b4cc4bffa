"""The checks of notebooks 2 to 6, against the worked solutions with one plausible change each."""

import numpy as np
import pytest
import torch

from afs.course.checks import WRONG, check
from afs.course.exercises import BY_NOTEBOOK
from afs.nets.stam import Gate
from tests.course.notebooks import NOTEBOOKS, solutions

BLOCKS = [block for path in NOTEBOOKS[2:7] for block in solutions(path) if "print(" not in block]
SOURCE = "\n".join(BLOCKS)
BATCH = "wrong for a batch"
GRADIENT = "gradients are not"
SHAPES = "weights of the shapes"
# For each exercise: the solution's text, what a student writes instead, and a part of the feedback.
MISTAKES = {
    "receptive_field": [
        ("spacing *= stride", "spacing = stride", "accumulate"),
        ("(kernel - 1) * spacing", "(kernel - 1) * spacing * stride", "own stride"),
        ("(kernel - 1) * spacing", "kernel - 1", "Strides matter"),
    ],
    "shuffle_pixels": [
        ("permute(0, 1, 4, 2, 5, 3)", "permute(0, 1, 4, 3, 5, 2)", "changed places"),
        (".permute(0, 1, 4, 2, 5, 3)", "", "`reshape` alone"),
        ("channels // 4, 2, 2, height, width)", "4, -1, height, width).transpose(1, 2).unflatten(2, (2, 2))", "apart"),
        ("2 * height, 2 * width", "2 * width, 2 * height", "shape"),
    ],
    "ResidualBlock": [
        ("return f + self", "return self", "skip"),
        ("self.first(f), 0.1)", "self.first(f))", "off"),
        ("f + self.second(F", "f + self.first(F", "off"),
        ("return f + self", "return f.detach() + self", GRADIENT),
    ],
    "CSPBlock": [
        ("around, through =", "through, around =", "second half"),
        ("F.leaky_relu(self.inner(through), 0.1)", "self.inner(through)", "off"),
        ("self.join = nn.Conv2d(channels, channels, 1)", "self.join = nn.Identity()", SHAPES),
    ],
    "saturated_share": [
        ("2 * norm", "norm", "both ends"),
        ("np.log(19) / deviation", "np.log(19) / deviation**2", "should give"),
        ("np.log(19)", "np.log(20)", "should give"),
    ],
    "ChannelAttention": [
        ("f.mean((2, 3))) + self.mlp(", "f.mean((2, 3)) + ", "two outputs"),
        (".relu())", ")", "ReLU"),
        ("gate(logits)", "logits.sigmoid()", "plain sigmoid"),
        ("round(channels * expansion)", "channels * 4", SHAPES),
        ("f.amax((2, 3))", "f.amax((0, 2, 3))", BATCH),
    ],
    "SpatialAttention": [
        ("f.mean(1), f.amax(1)", "f.amax(1), f.mean(1)", "average first"),
        ("7, padding=3", "7", ""),
        ("padding=3, bias=False", "padding=3", SHAPES),
        ("f.amax(1)", "f.argmax(1)", "off"),
    ],
    "STAM": [
        ("self.channel(f) * f + self.spatial(f) * f", "self.spatial(g := self.channel(f) * f) * g", "cascade"),
        ("(attended)) * f", "(attended)) * attended", "original F"),
        ("gate(self.recalibrate(attended))", "self.recalibrate(attended).sigmoid()", "end in `gate`"),
        ("self.channel(f) * f + self.spatial(f) * f", "self.channel(f) + self.spatial(f)", "off"),
    ],
    "adain": [
        ("correction=0, ", "", "N - 1"),
        ("x.mean((2, 3), keepdim=True)", "x.mean((0, 2, 3), keepdim=True)", BATCH),
        (" + 1e-5).sqrt()", ").sqrt()", "not a number"),
        (" + 1e-5).sqrt()", " + 1e-5)", "variance"),
    ],
    "masked_mean": [
        ("mask.sum((2, 3), keepdim=True)", "mask.sum()", "its own mask"),
        ("mask.sum((2, 3), keepdim=True)", "mask[0].sum()", BATCH),
        ("mask.sum((2, 3), keepdim=True)", "mask[0].numel()", "all the positions"),
        ("mask.sum((2, 3), keepdim=True)", "(mask > 0).sum((2, 3), keepdim=True)", "off"),
        ("mask.sum((2, 3), keepdim=True)", "(x * mask != 0).sum((2, 3), keepdim=True)", "off"),
    ],
    "penalty_gradient": [
        ("alpha * (alpha.log() - (alpha * alpha.log()).sum())", "(4 * alpha).log() + 1", "respect to α"),
        ("alpha * (alpha.log() - (", "-alpha * (alpha.log() - (", "sign"),
        ("(alpha.log() - (alpha * alpha.log()).sum())", "(1 - alpha) * ((4 * alpha).log() + 1)", "off"),
    ],
    "AdaINPlus": [
        ("self.omega.softmax(0))", "self.omega)", "free weights"),
        ("x, self.f(y),", "x, y,", "never applied"),
        ("nn.Parameter(torch.zeros(4))", "torch.zeros(4)", SHAPES),
        ("halved(x), halved(y)", "halved(x), y", "off"),
        (', mode="bilinear"', "", "off"),
        ("self.omega.softmax(0))", "self.omega.softmax(0).tolist())", GRADIENT),
    ],
    "ideal_discriminator": [
        ("p / (p + q)", "q / (p + q)", "chance of a fake"),
        ("p / (p + q)", "p / q", "odds"),
        ("p / (p + q)", "0.5 + 1.25 * (p - q)", "should give"),
    ],
    "reconstruction_loss": [
        (".abs() * weight", ".abs()", "not used"),
        (".abs() * weight", ".square() * weight", "squared"),
        ("* weight).mean()", "* weight).sum() / (3 * weight.sum())", "ours gives"),
        ("* weight).mean()", "* weight).mean().item()", GRADIENT),
    ],
    "total_loss": [
        ("getattr(weights, name) * term", "term", "not used"),
        ("getattr(weights, name)", "getattr(type(weights), name)", "ours gives"),
        ("sum(getattr", "sum(1 / len(terms) * getattr", "ours gives"),
    ],
    "adversarial_loss": [
        ("-F.logsigmoid(fake_logits)", "-fake_logits.sigmoid().log()", "infinite"),
        ("-F.logsigmoid(fake_logits)", "-(fake_logits.sigmoid() + 1e-8).log()", "ours gives"),
        ("-F.logsigmoid(fake_logits)", "F.logsigmoid(-fake_logits)", "flat"),
    ],
    "discriminator_loss": [
        ("F.logsigmoid(-fake_logits)", "(1 - F.logsigmoid(fake_logits))", "ours gives"),
        ("F.logsigmoid(-fake_logits)", "(1 - fake_logits.sigmoid()).log()", "infinite"),
        ("(real_logits, fake_logits)", "(fake_logits, real_logits)", "changed places"),
    ],
    "perceptual_loss": [
        ("(a - b).abs().mean()", "(a - b).abs().mean() / len(result_features)", "sums over"),
        ("(a - b).abs().mean()", "(a - b).square().mean()", "absolute"),
        ("(a - b).abs().mean()", "(a - b).mean().abs()", "ours gives"),
    ],
    "style_loss": [
        ("(f.shape[2] * f.shape[3])", "f[0].numel()", "channels too"),
        ("(f.shape[2] * f.shape[3])", "1", "not sums"),
        ("(f.shape[2] * f.shape[3])", "f.shape[2] ** 2", "ours gives"),
        ("bdhw->bcd", "bdhw->cd", "ours gives"),
    ],
    "identity_loss": [
        ("1 - (result_vector", "(result_vector", "similarity"),
        (" / lengths", "", "length 1"),
        ("norm(dim=1) * source_vector.norm(dim=1)", "norm() * source_vector.norm()", "ours gives"),
    ],
    "dice_gradient": [
        ("(overlap - m * total)", "(-m * total)", "denominator"),
        ("(overlap - m * total)", "(m * total - overlap)", "score"),
        ("total**2", "total", "should give"),
    ],
    "dice_loss": [
        ("1 - 2 * overlap", "2 * overlap", "score"),
        ("(total + 1e-6)", "total", "not a number"),
        ("(weight * (prediction + truth))", "(prediction + truth)", "ours gives"),
        ("(weight * prediction * truth)", "(weight * (prediction > 0.5) * truth)", "ours gives"),
    ],
    "boundary_loss": [
        (" + error.diff(dim=3).abs().sum()", "", "ours gives"),
        ("error.numel()", "error[0].numel()", BATCH),
        ("error = prediction - truth", "error = (prediction - truth).abs()", "ours gives"),
    ],
    "ast_mask": [
        ("& ~occluders", "^ occluders", "beside the face"),
        ("~occluders.any(0)", "~occluders[0]", "Every occluder"),
        ("faces.any(0)", "faces[0]", "should give"),
        ("faces.any(0) & ~occluders.any(0)", "(faces.sum(0) - occluders.sum(0)) > 0", "overlap"),
    ],
}


def answer(name, old="", new=""):
    assert old in SOURCE
    namespace = {"np": np, "torch": torch, "nn": torch.nn, "F": torch.nn.functional, "gate": Gate(normalise=True)}
    exec(SOURCE.replace(old, new), namespace)
    return namespace[name]


def test_every_exercise_is_tried_with_three_wrong_answers():
    notebooks = ("generator", "stam", "adain", "losses", "segmentation")
    assert set(MISTAKES) == {name for notebook in notebooks for name in BY_NOTEBOOK[notebook]}
    assert min(map(len, MISTAKES.values())) >= 3


@pytest.mark.parametrize("name", MISTAKES)
def test_wrong_answers_are_rejected_and_told_why(name):
    assert check(answer(name))
    for old, new, told in MISTAKES[name]:
        text = check(answer(name, old, new)).text
        assert text.startswith(WRONG) and told in text.partition("Hint:")[0], (new, text)


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("SpatialAttention", "f.amax(1)", "f.max(1).values"),
        ("STAM", "self.channel(f) * f + self.spatial(f) * f", "(self.spatial(f) + self.channel(f)) * f"),
        ("adain", "(x - mu(x)) / sigma(x)", "F.instance_norm(x)"),
        ("masked_mean", "/ mask.sum((2, 3), keepdim=True)", "/ (mask.sum((2, 3), keepdim=True) + 1e-6)"),
        ("adversarial_loss", "-F.logsigmoid(fake_logits)", "F.softplus(-fake_logits)"),
        ("reconstruction_loss", "result - target", "result - target.detach()"),
        ("dice_loss", "(total + 1e-6)", "total.clamp(min=1e-8)"),
    ],
)
def test_other_right_answers_pass(name, old, new):
    assert check(answer(name, old, new))


def test_layers_may_have_any_names_order_and_kind():
    class STAM(torch.nn.Module):
        def __init__(self, c):
            super().__init__()
            self.w = torch.nn.Conv2d(c, c, 1)
            self.s = answer("SpatialAttention")()
            self.a = torch.nn.Conv2d(c, 4 * c, 1, bias=False)
            self.b = torch.nn.Conv2d(4 * c, c, 1, bias=False)

        def forward(self, f):
            gate = Gate(normalise=True)
            pooled = (f.mean((2, 3), keepdim=True), f.amax((2, 3), keepdim=True))
            channel = gate(sum(self.b(self.a(each).relu()) for each in pooled))
            return gate(self.w((channel + self.s(f)) * f)) * f

    assert check(STAM)
