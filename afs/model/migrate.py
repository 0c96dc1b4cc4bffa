"""Open what format 1 stored.

Format 1 had one generator, always called `amazingfs`, with a switch for the guide. Format 2 has settings and files for
each of `amazingfs` and `guided`. Reading changes nothing on disk. Before the first write, the files are renamed and
then the index is replaced; a folder that is left between the two steps opens just as well.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from afs.presets import PRESETS

Json = dict[str, Any]
BATCH_SETTINGS = ("batch", "progressive", "focus", "background", "noise")


def upgrade_preset(old: Json) -> Json:
    """A format-1 preset in format 2. Its generator keeps every setting, under the name of the method that it is."""
    generator = dict(old["generator"])
    guided = generator.pop("guide")
    segmenter = generator.pop("segmenter")
    generator["latent"] = generator.pop("code")
    losses = dict(old["losses"])
    losses["latent"] = losses.pop("code", 0.0)
    own = {"generator": generator, "losses": losses} | {key: old[key] for key in BATCH_SETTINGS if key in old}
    new = {"schedule": old["schedule"], "faces": old["faces"], "segmenter": segmenter}
    if guided:
        current = PRESETS["studio" if generator["size"] > 128 else "quick"]
        return new | {"method": "guided", "guided": own, "amazingfs": asdict(current.amazingfs)}
    # `guided` gets the same sizes, because the -style checkpoints in the folder were built from them.
    unsupervised = own | {"losses": losses | {"latent": 0.0}}
    own["teacher"] = bool(old.get("matched"))  # the teacher's pairs take the place of matched faces
    return new | {"method": "amazingfs", "amazingfs": own, "guided": unsupervised}


def upgrade_settings(old: Json) -> Json:
    """A format-1 model.json in format 2."""
    preset = upgrade_preset(old["preset"])
    method = preset["method"] if old["method"] == "amazingfs" else old["method"]
    return old | {"format": 2, "method": method, "preset": preset}


def old_names(generator: str) -> dict[str, str]:
    """Format 2's file names -> format 1's, in a folder whose one generator is the method `generator`."""
    return {
        f"{generator}.safetensors": "amazingfs.safetensors",
        f"base-{generator}.safetensors": "base.safetensors",
    }


def locate(folder: Path, name: str, generator: str) -> Path:
    """Where a format-1 folder keeps the file that format 2 calls `name`."""
    names = old_names(generator)
    if name in names:
        return folder / (name if (folder / name).exists() else names[name])
    if name in names.values():  # this name belongs to the other generator until the folder is upgraded
        return folder / f"{name}.absent"
    return folder / name


def rename_files(folder: Path, generator: str) -> None:
    """Give a format-1 folder's files their format-2 names. It is safe to repeat, and overwrites nothing."""
    for new, old in old_names(generator).items():
        if new != old and (folder / old).exists():
            # Both exist only if an earlier release trained here after an interrupted upgrade.
            (folder / old).rename(folder / (f"format-1-{old}" if (folder / new).exists() else new))
