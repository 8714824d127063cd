"""The estimators of performance on new data, all from the same replicates."""

from functools import cached_property

import numpy as np

from skoptimism.correction.averaging import Average, average, pooled
from skoptimism.engine.run import Scores

IN_BAG = 0.632  # the share of units that a draw holds


class Estimators:
    """One metric's values over a run, and what each method makes of them."""

    def __init__(self, scores: Scores) -> None:
        self.scores, self.metric = scores, scores.metric
        self.apparent = float(self.metric.value(scores.apparent))
        train, test = self.metric.value(scores.train), self.metric.value(scores.test)
        paired = np.isfinite(train) & np.isfinite(test)
        self.train_values = np.where(paired, train, np.nan)
        self.test_values = np.where(paired, test, np.nan)
        self.gap_values = self.train_values - self.test_values
        self.oob_values = self.metric.value(scores.oob)

    def by(self, method: str) -> Average:
        if method == "harrell":
            return self.gap.mapped(self.apparent - self.gap.value, -1)
        if method == "oob":
            return self.oob
        if method == ".632":
            return self.oob.mapped(*self._point_632(0))
        value, slope = self._point_632(self.overfitting_rate)
        if method == ".632+":
            return self.oob.mapped(value, slope)
        # "blend": for a memoriser, out-of-bag errs low and .632+ errs high.
        return self.oob.mapped((value + self.oob.value) / 2, (slope + 1) / 2)

    def _point_632(self, rate: float) -> tuple[float, float]:
        """Efron and Tibshirani's (1997) estimate, and its derivative in `oob`."""
        value = self.apparent + IN_BAG * (self.oob.value - self.apparent)
        if rate == 0:
            return value, IN_BAG
        weight = oob_weight(rate)
        value += (weight - IN_BAG) * rate * (self.no_information - self.apparent)
        return value, IN_BAG if rate == 1 else weight**2 / IN_BAG

    @cached_property
    def train(self) -> Average:
        return average(self.train_values, self.scores.control)

    @cached_property
    def test(self) -> Average:
        return average(self.test_values, self.scores.control)

    @cached_property
    def gap(self) -> Average:
        return average(self.gap_values, self.scores.control)

    @cached_property
    def oob(self) -> Average:
        if self.metric.distance is None:
            return average(self.oob_values, self.scores.control)
        # A distance taken on a third of the rows would turn their noise into bias.
        return pooled(self.scores.oob, self.metric.value)

    @cached_property
    def no_information(self) -> float:
        return float(self.metric.value(self.scores.no_information()))

    @cached_property
    def overfitting_rate(self) -> float:
        """How far the out-of-bag value lies from apparent (0) to no information (1)."""
        direction, drop = self.metric.direction, self.apparent - self.oob.value
        if np.isnan(drop) or drop == 0 or direction * drop < 0:
            return 0.0
        room = self.apparent - self.no_information
        return float(np.clip(drop / room, 0, 1)) if room else 0.0


def oob_weight(overfitting_rate: float) -> float:
    """The weight of the out-of-bag value in .632+, and at a rate of 0 in .632."""
    return IN_BAG / (1 - (1 - IN_BAG) * overfitting_rate)
