"""A grid search that fits the steps which its grid leaves alone once a fold."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline

from skoptimism._typing import Array, Estimator, Rows
from skoptimism.inputs.rows import n_rows, take, take_params


@dataclass(frozen=True)
class SharedSteps:
    """Fits a protected search whose first `n_shared` steps no candidate changes."""

    n_shared: int
    scorer: Any

    def fit(
        self, search: Estimator, X: Rows, y: Rows, params: dict[str, Any]
    ) -> Estimator | None:
        """The search with its winner refitted; None if any candidate fails."""
        try:
            means = self.scores(search, X, y, params).mean(axis=1)
        except Exception:  # the real search has its own ways of reporting this
            return None
        if not np.isfinite(means).all():
            return None
        search.best_index_ = means.argmax()  # the first, among equals
        search.best_params_ = list(ParameterGrid(search.param_grid))[search.best_index_]
        winner = _configured(search.estimator, search.best_params_)
        search.best_estimator_ = winner.fit(X, y, **params)
        return search

    def scores(
        self, search: Estimator, X: Rows, y: Rows, params: dict[str, Any]
    ) -> Array:
        """The score of each candidate (rows) on each fold (columns)."""
        head, tail = (
            search.estimator[: self.n_shared],
            search.estimator[self.n_shared :],
        )
        tails = [_configured(tail, one) for one in ParameterGrid(search.param_grid)]
        if len(tail) == 1 and not params:  # spares the pipeline's own overhead
            tails = [one[0] for one in tails]
        folds = []
        # The full-data search has already checked these same parameters.
        with config_context(skip_parameter_validation=True):
            for train, test in search.cv.split(X, y):
                given = take_params(params, train, n_rows(X))
                shared, y_train, y_test = clone(head), take(y, train), take(y, test)
                X_train = shared.fit_transform(
                    take(X, train), y_train, **_meant_for(head, given)
                )
                X_test, given = shared.transform(take(X, test)), _meant_for(tail, given)
                # Each gets a copy, since a step may write into its input.
                fits = (
                    clone(t).fit(deepcopy(X_train), y_train, **given) for t in tails
                )
                folds.append([self.scorer(f, deepcopy(X_test), y_test) for f in fits])
        return np.ascontiguousarray(np.transpose(folds), dtype=float)


def find_shared_steps(
    search: Estimator, fitted: Estimator, X: Rows, y: Rows, params: dict[str, Any]
) -> SharedSteps | None:
    """`search` is a protected clone, and `fitted` what the real code made of it."""
    if type(search) is not GridSearchCV or type(search.estimator) is not Pipeline:
        return None
    is_routed = params and get_config()["enable_metadata_routing"]
    if is_routed or callable(search.refit) or not search.refit:
        return None
    tuned = {key.split("__")[0] for one in fitted.cv_results_["params"] for key in one}
    names = list(search.estimator.named_steps)
    n_shared = min((names.index(n) if n in names else 0 for n in tuned), default=0)
    if n_shared == 0:
        return None
    metric = search.refit if fitted.multimetric_ else "score"
    scorer = fitted.scorer_[metric] if fitted.multimetric_ else fitted.scorer_
    shortcut = SharedSteps(n_shared, scorer)
    real = [
        fitted.cv_results_[f"split{k}_test_{metric}"] for k in range(fitted.n_splits_)
    ]
    scores = shortcut.scores(search, X, y, params)
    return shortcut if np.allclose(scores.T, real, rtol=1e-6, atol=0) else None


def _configured(pipeline: Pipeline, candidate: dict[str, Any]) -> Pipeline:
    return clone(pipeline).set_params(**clone(candidate, safe=False))


def _meant_for(pipeline: Pipeline, params: dict[str, Any]) -> dict[str, Any]:
    steps = pipeline.named_steps
    return {key: value for key, value in params.items() if key.split("__")[0] in steps}
