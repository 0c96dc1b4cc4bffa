"""Every measure: its unit, which direction is better, and how a clip's figure comes from the frames' readings."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit  # quantiles of Student's t; scipy.stats takes a second to import

from afs.metrics.comparison import Estimate

STILL = 0.3  # % of the eye span: an opening that varies less is only landmark noise
FLICKER_FLOOR = 0.1  # grey levels added to both sides of the flicker ratio, so that it never divides by zero
STRETCH_SECONDS = 2.0  # stretches this long are nearly independent
SHORTEST = 1.5  # seconds of footage below which it is only halved
GLANCE = 0.25  # seconds between frames that count as separate trials in a share of frames
STRETCHES = (4, 10)  # fewest and most
LONGEST_LAG = 0.5  # seconds


def correlation(result: np.ndarray, original: np.ndarray) -> float:
    """Pearson's r of two series (N,), or 0 if either never moves."""
    return float(np.corrcoef(result, original)[0, 1]) if min(result.std(), original.std()) > 1e-9 else 0.0


def gain(result: np.ndarray, original: np.ndarray) -> float:
    """The ratio of the standard deviations of two series (N,)."""
    return float(result.std() / max(original.std(), 1e-3))


def share(part: np.ndarray, whole: np.ndarray) -> float:
    """The sum of `part` as a percentage of the sum of `whole`, or NaN if that is 0."""
    return float(100 * part.sum() / whole.sum()) if whole.any() else math.nan


def ratio(result: np.ndarray, original: np.ndarray) -> float:
    """The ratio of the means of two series (N,) in grey levels."""
    return float((result.mean() + FLICKER_FLOOR) / (original.mean() + FLICKER_FLOOR))


@dataclass(frozen=True)
class Measure:
    """How one measure is computed and shown."""

    title: str
    unit: str
    best: str  # "↑", "↓", or "≈1"
    meaning: str
    limits: tuple[float, float] = (0, math.inf)
    digits: int = 2
    statistic: Callable[..., float] = np.mean
    readings: tuple[str, ...] = ()  # the columns that `statistic` takes, if not the one of the measure's own name

    @property
    def heading(self) -> str:
        """The title, with the sign of the better direction."""
        return f"{self.title} {self.best}"

    def merit(self, value: float) -> float:
        """A number that is higher for the better of two values."""
        return {"↑": value, "↓": -value}.get(self.best, -abs(value - 1))


SIGNED = (-1, 1)
PERCENT = (0, 100)
SPAN = "% of eye span"
FRAMES = "% of frames"
IDENTITY = ("id", "retrieval", "id_target")  # the measures that need a recogniser
MOUTH = ("mouth", "mouth_before")
EYES = ("eyes", "eyes_before")
MEASURES = {
    "ssim": Measure("SSIM", "index", "↑", "Structural similarity to the original, within the face.", SIGNED, 3),
    "id": Measure("ID", "cosine", "↑", "Embedding similarity to the source person.", SIGNED, 3),
    "retrieval": Measure("Retrieval", FRAMES, "↑", "The source is the nearest person of all.", PERCENT, 0),
    "pose": Measure("Pose", "degrees", "↓", "The rotation between the original's head and the result's, by PnP."),
    "expression": Measure("Expression", SPAN, "↓", "How far the 51 landmarks of brows, eyes, nose and mouth moved."),
    "shape": Measure("Shape", SPAN, "↓", "How far the 17 landmarks of the jaw line moved."),
    "id_target": Measure("ID leak", "cosine", "↓", "Embedding similarity to the person replaced.", SIGNED, 3),
    "lpips": Measure("LPIPS", "distance", "↓", "Perceptual distance from the original, by VGG16.", digits=3),
    "mouth_r": Measure(
        "Mouth", "r", "↑", "The mouth opens when the original's does.", SIGNED, statistic=correlation, readings=MOUTH
    ),
    "mouth_gain": Measure(
        "Mouth gain", "ratio", "≈1", "Mouth movement, relative to the original's.", statistic=gain, readings=MOUTH
    ),
    "blink_r": Measure(
        "Blink", "r", "↑", "The eyes close when the original's do.", SIGNED, statistic=correlation, readings=EYES
    ),
    "flicker": Measure(
        "Flicker",
        "ratio",
        "≈1",
        "How unevenly the face's pixels change, relative to the original's. A frozen face is near 0.",
        statistic=ratio,
        readings=("jolt", "jolt_before"),
    ),
    "occluder_kept": Measure(
        "Occluder kept",
        "% of pixels",
        "↑",
        "What covers the face is unchanged.",
        PERCENT,
        1,
        statistic=share,
        readings=("kept", "covered"),
    ),
    "face_found": Measure("Face found", FRAMES, "↑", "The result still shows a face.", PERCENT, 0),
}


def estimate(measure: Measure, times: np.ndarray, *columns: np.ndarray) -> Estimate | None:
    """The measure with its 95% interval, or None if these frames do not define it.

    Neighbouring frames are nearly copies, so they are not counted as samples. The clip is cut into a few stretches,
    and the jackknife leaves out one whole stretch at a time (Künsch 1989).
    """
    if not len(times) or (measure.readings in (MOUTH, EYES) and not _moves(columns[1])):
        return None
    if not math.isfinite(value := float(measure.statistic(*columns))):
        return None
    if len(times) == 1:
        return Estimate(mean=value)
    seconds = times[-1] - times[0]
    count = min(len(times), 2 if seconds < SHORTEST else int(np.clip(seconds // STRETCH_SECONDS, *STRETCHES)))
    stretches = np.array_split(np.arange(len(times)), count)
    partial = np.array([measure.statistic(*(np.delete(c, stretch) for c in columns)) for stretch in stretches])
    spread = stdtrit(count - 1, 0.975) * math.sqrt(count - 1) * np.array([-1, 1])
    if measure.statistic is correlation:  # on Fisher's z, since r is skewed near 1
        z = np.arctanh(np.clip([value, *partial], -0.9999, 0.9999))
        ends = np.tanh(z[0] + spread * z[1:].std())
    else:
        ends = value + spread * partial.std()
    if measure.unit == FRAMES:  # the stretches may all agree by luck, which Wilson's interval allows for
        ends = np.r_[ends, _wilson(value, min(len(times), 1 + seconds / GLANCE))]
    return _within_limits(measure, value, ends)


def _moves(opening: np.ndarray) -> bool:
    return len(opening) > 3 and opening.std() >= STILL


def _wilson(percent: float, trials: float) -> np.ndarray:
    """Wilson's 95% interval for a percentage of `trials`."""
    p = percent / 100
    k = 1.96**2 / trials
    return 100 * (p + k / 2 + np.array([-1, 1]) * math.sqrt(k * p * (1 - p) + k**2 / 4)) / (1 + k)


def _within_limits(measure: Measure, value: float, ends: np.ndarray) -> Estimate:
    low, high = np.clip([min(value, *ends), max(value, *ends)], *measure.limits)
    return Estimate(mean=value, ci95=(low, high))


def summarise(readings: pd.DataFrame) -> dict[str, Estimate]:
    """Every measure that is defined by `readings`, a table with one row for each frame, by the measure's name."""
    estimates = {}
    for name, measure in MEASURES.items():
        rows = readings.reindex(columns=["time", *(measure.readings or [name])]).dropna()
        if found := estimate(measure, *rows.to_numpy(float).T):
            estimates[name] = found
    return estimates


def pooled(clips: Sequence[Mapping[str, Estimate]]) -> dict[str, Estimate]:
    """Each measure's mean over the clips that define it, from what `summarise` gives for each.

    The interval is Student's over the clips. A few clips may agree by luck, so it is never narrower than their own
    intervals imply.
    """
    estimates = {}
    for name, measure in MEASURES.items():
        values = [clip[name] for clip in clips if name in clip]
        if len(values) == 1:
            estimates[name] = values[0]
        elif values:
            means = np.array([value.mean for value in values])
            between = stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / math.sqrt(len(means))
            own = np.array([value.ci95 or (value.mean, value.mean) for value in values]) - means[:, None]
            within = np.linalg.norm(own, axis=0) / len(means)
            ends = means.mean() + np.maximum(between, within) * [-1, 1]
            if measure.unit == FRAMES and not any(value.ci95 for value in values):  # each photo is one trial
                ends = _wilson(means.mean(), len(means))
            estimates[name] = _within_limits(measure, means.mean(), ends)
    return estimates


def best_of(measure: Measure, values: Mapping[str, Estimate]) -> str | None:
    """The method whose whole interval is better than all of every other's, or None."""
    merits = {}
    for name, value in values.items():
        if not value.ci95:
            return None
        low, high = value.ci95
        merits[name] = [measure.merit(x) for x in (low, high, min(max(1, low), high))]  # "≈1" may be best inside
    leader = max(merits, key=lambda name: min(merits[name]))
    return leader if all(min(merits[leader]) > max(merits[name]) for name in merits.keys() - {leader}) else None


def lag(readings: pd.DataFrame) -> int:
    """By how many frames the result's mouth trails the original's, or 0 if no shift fits clearly better."""
    mouths = readings.reindex(columns=list(MOUTH))
    if len(mouths.dropna()) < 20 or not _moves(mouths["mouth_before"].dropna().to_numpy()):
        return 0
    longest = min(round(LONGEST_LAG / readings["time"].diff().median()), len(mouths) // 4)

    def fit(shift: int) -> float:
        pairs = mouths.assign(mouth=mouths["mouth"].shift(-shift)).dropna()
        return correlation(*pairs.to_numpy().T)

    best = max(range(-longest, longest + 1), key=fit)
    return best if fit(best) > max(0.7, fit(0) + 0.1) else 0
