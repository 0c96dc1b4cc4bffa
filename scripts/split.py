"""Who in the test data may go into shipped weights, and who is kept for the benchmark (its SOURCES.md)."""

from pathlib import Path

BENCHMARK = ("grid01", "grid10", "grid11")
RESERVED_CLIPS = (*BENCHMARK, "sign01")
RESERVED_LONDON = 12  # the last by number


def london_people(data: Path, reserved: bool = False) -> dict[str, list[Path]]:
    """Each person's frontal photos, neutral and smiling."""
    folder = data / "photos" / "london"
    names = sorted(path.name.split("_")[0] for path in folder.glob("*_neutral.jpg"))
    chosen = names[-RESERVED_LONDON:] if reserved else names[:-RESERVED_LONDON]
    return {name: sorted(folder.glob(f"{name}_*.jpg")) for name in chosen}


def clip_people(data: Path, reserved: bool = False) -> dict[str, list[Path]]:
    """Each person's clips, leaving out those that show two people."""
    folders = (folder for folder in sorted((data / "clips").iterdir()) if "_and_" not in folder.name)
    return {f.name: sorted(f.iterdir()) for f in folders if (f.name in RESERVED_CLIPS) == reserved}
