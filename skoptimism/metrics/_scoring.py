"""From every form of `scoring` to a list of metrics, and their shared settings."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import check_scoring, get_scorer
from sklearn.pipeline import Pipeline

from skoptimism._typing import Estimator, Rows
from skoptimism.inputs.estimators import delegation_chain, is_a, predicts_log_hazard
from skoptimism.inputs.outcome import Outcome
from skoptimism.inputs.rows import n_rows
from skoptimism.metrics._metric import Metric
from skoptimism.metrics._predictions import Predictions, new_outcome
from skoptimism.metrics._registry import find, kinds_with, unknown_name
from skoptimism.metrics._scored import Scored
from skoptimism.metrics._scorers import (
    OpaqueScorer,
    ReplayedScorer,
    ScorerEntry,
    accepts_sample_weight,
    call_score_method,
)
from skoptimism.metrics._settings import (
    Settings,
    check_follow_up,
    check_horizon,
    usual_risk_range,
    usual_thresholds,
    usual_times,
)
from skoptimism.resampling.dataset import Dataset
from skoptimism.resampling.landmark import Landmark

_RISK_PANEL = [
    "brier_score",
    "scaled_brier_score",
    "calibration_slope",
    "calibration_intercept",
    "calibration_in_the_large",
    "observed_expected_ratio",
]


def usual_panel(predictions: Predictions) -> Any:
    """Discrimination, overall accuracy and calibration, as far as the model allows."""
    kind, has = predictions.data.scored.kind, predictions.has
    if kind == "continuous":
        errors = ["mean_squared_error", "mean_absolute_error"]
        return ["r2", *errors, "calibration_slope", "calibration_intercept"]
    if kind == "survival":
        panel = ["concordance_index", "concordance_index_ipcw"]
        if predictions.settings.horizon is None:
            return panel + ["calibration_slope"] * predicts_log_hazard(
                predictions.model
            )
        panel.append("cumulative_dynamic_auc")
        if predictions.has_risk():
            panel += [_RISK_PANEL[0], "integrated_brier_score", *_RISK_PANEL[1:]]
        return panel
    if kind == "other":
        return own_score(predictions.model)
    if predictions.has_risk():
        return ["roc_auc", *_RISK_PANEL]
    if has("predict_proba"):
        return ["roc_auc_ovr", "brier_score", "log_loss", "accuracy"]
    return ["roc_auc"] * (kind == "binary" and has("decision_function")) + ["accuracy"]


def own_score(estimator: Estimator) -> Any:
    """`estimator.score` as a scorer."""
    if not hasattr(estimator, "score"):
        raise ValueError(
            f"{type(estimator).__name__} has no score method: say which metric in scoring=."
        )
    return call_score_method


def name_of_own_score(estimator: Estimator) -> str | None:
    """The metric that `estimator.score` is known to compute, if any."""
    for step in delegation_chain(estimator):
        method = getattr(type(step), "score", None)
        if method is ClassifierMixin.score:
            return "accuracy"
        if method is RegressorMixin.score:
            return "r2"
        if getattr(method, "__qualname__", "") == "SurvivalAnalysisMixin.score":
            return "concordance_index"
        is_plain_search = is_a(step, "BaseSearchCV") and step.scoring is None
        if type(step) is not Pipeline and not is_plain_search:
            break
    return None


def named_entries(scoring: Any) -> dict[str, Any]:
    """Each name, scorer or metric, under its name in tables."""
    if isinstance(scoring, dict):
        entries = list(scoring.items())
    else:
        items = sorted(scoring, key=_name) if isinstance(scoring, set) else scoring
        items = items if isinstance(items, list | tuple | np.ndarray) else [items]
        entries = [(_name(item), item) for item in items]
    if not entries or not all(isinstance(name, str) for name, _ in entries):
        raise ValueError(f"scoring must name at least one metric, got {scoring!r}.")
    name, count = Counter(name for name, _ in entries).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"scoring has {count} metrics named {name!r}. Pass a dict to name each."
        )
    return dict(entries)


def _name(item: Any) -> str:
    return (
        str(item)
        if isinstance(item, str)
        else item.name
        if isinstance(item, Metric)
        else "score"
    )


def check_metrics(scoring: Any, estimator: Estimator, outcome: Outcome) -> list[Metric]:
    return [
        replace(_as_metric(item, estimator, outcome), name=name)
        for name, item in named_entries(scoring).items()
    ]


def _as_metric(item: Any, estimator: Estimator, outcome: Outcome) -> Metric:
    if isinstance(item, str):
        if outcome.kind == "other" and find(item, "continuous"):
            return _from_sklearn_on_any_outcome(item)
        return _find(item, outcome)
    if isinstance(item, Metric):
        if item.registered_as is None:
            return item
        metric = _find(item.registered_as, outcome)
        return replace(
            metric.as_score() if item.negated else metric,
            tolerance=item.tolerance,
            settings=item.settings,
            landmark=item.landmark,
        )
    if not callable(item):
        raise ValueError(
            f"scoring must be a name, a scorer, or a list or dict of them, got {item!r}."
        )
    check_scoring(estimator, item)  # refuses a bare metric function
    weighted = accepts_sample_weight(
        item if item is not call_score_method else estimator
    )
    if type(item) is type(get_scorer("accuracy")) and outcome.kind != "other":
        replayed = ReplayedScorer(item, weighted, own_labels=True)
        return Metric("score", replayed, weighted=weighted, smooth=False)
    return _opaque(OpaqueScorer(item, weighted))


def _opaque(formula: OpaqueScorer) -> Metric:
    return Metric(
        "score", formula, weighted=formula.weighted, smooth=False, opaque=True
    )


def _from_sklearn_on_any_outcome(name: str) -> Metric:
    metric = find(name, "other")
    if metric is None or not isinstance(metric.formula, ReplayedScorer):
        raise ValueError(f"{name!r} needs one outcome a row.")
    replayed = metric.formula
    formula = OpaqueScorer(replayed.scorer, replayed.weighted, sign=replayed.sign)
    return replace(metric, formula=formula, smooth=False, opaque=True)


def _find(name: str, outcome: Outcome) -> Metric:
    if metric := find(name, outcome.kind):
        return replace(metric, registered_as=name)
    if kinds := kinds_with(name):
        raise ValueError(
            f"{name!r} is for {' or '.join(kinds)} outcomes, and y is {outcome.kind}. "
            "Leave scoring=None for the usual metrics of this outcome."
        )
    raise unknown_name(name)


def first_scorer(
    scoring: Any, horizon: float | None, landmark: Landmark | None, pos_label: Any
) -> Callable[..., float]:
    """The first metric of a run, as a scikit-learn scorer for new data."""

    def score(estimator: Estimator, X: Rows, y: Rows, **params: Any) -> float:
        item = next(iter(named_entries(scoring).values()))
        if not isinstance(item, str | Metric):
            value = item(estimator, X, y, **params)
            return next(iter(value.values())) if isinstance(value, dict) else value
        outcome = new_outcome(y, n_rows(X), estimator, pos_label)
        metric = _as_metric(item, estimator, outcome)
        origin = 0.0 if landmark is None else landmark.time
        settings = replace(
            metric.settings, horizon=horizon or metric.settings.horizon, origin=origin
        )
        settings = with_time_grid(settings, [metric])
        metric = replace(
            metric, settings=settings, landmark=landmark, pos_label=pos_label
        )
        return metric(estimator, X, y, **params)

    return score


def spread_dict_scorers(metrics: list[Metric], apparent: Scored) -> list[Metric]:
    """Give each value of a lone scorer that returns a dict a metric of its own."""
    metric = metrics[0]
    if len(metrics) > 1 or not isinstance(metric.formula, OpaqueScorer):
        return metrics
    (value,) = apparent.once(metric.formula)
    if not isinstance(value, dict):
        return metrics
    return [
        replace(metric, name=key, formula=ScorerEntry(metric.formula, key))
        for key in value
    ]


def check_settings(metrics: list[Metric], horizon: Any, data: Dataset) -> Settings:
    """Settle the one horizon, time grid and risk range that the run has."""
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


def _agreed(name: str, given: list[Settings]) -> Any:
    values = {getattr(settings, name) for settings in given} - {None}
    if len(values) > 1:
        raise ValueError(
            f"One run has one {name}, and these were given: {sorted(values)}. Make a "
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
        return
    for metric in metrics:
        name = metric.registered_as or ""
        if name == "cumulative_dynamic_auc" or (
            metric.needs == "risk" and "slope" not in name
        ):
            raise ValueError(
                f"{metric.name} needs a time at which to judge: set horizon=."
            )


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
