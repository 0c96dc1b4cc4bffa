"""Looks for the two machine-readable marks in any clip or photo."""

import math
from dataclasses import dataclass
from itertools import chain, islice

from afs.consent import Consent
from afs.media import manifest, watermark
from afs.media.reader import DEFAULT_LIMITS, Limits, Media, MediaInput, open_media

WINDOW = 25  # frames that are averaged
WINDOWS = 12  # parts of a long clip that are scored separately, so that a partly swapped clip is detected


@dataclass(frozen=True)
class Marks:
    """What was found. `consent` and `signer` come from a valid manifest; anyone can sign under any name."""

    watermark: bool
    c2pa: manifest.State
    consent: Consent | None
    signer: str | None
    watermark_score: float

    def describe(self) -> str:
        """The findings as a few lines of plain text."""
        lines = [f"Watermark: {'found' if self.watermark else 'not found'}", f"C2PA manifest: {self.c2pa}"]
        if self.signer:
            lines.append(f"Signer, by their own account: {self.signer!r}")
        if self.consent:
            lines.append(f"Consent, as stated: {self.consent.statement!r} on {self.consent.date!r}")
        if not self.watermark and not self.consent:
            lines.append("No mark of afs was found. That does not show that the file is genuine.")
        return "\n".join(lines)


def verify(path: MediaInput, limits: Limits = DEFAULT_LIMITS) -> Marks:
    """Look for the watermark and the manifest. A picture in memory is only pixels, so it has no manifest."""
    media = open_media(path, limits)
    score = watermark_score(media)
    found = manifest.Manifest("absent") if media.in_memory else manifest.read(media.path)
    return Marks(score >= watermark.THRESHOLD, found.state, found.consent, found.signer, round(score, 1))


def watermark_score(media: Media) -> float:
    """The score of the first part of the clip that holds the watermark, or else the best of all."""
    step = max(math.ceil((media.frame_count or 1) / (WINDOW * WINDOWS)), round(media.rate / 8), 1)
    pictures = (frame.rgb() for frame in media.frames(step))
    best = 0.0
    for first in pictures:
        best = max(best, watermark.score(chain([first], islice(pictures, WINDOW - 1))))
        if best >= watermark.THRESHOLD:
            break
    return best
