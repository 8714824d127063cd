"""Choosing a faster way to refit, and holding it to the real full-data fit."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone

from skoptimism._typing import Array, Estimator
from skoptimism.engine.capture import captured_warnings
from skoptimism.inputs.estimators import delegation_chain
from skoptimism.inputs.rows import take_params
from skoptimism.resampling.dataset import Dataset, TrainingSet
from skoptimism.resampling.protection import protected_clone
from skoptimism.shortcuts.linear import (
    Design,
    NewtonLeastSquares,
    NewtonLogistic,
    SteppingAside,
)
from skoptimism.shortcuts.search import SharedSteps, find_shared_steps
from skoptimism.shortcuts.unwrapping import (
    SEARCHES,
    class_path,
    last_step,
    last_step_input,
)

# The largest gap to the real linear predictor, as a share of that predictor's spread.
# Only the logistic solvers stop noticeably short of the optimum.
_LOGISTIC_GAP, _EXACT_GAP = 5e-3, 1e-6
# Up to this many values, a real fit spends its time on checks.
_SMALL_TABLE = 30_000


class Shortcut(Protocol):
    @property
    def name(self) -> str: ...

    def fit(
        self,
        training: Callable[[], TrainingSet],
        rows: Array,
        protect: Callable[[], Estimator],
        params: dict[str, Any],
    ) -> Estimator | None:
        """A model fitted on the draw, or None to leave the fit to the real code."""


@dataclass(frozen=True)
class _FromCounts:
    """A linear model whose inputs no draw changes, so that a draw is only counts."""

    model: Estimator
    design: Design
    data: Dataset
    name = "Newton's method"

    def fit(self, training: Any, rows: Array, protect: Any, params: Any) -> Estimator:
        # A plain copy: `copy.copy` would go through scikit-learn's pickling.
        model: Estimator = object.__new__(type(self.model))
        model.__dict__.update(vars(self.model))
        try:
            self.design.fit(model, self.data.counts(rows))
        except SteppingAside:
            return None
        model.known_input = self.design.X
        model.known_output = _linear_predictor(model, self.design.X)
        return model


@dataclass(frozen=True)
class _WithinProcedure:
    """The procedure's own code, but for its last step, its search, or both."""

    stand_in: type | None
    search: SharedSteps | None

    @property
    def name(self) -> str:
        parts = {"shared preprocessing": self.search, "Newton's method": self.stand_in}
        return " and ".join(name for name, part in parts.items() if part)

    def fit(
        self,
        training: Callable[[], TrainingSet],
        rows: Array,
        protect: Callable[[], Estimator],
        params: dict[str, Any],
    ) -> Estimator | None:
        model, draw = _with_stand_in(protect(), self.stand_in), training()
        if self.search is None:
            return model.fit(draw.X, draw.y, **params)
        return self.search.fit(model, draw.X, draw.y, params)


def find_shortcut(
    estimator: Estimator,
    fitted: Estimator,
    data: Dataset,
    fit_params: dict[str, Any],
    seed: tuple[int, ...],
) -> Shortcut | None:
    """A shortcut that reproduces `fitted`, the full-data fit made with `seed`."""
    if data.pairwise:
        return None
    stand_in, search = None, None
    # Whatever goes wrong in a trial only rules that shortcut out.
    with captured_warnings(), suppress(Exception):
        model, design = _try_stand_in(estimator, fitted, data, fit_params)
        if _has_fixed_inputs(estimator, data):
            return _FromCounts(model, design, data)
        stand_in = type(model) if _pays_from_zero(last_step(fitted), design) else None
    with captured_warnings(), suppress(Exception):
        everything = data.everything()
        trial = protected_clone(estimator, everything, data.split_groups, seed)
        params = take_params(fit_params, everything.rows, data.n_rows)
        search = find_shared_steps(
            _with_stand_in(trial, stand_in), fitted, everything.X, everything.y, params
        )
    return _WithinProcedure(stand_in, search) if stand_in or search else None


def _has_fixed_inputs(estimator: Estimator, data: Dataset) -> bool:
    """The model stands alone, or behind the last values at a landmark."""
    if class_path(estimator) == "skoptimism.LandmarkModel":
        return estimator.summary is None and last_step(estimator) is estimator.estimator
    return last_step(estimator) is estimator and data.landmark is None


def _try_stand_in(
    estimator: Estimator, fitted: Estimator, data: Dataset, fit_params: dict[str, Any]
) -> tuple[Estimator, Design]:
    """Fit a stand-in to what the real last step saw, and raise if they differ."""
    real = last_step(fitted)
    stand_in = _stand_in_for(real, estimator)
    X = last_step_input(fitted, data.prediction_input(np.arange(data.n_rows)))
    params = take_params(fit_params, data.scored_rows, data.n_rows)
    weights = _weights_of_last_step(estimator, params)
    model = _with_stand_in(clone(real), stand_in)
    design = model.design(X, data.scored.y, **weights)
    # The full-data optimum is close to that of every draw.
    design.start = design.fit(model, np.ones(len(design.X), dtype=np.intp))
    ours, theirs = (_linear_predictor(one, design.X) for one in (model, real))
    gap = _LOGISTIC_GAP if stand_in is NewtonLogistic else _EXACT_GAP
    if not np.sqrt(np.mean((ours - theirs) ** 2)) <= gap * theirs.std():
        raise SteppingAside
    return model, design


def _stand_in_for(real: Estimator, estimator: Estimator) -> type:
    if type(real) is not type(last_step(estimator)):  # a grid replaced it
        raise SteppingAside
    match class_path(real):
        case "sksurv.CoxPHSurvivalAnalysis":
            from skoptimism.shortcuts.cox import NewtonCox

            return NewtonCox
        case "sklearn.LinearRegression":
            return NewtonLeastSquares
        case "sklearn.LogisticRegression":
            # In a search, the real solver's last digits can decide who wins; and near
            # its iteration limit, it would warn in some draws.
            is_tuned = any(type(one) in SEARCHES for one in delegation_chain(estimator))
            if not is_tuned and real.n_iter_.max() <= real.max_iter / 2:
                return NewtonLogistic
    raise SteppingAside


def _pays_from_zero(real: Estimator, design: Design) -> bool:
    """Behind other steps there is no warm start, and few L-BFGS steps can be faster."""
    if class_path(real) != "sklearn.LogisticRegression":
        return True
    return design.X.size <= _SMALL_TABLE or real.n_iter_.max() >= design.X.shape[1]


def _weights_of_last_step(
    estimator: Estimator, params: dict[str, Any]
) -> dict[str, Array]:
    pipelines = (one for one in delegation_chain(estimator) if hasattr(one, "steps"))
    prefix = "".join(f"{pipeline.steps[-1][0]}__" for pipeline in pipelines)
    weights = params.get(f"{prefix}sample_weight", params.get("sample_weight"))
    return {} if weights is None else {"sample_weight": weights}


def _with_stand_in(procedure: Estimator, stand_in: type | None) -> Estimator:
    if stand_in is not None:
        last_step(procedure).__class__ = stand_in
    return procedure


def _linear_predictor(model: Estimator, X: Array) -> Array:
    return X @ model.coef_.ravel() + getattr(model, "intercept_", 0)
