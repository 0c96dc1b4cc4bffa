"""Training and scoring on a user's folders of AST labels: what `afs seg train` and `afs seg eval` do."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from afs.annotate.labels import Warn, files_in, read_labels
from afs.consent import require_consent
from afs.errors import AfsError
from afs.segment.evaluate import cross_validate, score, summarise
from afs.segment.examples import Example, labelled_examples
from afs.segment.occlude import Occluders, read_cutout
from afs.segment.segmenter import Segmenter
from afs.segment.train import SegmenterPreset, train


def read_examples(folders: Sequence[Path], warn: Warn) -> list[Example]:
    examples, errors = labelled_examples(read_labels(folders, warn))
    for error in errors:
        warn(error)
    if not examples:
        raise AfsError(f"{', '.join(map(str, folders))}: no label has a face that can be used")
    return examples


def occluders_for(recipe: SegmenterPreset, cutouts: Path | None = None) -> Occluders:
    """Drawn occluders, more of them for a longer training, and as many again of the PNGs in `cutouts`."""
    things = [read_cutout(path) for path in files_in(cutouts, {".png"})] if cutouts else []
    if cutouts and not things:
        raise AfsError(f"{cutouts}: it holds no PNG cut-outs")
    steps = recipe.schedule.steps or 20 * (recipe.schedule.seconds or 0)
    bank = Occluders.draw(int(min(2400, 12 + steps / 4)))
    bank.things += things * (1 + len(bank.things) // max(1, len(things)))
    return bank


def train_folders(
    folders: Sequence[Path],
    out: Path,
    recipe: SegmenterPreset,
    warn: Warn,
    *,
    consent: bool,
    cutouts: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> Segmenter:
    """Write the weights to `out`. Until they are done, a checkpoint lies beside it, from which `resume` goes on."""
    require_consent(consent)
    checkpoint = out.parent / f"{out.name}.checkpoint"
    if out.is_dir():
        raise AfsError(f"{out}: is a folder; name a file, such as segmenter.safetensors")
    if out.exists() and not overwrite:
        raise AfsError(f"{out}: already exists (--overwrite replaces it)")
    if checkpoint.exists() and not (resume or overwrite):
        raise AfsError(f"{checkpoint}: an unfinished training (--resume continues it, --overwrite starts again)")
    examples, bank = read_examples(folders, warn), occluders_for(recipe, cutouts)
    segmenter = train(examples, bank, recipe, consent=consent, checkpoint=checkpoint, resume=resume)
    segmenter.save(out)
    checkpoint.unlink(missing_ok=True)
    return segmenter


def score_folders(folders: Sequence[Path], weights: Path | None, warn: Warn) -> pd.DataFrame:
    return summarise(score(Segmenter(weights), read_examples(folders, warn)))


def cross_validate_folders(
    folders: Sequence[Path],
    count: int,
    recipe: SegmenterPreset,
    warn: Warn,
    *,
    consent: bool,
    cutouts: Path | None = None,
) -> pd.DataFrame:
    require_consent(consent)
    examples, bank = read_examples(folders, warn), occluders_for(recipe, cutouts)
    scores = cross_validate(examples, count, lambda part: train(part, bank, recipe, consent=consent))
    return summarise(scores, ("fold", "tone"))
