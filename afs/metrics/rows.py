"""The rows of the paper's Tables 3-6 as switches of the generator, with the figures that the paper gives for them."""

from dataclasses import dataclass, replace
from typing import Any

from afs.errors import AfsError
from afs.nets.config import AdaINConfig, GeneratorConfig, LossWeights, STAMConfig
from afs.parts import BUILT_IN, Parts
from afs.presets import LATENT_WEIGHT, PRESETS, Losses, MethodSettings, Preset, Schedule, with_teacher

# Small enough for a lesson. VGG and a recogniser would cost more than the generator, so those losses are off.
_SMALL = MethodSettings(
    GeneratorConfig(size=64, dim=16, max_width=64, latent=64),
    Losses(adversarial=0, perceptual=0, style=0, identity=0, gradient=1, structure=0.15),
    batch=4,
)
_TAUGHT = with_teacher(_SMALL, GeneratorConfig(size=64, dim=32, max_width=64, latent=64, fold=2))
CLASSROOM = Preset(
    replace(_TAUGHT, batch=8, muon=0.4), _SMALL, Schedule(steps=250, rate=2e-3), method="amazingfs", faces=200
)
BUDGETS = {"classroom": CLASSROOM, "paper": PRESETS["paper"].scheduled(steps=300_000)}  # section 4.2


@dataclass(frozen=True)
class Variant:
    """A model to train. `name` is the same wherever a table repeats it, so that it is trained once."""

    name: str
    stam: STAMConfig | None = STAMConfig()
    adain: AdaINConfig | None = AdaINConfig()
    segmenter: bool = True
    multi_scale: bool = True
    method: str = "amazingfs"  # or "guided"
    # None leaves each of the next four as the budget has it.
    gan: bool | None = None
    teacher: bool | None = None
    latent_loss: bool | None = None
    normalised: bool | None = None
    parts: Parts = BUILT_IN

    def preset(self, budget: Preset) -> Preset:
        """`budget` with this variant's method and switches."""
        if self.method not in budget.generators:
            raise AfsError(f"{self.name}: an ablation trains {' or '.join(budget.generators)}, not {self.method}")
        settings = budget.generators[self.method]
        normalise = bool(settings.generator.stam and settings.generator.stam.normalise)
        stam = self.stam and replace(self.stam, normalise=self.stam.normalise or normalise)
        generator = replace(settings.generator, stam=stam, adain=self.adain, multi_scale=self.multi_scale)
        losses = settings.losses
        if self.gan is not None:
            losses = replace(losses, adversarial=LossWeights().adversarial if self.gan else 0)
        if self.latent_loss is not None:
            losses = replace(losses, latent=LATENT_WEIGHT * self.latent_loss)
        switches: dict[str, Any] = {"teacher": self.teacher, "normalised": self.normalised}
        switches = {name: value for name, value in switches.items() if value is not None}
        changed: dict[str, Any] = {self.method: replace(settings, generator=generator, losses=losses, **switches)}
        return replace(budget, method=self.method, segmenter=self.segmenter, **changed)


@dataclass(frozen=True)
class Row:
    group: str
    variant: Variant
    published: tuple[float, ...] = ()  # the table's first measures, in the paper's units and on its data


@dataclass(frozen=True)
class Table:
    title: str
    measures: tuple[str, ...]
    rows: tuple[Row, ...]
    control: str  # the group that the others are tested against


def _width(expansion: float, name: str) -> Variant:
    return Variant(f"CAM+ at {name}", STAMConfig(expansion))


def _strategies(name: str, stam: bool = False, adain: bool = False, seg: bool = False, scales: bool = False) -> Variant:
    return Variant(name, STAMConfig() if stam else None, AdaINConfig() if adain else None, seg, scales)


def _additions(name: str, teacher: bool = True, latent_loss: bool = True, normalised: bool = True) -> Variant:
    return Variant(name, teacher=teacher, latent_loss=latent_loss, normalised=normalised)


FULL = Variant("full model")
NO_STAM = Variant("no STAM", stam=None)
NO_ADAIN = Variant("no AdaIN", adain=None)
# The figures are from Electronics 13(15), 2986 (2024).
TABLES = {
    "3": Table(
        "Table 3: the width of CAM+",
        ("ssim", "pose", "expression", "id"),
        (
            Row("A", _width(1 / 16, "C/16"), (0.74, 6.29, 28.15)),
            Row("B", _width(2, "2C"), (0.75, 5.26, 26.56)),
            Row("C", _width(3, "3C"), (0.79, 3.54, 24.78)),
            Row("D", FULL, (0.82, 2.35, 23.45)),
            Row("E", _width(5, "5C"), (0.81, 3.92, 25.29)),
            Row("F", _width(10, "10C"), (0.76, 4.18, 26.11)),
        ),
        "D",
    ),
    "4": Table(
        "Table 4: the parts of STAM",
        ("ssim", "pose", "expression", "id"),
        (
            Row("a", NO_STAM, (0.72, 7.99, 34.02)),
            Row("b", Variant("CAM+ alone", STAMConfig(spatial=False, recalibrate=False)), (0.74, 7.15, 32.21)),
            Row("c", Variant("SAM alone", STAMConfig(channel=False, recalibrate=False)), (0.74, 6.93, 33.99)),
            Row("d", Variant("cascade, no W", STAMConfig(parallel=False, recalibrate=False)), (0.75, 4.52, 29.54)),
            Row("e", Variant("parallel, no W", STAMConfig(recalibrate=False)), (0.78, 2.91, 24.18)),
            Row("f", Variant("cascade with W", STAMConfig(parallel=False)), (0.80, 3.54, 22.95)),
            Row("g", FULL, (0.82, 2.35, 23.45)),
        ),
        "g",
    ),
    "5": Table(
        "Table 5: the parts of AdaIN+",
        ("id", "pose", "expression"),
        (
            Row("1", NO_ADAIN, (82.18, 6.06, 30.26)),
            Row("2", Variant("plain AdaIN", adain=AdaINConfig(False, False, False)), (89.76, 5.12, 29.12)),
            Row("3", Variant("dynamic AdaIN", adain=AdaINConfig(True, False, False)), (92.54, 4.25, 27.54)),
            Row("4", Variant("unregularised AdaIN+", adain=AdaINConfig(True, True, False)), (94.08, 2.81, 24.66)),
            Row("5", FULL, (95.12, 2.35, 23.45)),
        ),
        "5",
    ),
    "6": Table(
        "Table 6: the four strategies",
        ("ssim", "id", "shape", "occluder_kept"),
        (
            Row("1", _strategies("none of the four"), (0.63, 75.26, 60.25)),
            Row("2", _strategies("only STAM", stam=True), (0.68, 78.26, 58.05)),
            Row("3", _strategies("only AdaIN+", adain=True), (0.71, 84.87, 54.82)),
            Row("4", _strategies("only AmazingSeg", seg=True), (0.69, 80.03, 56.31)),
            Row("5", _strategies("only multi-scale", scales=True), (0.66, 76.26, 56.28)),
            Row("6", Variant("no AmazingSeg", segmenter=False), (0.72, 86.19, 50.28)),
            Row("7", NO_ADAIN, (0.76, 82.18, 46.25)),
            Row("8", NO_STAM, (0.72, 89.92, 47.29)),
            Row("9", FULL, (0.82, 95.12, 44.61)),
        ),
        "9",
    ),
    "gan": Table(
        "The GAN (section 5.3.6), and our guide",
        ("ssim", "id", "pose", "expression", "mouth_gain"),
        (
            Row("i", Variant("without GAN", gan=False)),
            Row("ii", Variant("with GAN", gan=True)),
            Row("iii", Variant("guide, without GAN", method="guided", gan=False)),
            Row("iv", Variant("guide, with GAN", method="guided", gan=True)),
        ),
        "i",
    ),
    "teacher": Table(
        "Our additions to the training",
        ("id", "expression", "mouth_r", "mouth_gain"),
        (
            Row("I", _additions("all three")),
            Row("II", _additions("no teacher", teacher=False)),
            Row("III", _additions("no latent loss", latent_loss=False)),
            Row("IV", _additions("plain crops", normalised=False)),
        ),
        "I",
    ),
    "parts": Table(
        "STAM and AdaIN+, each taken away",
        ("id", "id_target", "pose", "expression", "ssim"),
        (Row("1", FULL), Row("2", NO_STAM), Row("3", NO_ADAIN)),
        "1",
    ),
}
BUILT_IN_VARIANTS = tuple(row.variant for table in TABLES.values() for row in table.rows)


def own_table(title: str, *variants: Variant) -> Table:
    """A table that tests your own `variants` against the full model."""
    rows = tuple(Row(str(number), variant) for number, variant in enumerate((FULL, *variants), 1))
    return Table(title, ("ssim", "id", "pose", "expression", "mouth_gain"), rows, control="1")


def find_table(table: str | Table) -> Table:
    """The table with this key in `TABLES`, or `table` itself."""
    if isinstance(table, Table):
        return table
    if table not in TABLES:
        raise AfsError(f"{table}: no such table; choose from {', '.join(TABLES)}")
    return TABLES[table]


def run_name(variant: Variant, budget: Preset) -> str:
    """The name of a variant's runs. Our own rows share runs where they are the same model; any other has its own."""
    if variant in BUILT_IN_VARIANTS:
        return next(other.name for other in BUILT_IN_VARIANTS if other.preset(budget) == variant.preset(budget))
    if any(variant.name == other.name for other in BUILT_IN_VARIANTS):
        raise AfsError(f"{variant.name}: a built-in row has this name; give your variant another")
    return variant.name
