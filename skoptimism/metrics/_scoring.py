"""From every form of `scoring` to a list of metrics."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring, get_scorer

from skoptimism._typing import Estimator, Rows
from skoptimism.inputs.outcome import Outcome
from skoptimism.inputs.rows import n_rows
from skoptimism.metrics._metric import Metric
from skoptimism.metrics._predictions import new_outcome
from skoptimism.metrics._protocol import with_time_grid
from skoptimism.metrics._registry import find, kinds_with, unknown_name
from skoptimism.metrics._scored import Scored
from skoptimism.metrics._scorers import (
    OpaqueScorer,
    ReplayedScorer,
    ScorerEntry,
    accepts_sample_weight,
    call_score_method,
)
from skoptimism.resampling.landmark import Landmark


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
    if isinstance(item, Metric):
        return item.name
    return str(item) if isinstance(item, str) else "score"


def check_metrics(scoring: Any, estimator: Estimator, outcome: Outcome) -> list[Metric]:
    return [
        replace(_as_metric(item, estimator, outcome), name=name)
        for name, item in named_entries(scoring).items()
    ]


def _as_metric(item: Any, estimator: Estimator, outcome: Outcome) -> Metric:
    if isinstance(item, str):
        metric = _find(item, outcome)
        return _called_on_each_sample(metric) if outcome.kind == "other" else metric
    if isinstance(item, Metric):
        if item.registered_as is None:
            return item
        metric = _find(item.registered_as, outcome)
        return replace(
            metric.as_score() if item.negated else metric,
            tolerance=item.tolerance,
            settings=item.settings,
            landmark=item.landmark,
            pos_label=item.pos_label,
        )
    if not callable(item):
        raise ValueError(
            f"scoring must be a name, a scorer, or a list or dict of them; "
            f"got {item!r}."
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


def _called_on_each_sample(metric: Metric) -> Metric:
    replayed = metric.formula
    assert isinstance(replayed, ReplayedScorer)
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
