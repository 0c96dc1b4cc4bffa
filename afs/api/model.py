"""A model as the API returns it: it swaps, trains further, compares methods and saves itself."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from afs.api.checks import PathLike, as_path, as_paths, check_counts, check_seconds, check_type
from afs.api.folders import PrivateFolder, copy_folder
from afs.api.result import Result
from afs.api.swapping import swap_together
from afs.consent import require_consent
from afs.media.reader import MediaInput
from afs.model.folder import Model
from afs.model.settings import INDEX
from afs.parts import BUILT_IN, Parts

if TYPE_CHECKING:  # swapping loads neither the training code nor the measures
    from afs.api.comparison import ComparisonResult
    from afs.training.loop import Watcher


class SwapModel(Model):
    """A model folder, opened by `afs.train` or `afs.load`. If the folder is `private`, it is removed with the model."""

    def __init__(self, folder: Path, parts: Parts = BUILT_IN, private: PrivateFolder | None = None) -> None:
        super().__init__(folder, parts)
        self._private = private

    def swap(
        self,
        target: MediaInput,
        *,
        consent: bool,
        method: str | None = None,
        face: int | None = None,
        start: float | None = None,
        end: float | None = None,
        out: PathLike | None = None,
        overwrite: bool = False,
        quiet: bool = False,
    ) -> Result:
        """Put the source's face in place of the target's, and return the marked result.

        `face` replaces the face with that number from the left, counting from 1, instead of the trained target.
        The other arguments are those of `afs.swap_together`.
        """
        return swap_together(
            [self],
            target,
            consent=consent,
            method=method,
            faces=[face],
            start=start,
            end=end,
            out=out,
            overwrite=overwrite,
            quiet=quiet,
        )

    def train(
        self,
        *,
        consent: bool,
        method: str | None = None,
        seconds: float | None = None,
        steps: int | None = None,
        watch: "Watcher | None" = None,
        quiet: bool = False,
    ) -> Self:
        """Continue the training, or train another method into the same model.

        Args:
            consent: States that everyone shown is an adult who agreed.
            method: By default, the model's own.
            seconds: Train for this much longer. Without it or `steps`, train to the end of the budget.
            steps: The same in steps, which repeats exactly.
            watch: Called about once a second with the progress and the task. Returning True pauses the training.
            quiet: Print neither the device nor a progress bar.

        Returns:
            This model. `progress()` has the steps, the seconds and the loss history.
        """
        from afs.training.preview import train_with_previews
        from afs.training.train import train

        check_seconds(seconds=seconds)
        check_counts(steps=steps)
        run = train if self._private else train_with_previews  # nobody would see a private folder's preview.png
        run(self, consent=consent, method=method, seconds=seconds, steps=steps, watch=watch, quiet=quiet)
        return self

    def compare(
        self,
        target: MediaInput | Sequence[MediaInput],
        *,
        consent: bool,
        methods: Sequence[str] | None = None,
        added: Mapping[str, PathLike | Sequence[PathLike]] | None = None,
        train: bool = True,
        face: int | None = None,
        start: float | None = None,
        end: float | None = None,
        judge: str | None = None,
        gallery: PathLike | None = None,
        lpips: bool = True,
        out: PathLike | None = None,
        progress: Callable[[float, str], object] | None = None,
    ) -> "ComparisonResult":
        """Swap clips or photos by several methods, and measure each result.

        Args:
            target: A clip or photo, or a list of them; best, footage that the model was not trained on.
            consent: States that everyone shown is an adult who agreed.
            methods: By default, every method that can run.
            added: Other tools' results, by name: a file, or a list with one for each clip.
            train: First train each method that the model lacks, for as long as its own method was trained.
            face: Replace the face with this number from the left, instead of the trained target.
            start: The second of each clip at which to begin.
            end: The second at which to end.
            judge: The recogniser that scores identity: "arcface", "sface" or an ONNX file.
            gallery: A folder of other people, for the retrieval measure.
            lpips: Measure LPIPS, which downloads VGG16 (553 MB) on first use.
            out: A new or empty folder for the results. By default, a private one.
            progress: Called with the fraction that is done and the name of the stage.

        Returns:
            The comparison. Its `table` is a DataFrame.
        """
        from afs.api.comparison import ComparisonResult
        from afs.metrics.compare import compare

        require_consent(consent)
        check_counts(face=face)
        private = None
        if out is None:
            private = PrivateFolder()
            out = private.path
        folder = as_path("out", out)
        details = compare(
            self,
            target,
            folder,
            consent=consent,
            methods=[methods] if isinstance(methods, str) else methods,
            added={name: as_paths(name, files) for name, files in (added or {}).items()},
            progress=progress,
            train=train,
            face=face,
            start=start,
            end=end,
            judge=judge,
            gallery=None if gallery is None else as_path("gallery", gallery),
            lpips=lpips,
        )
        return ComparisonResult(folder, details, private)

    def save(self, folder: PathLike) -> Path:
        """Copy the model, as it is now, to a new or empty folder, and return its path. It holds both people's faces."""
        return copy_folder(self.folder, as_path("folder", folder), INDEX)

    def __repr__(self) -> str:
        place = "not saved" if self._private else f"in {self.folder}"
        steps = progress.step if (progress := self.progress()) else 0
        return f"<afs.SwapModel: {self.settings.method}, {steps} steps, {place}>"


def load(folder: PathLike, *, parts: Parts = BUILT_IN) -> SwapModel:
    """Open a model folder, without changing it.

    Args:
        folder: Written by `afs.train`, `model.save` or the command line.
        parts: The custom blocks and losses that the model was trained with, if any.

    Returns:
        The model.
    """
    check_type("parts", parts, Parts, "an afs.Parts")
    return SwapModel(as_path("folder", folder), parts)
