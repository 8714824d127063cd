"""scikit-learn's scorers and the user's own, as formulas."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.metaestimators import available_if

from skoptimism._typing import Array
from skoptimism.inputs.estimators import is_estimator
from skoptimism.inputs.rows import take, take_params
from skoptimism.metrics._predictions import Predictions
from skoptimism.metrics._scored import Scored
from skoptimism.resampling.landmark import Visits


def _replayed(method: str) -> Any:
    def respond(self: "_Replay", patients: Array) -> Array:
        values = self.predictions.response(method)[patients]
        if self.labels is None:
            return values
        if method == "predict":
            return self.labels[values]
        order = np.argsort(self.labels)
        return values[:, order] if values.ndim > 1 else values * (order[1] - order[0])

    respond.__name__ = method
    return available_if(lambda self: self.predictions.has(method))(respond)


class _Replay(BaseEstimator):
    """Answers a scorer from predictions already made; its X is patient numbers."""

    def __init__(self, predictions: Predictions, labels: Array | None) -> None:
        self.predictions, self.labels = predictions, labels
        if labels is not None:
            self.classes_ = np.sort(labels)

    predict = _replayed("predict")
    predict_proba = _replayed("predict_proba")
    predict_log_proba = _replayed("predict_log_proba")
    decision_function = _replayed("decision_function")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "regressor" if self.labels is None else "classifier"
        return tags


@dataclass(frozen=True, eq=False)
class _ScorerFormula:
    scorer: Callable[..., Any]
    weighted: bool
    params: dict[str, Any] = field(default_factory=dict)  # routed metadata
    sign: int = 1

    def _keywords(self, scored: Scored, patients: Array, weight: Array | None) -> Any:
        data, chosen = scored.predictions.data, scored.predictions.patients
        rows = data.scored_rows[patients if chosen is None else chosen[patients]]
        keywords = take_params(self.params, rows, data.n_rows)
        if self.weighted and weight is not None:
            keywords["sample_weight"] = weight
        return keywords


@dataclass(frozen=True, eq=False)
class ReplayedScorer(_ScorerFormula):
    """A scorer from `make_scorer`, which needs nothing of a model but predictions."""

    own_labels: bool = False  # else class codes, so that 1 is the positive class

    def __call__(self, scored: Scored) -> Array:
        outcome, labels = scored.outcome, None
        y = outcome.y if outcome.kind == "survival" else outcome.values
        if outcome.kind in ("binary", "multiclass"):
            labels = (
                outcome.classes if self.own_labels else np.arange(len(outcome.classes))
            )
            y = labels[outcome.values]
        replay = _Replay(scored.predictions, labels)

        def score(patients: Array, weight: Array | None) -> float:
            keywords = self._keywords(scored, patients, weight)
            return self.scorer(replay, patients, y[patients], **keywords)

        return self.sign * each_sample(scored, score)


@dataclass(frozen=True, eq=False)
class OpaqueScorer(_ScorerFormula):
    """Any other `scorer(estimator, X, y)`: it is called on each sample."""

    def __call__(self, scored: Scored) -> Array:
        return scored.once(self.each)

    def each(self, scored: Scored) -> Array:
        return each_sample(scored, partial(self._call, scored))

    def _call(self, scored: Scored, patients: Array, weight: Array | None) -> Any:
        predictions, data = scored.predictions, scored.predictions.data
        if predictions.patients is None:
            X, y = data.scoring_input(predictions.trained_on, patients)
        else:  # predictions paired with other patients' outcomes
            X = data.prediction_input(
                predictions.trained_on, predictions.patients[patients]
            )
            owner = (
                patients
                if data.landmark is None
                else patients[Visits(X, data.landmark).patient]
            )
            y = take(scored.outcome.y, owner)
        keywords = self._keywords(scored, patients, weight)
        value = self.scorer(predictions.model, X, y, **keywords)
        return value if self.sign > 0 else -value


@dataclass(frozen=True, eq=False)
class ScorerEntry:
    """One of the values of a scorer that returns a dict."""

    scorer: OpaqueScorer
    key: str

    def __call__(self, scored: Scored) -> Array:
        return np.array([entry[self.key] for entry in scored.once(self.scorer)], float)


def each_sample(scored: Scored, score: Callable[[Array, Array | None], Any]) -> Array:
    """Score each sample; one that raises is undefined, unless all do."""
    values, errors = [], []
    for patients, weight in scored.samples():
        try:
            values.append(score(patients, weight) if len(patients) else None)
        except (ValueError, ArithmeticError) as error:
            values.append(None)
            errors.append(error)
    known = [value for value in values if value is not None]
    if not known and errors:
        raise errors[0]
    if known and isinstance(known[0], dict):
        return np.array([value or dict.fromkeys(known[0], np.nan) for value in values])
    return np.array([np.nan if value is None else float(value) for value in values])


def call_score_method(estimator: Any, *data: Any, **keywords: Any) -> float:
    return estimator.score(*data, **keywords)


def accepts_sample_weight(scorer: Any) -> bool:
    """For a scorer, a function, or an estimator's `score` method."""
    if is_estimator(scorer):
        return "sample_weight" in signature(scorer.score).parameters
    if hasattr(scorer, "set_score_request"):
        return "sample_weight" in get_routing_for_object(scorer).score.requests
    return "sample_weight" in signature(scorer).parameters


def probability_loss(function: Callable[..., float], scored: Scored) -> Array:
    """Unlike its scorer, the function can be told of classes that a sample lacks."""
    y, labels = scored.outcome.values, np.arange(len(scored.outcome.classes))
    probabilities = scored.predictions.response("predict_proba")
    return each_sample(
        scored,
        lambda patients, weight: function(
            y[patients], probabilities[patients], sample_weight=weight, labels=labels
        ),
    )
