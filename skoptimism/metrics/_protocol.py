"""Settling the one horizon, time grid and risk range that a run has."""

from dataclasses import replace
from typing import Any

from skoptimism._typing import Estimator
from skoptimism.inputs.estimators import named_estimators
from skoptimism.inputs.outcome import Outcome
from skoptimism.metrics._metric import Metric
from skoptimism.metrics._predictions import Predictions
from skoptimism.metrics._requirements import check_has_horizon
from skoptimism.metrics._settings import (
    Settings,
    check_follow_up,
    check_horizon,
    usual_risk_range,
    usual_thresholds,
    usual_times,
)
from skoptimism.resampling.dataset import Dataset


def check_settings(metrics: list[Metric], horizon: Any, data: Dataset) -> Settings:
    origin = 0.0 if data.landmark is None else float(data.landmark.time)
    if {metric.landmark for metric in metrics} - {None, data.landmark}:
        raise ValueError(
            "A metric has a landmark that the run lacks: pass it as landmark=."
        )
    given = [metric.settings for metric in metrics]
    if horizon is not None:
        given.append(Settings(horizon=check_horizon(horizon, origin)))
    horizon, times, risk_range = (
        _agreed(name, given) for name in ("horizon", "times", "risk_range")
    )
    if data.scored.kind == "survival":
        _check_survival(metrics, horizon, origin, data)
    elif horizon is not None:
        raise ValueError(
            f"horizon is for censored outcomes, and y is {data.scored.kind}. Leave it "
            "out, or give y as an event indicator and a time."
        )
    return with_time_grid(Settings(horizon, origin, times, risk_range), metrics)


def check_positive_class(
    estimator: Estimator, metrics: list[Metric], outcome: Outcome
) -> None:
    """A search inside must not tune for the risk of the other class."""
    if outcome.kind != "binary":
        return
    classes = outcome.classes.tolist()
    judged = [(metric, classes[1]) for metric in metrics]
    for _, step in named_estimators(estimator):
        scoring = vars(step).get("scoring")
        scorers = scoring.values() if isinstance(scoring, dict) else [scoring]
        judged += [(one, max(classes)) for one in scorers if isinstance(one, Metric)]
    for metric, default in judged:
        positive = default if metric.pos_label is None else metric.pos_label
        if positive != classes[1]:
            raise ValueError(
                f"{metric!r} takes {positive!r} as the positive class, and the run "
                f"takes {classes[1]!r}. Give both the same pos_label."
            )


def _agreed(name: str, given: list[Settings]) -> Any:
    values = {getattr(settings, name) for settings in given} - {None}
    if len(values) > 1:
        ends = any(settings.times for settings in given) and name == "horizon"
        raise ValueError(
            f"One run has one {name}{', at which `times` must end' * ends}, and these "
            f"were given: {sorted(values)}. Make a "
            "run for each; the same random_state gives them the same draws."
        )
    return next(iter(values), None)


def _check_survival(
    metrics: list[Metric], horizon: float | None, origin: float, data: Dataset
) -> None:
    if not data.scored.event.any():
        raise ValueError(f"No patient has an event after the landmark, {origin:g}.")
    if horizon is not None:
        check_follow_up(check_horizon(horizon, origin), data.scored)
    for metric in metrics:
        check_has_horizon(metric, horizon)


def with_time_grid(settings: Settings, metrics: list[Metric]) -> Settings:
    integrates = any("integrated_brier" in (m.registered_as or "") for m in metrics)
    if settings.times or not (integrates and settings.horizon):
        return settings
    return replace(settings, times=usual_times(settings.origin, settings.horizon))


def with_risk_grids(settings: Settings, predictions: Predictions) -> Settings:
    """Fix the grids of the curves from the full-data model's risks."""
    if not predictions.has_risk():
        return settings
    risk = predictions.risk()
    return replace(
        settings,
        risk_range=settings.risk_range or usual_risk_range(risk),
        thresholds=usual_thresholds(risk),
    )
