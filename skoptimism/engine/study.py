"""One replicate: draw, refit, predict once, and score under three sets of counts."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import Any

import numpy as np

from skoptimism._typing import Array, Estimator
from skoptimism.engine.capture import captured_warnings
from skoptimism.engine.choices import read_choices
from skoptimism.engine.run import SAMPLES, Failure, Replicate
from skoptimism.inputs.rows import take_params
from skoptimism.metrics import Metric
from skoptimism.metrics._predictions import PredictionError, Predictions
from skoptimism.metrics._scored import Scored
from skoptimism.metrics._settings import Settings
from skoptimism.resampling.dataset import Dataset, TrainingSet
from skoptimism.resampling.draws import Draws
from skoptimism.resampling.protection import protected_clone, unprotected

# The few out-of-bag patients take their censoring weights from the original data.
_CENSORING_FROM = [0, 1, 1]
# Names for what a run measures unasked, which no metric of the user's can have.
UNASKED = "\0"


@dataclass(frozen=True)
class Study:
    """Everything that is fixed before the first draw."""

    estimator: Estimator
    data: Dataset
    draws: Draws
    metrics: list[Metric]
    unasked: list[Metric]  # the probe and the curves; their failures are not counted
    settings: Settings
    fit_params: dict[str, Any]
    sample_weight: Array | None
    weighting: str | None
    shortcuts: bool
    shortcut: Any = None
    raise_errors: bool = False
    keep_estimators: bool = False

    def replicate(self, number: int) -> Replicate:
        replicate, rows = Replicate(number), self.draws.rows(number)
        with captured_warnings() as seen:
            start = perf_counter()
            try:
                model, trained_on = self._refit(rows, number)
            except Exception as error:
                self._fail(replicate, "fit", None, error)
            else:
                replicate.fit_time = perf_counter() - start
                self._score(replicate, model, trained_on, rows)
                replicate.score_time = perf_counter() - start - replicate.fit_time
        # An undefined metric is already counted as a failure.
        replicate.warnings = [w for w in seen if not _is_undefined(w, replicate)]
        return replicate

    def _refit(self, rows: Array, number: int) -> tuple[Estimator, Array]:
        training = cache(lambda: self.data.training_set(rows))
        trained_on = self.data.training_rows(rows)
        params = take_params(self.fit_params, trained_on, self.data.n_rows)

        def protect() -> Estimator:
            seed = (self.draws.seed, number + 1)
            return protected_clone(
                self.estimator, training(), self.data.split_groups, seed
            )

        model = self.shortcut and self.shortcut.fit(training, rows, protect, params)
        if model is None:
            model = fit(protect(), training(), params)
        return model, trained_on

    def _score(
        self, replicate: Replicate, model: Estimator, trained_on: Array, rows: Array
    ) -> None:
        predictions = Predictions(
            model, self.data, trained_on, self.settings, self.shortcuts
        )
        drawn = self.data.counts(rows)
        counts = np.array([drawn, np.ones_like(drawn), drawn == 0])
        scored = Scored(
            predictions, self.data.scored, counts, self.sample_weight, _CENSORING_FROM
        )
        for metric in self.metrics:
            self._measure(replicate, metric, scored)
        if not replicate.outputs and {f.stage for f in replicate.failures} == {
            "predict"
        }:
            replicate.failures = [replicate.failures[0]._replace(metric=None)]
            return
        for metric in self.unasked:
            with suppress(Exception):
                replicate.outputs[metric.name] = self.evaluate(metric, scored)
        replicate.predictions = headline(predictions)
        replicate.choices = read_choices(model, self.estimator)
        if self.keep_estimators:
            replicate.estimator = unprotected(model)

    def _measure(self, replicate: Replicate, metric: Metric, scored: Scored) -> None:
        try:
            output = self.evaluate(metric, scored)
        except PredictionError as error:
            return self._fail(replicate, "predict", metric.name, error.cause)
        except Exception as error:
            return self._fail(replicate, "score", metric.name, error)
        replicate.outputs[metric.name] = output
        for sample, value in zip(SAMPLES, metric.value(output).tolist(), strict=True):
            if value != value:
                reason = f"Undefined: {metric.undefined_when}."
                replicate.failures.append(Failure(sample, metric.name, reason))

    def evaluate(self, metric: Metric, scored: Scored) -> Array:
        """The metric's output for each sample, NaN where it is undefined."""
        # scikit-survival's metrics take no weights, so there the shortcut is all.
        weighs_survival = (
            scored.sample_weight is not None and self.data.scored.kind == "survival"
        )
        formula = (
            metric.fastest if self.shortcuts or weighs_survival else metric.formula
        )
        with np.errstate(all="ignore"):
            output = formula(scored)
        return np.where(np.isfinite(output), output, np.nan)

    def _fail(
        self, replicate: Replicate, stage: str, metric: str | None, error: Exception
    ) -> None:
        if self.raise_errors:
            raise error
        replicate.failures.append(Failure(stage, metric, describe(error)))


def fit(
    estimator: Estimator, training: TrainingSet, params: dict[str, Any]
) -> Estimator:
    data = (training.X,) if training.y is None else (training.X, training.y)
    estimator.fit(*data, **params)
    return estimator


def headline(predictions: Predictions) -> Array | None:
    """One number a patient, if the model can give one."""
    kind = predictions.data.scored.kind
    with suppress(PredictionError):
        if kind == "multiclass" and predictions.has("predict_proba"):
            probabilities = predictions.response("predict_proba")
            return probabilities[
                np.arange(len(probabilities)), predictions.data.scored.values
            ]
        if kind not in ("multiclass", "other"):
            return predictions.headline()
    return None


def describe(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}"


def _is_undefined(warning: tuple[str, str], replicate: Replicate) -> bool:
    return warning[0] == "UndefinedMetricWarning" and bool(replicate.failures)
