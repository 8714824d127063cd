"""Refusing a metric that the protocol or the model cannot support."""

from typing import TYPE_CHECKING

import numpy as np

from skoptimism.inputs.estimators import (
    comes_from,
    final_estimator,
    predicts_log_hazard,
)
from skoptimism.metrics._predictions import Predictions
from skoptimism.shortcuts.pairs import tie_ranks

if TYPE_CHECKING:
    from skoptimism.metrics._metric import Metric


def check_has_horizon(metric: "Metric", horizon: float | None) -> None:
    """For a censored outcome."""
    name = metric.registered_as or ""
    needs_risk = metric.needs == "risk" and "calibration_slope" not in name
    if horizon is None and (needs_risk or name == "cumulative_dynamic_auc"):
        raise ValueError(f"{metric.name} needs a time at which to judge: set horizon=.")


def check_model(metric: "Metric", predictions: Predictions) -> None:
    kind, model = predictions.data.scored.kind, final_estimator(predictions.model)
    if kind == "survival":
        check_has_horizon(metric, predictions.settings.horizon)
        problem = _survival_problem(metric, predictions)
    else:
        problem = _classifier_problem(metric, predictions)
    if problem:
        raise ValueError(f"{metric.name} {problem.format(model=type(model).__name__)}")


def _classifier_problem(metric: "Metric", predictions: Predictions) -> str | None:
    can_rank = predictions.has("decision_function") or predictions.has("predict_proba")
    if metric.needs == "ranking" and not can_rank:
        return (
            "is never scored on labels, and {model} has neither predict_proba nor "
            "decision_function. Use a metric such as accuracy."
        )
    kind = predictions.data.scored.kind
    if metric.needs != "risk" or predictions.has_risk():
        return None
    if kind != "binary":
        is_line = kind == "continuous" and metric.quadratic
        return None if is_line else f"needs a binary or censored outcome; y is {kind}."
    return (
        "needs probabilities, and {model} has no predict_proba. Wrap it in "
        "CalibratedClassifierCV."
    )


def _survival_problem(metric: "Metric", predictions: Predictions) -> str | None:
    if metric.needs != "risk" or predictions.has_risk():
        return None
    if predictions.settings.horizon is not None:
        return (
            "needs a survival curve, and {model} has no predict_survival_function. Use "
            "concordance_index or cumulative_dynamic_auc, or a model with a curve."
        )
    # A model of the user's own is taken at their word.
    is_own = not comes_from(final_estimator(predictions.model), "sksurv")
    if is_own or predicts_log_hazard(predictions.model):
        return None
    return (
        "is, with no horizon, the Cox slope on a linear predictor, which {model} does "
        "not give. Set horizon=."
    )


def check_ranking_direction(predictions: Predictions) -> None:
    """Refuse a survival model whose `predict` contradicts its own curves."""
    if predictions.data.scored.kind != "survival" or not predictions.has_risk():
        return
    ranks = [tie_ranks(predictions.ranking()), tie_ranks(predictions.risk())]
    if min(map(np.ptp, ranks)) > 0 and np.corrcoef(ranks)[0, 1] < -0.5:
        raise ValueError(
            f"{type(final_estimator(predictions.model)).__name__}.predict falls as the "
            "risk in its survival curves rises, as a predicted time does. Concordance "
            "needs a risk score: return the negative of the time."
        )
