"""Finds the person whom most of a set of files show, and their face in each file."""

from collections.abc import Sequence

import numpy as np

from afs.faces.identity import Identifier, View

COHESION = 0.62  # a face must be this like the person's others, relative to how like each other those are


def person_in_each(files: Sequence[Sequence[View]], identifier: Identifier, given: View | None) -> list[View | None]:
    """One person's face in each file, or None where the file does not show them.

    Args:
        files: The faces in each file, the largest first. There is at least one face.
        identifier: Compares them.
        given: One of those faces. Without it, the person is the one whom most files show; among equals, the first.
    """
    views = [view for faces in files for view in faces]
    file_of = np.repeat(np.arange(len(files)), [len(faces) for faces in files])
    taken = [views.index(given) if given else 0]
    if len(set(file_of)) > 1:
        thresholds = identifier.thresholds
        alike = identifier.similarities(views, views)
        poses = np.array([view.pose for view in views])
        gaps = np.linalg.norm(poses[:, None] - poses, axis=2)

        def grow(in_one_pose: float, any_pose: bool) -> None:
            """Take the best match among the remaining files for as long as there is one. It then vouches for others."""
            while True:
                needed = identifier.needed(gaps[taken].min(0), in_one_pose) if any_pose else in_one_pose
                margins = np.where(np.isin(file_of, file_of[taken]), -1, alike[taken].max(0) - needed)
                if margins.max() < 0:
                    return
                taken.append(int(margins.argmax()))

        if not given:
            taken[0] = _most_shown((alike / thresholds.same).clip(0, 1), file_of)
        grow(thresholds.same, any_pose=False)
        # Pictures from one sitting are much alike, and so is a stranger's from it. Pictures from several days are not.
        pairs = alike[np.ix_(taken, taken)][np.triu_indices(len(taken), 1)]
        cohesion = np.median(pairs) if len(pairs) else 0
        grow(np.clip(COHESION * cohesion, thresholds.doubt, thresholds.same), any_pose=True)
    by_file = {file_of[index]: views[index] for index in taken}
    return [by_file.get(number) for number in range(len(files))]


def _most_shown(matches: np.ndarray, file_of: np.ndarray) -> int:
    """The index of the face that most files match. `matches`, (N, N), is 1 for a match and less for a weak one."""
    votes = np.sum([matches[:, file_of == number].max(1) for number in set(file_of)], axis=0).round(3)
    best = votes.argmax()
    return int(np.argmax((file_of == file_of[best]) & (votes > votes[best] - 0.5)))  # the largest of near equals
