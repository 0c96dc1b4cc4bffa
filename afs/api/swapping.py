"""Swap with one model or with several, into a `Result`."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from afs.api.checks import PathLike, check_counts, check_type
from afs.api.folders import PrivateFolder
from afs.api.result import ClipResult, PhotoResult, Result, output_path
from afs.consent import require_consent
from afs.errors import AfsError
from afs.media.reader import MediaInput, open_media
from afs.model.folder import Model
from afs.swap.pipeline import Replacement, swap_photo, swap_to_file

if TYPE_CHECKING:
    from afs.api.model import SwapModel


def swap_together(
    models: "Sequence[SwapModel]",
    target: MediaInput,
    *,
    consent: bool,
    method: str | None = None,
    faces: Sequence[int | None] | None = None,
    start: float | None = None,
    end: float | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    quiet: bool = False,
) -> Result:
    """Apply several models in one pass, each to its own target. No face in a frame is given to two models.

    Args:
        models: From `afs.train` or `afs.load`. To exchange two faces, give one model for each direction.
        target: The clip or photo: a path, a PIL image, or a uint8 RGB array (H, W, 3).
        consent: States that everyone shown is an adult who agreed.
        method: The method for every model. By default, each model's own.
        faces: For each model, the number from the left of the face to replace, or None for its trained target.
        start: The second of the clip at which the result begins.
        end: The second at which it ends.
        out: Also write the result to this file.
        overwrite: Replace `out` if it exists.
        quiet: Show no progress bar.

    Returns:
        The marked result. Its `notes`, which say where a real face may show, are also logged as warnings.

    Raises:
        AfsError: If one of the targets is changed in no frame.
    """
    require_consent(consent)
    replacements = _replacements(models, method, faces)
    media = open_media(target).trimmed(start, end)
    file = None if out is None else output_path(out, media, overwrite)
    result: Result
    if media.is_photo:
        result = PhotoResult(models, media, *swap_photo(replacements, media, consent=consent))
        if file:
            result.save(file, overwrite=overwrite)
    else:
        private = None
        if file is None:
            private = PrivateFolder()
            file = private.path / "swapped.mp4"
        counts = swap_to_file(replacements, media, file, consent=consent, overwrite=overwrite, quiet=quiet)
        result = ClipResult(models, media, counts, file, private)
    for note in result.notes:
        logging.getLogger(__name__).warning(note)
    return result


def _replacements(models: Sequence[Model], method: str | None, faces: Sequence[int | None] | None) -> list[Replacement]:
    if not isinstance(models, list | tuple) or not models:
        raise AfsError("models must be a list of one or more models")
    if faces is None:
        faces = [None] * len(models)
    if not isinstance(faces, list | tuple) or len(faces) != len(models):
        raise AfsError(f"give one face number for each model ({len(models)} in all), or none")
    for model, face in zip(models, faces, strict=True):
        check_type("each model", model, Model, "a model from afs.train or afs.load")
        check_counts(face=face)
        if face and faces.count(face) > 1:
            raise AfsError(f"face {face} is given to more than one model")
    return [Replacement(model, method, face) for model, face in zip(models, faces, strict=True)]
