import pytest
import torch

from afs.nets.config import GeneratorConfig
from afs.nets.generator import Generator
from afs.training.optimiser import Optimiser, hidden_matrices, orthogonalise


@pytest.mark.parametrize("shape", [(16, 144), (144, 16)])
def test_orthogonalising_evens_the_singular_values_and_keeps_the_directions(shape):
    torch.manual_seed(0)
    u, _, vt = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    result = orthogonalise(u * torch.linspace(1, 0.05, 16) @ vt).float()
    gains = u.T @ result @ vt.T
    assert gains.diagonal().min() > 0.6 and gains.diagonal().max() < 1.3
    assert (gains - gains.diagonal().diag()).abs().max() < 0.05


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_muon_steps_down_the_gradient_and_leaves_the_bias_to_adam(layout):
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(16, 32, 3).to(memory_format=layout)
    optimiser = Optimiser(list(layer.parameters()), (0.9, 0.99), [layer.weight], muon=0.5)
    layer(torch.randn(8, 16, 9, 9)).square().mean().backward()
    before, gradient = layer.weight.detach().clone(), layer.weight.grad.clone()
    optimiser.descend(0.01)
    step = layer.weight.detach() - before
    assert torch.cosine_similarity(step.flatten(), gradient.flatten(), 0) < -0.9
    assert step.square().mean().sqrt() == pytest.approx(0.005, rel=0.3)
    assert set(optimiser.state[layer.weight]) == {"momentum"} and "exp_avg" in optimiser.state[layer.bias]
    assert layer.weight.grad is None


def test_the_output_layers_are_not_hidden():
    generator = Generator(GeneratorConfig(size=128, dim=16, max_width=32, latent=16, fold=4))
    hidden = set(map(id, hidden_matrices(generator)))
    assert id(generator.inter.squeeze[1].weight) in hidden
    assert not hidden & set(map(id, generator.to_rgb.parameters()))
