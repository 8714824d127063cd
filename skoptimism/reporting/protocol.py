"""The record of a run's data and of all that was fixed before the first draw."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from skoptimism._typing import Estimator
from skoptimism.correction import Correction
from skoptimism.engine.run import Run
from skoptimism.engine.study import Study
from skoptimism.inputs.estimators import named_estimators
from skoptimism.inputs.outcome import Outcome
from skoptimism.metrics._censoring import Censoring
from skoptimism.metrics._panels import name_of_own_score
from skoptimism.resampling.dataset import Dataset, VisitDataset
from skoptimism.resampling.inspection import frozen_steps
from skoptimism.resampling.protection import parameter_grids

CENSORING_RULE = (
    "Kaplan-Meier weights from the sample being scored (for out-of-bag patients, from "
    "the original data); a censoring tied with an event counts as just after it"
)
_MODULES = {
    "skoptimism": "skoptimism",
    "scikit-learn": "sklearn",
    "NumPy": "numpy",
    "SciPy": "scipy",
    "pandas": "pandas",
}
_CONCORDANCES = ("concordance_index", "concordance_index_ipcw")


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """What was validated, on which data, and how. None means "does not apply".

    Attributes
    ----------
    outcome : {"binary", "multiclass", "continuous", "survival", "other"}
        The kind of outcome.
    n_rows : int
        Rows of `X`.
    n_patients : int or None
        With a landmark, the patients that those rows belong to.
    n_scored : int
        Those who count in a metric: every row, or the patients at a landmark.
    n_unseen : int or None
        Patients at risk at the landmark with no visit up to it, who are not scored.
    n_events : int or None
        Among those scored: members of the positive class, or observed events.
    n_events_by_horizon, n_followed_to_horizon : int or None
        Those scored who are known to have had the event by then, and not to have.
    class_counts : dict or None
        The size of each class.
    positive_class : label or None
        The class whose risk is judged.
    median_follow_up, max_follow_up : float or None
        On the clock of `y`. The median is by reverse Kaplan-Meier, and None if it is
        not reached.
    unit : {"row", "patient", "group"}
        What is drawn.
    n_units : int
        How many of them there are.
    n_strata : int or None
        The number of strata within which they are drawn.
    landmark, horizon : float or None
        When predictions are made, and when they are judged.
    truncated : tuple of str
        The concordances in the table that are truncated at the horizon.
    times : tuple of float or None
        The grid of the integrated Brier score.
    risk_range : tuple of float or None
        The range of the calibration curve and of the losses taken from it.
    censoring_rule : str or None
        How censoring is handled in every evaluation.
    weighting : {"fit", "metrics", "fit and metrics"} or None
        Where sample weights apply.
    estimator : str
        The class of the procedure.
    refitted_steps, frozen_steps : tuple of str
        Its parts that are refitted in every replicate, and those that are not.
    searches : tuple of str
        For each search, what it tunes, how and by which criterion.
    shortcut : str or None
        The faster route by which replicates were fitted.
    directions : dict
        For each metric, 1 for a score, -1 for a loss, 0 for a calibration value.
    ideals : dict
        The ideal of each calibration value.
    requested_method : str
        The `method` that was asked for.
    confidence_level : float
        The level of the intervals.
    standard_errors : dict
        For each metric, how the standard error of its interval was taken.
    n_resamples : int
        B, the number of replicates.
    draws : {"fixed", "auto", "given"}
        Whether B was set, found by `resamples="auto"`, or the draws were passed in.
    seed : int
        Passed as `random_state`, it repeats the run.
    versions : dict
        Of Python and the packages that computed the result.
    """

    outcome: str
    n_rows: int
    n_patients: int | None = None
    n_scored: int
    n_unseen: int | None = None
    n_events: int | None = None
    n_events_by_horizon: int | None = None
    n_followed_to_horizon: int | None = None
    class_counts: dict[Any, int] | None = None
    positive_class: Any = None
    median_follow_up: float | None = None
    max_follow_up: float | None = None
    unit: str
    n_units: int
    n_strata: int | None
    landmark: float | None = None
    horizon: float | None
    truncated: tuple[str, ...]
    times: tuple[float, ...] | None
    risk_range: tuple[float, float] | None
    censoring_rule: str | None = None
    weighting: str | None
    estimator: str
    refitted_steps: tuple[str, ...]
    frozen_steps: tuple[str, ...]
    searches: tuple[str, ...]
    shortcut: str | None
    directions: dict[str, int]
    ideals: dict[str, float]
    requested_method: str
    confidence_level: float
    standard_errors: dict[str, str]
    n_resamples: int
    draws: str
    seed: int
    versions: dict[str, str]


def record_protocol(study: Study, run: Run, correction: Correction) -> Protocol:
    data, draws, settings = study.data, study.draws, study.settings
    frozen = frozen_steps(study.estimator)
    n_strata = len(draws.units.strata or ())
    drawn = "auto" if draws.n_resamples is None else "fixed"
    return Protocol(
        outcome=data.scored.kind,
        n_rows=data.n_rows,
        n_scored=len(data.scored),
        **_visits(data),
        **_classes(data.scored),
        **_follow_up(data.scored, settings.horizon),
        unit=_unit(data),
        n_units=draws.units.n_units,
        n_strata=n_strata if n_strata > 1 else None,
        horizon=settings.horizon,
        truncated=tuple(
            metric.name
            for metric in study.metrics
            if settings.horizon is not None and metric.registered_as in _CONCORDANCES
        ),
        times=settings.times,
        risk_range=settings.risk_range,
        weighting=study.weighting,
        estimator=type(study.estimator).__name__,
        refitted_steps=_steps(study.estimator, frozen),
        frozen_steps=tuple(frozen),
        searches=tuple(_searches(study.estimator)),
        shortcut=study.shortcut and study.shortcut.name,
        directions={metric.name: metric.direction for metric in study.metrics},
        ideals={m.name: m.ideal for m in study.metrics if m.ideal is not None},
        requested_method=correction.requested,
        confidence_level=correction.confidence_level,
        standard_errors={
            name: one.error_basis for name, one in correction.estimates.items()
        },
        n_resamples=len(run.replicates),
        draws=drawn if draws.given is None else "given",
        seed=draws.seed,
        versions=_versions(data.scored.kind),
    )


def _unit(data: Dataset) -> str:
    if data.groups is not None:
        return "group"
    return "row" if data.landmark is None else "patient"


def _visits(data: Dataset) -> dict[str, Any]:
    if not isinstance(data, VisitDataset):
        return {}
    return {
        "n_patients": len(data.visits.ids),
        "n_unseen": data.n_unseen,
        "landmark": float(data.landmark.time),
    }


def _classes(outcome: Outcome) -> dict[str, Any]:
    if outcome.kind not in ("binary", "multiclass"):
        return {}
    classes, counts = outcome.classes.tolist(), np.bincount(outcome.values).tolist()
    fields: dict[str, Any] = {"class_counts": dict(zip(classes, counts, strict=True))}
    if outcome.kind == "binary":
        fields |= {"positive_class": classes[1], "n_events": counts[1]}
    return fields


def _follow_up(outcome: Outcome, horizon: float | None) -> dict[str, Any]:
    if outcome.kind != "survival":
        return {}
    censoring = Censoring(outcome, np.ones((1, len(outcome))), [0])
    fields = {
        "n_events": int(outcome.event.sum()),
        "median_follow_up": _median_follow_up(outcome, censoring),
        "max_follow_up": float(outcome.values.max()),
        "censoring_rule": CENSORING_RULE,
    }
    if horizon is not None:
        died, survived = censoring.status_at(horizon)
        fields["n_events_by_horizon"] = int(died.sum())
        fields["n_followed_to_horizon"] = int(survived.sum())
    return fields


def _median_follow_up(outcome: Outcome, censoring: Censoring) -> float | None:
    times = np.unique(outcome.values)
    weights = censoring.survivor_weights(np.nextafter(times, np.inf))[0]
    half_censored = (weights >= 2 - 1e-9) | (weights == 0)
    return float(times[half_censored][0]) if half_censored.any() else None


def _steps(estimator: Estimator, frozen: list[str]) -> tuple[str, ...]:
    """The parts that learn something, without the pipelines that only hold them."""
    return tuple(
        dict.fromkeys(
            type(step).__name__
            for name, step in named_estimators(estimator)
            if name not in frozen and not isinstance(step, Pipeline)
        )
    )


def _searches(estimator: Estimator) -> Iterator[str]:
    for _, step in named_estimators(estimator):
        keys = [key for grid in parameter_grids(step) for key in grid]
        if keys and hasattr(step, "cv"):
            tuned = ", ".join(dict.fromkeys(key.rpartition("__")[2] for key in keys))
            yield f"{tuned} by {_folds(step.cv)} on {_criterion(step)}"


def _folds(cv: Any) -> str:
    if cv is None or isinstance(cv, Integral):
        return f"{cv or 5}-fold cross-validation"
    if type(cv).__name__ in ("KFold", "StratifiedKFold"):
        return _folds(cv.n_splits)
    splits = f"{cv.n_splits} splits of " if hasattr(cv, "n_splits") else ""
    return f"{splits}{type(cv).__name__}" if hasattr(cv, "split") else "fixed folds"


def _criterion(search: Estimator) -> str:
    scoring = search.refit if isinstance(search.refit, str) else search.scoring
    if scoring is None:
        return name_of_own_score(search.estimator) or "the model's own score"
    name = getattr(scoring, "name", scoring)
    return name.removeprefix("neg_") if isinstance(name, str) else "a custom score"


def _versions(kind: str) -> dict[str, str]:
    modules = dict(_MODULES)
    if kind == "survival":
        modules["scikit-survival"] = "sksurv"
    found = {name: import_module(path).__version__ for name, path in modules.items()}
    return found | {"Python": platform.python_version()}
