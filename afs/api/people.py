"""The people in a clip or a photo, for the user to choose from."""

from dataclasses import dataclass

from PIL import Image

from afs.errors import AfsError
from afs.faces.align import resize
from afs.faces.find import MeshFinder
from afs.faces.identity import Identifier
from afs.faces.lineup import everybody
from afs.faces.recognise import own_recogniser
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
    if not (people := everybody(media, MeshFinder(), Identifier(own_recogniser()))):
        raise AfsError(f"{media.path}: no face found")
    largest = max(people, key=lambda person: person.opening_size)
    return [
        FoundPerson(number, Image.fromarray(resize(one.views[0].image, PICTURE_SIZE)), min(one.times), one is largest)
        for number, one in enumerate(people, 1)
    ]
