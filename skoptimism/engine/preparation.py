"""Before the first draw: check the input, fit all the data, and fix the protocol."""

from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

from sklearn.base import clone

from skoptimism._typing import Array, Estimator
from skoptimism.engine.capture import captured_warnings
from skoptimism.engine.choices import read_choices
from skoptimism.engine.routing import route
from skoptimism.engine.run import Choices
from skoptimism.engine.study import UNASKED, Study, describe, fit, headline
from skoptimism.inputs.estimators import is_estimator
from skoptimism.inputs.rows import take_params
from skoptimism.metrics import Metric
from skoptimism.metrics._panels import usual_panel
from skoptimism.metrics._predictions import PredictionError, Predictions
from skoptimism.metrics._probe import PROBE
from skoptimism.metrics._protocol import (
    check_positive_class,
    check_settings,
    with_risk_grids,
    with_time_grid,
)
from skoptimism.metrics._registry import CURVES
from skoptimism.metrics._requirements import check_model, check_ranking_direction
from skoptimism.metrics._scored import Scored
from skoptimism.metrics._scoring import check_metrics, spread_dict_scorers
from skoptimism.resampling.dataset import Dataset
from skoptimism.resampling.draws import Draws
from skoptimism.resampling.inspection import check_procedure
from skoptimism.resampling.labels import needs_unique_index
from skoptimism.resampling.protection import protected_clone, unprotected
from skoptimism.resampling.splitters import CopyAwareSplitter
from skoptimism.shortcuts.fitting import find_shortcut


@dataclass(frozen=True)
class FullFit:
    """The procedure fitted on all the data, and scored there."""

    estimator: Estimator
    scored: Scored
    predictions: Array | None
    risk: Array | None
    outputs: dict[str, Array]
    warnings: list[tuple[str, str]]
    choices: Choices
    seconds: float


def check_estimator(estimator: Estimator) -> None:
    if not (is_estimator(estimator) and hasattr(estimator, "fit")):
        raise ValueError(
            "estimator must be an instance with fit and get_params, such as "
            f"LogisticRegression() or a Pipeline, got {estimator!r}."
        )
    if not hasattr(estimator, "__sklearn_tags__"):
        raise ValueError(
            f"{type(estimator).__name__} has no scikit-learn tags. Let it inherit from "
            "sklearn.base.BaseEstimator, and a classifier from ClassifierMixin too."
        )
    try:
        clone(estimator)
    except TypeError as error:
        raise ValueError(
            f"The estimator cannot be cloned, so it cannot be refitted: {error}. If "
            "its cv is a generator of folds, give the splitter itself, or list(cv)."
        ) from error


def set_up(
    estimator: Estimator,
    data: Dataset,
    draws: Draws,
    *,
    scoring: Any,
    horizon: Any,
    params: dict[str, Any],
    shortcuts: bool,
    weigh_metrics: bool,
    needs_real_fits: bool,
) -> tuple[Study, FullFit]:
    check_procedure(estimator, data)
    metrics = [] if scoring is None else check_metrics(scoring, estimator, data.scored)
    check_positive_class(estimator, metrics, data.scored)
    settings = check_settings(metrics, horizon, data)
    # The usual panel depends on the fitted model; any of its metrics routes alike.
    routed = route(estimator, metrics or [PROBE], params, data, weigh_metrics)
    seed, start = (draws.seed, 0), perf_counter()
    with captured_warnings() as fit_warnings:
        model, rows = _fit_everything(estimator, data, routed.fit_params, seed)
    seconds = perf_counter() - start

    with captured_warnings() as score_warnings:
        data.renumbers_index = needs_unique_index(model, data)
        predictions = Predictions(model, data, rows, settings, shortcuts)
        metrics = _fix_protocol(routed.metrics if metrics else [], predictions)
        scored = Scored.everyone(predictions, data.scored, routed.sample_weight)
        study = Study(
            estimator,
            data,
            draws,
            spread_dict_scorers(metrics, scored),
            _unasked(predictions),
            predictions.settings,
            routed.fit_params,
            routed.sample_weight,
            routed.weighting,
            shortcuts,
        )
        study, outputs = _score_apparent(study, scored)
        values = headline(predictions)

    # A shortcut would hide the trouble that the real code has with these data.
    is_calm = all(category == "FutureWarning" for category, _ in fit_warnings)
    needs_real_fits |= any(metric.opaque for metric in metrics)
    if shortcuts and is_calm and not needs_real_fits:
        shortcut = find_shortcut(estimator, model, data, routed.fit_params, seed)
        study = replace(study, shortcut=shortcut)
    risk = values if predictions.has_risk() else None
    seen = fit_warnings + score_warnings
    choices = read_choices(model, estimator)
    return study, FullFit(model, scored, values, risk, outputs, seen, choices, seconds)


def _fit_everything(
    estimator: Estimator, data: Dataset, params: dict[str, Any], seed: tuple[int, int]
) -> tuple[Estimator, Array]:
    training = data.everything()
    model = protected_clone(estimator, training, data.split_groups, seed)
    params = take_params(params, training.rows, data.n_rows)
    try:
        return unprotected(fit(model, training, params)), training.rows
    except (TypeError, ValueError) as error:
        if CopyAwareSplitter.__name__ not in str(error):
            raise
        raise ValueError(
            "A step has a `cv` parameter that takes no splitter, so copies of a row "
            "cannot be kept on one side of its folds. Let it read `cv` through "
            f"sklearn.model_selection.check_cv. It said: {error}"
        ) from error


def _fix_protocol(metrics: list[Metric], predictions: Predictions) -> list[Metric]:
    """Settle what depends on the full-data model: the panel, and the grids."""
    model, outcome = predictions.model, predictions.data.scored
    metrics = metrics or check_metrics(usual_panel(predictions), model, outcome)
    for metric in metrics:
        check_model(metric, predictions)
    predictions.settings = with_time_grid(predictions.settings, metrics)
    with suppress(PredictionError):  # an error only if a metric needs the risks
        predictions.settings = with_risk_grids(predictions.settings, predictions)
        check_ranking_direction(predictions)
    return metrics


def _unasked(predictions: Predictions) -> list[Metric]:
    metrics = [PROBE] if predictions.data.scored.kind != "other" else []
    if predictions.settings.thresholds is not None:
        metrics.append(CURVES["decision"])
        metrics += [CURVES["calibration"]] * (
            predictions.settings.risk_range is not None
        )
    return [replace(metric, name=UNASKED + metric.name) for metric in metrics]


def _score_apparent(study: Study, scored: Scored) -> tuple[Study, dict[str, Array]]:
    """Score the full-data fit, and drop what it cannot give if nobody asked for it."""
    outputs = {}
    for metric in study.metrics:
        try:
            outputs[metric.name] = study.evaluate(metric, scored)[0]
        except Exception as error:
            cause = error.cause if isinstance(error, PredictionError) else error
            raise ValueError(
                f"{metric.name} cannot be scored on the full data, where y is "
                f"{study.data.scored.kind}. {describe(cause)}"
            ) from cause
    for metric in study.unasked:
        with suppress(Exception):
            outputs[metric.name] = study.evaluate(metric, scored)[0]
    unasked = [metric for metric in study.unasked if metric.name in outputs]
    return replace(study, unasked=unasked), outputs
