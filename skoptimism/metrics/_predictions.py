"""One model's predictions for the scored patients, each kind made at most once."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from skoptimism._typing import Array, Estimator, Rows
from skoptimism.inputs.estimators import (
    delegation_chain,
    final_estimator,
    predicts_time,
    without_search,
)
from skoptimism.inputs.outcome import Outcome, check_outcome
from skoptimism.inputs.rows import check_labels
from skoptimism.metrics._settings import Settings
from skoptimism.numerics.steps import survival_at
from skoptimism.resampling.dataset import Dataset
from skoptimism.resampling.landmark import Landmark
from skoptimism.shortcuts.linear import NewtonModel
from skoptimism.shortcuts.survival import proportional_hazards_survival

# Curves hold a value for every training time, so only so many exist at once.
_MAX_CURVE_VALUES = 10_000_000


class PredictionError(Exception):
    """The model, and not the metric, failed."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(cause)
        self.cause = cause


class Predictions:
    """Lazily predicts for every scored patient of `data`."""

    def __init__(
        self,
        model: Estimator,
        data: Dataset,
        trained_on: Array,
        settings: Settings,
        shortcuts: bool = True,
    ) -> None:
        self.model, self.data, self.trained_on = model, data, trained_on
        self.settings, self.shortcuts = settings, shortcuts
        self.patients: Array | None = None
        self._responses: dict[str, Array | Exception] = {}

    def of(self, patients: Array) -> "Predictions":
        """A view in which the i-th prediction is that of `patients[i]`."""
        view = copy.copy(self)
        view.patients = patients
        return view

    def has(self, method: str) -> bool:
        return offers(self.model, method)

    def response(self, method: str) -> Array:
        """Class columns and labels follow `Outcome.classes`, whatever the draw held."""
        if method not in self._responses:
            try:
                self._responses[method] = self._predict(method)
            except Exception as error:
                self._responses[method] = error
        values = self._responses[method]
        if isinstance(values, Exception):
            raise PredictionError(values)
        return values if self.patients is None else values[self.patients]

    def risk(self) -> Array:
        """The probability of the positive class, or of the event by the horizon."""
        if self.data.scored.kind == "survival":
            return 1 - self.response("predict_survival_function")[:, -1]
        return self.response("predict_proba")[:, 1]

    def has_risk(self) -> bool:
        if self.data.scored.kind == "survival":
            has_horizon = self.settings.horizon is not None
            return has_horizon and self.has("predict_survival_function")
        return self.data.scored.kind == "binary" and self.has("predict_proba")

    def ranking(self) -> Array:
        """Anything that grows with the outcome, or with the risk of the event."""
        kind = self.data.scored.kind
        if kind == "survival":
            is_joint = self.data.landmark is not None and self.has_risk()
            if is_joint or not self.has("predict"):
                return self.risk()
            return self.response("predict") * self._sign
        if kind == "binary" and self.has("decision_function"):
            return self.response("decision_function")
        return self.headline()

    @cached_property
    def _sign(self) -> int:
        return -1 if predicts_time(self.model) else 1

    def headline(self) -> Array:
        """The one number a patient that a reader would call their prediction."""
        kind = self.data.scored.kind
        if self.has_risk():
            return self.risk()
        if kind == "survival" or (kind == "binary" and self.has("decision_function")):
            return self.ranking()
        return self.response("predict")

    def _input(self, patients: Array | None = None) -> Rows:
        if isinstance(self.model, NewtonModel) and self.model.known_input is not None:
            known = self.model.known_input
            return known if patients is None else known[patients]
        # Anew for each call, since a step may overwrite what it is given.
        return self.data.prediction_input(self.trained_on, patients)

    def _predict(self, method: str) -> Array:
        outcome = self.data.scored
        if method == "predict_survival_function":
            values = self._survival()
        else:
            values = np.asarray(getattr(self.model, method)(self._input()))
        if len(values) != len(outcome):
            raise ValueError(
                f"{method} returned {len(values)} predictions for {len(outcome)} "
                "patients. With a landmark it must return one a patient, by sorted id."
            )
        if values.dtype.kind == "f" and np.isnan(values).any():
            raise ValueError(f"{method} returned NaN.")
        if outcome.kind in ("binary", "multiclass"):
            return _aligned(values, method, self.model, outcome)
        is_column = method == "predict" and values.shape[1:] == (1,)
        return (values[:, 0] if is_column else values).astype(float, copy=False)

    def _survival(self) -> Array:
        """Survival at the time grid and, last, the horizon, given the landmark."""
        settings = self.settings
        times = np.array([settings.origin, *(settings.times or ()), settings.horizon])
        model, survival = without_search(self.model), None
        if self.shortcuts:
            survival = proportional_hazards_survival(model, self._input(), times)
        if survival is None:
            curves = map(model.predict_survival_function, self._chunks())
            survival = np.vstack([_evaluate(chunk, times) for chunk in curves])
        return survival[:, 1:] / (1 if self.data.landmark is None else survival[:, :1])

    def _chunks(self) -> Iterator[Rows]:
        n = len(self.data.scored)
        n_chunks = min(n * len(self.trained_on) // _MAX_CURVE_VALUES + 1, n)
        for patients in np.array_split(np.arange(n), n_chunks):
            yield self._input(patients)


def offers(model: Estimator, method: str) -> bool:
    if method == "predict_survival_function":
        import sksurv  # noqa: F401  (gives Pipeline this method, in a worker too)

        model = without_search(model)
        if not getattr(final_estimator(model), "fit_baseline_model", True):
            return False  # Coxnet has the method even when it cannot answer
    return hasattr(model, method)


def landmark_of(estimator: Estimator) -> Landmark | None:
    """A model that has a landmark can only be scored at it."""
    landmarks = (
        getattr(step, "landmark", None) for step in delegation_chain(estimator)
    )
    return next((one for one in landmarks if isinstance(one, Landmark)), None)


def new_outcome(y: Rows, n: int, model: Estimator, pos_label: Any) -> Outcome:
    """The outcome of data to be scored, which may lack some of the model's classes."""
    if not is_classifier(model) or np.shape(y)[1:] not in ((), (1,)):
        return check_outcome(y, n, model)
    known = check_outcome(model.classes_, len(model.classes_), model, pos_label)
    return replace(known, y=y, values=_codes(check_labels(y, "y", n), known.classes))


def _aligned(values: Array, method: str, model: Estimator, outcome: Outcome) -> Array:
    classes = outcome.classes
    if method == "predict":
        return _codes(values, classes)
    if method == "predict_proba" and values.dtype == np.float32:
        values = values / values.sum(axis=1, dtype=float, keepdims=True)
    own = np.asarray(getattr(model, "classes_", np.sort(classes)))
    if np.array_equal(own, classes):
        return values.astype(float, copy=False)
    columns = _codes(own, classes)
    if method == "decision_function":
        if len(own) < len(classes):
            raise ValueError(
                "A class is missing from the draw, and its decision values."
            )
        return -values if values.ndim == 1 else values[:, np.argsort(columns)]
    absent = 0.0 if method == "predict_proba" else -np.inf
    aligned = np.full((len(values), len(classes)), absent)
    aligned[:, columns] = values
    return aligned


def _codes(labels: Array, classes: Array) -> Array:
    order = np.argsort(classes)
    codes = order[classes[order].searchsorted(labels).clip(max=len(classes) - 1)]
    if (classes[codes] != labels).any():
        raise ValueError(f"There are labels other than the classes {classes.tolist()}.")
    return codes


def _evaluate(curves: Any, times: Array) -> Array:
    if not callable(curves[0]):
        raise ValueError(
            "predict_survival_function must return one function of time a patient, "
            "such as sksurv.functions.StepFunction."
        )
    survival = np.array([_evaluate_one(curve, times) for curve in curves], dtype=float)
    if survival.min() < 0 or survival.max() > 1 + 1e-9:
        raise ValueError("predict_survival_function gave values outside 0 to 1.")
    return survival


def _evaluate_one(curve: Any, times: Array) -> Array:
    if type(curve).__name__ != "StepFunction":
        return np.ravel(curve(times))
    if times[-1] > curve.domain[1]:
        raise ValueError(
            "The training follow-up ends before the horizon. Choose an earlier one."
        )
    return survival_at(curve, times)
