"""Estimates at a boundary: infinite coefficients, and the ends of a tuning grid."""

from collections import Counter
from contextlib import suppress

import numpy as np
from scipy import sparse

from skoptimism._typing import Array, Estimator
from skoptimism.diagnostics.causes import first_few
from skoptimism.diagnostics.evidence import Evidence
from skoptimism.engine.capture import captured_warnings
from skoptimism.inputs.estimators import (
    final_estimator,
    is_a,
    split_pipeline,
    without_search,
)

_MAX_SHARE_SEPARATED = 0.05
# A draw misses k patients with probability exp(-k): 14% for two, 5% for three.
_MIN_CELL = 3
_NEGLIGIBLE_PENALTY = 1e-4
_MAX_DENSE_SIZE = 10**7


def is_unpenalised(model: Estimator) -> bool:
    """Whether this is a fitted logistic or Cox model whose coefficients can diverge."""
    if not hasattr(model, "coef_"):
        return False
    if is_a(model, "CoxPHSurvivalAnalysis"):
        return bool(np.max(model.alpha) <= _NEGLIGIBLE_PENALTY)
    return is_a(model, "LogisticRegression") and (
        getattr(model, "penalty", "") is None
        or 1 / getattr(model, "C", 1) <= _NEGLIGIBLE_PENALTY
    )


def separation(evidence: Evidence) -> str | None:
    model = final_estimator(evidence.full.estimator)
    if evidence.study.data.scored.kind == "continuous" or not hasattr(model, "coef_"):
        return None
    seen = _perfect_fits(evidence)
    if is_unpenalised(model):
        seen += _near_empty_cells(evidence)
    if not seen:
        return None
    return (
        f"{first_few(seen)} Under such separation only a penalty keeps coefficients "
        "finite, and risks are too extreme. Penalise more, merge rare levels, or look "
        "for a predictor that gives the outcome away."
    )


def _perfect_fits(evidence: Evidence) -> list[str]:
    if (probe := evidence.run.probe) is None:
        return []
    perfect = probe.train > 1 - 1e-12
    if perfect.mean() <= _MAX_SHARE_SEPARATED:
        return []
    return [
        f"The model ranks its training rows perfectly in {perfect.sum()} of "
        f"{len(perfect)} replicates."
    ]


def _near_empty_cells(evidence: Evidence) -> list[str]:
    """Two-valued columns with a level at which some class, or the event, is rare."""
    outcome = evidence.study.data.scored
    if outcome.kind == "other" or (found := _design(evidence)) is None:
        return []
    design, names = found
    if outcome.kind == "survival":
        cases = {"events": outcome.event}
    else:
        cases = {
            f"rows of class {label!r}": outcome.values == code
            for code, label in enumerate(outcome.classes.tolist())
        }
    is_low, is_high = design == design.min(axis=0), design == design.max(axis=0)
    seen = []
    for column in np.flatnonzero((is_low ^ is_high).all(axis=0)):
        count, what = min(
            (np.count_nonzero(level[:, column] & rows), what)
            for level in (is_low, is_high)
            for what, rows in cases.items()
        )
        if count < _MIN_CELL:
            seen.append(f"One level of {names[column]} has {count} {what}.")
    return seen


def _design(evidence: Evidence) -> tuple[Array, list[str]] | None:
    """The columns that the last step sees and their names, if they can be had."""
    data = evidence.study.data
    preprocessing, last = split_pipeline(without_search(evidence.full.estimator))
    if data.landmark is not None or last is not final_estimator(last):
        return None
    X = data.prediction_input(data.scored_rows)
    try:
        with captured_warnings():  # predicting has given them already
            X = X if preprocessing is None else preprocessing.transform(X)
        if sparse.issparse(X) and np.prod(X.shape) <= _MAX_DENSE_SIZE:
            X = X.toarray()
        design = np.asarray(X, dtype=float)
    except (AttributeError, TypeError, ValueError):  # not a table of numbers
        return None
    names = getattr(X, "columns", range(design.shape[1]))
    if preprocessing is not None:
        with suppress(AttributeError, ValueError):  # a step that cannot name its output
            names = preprocessing.get_feature_names_out()
    return design, [f"column {name}" for name in names]


def grid_edge(evidence: Evidence) -> str | None:
    choices = [replicate.choices for replicate in evidence.run.replicates]
    counts = Counter(name for choice in choices for name in choice.at_edge)
    seen = []
    for name, count in counts.most_common():
        n_tuned = sum(name in choice.hyperparameters for choice in choices)
        if 2 * count > max(n_tuned, len(choices) - len(evidence.failed)):
            values = [c.hyperparameters[name] for c in choices if name in c.at_edge]
            value = Counter(values).most_common(1)[0][0]
            seen.append(
                f"{name} is tuned to an edge of its grid in {count} of {len(choices)} "
                f"replicates (most often {value:g})."
            )
    if not seen:
        return None
    return f"{' '.join(seen)} A better value may lie beyond: widen the grid that way."
