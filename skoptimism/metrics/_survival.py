"""Censoring-aware metrics, as scikit-survival defines them."""

from collections.abc import Callable

import numpy as np

from skoptimism._typing import Array
from skoptimism.metrics._censoring import prepare
from skoptimism.metrics._scored import Scored
from skoptimism.shortcuts.pairs import tie_ranks


def concordance(scored: Scored) -> Array:
    from sksurv.metrics import concordance_index_censored

    def score(_: Array, y: Array, ranks: Array, times: Array) -> float:
        return concordance_index_censored(y["event"], y["time"], ranks)[0]

    return _score_pairs(scored, score)


def uno_concordance(scored: Scored) -> Array:
    from sksurv.metrics import concordance_index_ipcw

    def score(reference: Array, y: Array, ranks: Array, times: Array) -> float:
        return concordance_index_ipcw(reference, y, ranks)[0]

    return _score_pairs(scored, score)


def dynamic_auc(scored: Scored) -> Array:
    from sksurv.metrics import cumulative_dynamic_auc

    def score(reference: Array, y: Array, ranks: Array, times: Array) -> float:
        return cumulative_dynamic_auc(reference, y, ranks, times)[1]

    predictions = scored.predictions
    risk = scored.risk if predictions.has_risk() else predictions.ranking()
    return _score_at(scored, score, tie_ranks(risk), [scored.settings.horizon])


def brier(scored: Scored) -> Array:
    survival = 1 - scored.risk[:, None]
    return _score_at(scored, _brier_curve, survival, [scored.settings.horizon])[:, 0]


def integrated_brier(scored: Scored) -> Array:
    times = np.array(scored.settings.times)
    survival = scored.predictions.response("predict_survival_function")[:, :-1]
    curves = _score_at(scored, _brier_curve, survival, times)
    return np.trapezoid(curves, times) / (times[-1] - times[0])


def _brier_curve(reference: Array, y: Array, survival: Array, times: Array) -> Array:
    from sksurv.metrics import brier_score

    # Times before the sample's first are refused, although the score is defined. A
    # perfectly predicted event at the start adds no loss, and lifts the refusal.
    padded = np.append(y, np.array([(True, 1.0)], dtype=y.dtype))
    survival = np.vstack([survival, np.zeros(len(times))])
    return brier_score(reference, padded, survival, times)[1] * len(padded) / len(y)


_Score = Callable[[Array, Array, Array, Array], Array | float]


def _score_pairs(scored: Scored, score: _Score) -> Array:
    def has_comparable_pair(y: Array) -> bool:
        # Only a censoring or a later event can follow an event on the prepared scale.
        return bool((y["time"][y["event"]] < y["time"].max(initial=0)).any())

    horizon = scored.settings.horizon
    end = scored.outcome.values.max() if horizon is None else horizon
    # Ranks, because the library's tolerance for tied risks is absolute.
    ranks = tie_ranks(scored.predictions.ranking())
    return _score_samples(scored, score, ranks, np.array([end]), has_comparable_pair)


def _score_at(scored: Scored, score: _Score, values: Array, times: object) -> Array:
    grid = np.array(times, dtype=float)
    end = prepare(scored.outcome, grid)[1][-1]

    def has_events_and_survivors(y: Array) -> bool:
        return bool(y["event"].any() and y["time"].max() > end)

    return _score_samples(scored, score, values, grid, has_events_and_survivors)


def _score_samples(
    scored: Scored,
    score: _Score,
    values: Array,
    times: Array,
    is_defined: Callable[[Array], bool],
) -> Array:
    y, time_ranks = prepare(scored.outcome, times)
    samples = [patients for patients, _ in scored.samples()]
    results = np.full((len(samples), *values.shape[1:]), np.nan)
    for index, patients in enumerate(samples):
        if is_defined(y[patients]):
            reference = y[samples[scored.censoring_from[index]]]
            results[index] = score(reference, y[patients], values[patients], time_ranks)
    return results
