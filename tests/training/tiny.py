"""A preset and a model small enough to train in a moment."""

from dataclasses import replace

from afs.model.folder import Model
from afs.nets.config import GeneratorConfig
from afs.presets import PRESETS

SMALL = replace(PRESETS["quick"].guided, generator=GeneratorConfig(size=32, dim=4, latent=8), batch=2)
TINY = replace(PRESETS["quick"], amazingfs=SMALL, guided=SMALL)


def fresh(pair, folder, preset=TINY, **settings):
    people = [faces.spread(6) for faces in pair.people]
    return Model.write(folder, pair.settings.model_copy(update={"preset": preset, **settings}), people)
