"""Choosing among candidates on the same draws."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

from skoptimism._analysis import Analysis, analyse
from skoptimism._typing import Estimator, Rows
from skoptimism.correction import correct
from skoptimism.diagnostics import Evidence
from skoptimism.engine.preparation import check_estimator
from skoptimism.engine.study import describe
from skoptimism.metrics import Metric
from skoptimism.metrics._predictions import landmark_of
from skoptimism.metrics._registry import find, kinds_with
from skoptimism.metrics._scoring import named_entries
from skoptimism.reporting import Comparison, build_comparison, warn_of_candidates
from skoptimism.resampling.bootstrap import Bootstrap, as_seed
from skoptimism.resampling.landmark import Landmark


def compare(
    candidates: Mapping[str, Estimator],
    X: Rows,
    y: Rows = None,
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
) -> Comparison:
    """Validate several procedures on the same draws, and pick the best.

    Parameters
    ----------
    candidates : dict
        Estimators, pipelines or searches by name. They are cloned and never changed.
        One that fails is reported, and the rest go on.
    X, y, groups
        As in `OptimismCorrectedScorer.fit`.
    params : dict, default=None
        Passed to every candidate's `fit`, and drawn with their rows.
    scoring : str, callable, Metric, list or dict, default=None
        The first metric ranks the candidates, so it must be a score or a loss. None
        gives as much of the usual panel as all candidates allow.
    method : {"auto", "harrell", ".632", ".632+", "oob"}, default="auto"
        One method corrects all candidates. "auto" is Harrell's, unless it cannot be
        trusted for one of them.
    resamples : int, "auto", Bootstrap or list of arrays, default=200
        With "auto", all candidates get the largest B that any of them needs.
    horizon, landmark, pos_label, confidence_level
        As in `OptimismCorrectedScorer`.
    shortcuts, memory, n_jobs, random_state, verbose
        Likewise.

    Returns
    -------
    Comparison
        The ranking, paired differences, the fitted winner and its `selection_score`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> from skoptimism import compare
    >>> X, y = load_diabetes(return_X_y=True)
    >>> candidates = {"tree": DecisionTreeRegressor(), "line": LinearRegression()}
    >>> compare(candidates, X, y, resamples=50, random_state=0).best_name
    'line'
    """
    _check_candidates(candidates)
    _check_rankable(scoring)
    if landmark is None:  # or the candidates would not draw the same units
        landmark = next(filter(None, map(landmark_of, candidates.values())), None)
    if memory is not None and random_state is None:
        random_state = 0  # as in a single run
    run = partial(
        analyse,
        X=X,
        y=y,
        groups=groups,
        params=params,
        scoring=scoring,
        method=method,
        resamples=_repeatable(resamples),
        horizon=horizon,
        landmark=landmark,
        pos_label=pos_label,
        confidence_level=confidence_level,
        shortcuts=shortcuts,
        memory=memory,
        n_jobs=n_jobs,
        random_state=as_seed(random_state),
        verbose=verbose,
    )
    if isinstance(resamples, str) and len(candidates) > 1:
        analyses, errors = _analyse_to_one_size(candidates, run, memory)
    else:
        analyses, errors = _analyse_each(candidates, run)
    _check_any_succeeded(analyses, errors)
    analyses, reason = _by_one_method(analyses)
    comparison = build_comparison(
        {
            name: Evidence(a.study, a.full, a.run, a.correction)
            for name, a in analyses.items()
        },
        reason,
        {name: describe(error) for name, error in errors.items()},
    )
    warn_of_candidates(comparison)
    return comparison


def _check_candidates(candidates: Any) -> None:
    if not isinstance(candidates, Mapping) or not candidates:
        raise ValueError(
            "candidates must be a dict of estimators by name, such as "
            f'{{"ridge": Ridge(), "lasso": Lasso()}}, got {candidates!r}.'
        )
    for name, estimator in candidates.items():
        try:
            check_estimator(estimator)
        except ValueError as error:
            raise ValueError(f"candidates[{name!r}]: {error}") from error


def _check_rankable(scoring: Any) -> None:
    first = None if scoring is None else next(iter(named_entries(scoring).values()))
    if isinstance(first, str) and (kinds := kinds_with(first)):
        first = find(first, kinds[0])
    if isinstance(first, Metric):
        first.check_rankable()


def _repeatable(resamples: Any) -> Any:
    """The same draws however often it is used, which a generator would not give."""
    if isinstance(resamples, Bootstrap) and resamples.random_state is not None:
        resamples = copy(resamples)
        resamples.random_state = as_seed(resamples.random_state)
    return list(resamples) if isinstance(resamples, Iterator) else resamples


_Outcomes = tuple[dict[str, Analysis], dict[str, Exception]]


def _analyse_each(
    candidates: Mapping[str, Estimator], run: Callable[..., Analysis]
) -> _Outcomes:
    analyses, errors = {}, {}
    for name, estimator in candidates.items():
        try:
            analyses[name] = run(estimator)
        except Exception as error:
            errors[name] = error
    return analyses, errors


def _analyse_to_one_size(
    candidates: Mapping[str, Estimator], run: Callable[..., Analysis], memory: Any
) -> _Outcomes:
    """Let each find its own B, then take all to the largest, repeating no replicate."""
    with TemporaryDirectory() as folder:
        run = partial(run, memory=folder if memory is None else memory)
        analyses, errors = _analyse_each(candidates, run)
        sizes = {name: len(done.run.replicates) for name, done in analyses.items()}
        largest = max(sizes.values(), default=0)
        short = {name: candidates[name] for name in sizes if sizes[name] < largest}
        longer, later_errors = _analyse_each(short, partial(run, resamples=largest))
    for name, done in longer.items():
        draws = analyses[name].study.draws  # which record that B was found by "auto"
        analyses[name] = replace(done, study=replace(done.study, draws=draws))
    for name in later_errors:
        del analyses[name]
    return analyses, errors | later_errors


def _check_any_succeeded(
    analyses: dict[str, Analysis], errors: dict[str, Exception]
) -> None:
    if analyses:
        return
    first = next(iter(errors.values()))
    if len(set(map(describe, errors.values()))) == 1:
        raise first  # the fault lies with the arguments or the data
    causes = "".join(f"\n  {name}: {describe(one)}" for name, one in errors.items())
    raise ValueError(f"Every candidate failed:{causes}") from first


def _by_one_method(analyses: dict[str, Analysis]) -> tuple[dict[str, Analysis], str]:
    """The analyses under one method, and the reason for it.

    Each method has its own bias, which would pass for a difference between models.
    """
    name = max(analyses, key=lambda name: analyses[name].correction.memorises)
    leading = analyses[name].correction
    if not leading.memorises:
        if leading.requested != "auto":
            return analyses, leading.reason
        return analyses, (
            "Harrell's correction was used because no candidate shows signs of "
            "memorising its rows."
        )
    reason = f"All candidates are corrected like {name!r}: {leading.reason}"
    alike = dict(analyses)
    for other, done in analyses.items():
        if done.correction.method != leading.method:
            correction = correct(done.run, leading.method, leading.confidence_level)
            correction = replace(correction, reason=reason, requested=leading.requested)
            alike[other] = replace(done, correction=correction)
    return alike, reason
