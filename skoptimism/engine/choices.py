"""What a fitted procedure chose: hyperparameter values and features."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skoptimism._typing import Estimator
from skoptimism.engine.run import Choices
from skoptimism.inputs.estimators import delegation_chain, is_a, named_estimators
from skoptimism.resampling.protection import parameter_grids, unprotected

_TUNED = {"alpha_": "alphas", "C_": "Cs", "l1_ratio_": "l1_ratio"}
_SPARSE = ("ElasticNet", "LinearModelCV", "Lars", "CoxnetSurvivalAnalysis")


def read_choices(model: Estimator, estimator: Estimator) -> Choices:
    """`estimator` is the user's, whose grids a shortcut's `model` may not carry."""
    chain = list(delegation_chain(model))
    tuned = dict(_tuned_values(chain, estimator))
    return Choices(
        {name: _plain(value) for name, (value, _) in tuned.items()},
        tuple(
            name for name, (value, grid) in tuned.items() if _at_edge(name, value, grid)
        ),
        _selected_features(chain),
    )


def _tuned_values(
    chain: list[Estimator], estimator: Estimator
) -> Iterator[tuple[str, tuple[Any, Any]]]:
    for step in chain:
        attributes = vars(step) if hasattr(step, "__dict__") else {}
        if "best_params_" in attributes:
            searches = (step, *delegation_chain(estimator))
            grids = next(filter(None, map(parameter_grids, searches)), [])
            for name, value in step.best_params_.items():
                lists = [grid[name] for grid in grids if np.iterable(grid.get(name))]
                yield name, (value, [option for values in lists for option in values])
        elif "cv" in attributes:
            for name, grid in _TUNED.items():
                if np.size(attributes.get(name, ())) == 1:
                    options = attributes.get(f"{grid}_", attributes.get(grid, ()))
                    value = np.ravel(attributes[name])[0]
                    if np.size(options) > 1:
                        yield name.rstrip("_"), (value, np.ravel(options).tolist())


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, Real | str):
        return value
    return repr(unprotected(clone(value, safe=False)))


def _at_edge(name: str, value: Any, grid: list[Any]) -> bool:
    """Whether a wider grid might have led elsewhere."""
    numbers = {option for option in grid if isinstance(option, Real)}
    if len(numbers) < 3 or not isinstance(value, Real):
        return False
    if value == min(numbers):
        return value != 0 and not (value == 1 and isinstance(value, Integral))
    has_no_limit = any(option is None for option in grid) or value == np.inf
    is_whole = value == 1 and name.endswith(("ratio", "subsample", "max_features"))
    return value == max(numbers) and not has_no_limit and not is_whole


def _selected_features(chain: list[Estimator]) -> tuple[str, ...] | None:
    """The names that reach the last step and, if it is sparse, that it uses."""
    final = chain[-1]
    steps = [
        step
        for link in chain
        for step in (
            [s for _, s in link.steps[:-1]] if isinstance(link, Pipeline) else [link]
        )
        if hasattr(step, "get_feature_names_out")
        and step is not final
        and (not hasattr(step, "predict") or hasattr(step, "get_support"))
    ]
    is_sparse = is_a(final, *_SPARSE) or (
        is_a(final, "LogisticRegression") and _has_l1_penalty(final)
    )
    if not is_sparse and not any(_selects(step) for step in steps):
        return None
    try:
        names = getattr(final, "feature_names_in_", None) if not steps else None
        for step in steps:
            names = step.get_feature_names_out(names)
    except (AttributeError, ValueError):  # a step that cannot name its output
        return None
    if is_sparse:
        coef = np.atleast_2d(
            final.coef_[:, -1] if is_a(final, _SPARSE[-1]) else final.coef_
        )
        if names is None or len(names) != coef.shape[1]:
            names = [f"x{column}" for column in range(coef.shape[1])]
        names = np.asarray(names)[coef.any(axis=0)]
    return tuple(map(str, names))  # type: ignore[arg-type]


def _selects(step: Estimator) -> bool:
    return any(hasattr(inner, "get_support") for _, inner in named_estimators(step))


def _has_l1_penalty(model: Estimator) -> bool:
    ratio = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", 0))
    return model.penalty in ("l1", "elasticnet") or bool(np.any(ratio))
