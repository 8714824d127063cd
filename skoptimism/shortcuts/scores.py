"""The library's metrics, computed from counts instead of from repeated rows."""

from typing import TYPE_CHECKING

import numpy as np

from skoptimism._typing import Array
from skoptimism.shortcuts import pairs

if TYPE_CHECKING:
    from skoptimism.metrics._scored import Scored


def roc_auc(scored: "Scored") -> Array:
    return scored.once(_roc_auc)


def _roc_auc(scored: "Scored") -> Array:
    return pairs.auc(scored.predictions.ranking(), scored.had_event, scored.weights)


def one_vs_rest_auc(scored: "Scored") -> Array:
    columns = scored.predictions.response("predict_proba").T
    areas = [
        pairs.auc(column, scored.outcome.values == code, scored.weights)
        for code, column in enumerate(columns)
    ]
    return np.mean(areas, axis=0)


def accuracy(scored: "Scored") -> Array:
    return scored.mean(scored.predictions.response("predict") == scored.outcome.values)


def brier(scored: "Scored") -> Array:
    return scored.known_weights @ (scored.had_event - scored.risk) ** 2 / scored.total


def multiclass_brier(scored: "Scored") -> Array:
    probabilities = scored.predictions.response("predict_proba")
    squares = np.vecdot(probabilities, probabilities)
    return scored.mean(squares - 2 * _probability_of_truth(scored) + 1)


def log_loss(scored: "Scored") -> Array:
    eps = np.finfo(float).eps
    return -scored.mean(np.log(_probability_of_truth(scored).clip(eps, 1 - eps)))


def _probability_of_truth(scored: "Scored") -> Array:
    probabilities = scored.predictions.response("predict_proba")
    return probabilities[np.arange(len(probabilities)), scored.outcome.values]


def _residuals(scored: "Scored") -> Array:
    return scored.outcome.values - scored.predictions.response("predict")


def mean_squared_error(scored: "Scored") -> Array:
    return scored.mean(_residuals(scored) ** 2)


def root_mean_squared_error(scored: "Scored") -> Array:
    return np.sqrt(mean_squared_error(scored))


def mean_absolute_error(scored: "Scored") -> Array:
    return scored.mean(np.abs(_residuals(scored)))


def r2(scored: "Scored") -> Array:
    y, error = scored.outcome.values, mean_squared_error(scored)
    # Centred on a member of each sample, so that a constant sample gives exactly 0.
    centred = y - y[scored.weights.argmax(axis=1), None]
    mean = np.vecdot(scored.weights, centred) / scored.total
    variance = np.vecdot(scored.weights, centred**2) / scored.total - mean**2
    value = np.where(variance > 0, 1 - error / variance, error == 0)
    return np.where(scored.counts.sum(axis=1) > 1, value, np.nan)


def concordance(scored: "Scored") -> Array:
    return scored.once(_harrell_concordance)


def _harrell_concordance(scored: "Scored") -> Array:
    return _concordance(scored, scored.weights)


def uno_concordance(scored: "Scored") -> Array:
    return _concordance(scored, scored.weights * scored.censoring.event_weights**2)


def _concordance(scored: "Scored", event_weights: Array) -> Array:
    outcome, order = scored.outcome, scored.outcome.latest_first
    counted = outcome.event if scored.settings.horizon is None else scored.had_event > 0
    return pairs.concordance(
        scored.once(_ranks)[order],
        outcome.values[order],
        counted[order],
        scored.weights.take(order, axis=1),
        (event_weights * counted).take(order, axis=1),
    )


def _ranks(scored: "Scored") -> Array:
    return pairs.tie_ranks(scored.predictions.ranking())


def dynamic_auc(scored: "Scored") -> Array:
    has_risk = scored.predictions.has_risk()
    ranks = pairs.tie_ranks(scored.risk) if has_risk else scored.once(_ranks)
    return pairs.auc(ranks, scored.had_event, scored.known_weights)


def integrated_brier(scored: "Scored") -> Array:
    times = np.array(scored.settings.times)
    survival = scored.predictions.response("predict_survival_function")[:, :-1].T
    died, survived = scored.censoring.status_at(times[:, None])
    event_weights = scored.weights * scored.censoring.event_weights
    loss = event_weights @ (died * survival**2).T
    survivors = scored.weights @ (survived * (1 - survival) ** 2).T
    loss += survivors * scored.censoring.survivor_weights(times)
    defined = (scored.weights @ died[-1] > 0) & (scored.weights @ survived[-1] > 0)
    area = np.trapezoid(loss, times) / (times[-1] - times[0]) / scored.total
    return np.where(defined, area, np.nan)
