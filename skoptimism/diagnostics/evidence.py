"""What every check is given."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from skoptimism.correction import Correction, Estimate
from skoptimism.diagnostics.causes import (
    Cause,
    Warned,
    failure_causes,
    group_warnings,
)
from skoptimism.engine.preparation import FullFit
from skoptimism.engine.run import Run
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

    def estimates(self) -> Iterator[tuple[Metric, Estimate]]:
        for name, scores in self.run.scores.items():
            yield scores.metric, self.correction.estimates[name]

    @cached_property
    def causes(self) -> list[Cause]:
        return failure_causes(self.run, self.correction)

    @cached_property
    def failed(self) -> list[int]:
        """The replicates that lack a value that the method needs."""
        return sorted({number for cause in self.causes for number in cause.replicates})

    @cached_property
    def warnings(self) -> list[Warned]:
        return group_warnings(self.run, self.full.warnings)
