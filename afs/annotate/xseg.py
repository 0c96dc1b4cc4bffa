"""Import DeepFaceLab's XSeg labels, which are a pickled dict in a JPEG's APP15 segment.

A pickle may name any function to call. Here no name is ever imported: the few that NumPy writes become inert
records, from which the numbers are read, and any other is refused.
"""

import io
import pickle
import pickletools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from afs.annotate.labelme import UNREADABLE_IMAGE, Kind, upright_size
from afs.annotate.labels import Label, Polygon, files_in
from afs.errors import AfsError
from afs.files import copy_file

KINDS: dict[int, Kind] = {1: "face", 0: "occluder"}
ARRAY_NAMES = {"_reconstruct", "_frombuffer", "ndarray", "dtype", "scalar"}
BYTES_NAMES = {("_codecs", "encode"), ("__builtin__", "bytes")}  # how pickle protocol 2 writes bytes


def import_xseg(
    files_or_folder: Path | str | Iterable[Path | str], out_folder: Path | str
) -> tuple[list[Label], list[str]]:
    """Copy each labelled JPEG to `out_folder` and save its label beside it. Nothing there is overwritten.

    Returns the labels, and one line for each file that failed. In a folder, faces with no polygons are skipped.
    """
    sources = [files_or_folder] if isinstance(files_or_folder, Path | str) else files_or_folder
    labels = []
    errors = []
    for source in map(Path, sources):
        labelled = False
        for file in files_in(source, {".jpg", ".jpeg"}) if source.is_dir() else [source]:
            try:
                if polygons := read_xseg(file):
                    labelled = True
                    labels.append(_store(file, polygons, Path(out_folder)))
            except AfsError as error:
                labelled = True
                errors.append(str(error))
        if not labelled:
            errors.append(f"{source}: seg_ie_polys: no XSeg polygons were found")
    return labels, errors


def read_xseg(file: Path) -> list[Polygon]:
    """The XSeg polygons in one JPEG; none if it has not been labelled."""
    try:
        with Image.open(file, formats=["JPEG"]) as image:
            segment = getattr(image, "app", {}).get("APP15")
    except UNREADABLE_IMAGE as error:
        raise AfsError(f"{file}: not a JPEG that can be read") from error
    if segment is None:
        return []
    try:
        # The unpickler allocates whatever lengths and memo slots a file claims, so check those first.
        if any("PUT" in op.name and int(slot or 0) > len(segment) for op, slot, _ in pickletools.genops(segment)):
            raise pickle.UnpicklingError("it is damaged")
        polys = _Unpickler(io.BytesIO(segment)).load().get("seg_ie_polys") or []
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise AfsError(f"{file}: APP15: not DeepFaceLab's data ({str(error)[:120]!r})") from error
    try:
        pairs = [(poly["type"], poly["pts"]) for poly in polys["polys"]] if isinstance(polys, dict) else polys
        polygons = [Polygon(KINDS[kind], _points(points)) for kind, points in pairs]
    except (TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
        raise AfsError(f"{file}: seg_ie_polys: each polygon needs a type of 0 or 1, and N×2 numbers as pts") from error
    return [polygon for polygon in polygons if len(polygon.points) >= 3]  # DeepFaceLab keeps unfinished ones


def _store(file: Path, polygons: list[Polygon], folder: Path) -> Label:
    label = Label(folder / file.name, *upright_size(file), polygons)
    if label.image.exists() and label.image.read_bytes() != file.read_bytes():
        raise AfsError(f"{file}: not imported, because {label.image} is another image")
    if not label.path.exists():
        label.save()
    elif Label.load(label.path).polygons != polygons:
        raise AfsError(f"{file}: not imported, because {label.path} already holds another label")
    if not label.image.exists():
        copy_file(file, label.image)
    return label


class _Record:
    """Replaces a NumPy constructor, and only records its arguments."""

    state: Any = None

    def __init__(self, *args: Any) -> None:
        self.args = args

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Record]:
        if (module.split(".")[0] == "numpy" and name in ARRAY_NAMES) or (module, name) in BYTES_NAMES:
            return _Record
        raise pickle.UnpicklingError(f"it asks to run {module}.{name}")


def _points(value: Any) -> Any:
    """A list of points as it is, or the numbers of a recorded array."""
    if not isinstance(value, _Record):
        return value
    if value.state is None:  # pickle protocol 5
        data, dtype, shape, order = value.args[:4]
    else:
        _, shape, dtype, fortran, data = value.state
        order = "F" if fortran else "C"
    if isinstance(data, _Record):
        data = data.args[0].encode("latin-1") if data.args else b""
    if dtype.args[0] not in ("f2", "f4", "f8", "i2", "i4", "i8"):
        raise ValueError("not numbers")
    _, columns = shape
    if columns != 2:
        raise ValueError("not points")
    return np.frombuffer(data, dtype.state[1] + dtype.args[0]).reshape(shape, order=order).tolist()
