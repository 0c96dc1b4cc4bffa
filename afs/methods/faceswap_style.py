"""`faceswap-style`: one encoder for both people, and a decoder for each."""

import torch
from torch import Tensor, nn

from afs.faces.faceset import FaceSet
from afs.methods.autoencoder import Autoencoder, autoencoder_training, bottleneck, decoder, encoder
from afs.methods.framing import Framing
from afs.methods.inference import crop_drawer, inference
from afs.methods.interface import Drawer, Method
from afs.model.folder import Model


class TwoDecoders(Autoencoder):
    """(B, 3, size, size) -> the same shape."""

    def __init__(self, size: int, dim: int, latent: int) -> None:
        super().__init__(size, dim, latent)
        self.encoder = nn.Sequential(encoder(dim), bottleneck(size, dim, latent, 4 * dim))
        self.source = decoder(dim, 3)
        self.target = decoder(dim, 3)
        self.start_grey(self.source, self.target)

    def forward(self, x: Tensor) -> Tensor:
        return self.source(self.encoder(x))

    def reconstruct(self, x: Tensor) -> Tensor:
        source, target = self.encoder(x).chunk(2)
        return torch.cat([self.source(source), self.target(target)])


def drawer(model: Model, network: TwoDecoders, target: FaceSet) -> Drawer:
    return crop_drawer(inference(network), Framing(network.size))


METHOD = Method(drawer, autoencoder_training(TwoDecoders))
