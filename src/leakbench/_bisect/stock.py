"""Growth runs that were made side by side, kept until the search asks for them."""

from collections import defaultdict, deque
from collections.abc import Sequence

from leakbench._bisect.trial import GrowthOrder, MeasureGrowth, Measurement, MeasureTogether, Trial
from leakbench._judge.stopping import Length


class Stock:
    """Any glance at a trial serves for another: their length shifts as the leak is seen again."""

    def __init__(self, measure: MeasureGrowth, measure_together: MeasureTogether | None) -> None:
        self._measure, self._measure_together = measure, measure_together
        self._runs: dict[tuple[Trial, bool], deque[Measurement]] = defaultdict(deque)

    def fill(self, needs: Sequence[tuple[Trial, Length | None, int]]) -> None:
        """To so many glances of that length at each trial, or whole runs if there is no length."""
        orders: list[GrowthOrder] = []
        for trial, length, count in needs:
            orders += [(trial, length)] * (count - len(self._shelf(trial, length)))
        if self._measure_together and len(orders) > 1:
            for order, run in self._measure_together(orders):
                self._shelf(*order).append(run)

    def take(self, trial: Trial, length: Length | None) -> Measurement:
        shelf = self._shelf(trial, length)
        return shelf.popleft() if shelf else self._measure(trial, length)

    def _shelf(self, trial: Trial, length: Length | None) -> deque[Measurement]:
        return self._runs[trial, length is None]
