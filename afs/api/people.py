"""The people in a clip or a photo, for the user to choose from."""

from dataclasses import dataclass

from PIL import Image

from afs.errors import AfsError
from afs.faces.align import alignment, crop
from afs.faces.find import MeshFinder
from afs.faces.landmarks import extent
from afs.faces.lineup import numbered_faces
from afs.media.reader import MediaInput, open_media

PICTURE_SIZE = 160


@dataclass(frozen=True)
class FoundPerson:
    """One of the people in a clip or a photo."""

    number: int  # what `face` and `source_face` take
    picture: Image.Image  # their upright face
    time: float  # seconds: the first of the searched frames that shows them
    is_default: bool  # whether they are taken when no number is given


def find_people(target: MediaInput, *, start: float | None = None, end: float | None = None) -> list[FoundPerson]:
    """Find and number the people in a clip or a photo.

    Those who show first are numbered from the left. Those who enter later follow, in the order in which they enter.

    Args:
        target: The clip or photo: a path, a PIL image, or a uint8 RGB array (H, W, 3).
        start: The second of the clip at which to begin.
        end: The second at which to end.

    Raises:
        AfsError: If no face is found.
    """
    media = open_media(target).trimmed(start, end)
    if not (people := numbered_faces(media, MeshFinder())):
        raise AfsError(f"{media.path}: no face found")
    largest = max(people.faces, key=lambda points: extent(points)[1])
    return [
        FoundPerson(
            number,
            Image.fromarray(crop(people.frame, alignment(points), PICTURE_SIZE)),
            people.frame.time,
            points is largest,
        )
        for number, points in enumerate(people.faces, 1)
    ]
