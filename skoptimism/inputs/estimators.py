"""What can be learned about an estimator by looking at it."""

import copy
from collections.abc import Iterator
from typing import Any

from sklearn.linear_model import LinearRegression
from sklearn.pipeline import Pipeline

from skoptimism._typing import Estimator, Rows

# Meta-estimators whose predictions are those of one inner estimator, with the
# attribute that holds it after and before fitting.
_DELEGATES = {
    "BaseSearchCV": ("best_estimator_", "estimator"),
    "FrozenEstimator": ("estimator", "estimator"),
    "LandmarkModel": ("estimator_", "estimator"),
    "OptimismCorrectedScorer": ("estimator_", "estimator"),
    "RFE": ("estimator_", "estimator"),
    "as_concordance_index_ipcw_scorer": ("estimator_", "estimator"),
    "as_cumulative_dynamic_auc_scorer": ("estimator_", "estimator"),
    "as_integrated_brier_score_scorer": ("estimator_", "estimator"),
    "Stacking": ("final_estimator_", "meta_estimator"),
}


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def is_a(estimator: Estimator, *class_names: str) -> bool:
    """`isinstance` by name, which spares the import of scikit-survival."""
    return any(cls.__name__ in class_names for cls in type(estimator).__mro__)


def comes_from(estimator: Estimator, *packages: str) -> bool:
    """Whether the estimator's class, or a base of it, is defined in these packages."""
    return any(
        cls.__module__.partition(".")[0] in packages for cls in type(estimator).__mro__
    )


def delegation_chain(estimator: Estimator) -> Iterator[Estimator]:
    """The estimator, the one that it hands its predictions to, and so on."""
    while estimator is not None:
        yield estimator
        estimator = _delegate(estimator)


def _delegate(estimator: Estimator) -> Estimator | None:
    if isinstance(estimator, Pipeline):
        return estimator.steps[-1][1]
    for cls in type(estimator).__mro__:
        if cls.__name__ in _DELEGATES:
            fitted, unfitted = _DELEGATES[cls.__name__]
            return vars(estimator).get(fitted, vars(estimator).get(unfitted))
    return None


def final_estimator(estimator: Estimator) -> Estimator:
    return list(delegation_chain(estimator))[-1]


def without_search(estimator: Estimator) -> Estimator:
    """The refitted winner in place of a search, also at the end of a pipeline."""
    while hasattr(estimator, "best_estimator_"):
        estimator = estimator.best_estimator_
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        if (winner := without_search(last)) is not last:
            estimator = copy.copy(estimator)
            estimator.steps = [*estimator.steps[:-1], (name, winner)]
    return estimator


def split_pipeline(estimator: Estimator) -> tuple[Pipeline | None, Estimator]:
    """The preprocessing of a plain pipeline, if there is any, and its last step."""
    if type(estimator) is not Pipeline:
        return None, estimator
    return (estimator[:-1] if len(estimator) > 1 else None), estimator[-1]


def transformed(steps: list[tuple[str, Estimator]], X: Rows) -> Rows:
    """A slice of a pipeline would not do: it rejects a stateless step as unfitted."""
    for _, step in steps:
        X = X if step in (None, "passthrough") else step.transform(X)
    return X


def named_estimators(value: Any, name: str = "") -> Iterator[tuple[str, Estimator]]:
    """Every estimator among the parameters, at any depth, those in grids included."""
    if is_estimator(value):
        yield name or type(value).__name__, value
        if not is_a(value, "FrozenEstimator"):
            yield from named_estimators(value.get_params(deep=False))
    elif isinstance(value, dict):
        for item in value.values():
            yield from named_estimators(item)
    elif isinstance(value, list | tuple):
        is_step = len(value) > 1 and isinstance(value[0], str)
        for item in value:
            named = is_step and item is value[1]
            label = f"{value[0]} ({type(item).__name__})" if named else ""
            yield from named_estimators(item, label)


def count_least_squares_coefficients(fitted: Estimator) -> int | None:
    """None unless it is ordinary least squares, after steps that are blind to y."""
    final = final_estimator(fitted)
    others = (step for _, step in named_estimators(fitted) if step is not final)
    if type(final) is LinearRegression and all(map(_is_blind_to_y, others)):
        return final.coef_.shape[-1] + final.fit_intercept
    return None


def _is_blind_to_y(step: Estimator) -> bool:
    packages = ("pipeline", "compose._column", "impute", "preprocessing")
    is_known = type(step).__module__.startswith(tuple(f"sklearn.{p}" for p in packages))
    return is_known and not is_a(step, "TargetEncoder")


def predicts_time(estimator: Estimator) -> bool:
    """Whether a survival model's `predict` grows with survival instead of risk."""
    final = final_estimator(estimator)
    if not comes_from(final, "sksurv"):
        return False
    if _is_survival_boosting(final):
        return final.loss != "coxph"
    is_time_model = is_a(final, "IPCRidge", "EnsembleSelectionRegressor")
    return is_time_model or getattr(final, "rank_ratio", 1) < 1


def predicts_log_hazard(estimator: Estimator) -> bool:
    """Whether `predict` is known to be a proportional-hazards linear predictor."""
    final = final_estimator(estimator)
    if _is_survival_boosting(final):
        return final.loss == "coxph"
    return is_a(final, "CoxPHSurvivalAnalysis", "CoxnetSurvivalAnalysis")


def _is_survival_boosting(estimator: Estimator) -> bool:
    return is_a(
        estimator,
        "GradientBoostingSurvivalAnalysis",
        "ComponentwiseGradientBoostingSurvivalAnalysis",
    )
