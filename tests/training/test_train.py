import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from afs.cli import main
from afs.demo import PORTRAITS
from afs.errors import AfsError
from afs.model.checkpoint import read_checkpoint
from afs.model.folder import Model
from afs.presets import PRESETS
from afs.training import loop
from afs.training.task import MethodTask
from afs.training.train import create_pair, train
from tests.training.tiny import SMALL, TINY, fresh


def weights(model):
    return read_checkpoint(model.checkpoint("guided"), "generator.")[0]


def same(a, b):
    return all(torch.equal(a[name], b[name]) for name in a)


def test_a_paused_training_resumes_to_the_very_same_weights(pair, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "REPORT_SECONDS", 0)
    whole, halves, reseeded = (
        fresh(pair, tmp_path / str(i), TINY.scheduled(steps=6, seed=seed)) for i, seed in enumerate((0, 0, 1))
    )
    train(whole, consent=True), train(reseeded, consent=True)
    assert train(halves, consent=True, watch=lambda progress, task: progress.step == 3).step == 3
    assert train(halves, consent=True).step == 6
    assert same(weights(whole), weights(halves))
    assert not same(weights(whole), weights(reseeded))
    assert train(halves, consent=True, steps=2).step == 8


def test_the_paper_preset_grows_and_lowers_its_loss(pair, recognisers, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "REPORT_SECONDS", 0)
    paper = PRESETS["paper"]
    settings = replace(paper.amazingfs, generator=replace(paper.amazingfs.generator, size=32, dim=8), batch=2)
    model = fresh(pair, tmp_path, replace(paper, amazingfs=settings), recogniser=str(recognisers / "trainer.onnx"))
    task = MethodTask(model, "amazingfs", [faces.spread(2) for faces in pair.people])

    def generator_loss():
        terms = task(np.random.default_rng(0), 1.0)
        return (terms["total"] - terms["discriminator"]).item()

    before, sizes = generator_loss(), []
    decode = task.generator.decode

    def recording(*arguments):
        images = decode(*arguments)
        sizes.append(images[-1].shape[-1])
        return images

    monkeypatch.setattr(task.generator, "decode", recording)
    history = loop.fit(task, paper.schedule.lasting(None, 30)).history
    assert list(dict.fromkeys(sizes)) == [4, 8, 16, 32]
    assert {"reconstruction", "adversarial", "perceptual", "style", "identity", "discriminator"} < set(history[0])
    assert generator_loss() < 0.9 * before


def test_the_gan_losses_each_move_only_their_own_network(pair):
    settings = replace(SMALL, losses=replace(SMALL.losses, adversarial=0.1))
    task = MethodTask(pair, "amazingfs", preset=replace(TINY, amazingfs=settings))
    for loss, moved, still in (
        ("adversarial", "generator", "discriminators"),
        ("discriminator", "discriminators", "generator"),
    ):
        task.zero_grad()
        task(np.random.default_rng(0), 0.0)[loss].backward()
        assert all(p.grad is not None for p in getattr(task, moved).parameters())
        assert all(p.grad is None for p in getattr(task, still).parameters())


def test_a_full_disk_or_a_divergence_leaves_the_last_checkpoint(pair, tmp_path, monkeypatch):
    model = fresh(pair, tmp_path / "model")
    train(model, consent=True, steps=2)
    before = model.checkpoint("guided").read_bytes()

    def fill(path, content):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    for target, fault, words in (
        ("pathlib.Path.write_bytes", fill, "No space left"),
        ("afs.nets.losses.total_loss", lambda terms, _: terms["reconstruction"] * torch.nan, "diverged"),
    ):
        with monkeypatch.context() as patch, pytest.raises(AfsError, match=words):
            patch.setattr(target, fault)
            train(model, consent=True, steps=1)
        assert model.checkpoint("guided").read_bytes() == before
    assert train(model, consent=True, steps=1).step == 3
    assert not list(model.folder.glob(".*"))


@pytest.mark.parametrize("name", ["model.json", "guided.safetensors", "faces/1.safetensors"])
def test_a_damaged_model_is_named_and_never_overwritten(pair, tmp_path, short_clip, name):
    folder = Path(shutil.copytree(pair.folder, tmp_path / "model"))
    broken = (folder / name).read_bytes()[:200]
    (folder / name).write_bytes(broken)
    with pytest.raises(AfsError, match=f"{Path(name).name}.*damaged"):
        train(Model(folder), consent=True, steps=1)
    with pytest.raises(AfsError, match="already holds a model"):
        create_pair(PORTRAITS, [short_clip], folder, consent=True)
    assert (folder / name).read_bytes() == broken


def test_a_base_model_is_trained_on_a_folder_of_people_and_a_pair_starts_from_it(tmp_path, short_clip, capsys):
    people, base, model = tmp_path / "people", tmp_path / "base", tmp_path / "pair"
    (people / "first").mkdir(parents=True)
    shutil.copy(short_clip, people / "first"), shutil.copy(PORTRAITS[0], people), shutil.copy(PORTRAITS[1], people)
    assert main(f"train --people {people} --out {base} --consent --steps 1".split()) == 0
    files = ["--source", str(PORTRAITS[0]), "--target", str(PORTRAITS[1])]
    assert main(["train", *files, *f"--out {model} --base {base} --consent --steps 1 --seed 5".split()]) == 0
    start, tuned = weights(Model(base)), weights(Model(model))
    assert 0 < max((start[name] - tuned[name]).abs().max() for name in start) < 1e-3
    assert main(f"swap {base} {short_clip} --out {tmp_path}/out.mp4 --consent".split()) == 1
    assert "a base model swaps nobody" in capsys.readouterr().err


def test_two_processes_stay_in_step_and_resume(pair, tmp_path):
    model = fresh(pair, tmp_path / "model", TINY.scheduled(steps=4))
    script = tmp_path / "worker.py"
    script.write_text(f"""
import os, torch
from afs.training import loop, train
def fit(task, *args, **kwargs):
    progress = loop.fit(task, *args, **kwargs)
    torch.save((progress.step, task.generator.state_dict()), f"{tmp_path}/{{os.environ['RANK']}}-{{turn}}.pt")
train.fit, loop.REPORT_SECONDS = fit, 0
for turn in range(2):
    train.train(train.Model("{model.folder}"), consent=True, watch=lambda progress, task: progress.step == 2)
""")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = f"-m accelerate.commands.launch --cpu --num_processes 2 --main_process_port {port} {script}".split()
    environment = os.environ | {
        "WORLD_SIZE": "2",
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
    }
    workers = [subprocess.Popen([sys.executable, *launch], env=environment | {"RANK": rank}) for rank in "01"]
    assert [worker.wait(300) for worker in workers] == [0, 0]
    for turn, step in enumerate((2, 4)):
        (step_0, first), (step_1, second) = (torch.load(tmp_path / f"{rank}-{turn}.pt") for rank in "01")
        assert step_0 == step_1 == step
        assert same(first, second)
    alone = fresh(pair, tmp_path / "alone", TINY.scheduled(steps=4))
    train(alone, consent=True)
    assert not same(weights(alone), weights(model))  # the second process's batches counted
