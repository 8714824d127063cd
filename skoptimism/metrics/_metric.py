"""What a metric is: what it needs, its direction and its formula."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning

from skoptimism._typing import Array, Estimator, Rows
from skoptimism.inputs.estimators import final_estimator
from skoptimism.inputs.rows import n_rows
from skoptimism.metrics._predictions import (
    PredictionError,
    Predictions,
    landmark_of,
    may_predict_log_hazard,
    new_outcome,
)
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
                output = (self.shortcut or self.formula)(scored)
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
        self.check_needs(predictions)
        if self.distance and predictions.has_risk() and not self.settings.risk_range:
            risk_range = usual_risk_range(predictions.risk())
            predictions.settings = replace(self.settings, risk_range=risk_range)
        if weight is not None:
            weight = np.asarray(weight, dtype=float)[data.scored_rows]
        counts = np.ones((1, len(data.scored)), dtype=np.intp)
        return Scored(predictions, data.scored, counts, weight)

    def check_needs(self, predictions: Predictions) -> None:
        """Refuse a fitted model that cannot give what this metric reads."""
        model = type(final_estimator(predictions.model)).__name__
        kind = predictions.data.scored.kind
        is_survival = kind == "survival"
        if self.needs == "ranking" and not is_survival:
            if not any(map(predictions.has, ("decision_function", "predict_proba"))):
                raise ValueError(
                    f"{self.name} is never scored on labels, and {model} has neither "
                    "predict_proba nor decision_function. Use a metric such as accuracy."
                )
        elif self.needs != "risk" or predictions.has_risk():
            return
        elif kind == "continuous" and self.quadratic:
            return
        elif not is_survival:
            raise ValueError(
                f"{self.name} needs the probabilities of a binary outcome, and {model} "
                "has no predict_proba. Wrap it in CalibratedClassifierCV."
            )
        elif predictions.settings.horizon is not None:
            raise ValueError(
                f"{self.name} needs a survival curve, and {model} has no "
                "predict_survival_function. Use concordance_index or "
                "cumulative_dynamic_auc, or a model with a curve (for Coxnet, set "
                "fit_baseline_model=True)."
            )
        elif "calibration_slope" not in (self.registered_as or self.name):
            raise ValueError(
                f"{self.name} needs a time at which to judge: set horizon=."
            )
        elif not may_predict_log_hazard(predictions.model):
            raise ValueError(
                f"With no horizon, {self.name} is the Cox slope on a linear predictor, "
                f"which {model} does not give. Set horizon=."
            )

    def __repr__(self) -> str:
        horizon = self.settings.horizon
        return f"Metric({self.name!r}{'' if horizon is None else f', horizon={horizon:g}'})"
