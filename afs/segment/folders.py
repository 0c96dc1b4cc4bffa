"""Training and scoring on a user's folders of AST labels: what `afs seg train` and `afs seg eval` do."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from afs.annotate.labels import Warn, files_in, labelled_files, read_labels
from afs.consent import require_consent
from afs.errors import AfsError
from afs.files import check_replaceable
from afs.segment.evaluate import cross_validate, score, summarise
from afs.segment.examples import Example, labelled_examples
from afs.segment.occlude import Occluders, read_cutout
from afs.segment.segmenter import Segmenter
from afs.segment.train import SegmenterPreset, train


def read_examples(folders: Sequence[Path], warn: Warn) -> list[Example]:
    """The labelled faces in `folders`. `warn` gets a message for each label that cannot be used."""
    examples, errors = labelled_examples(read_labels(folders, warn))
    for error in errors:
        warn(error)
    if not examples:
        raise AfsError(f"{', '.join(map(str, folders))}: no label has a face that can be used")
    return examples


def occluders_for(recipe: SegmenterPreset, cutouts: Path | None = None) -> Occluders:
    """Synthetic occluders, more for a longer training. PNGs in `cutouts` make up about half of the objects."""
    things = [read_cutout(path) for path in files_in(cutouts, {".png"})] if cutouts else []
    if cutouts and not things:
        raise AfsError(f"{cutouts}: it holds no PNG cut-outs")
    steps = recipe.schedule.steps or 20 * (recipe.schedule.seconds or 0)
    occluders = Occluders.draw(int(min(2400, 12 + steps / 4)))
    occluders.things += things * (1 + len(occluders.things) // max(1, len(things)))
    return occluders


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
    """Train on the labels in `folders` and write the weights to `out`. `resume` uses the checkpoint beside it."""
    require_consent(consent)
    checkpoint = out.parent / f"{out.name}.checkpoint"
    check_replaceable(out, overwrite, labelled_files([*folders, cutouts] if cutouts else folders))
    if checkpoint.exists() and not (resume or overwrite):
        raise AfsError(f"{checkpoint}: an unfinished training (--resume continues it, --overwrite starts again)")
    examples = read_examples(folders, warn)
    occluders = occluders_for(recipe, cutouts)
    segmenter = train(examples, occluders, recipe, consent=consent, checkpoint=checkpoint, resume=resume)
    segmenter.save(out)
    checkpoint.unlink(missing_ok=True)
    return segmenter


def score_folders(folders: Sequence[Path], weights: Path | None, warn: Warn) -> pd.DataFrame:
    """The `summarise` table for `weights`, or for the default weights."""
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
    """The `summarise` table of a `count`-fold cross-validation."""
    require_consent(consent)
    examples = read_examples(folders, warn)
    occluders = occluders_for(recipe, cutouts)
    scores = cross_validate(examples, count, lambda part: train(part, occluders, recipe, consent=consent))
    return summarise(scores, ("fold", "tone"))
