"""Each check of notebooks 0, 1 and 7 to 11 accepts its worked solution, and rejects that solution with a usual slip."""

import itertools
import math
import re

import cv2
import numpy as np
import pytest
import torch
from scipy.stats import norm

from afs.course.checks import WRONG, check
from afs.warp.relight import blur
from tests.course.notebooks import NOTEBOOKS, solutions

NAMES = {"itertools": itertools, "math": math, "cv2": cv2, "np": np, "torch": torch, "nn": torch.nn}
NAMES |= {"norm": norm, "blur": blur}
NAMES["local_mean"] = lambda picture: cv2.GaussianBlur(picture, (11, 11), 1.5, borderType=cv2.BORDER_REFLECT)
# For each exercise: the text to replace in its solution, the replacement, and words that the verdict must have.
SLIPS = {
    "to_network": [
        ("127.5 - 1", "255", "from 0 to 1"),
        ("permute(2, 0, 1)", "reshape(3, *picture.shape[:2])", "mixes the colours"),
        ("permute(2, 0, 1)", "permute(2, 1, 0)", "shape"),
        ("[None]", "", "shape (3, 1, 2)"),
        ("127.5", "128", "should give"),
    ],
    "recover_matte": [
        ("(result - frame) * change", "(face - result) * change", "of the frame"),
        ("(change**2).sum(2)", "np.linalg.norm(change, axis=2)", "should give"),
        (".sum(2)", ".sum()", "shape"),
    ],
    "changed_share": [
        (".astype(int)", "", "is 255"),
        (".max(2)", "", "channels, not pixels"),
        (".max(2)", ".mean(2)", "do not average"),
        (".max(2)", ".sum(2)", "should give"),
        ("np.abs", "", "Darker"),
        (">", ">=", "should give"),
    ],
    "best_angle": [
        ("(across,", "(-across,", "b onto a"),
        ("arctan2(across, along)", "arctan(across / (along + 1e-12))", "quadrant"),
        ("(across, along)", "(along, across)", "should give"),
    ],
    "umeyama": [
        ("np.sign(np.linalg.det(U @ Vt))", "1", "a mirror"),
        ("(singular * J)", "singular", "values"),
        ("@ Vt\n", "@ Vt.T\n", "values"),
        ("J[-1]", "J[0]", "values"),
        ("- s * R @ a", "- a", "values"),
        ("(singular * J).sum() / (centred_a**2).sum()", "centred_b.std() / centred_a.std()", "values"),
    ],
    "undo": [
        ("@ R", "@ R.T", "instead of back"),
        ("/ s", "* s", "should give"),
        ("(points - t) @ R / s", "points @ R / s - t", "should give"),
    ],
    "barycentric": [
        ("wanted).T", "wanted)", "a row for each"),
        ("wanted).T", "wanted).T.__abs__()", "negative"),
        ("wanted).T", "wanted).T[:, ::-1]", "values"),
        ("solve(corners,", "solve(corners.T,", "values"),
    ],
    "relight": [
        ("mask * ", "", "within the mask"),
        ("face * (", "(", "the gain"),
        ("blur(mask * face, sigma)", "blur(face, sigma)", "values"),
        ("blur(mask * target, sigma)", "mask * blur(target, sigma)", "values"),
        (", sigma) +", ", 0.1) +", "values"),
    ],
    "leaked_share": [
        ("return", "return 1 -", "removes"),
        ("-2 *", "-4 *", "a half"),
        ("-2 * (np.pi *", "-0.5 * (", "angular"),
    ],
    "swap_losses": [
        ("result.detach()", "result", "no gradient"),
        ("identity(batch.portraits)", "identity(batch.inputs)", "Whose portrait"),
        ("reconstruction_loss(result, batch.truth", "reconstruction_loss(result, batch.inputs", "the truth"),
        (
            "reconstruction_loss(result, batch.truth, batch.weight",
            "reconstruction_loss(result, batch.truth",
            "weighted",
        ),
        (
            "y = generator.identity(batch.portraits)",
            "y = [f.detach() for f in generator.identity(batch.portraits)]",
            "`y`",
        ),
        ("discriminator(mask * result))", "discriminator(mask * result.detach()))", "`adversarial` must reach"),
        ("discriminator(mask * result))", "discriminator(result))", "see"),
        (".clamp(max=1)", "", "see"),
        ("(real_logits, fake_logits)", "(fake_logits, real_logits)", "Which picture is real"),
        ("discriminator(mask * result.detach())", "discriminator(mask * result).detach()", "through both"),
        ('"gradient"', '"edges"', "four names"),
    ],
    "uncorrected_step": [
        ("**k", "", "first step"),
        ("math.sqrt", "", "square root"),
        ("**k", "**(k + 1)", "should give"),
    ],
    "learning_rate": [
        ("(step + 1)", "step", "zero"),
        ("0.02 + 0.98 * ", "", "ours gives"),
        ("min(1,", "max(0,", "ours gives"),
        ("/ steps", "/ (steps - 1)", "ours gives"),
    ],
    "training_loop": [
        ("        for_generator.zero_grad()\n", "", "The generator's first step is right"),
        ("        for_discriminator.zero_grad()\n", "", "What did `total` leave"),
        ("        for_generator.step()\n", "", "The generator's first step is wrong"),
        ('group["lr"] = rate', 'group["lr"] = rates[0]', "the rate"),
        (" + for_discriminator.param_groups", "", "The discriminator's first step is wrong"),
        (", betas=(0.5, 0.999)", "", "betas"),
        ("0.999", "0.9", "later ones"),
        ("term.item()", "term", "plain floats"),
        ("return history", "pass", "Now return"),
        ('terms["discriminator"]', 'losses_of(batch)["discriminator"]', "exactly once"),
    ],
    "ssim_map": [
        (" * 255", "", "to 255"),
        ("(2 * covariance", "(covariance", "values"),
        ("brightness * (", "(", "values"),
        (
            "local_mean(result * target) - mean_r * mean_t",
            "local_mean((result - mean_r) * (target - mean_t))",
            "values",
        ),
    ],
    "retrieval": [
        ("100 * ", "", "percentage"),
        ("argmax(1) == source", "T[source] > 0.5", "the nearest"),
        ("argmax", "argmin", "should give"),
        ("== source", "== 1", "should give"),
    ],
    "raters_needed": [
        ("np.ceil", "round", "not to the nearest"),
        ("(1 - correlation) * ", "", "independent"),
        ("2 * (1", "(1", "both scores"),
        ("- correlation)", "- correlation**2)", "should give"),
    ],
    "holm": [
        ("np.maximum.accumulate", "", "fall below"),
        ("[np.argsort(order)]", "", "in the order"),
        ("[np.argsort(order)]", "[order]", "values"),
        (".clip(max=1)", "", "values"),
        ("np.arange(len(p), 0, -1)", "len(p)", "Bonferroni"),
    ],
    "detector_score": [
        (" - cv2.GaussianBlur(grey, (0, 0), 1.2)", "", "the detail"),
        ("(detail**2).sum()", "(detail**2).sum() * detail.size", "coefficient"),
        ("(detail**2).sum()", "(detail**2).mean()", "ours gives"),
        ("return ", "return abs", "ours gives"),
    ],
    "any_false_alarm": [
        ("1 - norm.cdf(threshold) ** count", "norm.sf(threshold) * count", "do not add"),
        ("1 - ", "", "of none"),
        ("norm.cdf(threshold)", "(1 - 2 * norm.sf(threshold))", "Only a high"),
    ],
    "swap_despite_no_mark": [
        (" / (unmarked_swap + 1 - prior)", "", "Divide"),
        ("(1 - marked)", "marked", "should give"),
        ("1 - prior)", "prior)", "should give"),
    ],
    "MyAttention": [
        ("x + self.gain * read.mT.reshape(x.shape)", "read", "must keep it"),
        ("self.gain * ", "", "No gradient reaches gain"),
        (", batch_first=True", "", "raised"),
        ("return x +", "return x - x.mean(0) +", "rest of its batch"),
        ("return x +", "return x / x.std() +", "not finite"),
        ("(channels, num", "(64, num", "raised"),
    ],
    "seeds_needed": [
        ("2 * (", "(", "Both"),
        (" + 0.84", "", "half of the time"),
        ("np.ceil", "round", "not to the nearest"),
    ],
    "permutation_p": [
        ("abs", "", "other direction"),
        (">= observed - 1e-12", "> observed", "observed split"),
        (".mean() - ", ".sum() / 3 - ", "should give"),
        ("len(first)", "len(pooled) // 2", "should give"),
    ],
}


def solution_of(name):
    blocks = (block for path in NOTEBOOKS for block in solutions(path))
    return next(block for block in blocks if re.match(rf"(def|class) {name}\(", block))


def verdict_on(name, source):
    namespace = dict(NAMES)
    exec(source, namespace)
    return check(namespace[name])


@pytest.mark.parametrize("name", SLIPS)
def test_the_solution_passes_and_each_slip_is_told_what_is_wrong(name):
    source = solution_of(name)
    assert verdict_on(name, source)
    for old, new, told in SLIPS[name]:
        assert old in source
        verdict = verdict_on(name, source.replace(old, new)).text
        assert verdict.startswith(WRONG) and told in verdict.partition("Hint:")[0], f"{old} -> {new}: {verdict}"


def test_a_loop_may_clear_the_gradients_in_another_way():
    source = solution_of("training_loop").replace("for_generator.zero_grad()", "generator.zero_grad()")
    source = source.replace("        for_discriminator.zero_grad()\n", "")
    source = source.replace('terms["total"].backward()', 'terms["total"].backward(inputs=[*generator.parameters()])')
    source = source.replace("for_discriminator.step()", "for_discriminator.step(); discriminator.zero_grad()")
    assert verdict_on("training_loop", source)
