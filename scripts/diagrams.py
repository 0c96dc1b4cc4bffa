"""Draw the diagrams in assets/: `python -m scripts.diagrams`. Shapes and weights are read from the networks."""

from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torch import nn

from afs.nets.adain import SCALES
from afs.nets.config import GeneratorConfig, LossWeights, STAMConfig
from afs.nets.discriminator import discriminator
from afs.nets.generator import Generator
from afs.nets.segmenter import LAMBDAS, AmazingSeg, SegmenterConfig
from afs.training.swap_examples import PAIR_KINDS
from scripts.canvas import KINDS, Canvas

ASSETS = Path(__file__).resolve().parents[1] / "assets"
CONFIG = GeneratorConfig()
PICTURE = torch.empty(1, 3, CONFIG.size, CONFIG.size, device="meta")
GREEN = KINDS["identity"][1]


def shapes(layers: Iterable[nn.Module], run: Callable[[], object]) -> list[str]:
    """The shape of each layer's output during `run`, as "C × side²"."""
    seen: dict[nn.Module, str] = {}
    layers = list(layers)
    for layer in layers:
        layer.register_forward_hook(lambda at, _, out: seen.update({at: f"{out.shape[1]} × {out.shape[2]}²"}))
    run()
    return [seen[layer] for layer in layers]


def overview() -> Canvas:
    """The pipeline as a strip, for the README."""
    c = Canvas("The stages of a swap", height=130)
    stages = ["Track\nthe target's face", "Mask\nwhat covers it", "Draw\nthe source's face", "Blend\nbehind the hand"]
    boxes = [c.box(250 + 196 * i, 65, 166, text) for i, text in enumerate(stages)]
    boxes.append(c.box(1034, 65, 166, "Mark\nit as a swap", "ours"))
    c.chain(c.face(78, 65, "target", side=100, hand=True), *boxes, c.face(1204, 65, "target", "source", 100, hand=True))
    return c


def pipeline() -> Canvas:
    c = Canvas("One frame of a swap")
    frame = c.face(90, 350, "target", side=110, hand=True)
    find = c.box(245, 350, 130, "Find\nthe face's\nlandmarks")
    align = c.box(400, 350, 120, "Align\nto a square\ncrop")
    draw = c.box(575, 350, 150, "Generator\ndraws the\nnew face")
    light = c.box(745, 350, 130, "Relight\nwith the\nframe's light", "ours")
    blend = c.box(897, 350, 114, "Blend\nunder the\nmask")
    mark = c.box(1044, 350, 120, "Mark\nas a face\nswap", "ours")
    c.chain(frame, find, align, draw, light, blend, mark, c.face(1190, 350, "target", "source", 110, hand=True))
    c.text(90, 252, "The target's\nframe")
    c.text(1190, 275, "The swap")
    c.chain(c.face(575, 170, "source", side=110), draw, ink=GREEN)
    c.text(505, 158, "A portrait of\nthe source", anchor="end")
    c.text(587, 262, "identity", anchor="start", ink=GREEN)
    c.note(
        760,
        135,
        "The generator takes the pose and the expression\nfrom the crop, and the identity from the portrait.",
        "start",
    )
    c.note(760, 195, "Our methods *warp* and *guided* replace it,\nand share every other stage.", "start")
    segment = c.box(575, 500, 150, "AmazingSeg\nfinds the\nvisible face")
    mask = c.mask(745, 500, 90)
    c.arrow(align.bottom, (400, 500), segment.left)
    c.chain(segment, mask)
    c.arrow(mask.right, (875, 500), (875, blend.bottom[1]))
    c.text(745, 565, "mask")
    c.arrow(frame.bottom, (90, 625), (920, 625), (920, blend.bottom[1]))
    c.note(105, 607, "Outside the mask the frame stays, and so does the hand.", "start")
    c.note(1240, 690, "A face's colour stands for its identity. A real swap keeps the target's skin tone.", "end")
    return c


def generator() -> Canvas:
    network = Generator(CONFIG)
    layers = [*network.encoder.blocks, network.inter.expand, network.inter.upscale, *network.stages]
    found = shapes(layers, lambda: network(PICTURE, network.identity(PICTURE)))
    columns = [290, 490, 690, 890]
    c = Canvas("The generator (section 3.1)")
    c.note(1240, 48, "Each box gives its output: channels × side²", "end")
    c.text(210, 98, "Encoder", anchor="start", bold=True)
    c.text(210, 223, "The same encoder, on a portrait", anchor="start", bold=True, ink=GREEN)
    encoder = [c.box(x, 150, 160, f"Conv2DBlock\n{shape}") for x, shape in zip(columns, found, strict=False)]
    again = [c.box(x, 275, 160, f"Conv2DBlock\n{shape}", "identity") for x, shape in zip(columns, found, strict=False)]
    c.chain(c.face(120, 150, "target"), *encoder)
    c.chain(c.face(120, 275, "source"), *again, ink=GREEN)
    c.panel(1015, 76, 1250, 462, "Inter")
    inter = [
        c.box(1132, 150, 195, "Flatten, linear"),
        c.box(1132, 227, 195, f"latent *z*: {CONFIG.latent}", "data"),
        c.box(1132, 315, 195, f"Linear, reshape\n{found[4]}"),
        c.box(1132, 415, 195, f"UpscaleBlock\n{found[5]}"),
    ]
    stages = [c.box(x, 415, 160, f"Stage {i + 1}\n{found[6 + i]}") for i, x in enumerate(reversed(columns))]
    c.chain(encoder[-1], *inter, *stages)
    c.text(195, 415, "Decoder", anchor="end", bold=True)
    for block, stage in zip(again, reversed(stages), strict=True):
        c.chain(block, stage, ink=GREEN)
        c.text(block.x + 10, 342, "*y*", 20, "start", ink=GREEN)
    outputs = [c.box(s.x, 515, 160, f"To RGB\n3 × {size}²") for s, size in zip(stages, CONFIG.sizes, strict=True)]
    sums = [c.operator(x, 600, "+") for x in columns[2::-1]]
    for stage, output in zip(stages, outputs, strict=True):
        c.chain(stage, output)
    for output, total in zip(outputs[1:], sums, strict=True):
        c.chain(output, total)
        c.note(total.x + 105, 618, "enlarge ×2")
    c.arrow(outputs[0].bottom, (890, 600), sums[0].right)
    c.chain(*sums, c.face(120, 600, "target", "source"))
    for y, name in ((150, "T"), (275, "S"), (600, "R")):
        c.text(52, y, f"*I*_{{{name}}}", 22)
    c.note(120, 93, f"3 × {CONFIG.size}²")
    c.text(1030, 497, "Each stage:", anchor="start", bold=True)
    c.text(
        1030, 523, "1. STAM\n2. AdaIN+, with *y*\n3. UpscaleDNY, ×2\n4. ResidualBlock\n5. CSPNetBlock", anchor="start"
    )
    c.note(1240, 690, f"Our reading: *d* = {CONFIG.dim}, the length of *z*, where *y* comes from, and the sum.", "end")
    return c


def discriminators() -> Canvas:
    c = Canvas("One discriminator for each size (section 3.1)")
    c.text(85, 105, "drawn", bold=True)
    c.text(215, 105, "real", bold=True)
    c.text(650, 105, "Convolution with stride 2, then LeakyReLU: channels × side²", bold=True)
    for row, size in enumerate(CONFIG.sizes):
        y = 185 + 125 * row
        network = discriminator(size, CONFIG.dim // 2)
        picture = torch.empty(1, 3, size, size)
        found = shapes(network[:-2], lambda network=network, picture=picture: network(picture))
        side = 44 + 16 * row
        c.face(85, y, "target", "source", side)
        c.text(150, y, "or")
        real = c.face(215, y, "source", side=side)
        c.note(150, y + side / 2 + 14, f"3 × {size}²")
        blocks = [c.box(345 + 126 * i, y, 104, "", height=side) for i in range(6 - len(found), 6)]
        for block, shape in zip(blocks, found, strict=True):
            c.text(block.x, y, shape, 17)
        c.chain(real, *blocks, c.box(1095, y, 92, "Linear"), c.box(1208, y, 84, "logit", "data"))
    c.note(1240, 668, "*D* = sigmoid(logit), the probability that the picture is real. No weights are shared.", "end")
    c.note(1240, 690, "Our reading: the number of layers, and their widths.", "end")
    return c


def stam() -> Canvas:
    c = Canvas("STAM, the Source-Target Attention Mechanism (Eq. 1–3)")
    features = c.box(95, 355, 120, "*F*\n*C* × *H* × *W*", "data")
    c.panel(190, 90, 850, 310, "CAM+: which channels (Eq. 2)")
    c.panel(190, 400, 850, 620, "SAM: which positions (Eq. 3)")
    channel_sum = c.operator(620, 215, "+")
    for y, name, end in ((170, "Mean", channel_sum.top), (260, "Maximum", channel_sum.bottom)):
        pool = c.box(305, y, 160, f"{name}\nover positions")
        perceptron = c.box(505, y, 160, "Shared MLP\n*C* → *rC* → *C*")
        c.arrow((172, 355), (172, y), pool.left)
        c.chain(pool, perceptron)
        c.arrow(perceptron.right, (620, y), end)
    channel = c.box(755, 215, 150, "sigmoid\n*M*_{c}: *C* × 1 × 1")
    c.chain(channel_sum, channel)
    convolution = c.box(530, 525, 190, "Conv 7×7\nof the two maps", height=140)
    for y, name in ((480, "Mean"), (570, "Maximum")):
        pool = c.box(305, y, 160, f"{name}\nover channels")
        c.arrow((172, 355), (172, y), pool.left)
        c.arrow(pool.right, (convolution.left[0], y))
    spatial = c.box(755, 525, 150, "sigmoid\n*M*_{s}: 1 × *H* × *W*")
    c.chain(convolution, spatial)
    total = c.operator(965, 355, "+")
    c.line(features.right, (895, 355))
    for gate, end in ((channel, total.top), (spatial, total.bottom)):
        product = c.operator(895, gate.y, "×")
        c.chain(gate, product)
        c.arrow((895, 355), product.bottom if gate is channel else product.top)
        c.arrow(product.right, (965, gate.y), end)
    last = c.operator(1195, 355, "×")
    c.chain(
        total,
        c.box(1080, 355, 130, "*W*_{r}\nconv 1×1,\nsigmoid"),
        last,
        c.box(1195, 215, 120, "*F*_{1}\n*C* × *H* × *W*", "data"),
    )
    c.note(1080, 420, "recalibration")
    c.arrow(features.bottom, (95, 648), (1195, 648), last.bottom)
    c.note(
        1240,
        690,
        f"*r* = {STAMConfig().expansion}. Our reading: a ReLU inside the MLP, and the layers of *W*_{{r}}.",
        "end",
    )
    return c


def adain() -> Canvas:
    c = Canvas("AdaIN and AdaIN+ (Eq. 4–7)")
    c.panel(30, 80, 1250, 290, "AdaIN: each channel of *x* takes the mean and the deviation of *y* (Eq. 4)")
    scale = c.operator(690, 160, "×")
    shift = c.operator(850, 160, "+")
    normalise = c.box(430, 160, 250, "(*x* − *μ*(*x*)) / *σ*(*x*)")
    c.chain(
        c.box(130, 160, 150, "content *x*", "data"),
        normalise,
        scale,
        shift,
        c.box(1090, 160, 200, "AdaIN(*x*, *y*)", "data"),
    )
    statistics = c.box(430, 245, 250, "Statistics\nover all positions")
    c.chain(c.box(130, 245, 150, "identity *y*", "data"), statistics, ink=GREEN)
    for operator, name in ((scale, "*σ*(*y*)"), (shift, "*μ*(*y*)")):
        c.arrow(statistics.right, (operator.x, 245), operator.bottom, ink=GREEN)
        c.text(operator.x + 10, 215, name, anchor="start", ink=GREEN)
    c.note(950, 225, "No position of *y* gets through:\nonly two numbers a channel.", "start")
    c.panel(30, 305, 1250, 665, f"AdaIN+: a learnt network on *y* (Eq. 5), at {SCALES} weighted scales (Eq. 6 and 7)")
    pairs = [c.box(490 + 215 * i, 395, 120, f"*x*_{{{i + 1}}},  *y*_{{{i + 1}}}", "data", 80) for i in range(SCALES)]
    c.chain(*pairs)
    c.arrow(c.box(110, 372, 110, "*x*", "data").right, (pairs[0].left[0], 372))
    learnt = c.box(285, 450, 160, "*f*\ntwo 1×1 convs")
    c.chain(c.box(110, 450, 110, "*y*", "data"), learnt, ink=GREEN)
    c.arrow(learnt.right, (392, 450), (392, 418), (pairs[0].left[0], 418), ink=GREEN)
    sums = [c.operator(pair.x, 620, "+") for pair in pairs[-2::-1]]
    for i, pair in enumerate(pairs):
        product = c.operator(pair.x, 558, "×")
        c.chain(pair, c.box(pair.x, 488, 120, "AdaIN"), product)
        c.text(pair.x + 26, 556, f"*α*_{{{i + 1}}}", 20, "start")
        if pair is pairs[-1]:
            c.arrow(product.bottom, (pair.x, 620), sums[0].right)
        else:
            c.chain(product, sums[-1 - i])
            c.note(pair.x + 105, 378, "halve")
            c.note(pair.x + 112, 638, "enlarge ×2")
    c.chain(*sums, c.box(200, 620, 220, "AdaIN+(*x*, *y*)", "data"))
    c.note(1240, 690, "Our reading: the layers of *f*, and *α* = softmax(*ω*) with an entropy penalty.", "end")
    return c


def unet() -> Canvas:
    config = SegmenterConfig()
    network = AmazingSeg(config).eval()
    found = shapes([*network.encoder, *reversed(network.decoder)], lambda: network(PICTURE))
    depth = len(config.widths)
    c = Canvas("AmazingSeg, a U-Net (section 3.4)")
    c.note(1240, 48, "Each box gives its output: channels × side²", "end")
    encoder = [
        c.box(250 + 60 * i, 140 + 112 * i, 140, f"{count} × conv\n{found[i]}") for i, count in enumerate(config.depths)
    ]
    c.chain(c.face(85, 140, "target", hand=True), encoder[0])
    c.note(85, 200, f"3 × {CONFIG.size}²")
    below = encoder[-1]
    for i in reversed(range(depth - 1)):
        block = encoder[i]
        c.arrow((block.x + 30, block.bottom[1]), (block.x + 30, encoder[i + 1].top[1]))
        c.note(block.x + 18, block.y + 55, "pool", "end")
        total = c.operator(830 - 60 * i + 25, block.y, "+")
        c.chain(block, total)
        c.note((block.right[0] + total.x) / 2 - 8, block.y - 16, "skip")
        if below is encoder[-1]:
            c.arrow(below.right, (total.x, below.y), total.bottom)
        else:
            c.arrow((total.x, below.top[1]), total.bottom)
        c.note(total.x + 12, block.y + 57, "conv 1×1, enlarge ×2", "start")
        below = c.box(total.x + 115, block.y, 140, f"conv\n{found[depth + i]}")
        c.chain(total, below)
    c.chain(below, c.box(1105, 140, 90, "conv,\nsigmoid"), c.mask(1215, 140))
    c.note(1215, 200, f"1 × {CONFIG.size}²")
    c.note(40, 520, "Each conv in a box is 3×3.\nAll but the last have batch\nnormalisation and a ReLU.", "start")
    names = {"cross_entropy": "CE", "dice": "Dice", "boundary": "boundary"}
    terms = " + ".join(f"{weight} *L*_{{{names[name]}}}" for name, weight in LAMBDAS.items())
    c.box(1065, 600, 360, f"Against the true mask (Eq. 17)\n{terms}", "loss")
    c.note(1240, 668, "Our reading: the widths are VGG11's, and the skips are added.", "end")
    c.note(1240, 690, "The network that we ship is narrower, and also sees the landmarks.", "end")
    return c


def losses() -> Canvas:
    weights = LossWeights()
    c = Canvas("Which pictures go into which loss (Eq. 8–13)")
    c.panel(30, 76, 1250, 370, "One person: the right answer is the input")
    c.panel(30, 382, 1250, 668, "Two people: there is no right answer")
    results = []
    for y, person in ((165, "target"), (470, "source")):
        draw = c.box(255, y, 140, "Generator")
        results.append(c.face(420, y, "target", person))
        c.chain(c.face(105, y, "target"), draw, results[-1])
        portrait = c.face(255, y + 135, person)
        c.chain(portrait, draw, ink=GREEN)
        c.text(265, y + 60, "*y*", 20, "start", ink=GREEN)
        c.text(105, y + 60, "*I*_{T}", 20)
        c.text(420, y + 60, "*I*_{R}", 20)
        c.text(200, y + 124, f"a portrait of\nthe {person}", anchor="end")
    truth = c.face(1165, 165, "target")
    c.text(1165, 225, "*I*_{T}", 20)
    compared = [
        f"Reconstruction, *L*_{{rec}} (Eq. 8)\nthe pixels; weight {weights.reconstruction:g}",
        f"Perceptual, *L*_{{per}} (Eq. 10)\nVGG's feature maps; weight {weights.perceptual:g}",
        f"Style, *L*_{{style}} (Eq. 11)\ntheir Gram matrices; weight {weights.style:g}",
    ]
    for row, text in enumerate(compared):
        loss = c.box(800, 165 + 79 * row, 400, text, "loss")
        c.arrow(results[0].right, (530, 165), (530, loss.y), loss.left)
        c.arrow(truth.left, (1065, 165), (1065, loss.y), loss.right)
    adversarial = c.box(
        1040, 470, 360, f"Adversarial, *L*_{{adv}} (Eq. 9)\ndoes it look real? weight {weights.adversarial:g}", "loss"
    )
    c.chain(results[1], c.box(690, 470, 200, "Discriminators"), adversarial)
    identity = c.box(
        1040,
        585,
        360,
        f"Identity, *L*_{{id}} (Eq. 12)\n1 − cos(*v*_{{R}}, *v*_{{S}}); weight {weights.identity:g}",
        "loss",
        90,
    )
    recogniser = c.box(690, 585, 200, "Recogniser\npretrained, frozen", height=90)
    c.arrow((530, 470), (530, 565), (recogniser.left[0], 565))
    c.arrow(portrait.right, (recogniser.left[0], 605), ink=GREEN)
    c.text(420, 625, "*I*_{S}", 20, ink=GREEN)
    c.chain(recogniser, identity)
    c.note(1240, 690, "Eq. 13 is the weighted sum. Our reading: which loss gets which pair.", "end")
    return c


def teacher() -> Canvas:
    c = Canvas("The teacher: our warp gives a swap a right answer")
    frame = c.face(110, 260, "target", side=100)
    c.text(110, 330, "a real frame, *I*_{T}")
    source = c.face(450, 260, "source", side=76)
    c.text(500, 260, "the source, *I*_{S}", anchor="start")
    warp = c.box(450, 135, 330, "Warp\nthe source's texture on *I*_{T}'s mesh", "ours")
    draw = c.box(450, 385, 330, "Generator\nthe student, used alone in a swap")
    loss = c.box(1085, 260, 290, "Eq. 8, and our losses\non gradients and SSIM", "loss")
    for maker, name, end in ((warp, "the truth, *I**", loss.top), (draw, "the result, *I*_{R}", loss.bottom)):
        made = c.face(770, maker.y, "target", "source", 100)
        c.arrow(frame.right, (225, 260), (225, maker.y), maker.left)
        c.chain(source, maker, ink=GREEN)
        c.chain(maker, made)
        c.arrow(made.right, (loss.x, maker.y), end)
        c.text(835, maker.y - 18, name, anchor="start")
    c.text(460, 322, "*y*", 20, "start", ink=GREEN)
    shares = PAIR_KINDS[:, 3]
    c.panel(30, 455, 1250, 665, f"Of every {shares.sum()} examples")
    people = ("source", "target")
    names = ("a swap", "a swap back to a real frame", "no swap")
    for column, ((owner, warped_input, warped_truth, share), name) in enumerate(zip(PAIR_KINDS, names, strict=True)):
        x = 125 + 405 * column
        wanted = people[owner ^ warped_truth]
        c.text(x + 110, 515, f"{share}: {name}", bold=True)
        c.face(x, 578, people[owner], people[owner ^ warped_input], 76)
        c.chain(c.face(x + 95, 578, wanted, side=76), c.face(x + 230, 578, people[owner], wanted, 76))
        c.note(x, 636, "warped" if warped_input else "real")
        c.note(x + 95, 636, "portrait")
        c.note(x + 230, 636, "warped truth" if warped_truth else "real truth")
    c.note(1240, 690, "The paper has no teacher: its swaps learn from Eq. 9 and 12 alone.", "end")
    return c


def draw_all() -> dict[str, str]:
    """Each file's name and text."""
    with torch.device("meta"):  # shapes without weights
        drawers = (overview, pipeline, generator, discriminators, stam, adain, unet, losses, teacher)
        return {f"{draw.__name__}.svg": draw().svg() for draw in drawers}


if __name__ == "__main__":
    for name, text in draw_all().items():
        (ASSETS / name).write_text(text, encoding="utf-8", newline="\n")
