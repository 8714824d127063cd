"""Overall accuracy and clinical usefulness of predicted risks."""

import numpy as np
from scipy.special import xlogy

from skoptimism._typing import Array
from skoptimism.metrics._calibration import risk_order
from skoptimism.metrics._scored import Scored


def scaled_brier(scored: Scored) -> Array:
    """One less the Brier score over that of giving everyone the event rate."""
    weights, y, rate = scored.known_weights, scored.had_event, scored.event_rate
    loss = weights @ (y - scored.risk) ** 2 / weights.sum(axis=1)
    return 1 - loss / (rate * (1 - rate))


def nagelkerke(scored: Scored) -> Array:
    """Of the risks as they stand: they are not recalibrated to the sample."""
    weights, rate = scored.known_weights, scored.event_rate
    fitted = np.where(scored.had_event == 1, scored.risk, 1 - scored.risk)
    model = weights @ np.log(np.maximum(fitted, np.finfo(float).eps))
    null = xlogy(rate, rate) + xlogy(1 - rate, 1 - rate)
    gain = model / weights.sum(axis=1) - null
    return np.expm1(-2 * gain) / np.expm1(2 * null)


def net_benefit_at(threshold: float, scored: Scored) -> Array:
    return _net_benefit(scored, np.array([threshold]))[:, 0]


def decision_curve(scored: Scored) -> Array:
    return _net_benefit(scored, np.array(scored.settings.thresholds))


def _net_benefit(scored: Scored, thresholds: Array) -> Array:
    """True less odds-weighted false positives, treating at or above each threshold."""
    order = scored.once(risk_order)[::-1]
    weights = scored.known_weights.take(order, axis=1)
    n_treated = len(order) - scored.risk[order[::-1]].searchsorted(thresholds)
    treated, events = (
        values.cumsum(axis=1)[:, n_treated - 1] * (n_treated > 0)
        for values in (weights, weights * scored.had_event[order])
    )
    benefit = events - (treated - events) * thresholds / (1 - thresholds)
    return benefit / weights.sum(axis=1, keepdims=True)
