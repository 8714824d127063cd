"""What is measured when the user names no metric."""

from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.pipeline import Pipeline

from skoptimism._typing import Estimator
from skoptimism.inputs.estimators import delegation_chain, is_a, predicts_log_hazard
from skoptimism.metrics._predictions import Predictions
from skoptimism.metrics._scorers import call_score_method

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
            f"{type(estimator).__name__} has no score method: set scoring=."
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
