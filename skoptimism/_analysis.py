"""The one engine behind the scorer, the drop-ins and `compare`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from skoptimism._typing import Estimator, Rows
from skoptimism.correction import (
    AUTO_START,
    METHODS,
    correct,
    resamples_needed,
)
from skoptimism.diagnostics import Evidence
from skoptimism.engine.cache import check_cache, replicate_cache, resumable_seed
from skoptimism.engine.capture import captured_warnings, one_blas_thread
from skoptimism.engine.preparation import check_estimator, set_up
from skoptimism.engine.progress import Progress
from skoptimism.engine.run import Run
from skoptimism.engine.runner import run_replicates
from skoptimism.engine.tally import Tally
from skoptimism.exceptions import WorkerDiedError
from skoptimism.metrics._predictions import landmark_of
from skoptimism.reporting import remedy_for
from skoptimism.resampling.dataset import check_dataset
from skoptimism.resampling.draws import check_draws
from skoptimism.resampling.landmark import Landmark


@dataclass(frozen=True)
class Analysis(Evidence):
    """A finished run; `extended(B)` goes on from it to a larger B."""

    extended: Callable[[int], "Analysis"]


def analyse(
    estimator: Estimator,
    X: Rows,
    y: Rows,
    *,
    groups: Rows = None,
    params: dict[str, Any] | None = None,
    scoring: Any = None,
    method: str = "auto",
    resamples: Any = 200,
    horizon: float | None = None,
    landmark: Landmark | None = None,
    pos_label: Any = None,
    confidence_level: float = 0.95,
    shortcuts: bool = True,
    memory: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: int = 0,
    weigh_metrics: bool = True,
    raise_errors: bool = False,
    keep_estimators: bool = False,
) -> Analysis:
    """Check the input, fit the data and every draw, and correct each metric."""
    check_estimator(estimator)
    _check_options(method, confidence_level, shortcuts, n_jobs, verbose)
    check_cache(memory)
    random_state = resumable_seed(random_state, memory)
    landmark = landmark if landmark is not None else landmark_of(estimator)
    data = check_dataset(estimator, X, y, groups, landmark, pos_label)
    study, full = set_up(
        estimator,
        data,
        check_draws(resamples, random_state, data),
        scoring=scoring,
        horizon=horizon,
        params=params or {},
        shortcuts=shortcuts,
        weigh_metrics=weigh_metrics,
        needs_real_fits=keep_estimators,
    )
    study = replace(study, raise_errors=raise_errors, keep_estimators=keep_estimators)
    cache, tally = replicate_cache(memory, study, full), Tally(study, full)

    def run_to(target: int, is_auto: bool = False) -> Analysis:
        with Progress(verbose) as progress, one_blas_thread(), captured_warnings():
            while len(tally.replicates) < target:
                numbers = range(len(tally.replicates), target)
                _extend(tally, numbers, n_jobs=n_jobs, cache=cache, progress=progress)
                run = tally.run()
                _check_any_succeeded(run)
                correction = correct(run, method, confidence_level)
                if is_auto:
                    target = resamples_needed(run, correction)
        return Analysis(study, full, run, correction, run_to)

    fixed = study.draws.n_resamples
    return run_to(fixed or AUTO_START, is_auto=fixed is None)


def _extend(tally: Tally, numbers: range, **options: Any) -> None:
    try:
        for replicate in run_replicates(
            tally.study, numbers, fit_seconds=tally.full.seconds, **options
        ):
            tally.add(replicate)
    except WorkerDiedError as error:
        error.replicates = tally.received()
        raise


def _check_any_succeeded(run: Run) -> None:
    if any(name in one.outputs for one in run.replicates for name in run.scores):
        return
    causes = Counter(one.failures[0].error for one in run.replicates)
    cause, count = causes.most_common(1)[0]
    raise ValueError(
        f"All {len(run.replicates)} replicates failed, although the full data could "
        f"be fitted. {count} of them with {cause} {remedy_for(cause)}".strip()
    )


def _check_options(
    method: Any, confidence_level: Any, shortcuts: Any, n_jobs: Any, verbose: Any
) -> None:
    is_level = isinstance(confidence_level, Real) and 0 < float(confidence_level) < 1
    is_n_jobs = n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0)
    checks = [
        (
            "method",
            method,
            isinstance(method, str) and method in METHODS,
            f"one of {', '.join(map(repr, METHODS))}",
        ),
        ("confidence_level", confidence_level, is_level, "between 0 and 1, like 0.95"),
        (
            "shortcuts",
            shortcuts,
            isinstance(shortcuts, bool | np.bool_),
            "True or False",
        ),
        ("n_jobs", n_jobs, is_n_jobs, "None or an integer other than 0"),
        ("verbose", verbose, isinstance(verbose, Integral), "an integer"),
    ]
    for name, value, is_valid, expected in checks:
        if not is_valid:
            raise ValueError(f"{name} must be {expected}, got {value!r}.")
