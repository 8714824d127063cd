"""Every metric that has a name, by kind of outcome."""

from dataclasses import replace
from difflib import get_close_matches
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.metrics import brier_score_loss, get_scorer, get_scorer_names, log_loss

from skoptimism.metrics import _calibration as calibration
from skoptimism.metrics import _overall as overall
from skoptimism.metrics import _survival as survival
from skoptimism.metrics._metric import Formula, Metric
from skoptimism.metrics._scorers import (
    ReplayedScorer,
    accepts_sample_weight,
    probability_loss,
)
from skoptimism.shortcuts import scores

_UNIT = (0.0, 1.0)
_POSITIVE = (0.0, np.inf)
_AT_MOST_ONE = (-np.inf, 1.0)
_BRIER = partial(probability_loss, brier_score_loss)
_LOG_LOSS = partial(probability_loss, log_loss)
_MEDIAN_BASED = ("median_absolute_error", "d2_absolute_error_score")
_ONE_CLASS = "the sample holds only one class"
_NO_PAIR = "the sample has no event with a comparable patient"
_NO_STATUS = "the sample has no event by the horizon, or nobody followed that long"
_NO_LINE = (
    "predictions are constant, separate the outcomes perfectly or give a risk of 0 or "
    "1 that is wrong, or the sample lacks a class or an event"
)
_NO_CURVE = "all risks lie outside the risk range, or the horizon cannot be judged"
_NO_EVENT = "the sample lacks a class or an event"


def _from_sklearn(name: str, **traits: Any) -> Metric:
    """A scikit-learn scorer; a loss is named and signed as papers print it."""
    is_loss = f"neg_{name}" in get_scorer_names()
    scorer = get_scorer(f"neg_{name}" if is_loss else name)
    weighted, sign = accepts_sample_weight(scorer), -1 if is_loss else 1
    # Classes are coded so that 1 is positive, unless their size is what is scored.
    own_labels = any(word in name for word in ("error", "deviance", "variance", "r2"))
    metric = Metric(
        name,
        ReplayedScorer(scorer, weighted, sign=sign, own_labels=own_labels),
        sign,
        bounds=_POSITIVE if is_loss else _bounds_of_score(name),
        weighted=weighted,
        smooth=weighted and name not in _MEDIAN_BASED,
    )
    if name.startswith("roc_auc"):
        metric = replace(metric, chance=0.5, undefined_when="the sample lacks a class")
    return replace(metric, **traits)


def _bounds_of_score(name: str) -> tuple[float, float]:
    if name in ("positive_likelihood_ratio", "mutual_info_score"):
        return _POSITIVE
    may_be_negative = name.startswith(("r2", "d2", "explained", "adjusted", "matthews"))
    return _AT_MOST_ONE if may_be_negative else _UNIT


def _value_and_loss(
    name: str, formula: Formula, ideal: float, **traits: Any
) -> list[Metric]:
    value = replace(Metric(name, formula, 0, ideal, undefined_when=_NO_LINE), **traits)
    distance = partial(calibration.distance_from, ideal)
    loss = replace(
        value,
        name=f"{name}_error",
        direction=-1,
        ideal=None,
        bounds=_POSITIVE,
        distance=distance,
    )
    return [value, loss]


def _calibration_lines(**traits: Any) -> list[Metric]:
    return [
        *_value_and_loss("calibration_slope", calibration.slope, 1, chance=0, **traits),
        *_value_and_loss("calibration_intercept", calibration.intercept, 0, **traits),
        *_value_and_loss(
            "calibration_in_the_large", calibration.in_the_large, 0, **traits
        ),
    ]


def _risk_metrics() -> list[Metric]:
    """For a binary outcome, or the status at a horizon."""
    of_risk = partial(Metric, needs="risk", undefined_when=_NO_EVENT)
    of_curve = partial(
        of_risk,
        formula=calibration.curve_gaps,
        undefined_when=_NO_CURVE,
        direction=-1,
        bounds=_UNIT,
    )
    return [
        *_calibration_lines(needs="risk", quadratic=True),
        *_value_and_loss(
            "observed_expected_ratio",
            calibration.observed_over_expected,
            1,
            needs="risk",
            bounds=_POSITIVE,
            undefined_when=_NO_EVENT,
        ),
        of_curve("integrated_calibration_index", distance=calibration.mean_gap),
        of_curve("e50", distance=partial(calibration.gap_quantile, 0.5)),
        of_curve("e90", distance=partial(calibration.gap_quantile, 0.9)),
        of_curve("emax", distance=partial(calibration.gap_quantile, 1.0)),
        of_risk("scaled_brier_score", overall.scaled_brier, bounds=_AT_MOST_ONE),
        of_risk("nagelkerke_r2", overall.nagelkerke, bounds=_AT_MOST_ONE),
    ]


def _binary() -> list[Metric]:
    return [
        _from_sklearn(
            "roc_auc",
            shortcut=scores.roc_auc,
            needs="ranking",
            undefined_when=_ONE_CLASS,
        ),
        _from_sklearn("accuracy", shortcut=scores.accuracy),
        _from_sklearn(
            "brier_score",
            formula=_BRIER,
            shortcut=scores.brier,
            needs="risk",
            bounds=_UNIT,
        ),
        _from_sklearn(
            "log_loss", formula=_LOG_LOSS, shortcut=scores.log_loss, needs="risk"
        ),
        *_risk_metrics(),
    ]


def _multiclass() -> list[Metric]:
    return [
        _from_sklearn("roc_auc_ovr", shortcut=scores.one_vs_rest_auc),
        _from_sklearn("accuracy", shortcut=scores.accuracy),
        _from_sklearn("brier_score", formula=_BRIER, shortcut=scores.multiclass_brier),
        _from_sklearn("log_loss", formula=_LOG_LOSS, shortcut=scores.log_loss),
    ]


def _continuous() -> list[Metric]:
    squared = partial(_from_sklearn, quadratic=True)
    return [
        squared("r2", shortcut=scores.r2, undefined_when="the sample has one patient"),
        squared("explained_variance"),
        squared("mean_squared_error", shortcut=scores.mean_squared_error),
        squared("root_mean_squared_error", shortcut=scores.root_mean_squared_error),
        _from_sklearn("mean_absolute_error", shortcut=scores.mean_absolute_error),
        *_calibration_lines(quadratic=True, undefined_when="predictions are constant"),
    ]


def _survival() -> list[Metric]:
    rank = partial(
        Metric, bounds=_UNIT, needs="ranking", chance=0.5, undefined_when=_NO_PAIR
    )
    loss = partial(
        Metric, direction=-1, bounds=_UNIT, needs="risk", undefined_when=_NO_STATUS
    )
    return [
        rank("concordance_index", survival.concordance, shortcut=scores.concordance),
        rank(
            "concordance_index_ipcw",
            survival.uno_concordance,
            shortcut=scores.uno_concordance,
        ),
        rank(
            "cumulative_dynamic_auc",
            survival.dynamic_auc,
            shortcut=scores.dynamic_auc,
            undefined_when=_NO_STATUS,
        ),
        loss("brier_score", survival.brier, shortcut=scores.brier),
        loss(
            "integrated_brier_score",
            survival.integrated_brier,
            shortcut=scores.integrated_brier,
        ),
        *_risk_metrics(),
    ]


_BUILDERS = {
    "binary": _binary,
    "multiclass": _multiclass,
    "continuous": _continuous,
    "survival": _survival,
}


@cache
def registry(kind: str) -> dict[str, Metric]:
    metrics = _BUILDERS[kind]() if kind in _BUILDERS else []
    return {metric.name: metric for metric in metrics}


def find(name: str, kind: str) -> Metric | None:
    """The metric of that name for this kind of outcome, `neg_` forms included."""
    plain = name.removeprefix("neg_")
    plain = plain.lower() if plain in ("E50", "E90", "Emax") else plain
    metric = registry(kind).get(plain)
    is_sklearn = {plain, f"neg_{plain}"} & set(get_scorer_names())
    if metric is None and is_sklearn and _suits(plain, kind):
        metric = _from_sklearn(plain)
    if metric is None or not name.startswith("neg_"):
        return metric
    return metric.as_score() if metric.direction < 0 else None


def _suits(sklearn_name: str, kind: str) -> bool:
    if sklearn_name == "roc_auc":
        return kind in ("binary", "other")
    return kind != "survival"


def kinds_with(name: str) -> list[str]:
    return [kind for kind in _BUILDERS if find(name, kind)]


def unknown_name(name: str) -> ValueError:
    own = {own for kind in _BUILDERS for own in registry(kind)}
    close = get_close_matches(name, own | set(get_scorer_names()))
    hint = f"Did you mean {' or '.join(map(repr, close))}? " if close else ""
    if "net_benefit" in name:
        hint = "Use skoptimism.metrics.net_benefit(threshold). "
    return ValueError(
        f"{name!r} is not a valid scoring name. {hint}Valid are those of "
        f"sklearn.metrics.get_scorer_names(), and {', '.join(sorted(own))}."
    )


CURVES = {
    "calibration": Metric("calibration", calibration.curve, 0),
    "decision": Metric("decision", overall.decision_curve),
}
