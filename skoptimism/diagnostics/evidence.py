"""What every check is given."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from skoptimism.correction import Correction, Estimate
from skoptimism.diagnostics.causes import (
    Cause,
    Warned,
    group_failures,
    group_warnings,
    needed_failures,
)
from skoptimism.engine.preparation import FullFit
from skoptimism.engine.run import Failure, Run
from skoptimism.engine.study import Study
from skoptimism.metrics import Metric


@dataclass(frozen=True)
class Evidence:
    """A finished run, with the tallies that several checks share."""

    study: Study
    full: FullFit
    run: Run
    correction: Correction

    @property
    def n_resamples(self) -> int:
        return len(self.run.replicates)

    @property
    def events_counted(self) -> str:
        """What `Run.draws` counts as events."""
        if self.study.data.scored.kind != "survival":
            return "members of the rarest class"
        return "events by the horizon" if self.study.settings.horizon else "events"

    def estimates(self) -> Iterator[tuple[Metric, Estimate]]:
        for name, scores in self.run.scores.items():
            yield scores.metric, self.correction.estimates[name]

    @cached_property
    def _failures(self) -> list[tuple[int, Failure]]:
        return needed_failures(self.run, self.correction)

    @cached_property
    def causes(self) -> list[Cause]:
        return group_failures(self._failures, list(self.run.scores))

    @cached_property
    def failed(self) -> list[int]:
        """The replicates that lack a value that the method needs."""
        return list(dict(self._failures))

    @cached_property
    def warnings(self) -> list[Warned]:
        return group_warnings(self.run, self.full.warnings)
