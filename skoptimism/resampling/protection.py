"""Preparing a clone for one fit, and handing it back as the user wrote it."""

import copy
from collections.abc import Callable, Iterator
from functools import cache
from inspect import signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.multioutput import ClassifierChain, RegressorChain
from sklearn.preprocessing import TargetEncoder

from skoptimism._typing import Array, Estimator, Rows
from skoptimism.inputs.estimators import is_a, is_estimator, named_estimators
from skoptimism.resampling.copies import CopyRecord
from skoptimism.resampling.dataset import TrainingSet
from skoptimism.resampling.splitters import (
    STAND_INS,
    CopyAwareSplitter,
    KnowsCopies,
    UnroutedTargetEncoder,
)

_GRIDS = ("param_grid", "param_distributions")


class _Seed(int):
    """Fills a `random_state=None`; the type marks it for removal."""


def protected_clone(
    estimator: Estimator,
    training: TrainingSet,
    groups: Array | None,
    seed: tuple[int, ...],
) -> Estimator:
    """Clone with every seed filled in, and every inner split aware of copies."""
    estimator = clone(estimator)
    rng = np.random.default_rng(seed)
    record = cache(lambda: CopyRecord(training, groups))
    for _, step in named_estimators(estimator):
        if not is_a(step, "FrozenEstimator"):
            _protect(step, record, lambda: _Seed(rng.integers(2**31)))
    return estimator


def _protect(
    step: Estimator, record: Callable[[], CopyRecord], new_seed: Callable[[], int]
) -> None:
    params = step.get_params(deep=False)
    if params.get("random_state", 0) is None:
        step.set_params(random_state=new_seed())

    def wrap(cv: Any, owner: Estimator) -> Any:
        if not can_replace_cv(owner, cv):
            return cv
        if getattr(cv, "random_state", 0) is None and getattr(cv, "shuffle", True):
            cv = copy.copy(cv)
            cv.random_state = new_seed()
        return CopyAwareSplitter(cv, owner, record(), new_seed())

    if "cv" in params:
        step.set_params(cv=wrap(params["cv"], step))
    for grid, key, owner in cv_in_grids(step):
        grid[key] = [wrap(cv, owner) for cv in grid[key]]
    if type(step) in STAND_INS and params.get("cv") is None and record().has_copies:
        step.__class__, step.record = STAND_INS[type(step)], record()
    if type(step) is TargetEncoder and get_config()["enable_metadata_routing"]:
        step.__class__, step.record = UnroutedTargetEncoder, record()
    if isinstance(step, StackingRegressor) and step.final_estimator is None:
        # Spell out the default, which the walk reaches next.
        step.final_estimator = RidgeCV() if record().has_copies else None


def can_replace_cv(owner: Estimator, cv: Any) -> bool:
    """Whether `cv` describes a split, as opposed to its absence or the unknown."""
    if cv is None:
        no_split = RidgeCV | RidgeClassifierCV | ClassifierChain | RegressorChain
        return not isinstance(owner, no_split) and has_standard_cv(owner)
    return not isinstance(cv, str | bool)


def has_standard_cv(owner: Estimator) -> bool:
    return any(
        cls.__module__.startswith(("sklearn.", "sksurv."))
        and "cv" in signature(cls).parameters
        for cls in type(owner).__mro__
    )


def cv_in_grids(search: Estimator) -> Iterator[tuple[dict[str, Any], str, Estimator]]:
    """Each grid entry that sets a `cv`, with the estimator that it is set on."""
    for grid in parameter_grids(search):
        for key in grid:
            path, _, name = key.rpartition("__")
            if name == "cv" and not hasattr(grid[key], "rvs"):
                owner = search.estimator.get_params().get(path, search.estimator)
                yield grid, key, grid[path][0] if path in grid else owner


def parameter_grids(search: Estimator) -> list[dict[str, Any]]:
    grids: Any = next(
        (vars(search)[name] for name in _GRIDS if name in vars(search)), []
    )
    return [grids] if isinstance(grids, dict) else list(grids or [])


def announce_subset(estimator: Estimator, X: Rows, y: Rows, rows: Array) -> None:
    """Tell a protected estimator that it will be fitted on these rows of X."""
    for _, step in named_estimators(estimator):
        holder = step if isinstance(step, KnowsCopies) else getattr(step, "cv", None)
        if isinstance(holder, CopyAwareSplitter | KnowsCopies):
            for positions in holder.record.locate(X, y):
                holder.record.add(positions[rows])
            return


def unprotected(value: Any, seen: set[int] | None = None) -> Any:
    """Undo `protected_clone` in a fitted estimator: the record holds patient data."""
    seen = set() if seen is None else seen
    if isinstance(value, _Seed):
        return None
    if isinstance(value, CopyAwareSplitter):
        return unprotected(value.cv, seen)
    if id(value) in seen or is_a(value, "FrozenEstimator") or isinstance(value, type):
        return value
    if isinstance(value, dict):
        _unprotect_items(value, list(value), seen)
    elif isinstance(value, list):
        _unprotect_items(value, range(len(value)), seen)
    elif isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        _unprotect_items(np.ma.getdata(value), range(len(value)), seen)
    elif isinstance(value, tuple):
        for item in value:
            unprotected(item, seen)
    elif _may_hold_estimators(value):
        seen.add(id(value))
        if isinstance(value, KnowsCopies):
            del value.record
            value.__class__ = type(value).__bases__[-1]
        _unprotect_items(vars(value), list(vars(value)), seen)
    return value


def _unprotect_items(container: Any, keys: Any, seen: set[int]) -> None:
    for key in keys:
        item = container[key]
        if (restored := unprotected(item, seen)) is not item:
            container[key] = restored


def _may_hold_estimators(value: Any) -> bool:
    is_model = is_estimator(value) or hasattr(type(value), "predict_proba")
    return (is_model or hasattr(value, "get_n_splits")) and hasattr(value, "__dict__")
