"""What the shipped `amazingfs` base model does with people it never saw:  python -m benchmarks.base_model"""

from types import SimpleNamespace

import numpy as np
import torch

from afs.faces.aligned import aligned_faces
from afs.faces.extract import extract
from afs.faces.recognise import Recogniser
from afs.methods.amazingfs import drawer, network
from afs.metrics.judge import stored_person
from afs.model.checkpoint import load_checkpoint
from afs.nets.stam import Gate
from afs.parts import BUILT_IN
from afs.presets import PRESETS
from afs.segment.segmenter import Segmenter
from afs.swap.blend import blend
from afs.training.base import shipped_base
from benchmarks.quality import SHARED, clips
from scripts.split import BENCHMARK, london_people
from tests.shared_tools import make_tools_importable

SATURATED = 0.45  # a gate's distance from one half


def main() -> None:
    make_tools_importable()
    from recognisers import build

    judge = Recogniser(build("judge"))
    masker = Segmenter().visible
    sources = [extract(paths, masker) for paths in london_people(SHARED / "data", reserved=True).values()]
    faces = [face for name in BENCHMARK for face in aligned_faces(extract(clips(name)[1], masker, limit=4))]
    generator = network(PRESETS["quick"], BUILT_IN).eval()
    load_checkpoint(shipped_base("amazingfs"), generator, prefix="generator.")
    gates: dict[str, torch.Tensor] = {}
    for name, layer in generator.named_modules():
        if isinstance(layer, Gate):
            layer.register_forward_hook(lambda _, __, output, name=name: gates.update({name: output.float()}))

    swaps = (map(blend, faces, drawer(SimpleNamespace(source=one), generator, one)(faces)) for one in sources)
    vectors = np.array([judge.embed(list(images), [face.points for face in faces]) for images in swaps])
    cosines = vectors @ np.array([stored_person(judge, one) for one in sources]).T  # (y, face, person)
    people = np.arange(len(sources))
    print(f"cosine to the person in y: {cosines[people, :, people].mean():.3f}; to anyone: {cosines.mean():.3f}")
    print(f"a person's own y is the most like them: {(cosines.argmax(0) == people).mean():.2f}; by chance, 1 in 12")
    for name, gate in gates.items():
        saturated = ((gate - 0.5).abs() > SATURATED).float().mean()
        print(f"{name}: {saturated:.1%} saturated; deviation between faces {gate.std(0).mean():.3f}")


if __name__ == "__main__":
    main()
