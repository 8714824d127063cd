"""Calibration: values with an ideal, the smooth curve, and distances from it."""

import numpy as np

from skoptimism._typing import Array
from skoptimism.inputs.estimators import final_estimator
from skoptimism.metrics._scored import Scored
from skoptimism.numerics.likelihood import cox, logistic, maximise
from skoptimism.numerics.smoothing import lowess, mass_on_grid


def slope(scored: Scored) -> Array:
    if scored.outcome.kind == "survival" and scored.settings.horizon is None:
        return _cox_slope(scored)
    return _line(scored)[:, 1]


def intercept(scored: Scored) -> Array:
    return _line(scored)[:, 0]


def in_the_large(scored: Scored) -> Array:
    if scored.outcome.kind == "continuous":
        return scored.mean(scored.outcome.values - scored.predictions.headline())
    log_odds, weights = scored.once(_log_odds)
    y, ones = scored.had_event, np.ones((1, len(log_odds)))
    defined = (weights @ y > 0) & (weights @ (1 - y) > 0)
    shift = np.full(len(weights), np.nan)
    if defined.any():
        likelihood = logistic(ones, y, weights[defined], offset=log_odds)
        shift[defined] = maximise(likelihood, np.zeros((defined.sum(), 1)), ones[:, 0])[
            :, 0
        ]
    return shift


def observed_over_expected(scored: Scored) -> Array:
    return scored.event_rate / scored.mean(scored.risk)


def _line(scored: Scored) -> Array:
    is_continuous = scored.outcome.kind == "continuous"
    return scored.once(_least_squares_line if is_continuous else _logistic_line)


def _least_squares_line(scored: Scored) -> Array:
    x, y = scored.predictions.headline(), scored.outcome.values
    dx, dy = x - x.mean(), y - y.mean()
    mean_x, mean_y = scored.mean(dx), scored.mean(dy)
    variance = scored.mean(dx * dx) - mean_x**2
    variance[~_varies(x, scored.weights > 0)] = np.nan
    gradient = (scored.mean(dx * dy) - mean_x * mean_y) / variance
    return np.column_stack(
        [mean_y + y.mean() - gradient * (mean_x + x.mean()), gradient]
    )


def _log_odds(scored: Scored) -> tuple[Array, Array]:
    """The log odds of the risks, and the weights with which to regress on them.

    A risk of exactly 0 or 1 adds nothing to the likelihood if it comes true, and
    leaves no likelihood to maximise if it does not.
    """
    risk, weights = scored.risk, scored.known_weights
    certain = (risk <= 0) | (risk >= 1)
    if certain.any():
        refuted = weights @ (certain & (np.round(risk) != scored.had_event)) > 0
        weights = np.where(refuted[:, None], np.nan, weights * ~certain)
        risk = np.where(certain, 0.5, risk)
    return np.log(risk / (1 - risk)), weights


def _logistic_line(scored: Scored) -> Array:
    x, weights = scored.once(_log_odds)
    y, present = scored.had_event, weights > 0
    low_1, high_1 = _extremes(x, present & (y == 1))
    low_0, high_0 = _extremes(x, present & (y == 0))
    # Constant or perfectly separating predictions have no finite slope.
    overlap = np.minimum(high_0 - low_1, high_1 - low_0) > 1e-9
    line = np.full((len(weights), 2), np.nan)
    if overlap.any():
        likelihood = logistic(np.array([np.ones_like(x), x]), y, weights[overlap])
        start = np.tile([0.0, 1.0], (overlap.sum(), 1))
        line[overlap] = maximise(likelihood, start, np.array([1, x.std()]))
    return line


def _cox_slope(scored: Scored) -> Array:
    outcome, order = scored.outcome, scored.outcome.latest_first
    x = scored.predictions.ranking()[order]
    weights, event = scored.weights.take(order, axis=1), outcome.event[order]
    defined = _varies(x, weights > 0) & (weights @ event > 0)
    gradient = np.full(len(weights), np.nan)
    if defined.any():
        time, counts = outcome.values[order], None
        if getattr(final_estimator(scored.predictions.model), "ties", "") != "breslow":
            counts = scored.counts[defined].take(order, axis=1)
        x = x - x.mean()
        likelihood = cox(x[None], time, event, weights[defined], counts)
        scale = np.sqrt([x @ x / len(x)])
        gradient[defined] = maximise(likelihood, np.ones((defined.sum(), 1)), scale)[
            :, 0
        ]
    return gradient


def _extremes(x: Array, present: Array) -> tuple[Array, Array]:
    return np.where(present, x, np.inf).min(axis=1), np.where(present, x, -np.inf).max(
        axis=1
    )


def _varies(x: Array, present: Array) -> Array:
    low, high = _extremes(x, present)
    return high - low > 1e-9 * np.maximum(np.abs(low), np.abs(high))


def curve(scored: Scored) -> Array:
    """The observed risk at each point of the grid, then the share of patients."""
    return scored.once(_curve)


def _curve(scored: Scored) -> Array:
    grid = scored.settings.risk_grid
    if grid is None:  # the full-data model gives everyone the same risk
        grid = np.repeat(scored.risk[0], 2) + np.array([0, 1e-9])
    order = scored.once(risk_order)
    weights = scored.known_weights.take(order, axis=1)
    observed = lowess(scored.risk[order], scored.had_event[order], weights, grid)
    share = mass_on_grid(scored.risk, scored.weights, grid) / scored.total[:, None]
    # No extrapolation beyond the risks that the sample holds.
    at_or_below = share.cumsum(axis=1) > 0
    at_or_above = share[:, ::-1].cumsum(axis=1)[:, ::-1] > 0
    observed[~(at_or_below & at_or_above)] = np.nan
    return np.hstack([observed, share])


def risk_order(scored: Scored) -> Array:
    return scored.risk.argsort()


def curve_gaps(scored: Scored) -> Array:
    """As `curve`, with the signed distance from the diagonal for the observed risk."""
    observed, share = np.split(curve(scored), 2, axis=1)
    grid = scored.settings.risk_grid
    return np.hstack([observed - (scored.risk[0] if grid is None else grid), share])


def distance_from(ideal: float, values: Array) -> Array:
    return np.abs(values - ideal)


def mean_gap(gaps: Array) -> Array:
    size, share = _sizes_and_shares(gaps)
    return (size * share).sum(axis=-1)


def gap_quantile(level: float, gaps: Array) -> Array:
    size, share = _sizes_and_shares(gaps)
    order = size.argsort(axis=-1)
    covered = np.take_along_axis(share, order, axis=-1).cumsum(axis=-1)
    position = (covered >= level - 1e-12).argmax(axis=-1, keepdims=True)
    chosen = np.take_along_axis(size, np.take_along_axis(order, position, -1), -1)
    return np.where(np.isnan(covered[..., -1]), np.nan, chosen[..., 0])


def _sizes_and_shares(gaps: Array) -> tuple[Array, Array]:
    gap, share = np.split(gaps, 2, axis=-1)
    share = np.where(np.isnan(gap), 0, share)
    total = share.sum(axis=-1, keepdims=True)
    return np.abs(np.nan_to_num(gap)), share / np.where(total > 0, total, np.nan)
