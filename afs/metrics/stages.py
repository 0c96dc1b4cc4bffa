"""The progress of a job that has stages."""

from collections.abc import Callable

# Called with the fraction of the work that is done, and the stage's name. To stop the work, it may raise.
Reporter = Callable[[float, str], object]


class Stages:
    """Turns progress within stages into one fraction for `report`. The stages' weights add up to `total`."""

    def __init__(self, report: Reporter | None, total: int) -> None:
        self._report = report
        self._total = total
        self._done = 0
        self._weight = 0
        self._text = ""

    def begin(self, text: str, weight: int = 1) -> None:
        """End the current stage, and start the one called `text`."""
        self._done = self._done + self._weight
        self._weight = weight
        self._text = text
        self.at(0)

    def at(self, fraction: float) -> None:
        """Report how much of the current stage is done."""
        if self._report:
            self._report((self._done + min(fraction, 1) * self._weight) / self._total, self._text)
