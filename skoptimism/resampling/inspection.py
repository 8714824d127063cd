"""What in a procedure is not refitted, or splits in a way that cannot be mended."""

from collections.abc import Iterator
from typing import Any

from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.multioutput import ClassifierChain, RegressorChain

from skoptimism._typing import Estimator
from skoptimism.inputs.estimators import delegation_chain, is_a, named_estimators
from skoptimism.resampling.dataset import Dataset, VisitDataset
from skoptimism.resampling.labels import check_summary_ignores_ids
from skoptimism.resampling.landmark import check_no_conflict
from skoptimism.resampling.protection import can_replace_cv, cv_in_grids
from skoptimism.resampling.splitters import (
    STAND_INS,
    is_fixed,
    may_use_groups,
    needs_groups,
    wants_groups,
)


def frozen_steps(estimator: Estimator) -> list[str]:
    """Steps that keep what they learned before the run."""
    return [
        name
        for name, step in named_estimators(estimator)
        if is_a(step, "FrozenEstimator") or _is_prefit(step)
    ]


def _is_prefit(step: Estimator) -> bool:
    cv = getattr(step, "cv", None)
    return getattr(step, "prefit", False) or (isinstance(cv, str) and cv == "prefit")


def unprotected_steps(estimator: Estimator, n_rows: int) -> list[str]:
    """Steps that hold rows out with no way to keep copies together."""
    return [
        name
        for name, step in named_estimators(estimator)
        if type(step) not in STAND_INS and _splits_without_cv(step, n_rows)
    ]


def hidden_splits(fitted: Estimator) -> list[str]:
    """Steps that made a search or a `*CV` model of their own while they were fitted."""
    steps = (
        step for link in delegation_chain(fitted) for step in named_estimators(link)
    )
    return [
        name
        for name, step in steps
        if not type(step).__module__.startswith(("sklearn.", "sksurv."))
        and not _has_split(step)
        and _has_split(vars(step))
    ]


def _has_split(value: Any) -> bool:
    return any("cv" in vars(step) for _, step in named_estimators(value))


def steps_ignoring_groups(estimator: Estimator, n_rows: int) -> list[str]:
    """Steps whose split can put the rows of one group on both sides."""
    return [
        name
        for name, step in named_estimators(estimator)
        if _splits_without_cv(step, n_rows)
        or any(_ignores_groups(cv) for cv in _splits(step))
    ]


def _ignores_groups(cv: Any) -> bool:
    return not (is_fixed(cv) or may_use_groups(cv))


def _splits(step: Estimator) -> Iterator[Any]:
    if "cv" in vars(step) and can_replace_cv(step, step.cv):
        yield step.cv
    for grid, key, _ in cv_in_grids(step):
        yield from grid[key]


def _splits_without_cv(step: Estimator, n_rows: int) -> bool:
    params = step.get_params(deep=False)
    if "cv" in params and params["cv"] is None:
        is_chain = isinstance(step, ClassifierChain | RegressorChain)
        is_ridge = isinstance(step, RidgeCV | RidgeClassifierCV)
        return is_ridge or not (is_chain or can_replace_cv(step, None))
    if "early_stopping" in params:
        setting = params["early_stopping"]
        stops = n_rows > 10_000 if setting == "auto" else bool(setting)
        return stops and params.get("validation_fraction", 1) is not None
    stops = "validation_fraction" in params and params.get("n_iter_no_change")
    return bool(stops) or params.get("probability") is True


def check_procedure(estimator: Estimator, data: Dataset) -> None:
    """Refuse a procedure that cannot be refitted honestly on these data."""
    for name, step in named_estimators(estimator):
        _check_refits(name, step)
        if data.split_groups is None and any(map(needs_groups, _splits(step))):
            raise ValueError(f"{name} splits by group: pass groups= as well.")
        if is_a(step, "LandmarkModel"):
            _check_landmark_model(name, step, data)
    if isinstance(data, VisitDataset):
        if is_a(estimator, "LandmarkModel") and estimator.summary is None:
            # The model checks this too, but it is not told the patients' real ids.
            scored = data.visits.patient[data.scored_rows]
            check_no_conflict(data.visits.history(scored), data.landmark)
        check_summary_ignores_ids(estimator, data)
        _check_reads_visits(estimator)
        _check_visit_level_splits(estimator)


def _check_refits(name: str, step: Estimator) -> None:
    if _is_prefit(step):
        inner = [model for _, model in named_estimators(step)]
        if not any(is_a(model, "FrozenEstimator") for model in inner):
            raise ValueError(
                f"{name} is prefit, so it is not refitted in the draws and its "
                "optimism cannot be measured. Turn prefit off; or, if it was "
                "fitted on other patients, wrap it in FrozenEstimator."
            )
    if is_a(step, "BaseSearchCV") and not step.refit:
        raise ValueError(
            f"{name} has refit=False, so it ends with no model to score. Set "
            "refit=True, or to the name of the metric that picks the winner."
        )


def _check_landmark_model(name: str, model: Estimator, data: Dataset) -> None:
    if model.landmark != data.landmark:
        raise ValueError(
            f"{name} predicts at {model.landmark!r}, and the run has "
            f"landmark={data.landmark!r}. Pass the model's landmark as landmark=, so "
            "that whole patients are drawn and those at risk are scored."
        )
    for inner_name, step in named_estimators(model):
        if any(map(is_fixed, _splits(step))):
            raise ValueError(
                f"{inner_name} has fixed folds, which name rows, and {name} makes new "
                "rows, one a patient. Use a splitter such as KFold."
            )


def _check_reads_visits(estimator: Estimator) -> None:
    chain = list(delegation_chain(estimator))
    is_wrapped = any(is_a(step, "LandmarkModel") for step in chain)
    # A subclass of the user's own may know about visits.
    if not is_wrapped and type(chain[-1]).__module__.startswith("sksurv."):
        raise ValueError(
            f"{type(chain[-1]).__name__} would take every visit for a patient. Wrap "
            "the model in LandmarkModel(model, landmark)."
        )


def _check_visit_level_splits(estimator: Estimator) -> None:
    patient_level = {
        id(inner)
        for _, step in named_estimators(estimator)
        if is_a(step, "LandmarkModel")
        for _, inner in named_estimators(step)
    }
    for name, step in named_estimators(estimator):
        if id(step) not in patient_level and not all(map(wants_groups, _splits(step))):
            raise ValueError(
                f"{name} would put the visits of one patient on both sides of a split. "
                "Give it a group splitter, such as cv=GroupKFold(5), which is handed "
                "the subject ids; or put it inside the LandmarkModel."
            )
