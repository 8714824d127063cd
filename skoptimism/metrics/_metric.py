"""What a metric is: what it needs, its direction and its formula."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from skoptimism._typing import Array, Estimator, Rows
from skoptimism.inputs.rows import n_rows
from skoptimism.metrics._predictions import (
    PredictionError,
    Predictions,
    landmark_of,
    new_outcome,
)
from skoptimism.metrics._requirements import check_model
from skoptimism.metrics._scored import Scored
from skoptimism.metrics._settings import Settings, usual_risk_range
from skoptimism.resampling.dataset import Dataset, VisitDataset
from skoptimism.resampling.landmark import Landmark

Formula = Callable[[Scored], Array]


@dataclass(frozen=True, repr=False)
class Metric:
    """A measure of performance, and a scikit-learn scorer.

    Get one from `get_metric`, `make_metric` or another factory. Called as
    `metric(estimator, X, y)` it follows scikit-learn's convention that greater is
    better, so a loss is negated.
    """

    name: str
    # One value for each sample, or one vector (a curve); NaN where undefined.
    formula: Formula
    # +1 for a score, -1 for a loss, 0 for a value that has an `ideal` instead.
    direction: int = 1
    ideal: float | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)
    needs: Literal["risk", "ranking", None] = None
    # The same numbers as `formula`, sooner; it also takes fractional weights.
    shortcut: Formula | None = None
    # A calibration loss is the distance of the formula's output from the ideal.
    # The two are kept apart so that noisy outputs can be pooled first.
    distance: Callable[[Array], Array] | None = None
    negated: bool = False
    registered_as: str | None = None  # set by `get_metric`
    weighted: bool = True  # takes sample weights
    smooth: bool = True  # and is differentiable in them
    opaque: bool = False  # calls the estimator itself
    chance: float | None = None  # its value for uninformative predictions, if fixed
    quadratic: bool = False  # reads only the mean and variance of a continuous y
    undefined_when: str = "it has no finite value"
    tolerance: float | None = None
    settings: Settings = Settings()  # noqa: RUF009
    landmark: Landmark | None = None
    pos_label: Any = None

    @property
    def fastest(self) -> Formula:
        return self.shortcut or self.formula

    def value(self, output: Array) -> Array:
        """The reported value, from the formula's output for one or more samples."""
        value = output if self.distance is None else self.distance(output)
        return -value if self.negated else value

    def as_score(self) -> "Metric":
        """The `neg_` form of a loss; any other metric as it is."""
        if self.direction >= 0:
            return self
        low, high = self.bounds
        return replace(
            self,
            name=f"neg_{self.name}",
            direction=1,
            bounds=(-high, -low),
            negated=True,
        )

    def check_rankable(self) -> None:
        if self.direction == 0:
            raise ValueError(
                f"{self.name} has an ideal value, {self.ideal:g}, and no better "
                "direction, so models cannot be ranked by it. Use its loss, "
                f"{self.name}_error, the distance from the ideal."
            )

    def __call__(
        self, estimator: Estimator, X: Rows, y: Rows, sample_weight: Rows = None
    ) -> float:
        self.check_rankable()
        try:
            with np.errstate(all="ignore"):
                scored = self._scored(estimator, X, y, sample_weight)
                output = self.fastest(scored)
        except PredictionError as error:
            raise error.cause from None
        value = float(self.as_score().value(output)[0])
        if not np.isfinite(value):
            message = f"{self.name} is undefined: {self.undefined_when}."
            warnings.warn(message, UndefinedMetricWarning, stacklevel=2)
            return np.nan
        return value

    def _scored(self, estimator: Estimator, X: Rows, y: Rows, weight: Rows) -> Scored:
        outcome = new_outcome(y, n_rows(X), estimator, self.pos_label)
        if landmark := self.landmark or landmark_of(estimator):
            data: Dataset = VisitDataset(X, outcome, None, landmark)
        else:
            data = Dataset(X, outcome, None)
        predictions = Predictions(
            estimator, data, np.arange(data.n_rows), self.settings
        )
        check_model(self, predictions)
        if self.distance and predictions.has_risk() and not self.settings.risk_range:
            risk_range = usual_risk_range(predictions.risk())
            predictions.settings = replace(self.settings, risk_range=risk_range)
        if weight is not None:
            weight = np.asarray(weight, dtype=float)[data.scored_rows]
        return Scored.everyone(predictions, data.scored, weight)

    def __repr__(self) -> str:
        horizon = self.settings.horizon
        at = "" if horizon is None else f", horizon={horizon:g}"
        return f"Metric({self.name!r}{at})"
