"""The result of a comparison of methods."""

import html
from pathlib import Path

import pandas as pd

from afs.api.checks import PathLike, as_path
from afs.api.folders import PrivateFolder, copy_folder
from afs.media.inline import data_url
from afs.metrics import report
from afs.metrics.comparison import INDEX, Comparison


class ComparisonResult:
    """The measures of each method on some clips or photos. In a notebook it shows them, and strips of frames.

    Attributes:
        folder: Holds the marked results, the CSV files and the report. A private one is removed with this object.
        report: The path of the HTML report.
        details: All that comparison.json holds: the 95% intervals, the notes, and the methods that could not run.
    """

    def __init__(self, folder: Path, details: Comparison, private: PrivateFolder | None) -> None:
        self.folder = folder
        self.report = folder / report.REPORT
        self.details = details
        self._private = private

    @property
    def table(self) -> pd.DataFrame:
        """The mean of each measure: a row for each method and one for "no swap", and a column for each measure."""
        return report.means(self.details)

    def save(self, folder: PathLike) -> Path:
        """Copy the comparison's files to a new or empty folder, and return its path."""
        return copy_folder(self.folder, as_path("folder", folder), INDEX)

    def __repr__(self) -> str:
        return report.as_text(self.details)

    def _repr_html_(self) -> str:
        strips = [data_url((self.folder / clip.strip).read_bytes(), "image/jpeg") for clip in self.details.clips]
        images = "".join(f'<img alt="Each method\'s result" src="{strip}">' for strip in strips)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in report.remarks(self.details))
        return report.table(self.details).to_html(index=False) + notes + images
