"""Plots of the model's predictions: calibration, net benefit and instability."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from skoptimism.reporting.displays._base import (
    APPARENT,
    CORRECTED,
    FILL,
    REFERENCE,
    Display,
    literal,
)
from skoptimism.reporting.protocol import Protocol
from skoptimism.reporting.result import OptimismResult

_HISTOGRAM_SHARE = 0.14  # of the range of the calibration plot
_N_BANDS = 15


@dataclass(eq=False, repr=False)
class CalibrationCurveDisplay(Display):
    """The apparent and corrected calibration curves over the distribution of risks.

    Parameters
    ----------
    curve, histogram : DataFrame
        As `calibration_curve` and `risk_histogram` of `OptimismResult`.
    risk : str, default="risk"
        What the axes call the risk.
    """

    curve: pd.DataFrame
    histogram: pd.DataFrame
    risk: str = "risk"

    @classmethod
    def from_result(cls, result: OptimismResult, *, ax: Any = None) -> Self:
        """Plot a result on `ax`, or in a new figure."""
        curve = _require_risks(result.calibration_curve, "calibration curve")
        return cls(curve, result.risk_histogram, _risk_name(result.protocol)).plot(ax)

    def _draw(self, ax: Any) -> None:
        predicted, curves = (
            self.curve["predicted"],
            self.curve[["apparent", "corrected"]],
        )
        occupied = self.histogram[self.histogram["count"] > 0]
        span = occupied["low"].min(), occupied["high"].max()
        _plot_pair(ax, predicted, self.curve)
        ax.plot(span, span, label="Ideal", **REFERENCE)
        # A corrected curve can leave [0, 1], and is drawn where it goes.
        low, high = min(span[0], curves.min().min()), max(span[1], curves.max().max())
        height = _HISTOGRAM_SHARE * (high - low)
        floor = low - 1.15 * height
        ax.bar(
            occupied["low"],
            height * occupied["count"] / occupied["count"].max(),
            occupied["high"] - occupied["low"],
            bottom=floor,
            align="edge",
            color=FILL,
            label="Distribution of risks",
        )
        risk = literal(self.risk)
        ax.set(xlabel=f"Predicted {risk}", ylabel=f"Observed {risk}")
        ax.set_ylim(floor, high + 0.2 * height)
        ticks = ax.get_yticks()
        ax.set_yticks(
            ticks[(ticks >= low - 0.15 * height) & (ticks <= ax.get_ylim()[1])]
        )

    def _size(self) -> tuple[float, float]:
        return 5.5, 5.0


@dataclass(eq=False, repr=False)
class DecisionCurveDisplay(Display):
    """The apparent and corrected net benefit, beside treating all and treating none.

    Parameters
    ----------
    curve : DataFrame
        As `decision_curve` of `OptimismResult`.
    risk : str, default="risk"
        What the axis calls the risk.
    """

    curve: pd.DataFrame
    risk: str = "risk"

    @classmethod
    def from_result(cls, result: OptimismResult, *, ax: Any = None) -> Self:
        """Plot a result on `ax`, or in a new figure."""
        curve = _require_risks(result.decision_curve, "decision curve")
        return cls(curve, _risk_name(result.protocol)).plot(ax)

    def _draw(self, ax: Any) -> None:
        curve, threshold = self.curve, self.curve["threshold"]
        _plot_pair(ax, threshold, curve)
        ax.plot(threshold, curve["treat_all"], color="0.55", lw=1, label="Treat all")
        ax.plot(threshold, curve["treat_none"], label="Treat none", **REFERENCE)
        ax.set(xlabel=f"Threshold {literal(self.risk)}", ylabel="Net benefit")
        # Net benefit has no floor, and how far below zero it goes decides nothing.
        top = curve[["apparent", "corrected", "treat_all"]].max().max()
        if top > 0:
            ax.set_ylim(-0.2 * top, 1.05 * top)


@dataclass(eq=False, repr=False)
class InstabilityDisplay(Display):
    """How far each patient's prediction moves when the model is refitted.

    Parameters
    ----------
    stability : DataFrame
        As `stability` of `OptimismResult`.
    prediction : str, default="prediction"
        What the axis calls the prediction.
    show_patients : bool, default=True
        Whether to draw a point for each patient, under the summary.
    """

    stability: pd.DataFrame
    prediction: str = "prediction"
    show_patients: bool = True

    @classmethod
    def from_result(
        cls, result: OptimismResult, *, show_patients: bool = True, ax: Any = None
    ) -> Self:
        """Plot a result on `ax`, or in a new figure."""
        if result.stability is None:
            raise ValueError(
                "An instability plot needs one predicted number for each patient, "
                "which this model does not give."
            )
        return cls(result.stability, _prediction_name(result), show_patients).plot(ax)

    def _draw(self, ax: Any) -> None:
        x, change = self.stability["prediction"], self.stability["mean_absolute_change"]
        n_bands = np.clip(len(x) // 20, 1, _N_BANDS)
        band = np.ceil(x.rank(pct=True) * n_bands)  # ties stay together
        centre, changes = x.groupby(band).median(), change.groupby(band)
        ax.plot(centre, changes.median(), "o-", ms=3, label="Median", **CORRECTED)
        spread = changes.quantile(0.1), changes.quantile(0.9)
        ax.fill_between(centre, *spread, color=FILL, label="Middle 80% of patients")
        if self.show_patients:
            ax.scatter(
                x,
                change,
                s=5,
                color="0.3",
                alpha=np.clip(20 / np.sqrt(len(x)), 0.1, 0.6),
                linewidths=0,
                rasterized=len(x) > 2000,
                label="One patient",
            )
        ax.set(
            xlabel=f"{literal(self.prediction)}, full-data model",
            ylabel="Mean absolute change on refitting",
        )
        ax.set_ylim(bottom=0)


def _plot_pair(ax: Any, x: pd.Series, curve: pd.DataFrame) -> None:
    ax.plot(x, curve["corrected"], label="Corrected", **CORRECTED)
    ax.plot(x, curve["apparent"], label="Apparent", **APPARENT)


def _require_risks(curve: pd.DataFrame | None, name: str) -> pd.DataFrame:
    if curve is None:
        raise ValueError(
            f"This result has no {name}. It needs predicted risks that vary: "
            "predict_proba for a binary outcome, or a survival curve and horizon=."
        )
    return curve


def _risk_name(protocol: Protocol) -> str:
    if protocol.horizon is None:
        return f"risk of class {protocol.positive_class}"
    if protocol.landmark is None:
        return f"risk by time {protocol.horizon:g}"
    return f"risk from time {protocol.landmark:g} to {protocol.horizon:g}"


def _prediction_name(result: OptimismResult) -> str:
    if result.risk_histogram is not None:
        return f"Predicted {_risk_name(result.protocol)}"
    names = {"multiclass": "Probability of the true class", "survival": "Risk score"}
    return names.get(result.protocol.outcome, "Prediction")
