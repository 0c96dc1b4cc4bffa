"""`liae-style`: one encoder, the two bottlenecks AB and B, and one decoder."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from afs.faces.align import resize
from afs.faces.aligned import AlignedFace, DrawnFace
from afs.faces.faceset import MASK_SIZE, FaceSet
from afs.methods.autoencoder import Autoencoder, autoencoder_training, bottleneck, decoder, encoder
from afs.methods.framing import Framing
from afs.methods.inference import crops, inference, relit
from afs.methods.interface import Drawer, Method
from afs.model.folder import Model


class LIAE(Autoencoder):
    """(B, 3, size, size) -> (B, 4, size, size): the face, and the logits of its mask."""

    def __init__(self, size: int, dim: int, latent: int) -> None:
        super().__init__(size, dim, latent)
        self.encoder = encoder(dim)
        self.ab = bottleneck(size, dim, latent, 2 * dim)
        self.b = bottleneck(size, dim, latent, 2 * dim)
        self.decoder = decoder(dim, 4, residual=True)
        self.start_grey(self.decoder)

    def forward(self, x: Tensor) -> Tensor:
        both = self.ab(self.encoder(x))
        return self.decoder(torch.cat([both, both], 1))

    def reconstruct(self, x: Tensor) -> Tensor:
        """The batch's first half, the source, is decoded from [AB, AB]; its second, the target, from [B, AB]."""
        features = self.encoder(x)
        both = self.ab(features)
        half = len(x) // 2
        return self.decoder(torch.cat([torch.cat([both[:half], self.b(features[half:])]), both], 1))


def drawer(model: Model, network: LIAE, target: FaceSet) -> Drawer:
    infer = inference(network)

    def draw(faces: Sequence[AlignedFace]) -> list[DrawnFace]:
        images, logits = infer(crops(faces, Framing(network.size))).split([3, 1], 1)
        masks = (resize(mask, MASK_SIZE) for mask in (2 * logits.sigmoid()).clamp(max=1)[:, 0].numpy())
        return [replace(drawn, mask=mask) for drawn, mask in zip(relit(images, faces), masks, strict=True)]

    return draw


METHOD = Method(drawer, autoencoder_training(LIAE))
