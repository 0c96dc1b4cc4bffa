"""Train the small unguided generator that the notebooks take apart:  python scripts/train_lesson.py"""

from dataclasses import replace

import numpy as np

from afs.course import samples
from afs.course.lesson import CONFIG, WEIGHTS, traits
from afs.faces.align import resize
from afs.faces.aligned import aligned_faces
from afs.faces.extract import outline_masker, with_masks
from afs.faces.faceset import FaceSet, encode
from afs.faces.mesh import sample, warp_maps, with_ring
from afs.faces.shape import neutral_shape, swapped_shape
from afs.methods.amazingfs import LATENT_SCALE
from afs.methods.inference import relit
from afs.model.checkpoint import save_checkpoint
from afs.presets import PRESETS, Schedule
from afs.swap.blend import blend
from afs.tensors import to_tensor
from afs.training.loop import fit
from afs.training.task import MethodTask

QUICK = PRESETS["quick"].guided
# The latent is supervised with the landmarks' traits. Without that, each person gets latents of their own.
LOSSES = replace(QUICK.losses, latent=0.1 * LATENT_SCALE**2)
SETTINGS = replace(QUICK, generator=CONFIG, losses=LOSSES, background=0.15, noise=0.5)
PRESET = replace(PRESETS["quick"], amazingfs=SETTINGS, schedule=Schedule(steps=1500, rate=2e-3))
SIZE = 128


def animated_source(frames: FaceSet) -> FaceSet:
    """Two portraits are too few to learn a moving face from, so the mesh warp acts out `frames` in the first one."""
    model = samples.sample()
    rests = [neutral_shape(faces.points) for faces in model.people]
    shapes = np.array([swapped_shape(points, *rests) for points in frames.points], np.float32)
    portrait, points = resize(model.source.crop(0), SIZE), model.source.points[0]
    heads = [sample(portrait, warp_maps(with_ring(s), [with_ring(points, s)], SIZE)[0]) for s in shapes]
    posed = with_masks(FaceSet([encode(head) for head in heads], shapes, frames.visible), outline_masker)
    faces = np.stack([resize(drawn.face, SIZE) for drawn in samples.method("warp")(aligned_faces(frames))])
    aligned = aligned_faces(posed, SIZE)
    return replace(posed, jpegs=[encode(picture) for picture in map(blend, aligned, relit(to_tensor(faces), aligned))])


def main() -> None:
    faces = samples.uncovered()
    even, odd = (faces[np.arange(first, len(faces), 2)] for first in (0, 1))  # no frame serves both people
    people = [animated_source(odd), even]
    task = MethodTask(samples.sample(), "amazingfs", people, PRESET)
    wanted = np.concatenate([traits(faces) for faces in people]) / LATENT_SCALE  # in deviations
    task.examples.traits = lambda index, points: wanted[index]
    save_checkpoint(WEIGHTS, task.generator, fit(task, PRESET.schedule))


if __name__ == "__main__":
    main()
