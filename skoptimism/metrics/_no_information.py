"""A metric's value if predictions and outcomes had nothing to do with each other.

That is its value over all n x n pairs of a prediction and an outcome. The outcomes
are replaced by their few distinct values where that is exact, and are otherwise
paired with the predictions by a bounded number of rotations.
"""

from dataclasses import replace

import numpy as np

from skoptimism._typing import Array
from skoptimism.inputs.outcome import Outcome
from skoptimism.metrics._metric import Metric
from skoptimism.metrics._predictions import Predictions
from skoptimism.metrics._scored import Scored

_MAX_PAIRS = 250_000
_MAX_OPAQUE_PAIRS = 10_000  # each is a row of X to copy and to predict


def no_information(
    metric: Metric, predictions: Predictions, sample_weight: Array | None
) -> Array:
    if metric.chance is not None:
        return np.array(metric.chance)
    outcome = predictions.data.scored
    weight = np.ones(len(outcome)) if sample_weight is None else sample_weight
    pair_weight: Array | None
    has_classes = outcome.kind in ("binary", "multiclass")
    if metric.smooth and (
        has_classes or (metric.quadratic and outcome.kind == "continuous")
    ):
        patients, paired, share = _cross(*_atoms(outcome, weight), len(outcome))
        pair_weight = weight[patients] * share
    else:
        limit = _MAX_OPAQUE_PAIRS if metric.opaque else _MAX_PAIRS
        patients, others = _rotations(len(outcome), limit)
        paired = outcome.take(others)
        pair_weight = (
            None if sample_weight is None else weight[patients] * weight[others]
        )
    scored = Scored.everyone(predictions.of(patients), paired, pair_weight)
    with np.errstate(all="ignore"):
        return metric.fastest(scored)[0]


def _atoms(outcome: Outcome, weight: Array) -> tuple[Outcome, Array]:
    """The classes; or two numbers with the outcome's mean and variance."""
    if outcome.kind != "continuous":
        codes = np.arange(len(outcome.classes))
        shares = np.bincount(outcome.values, weight) / weight.sum()
        return replace(outcome, y=outcome.classes, values=codes), shares
    mean = np.average(outcome.values, weights=weight)
    spread = np.sqrt(np.average((outcome.values - mean) ** 2, weights=weight))
    values = np.array([mean - spread, mean + spread])
    return replace(outcome, y=values, values=values), np.full(2, 0.5)


def _cross(atoms: Outcome, shares: Array, n: int) -> tuple[Array, Outcome, Array]:
    atom = np.repeat(np.arange(len(atoms)), n)
    return np.tile(np.arange(n), len(atoms)), atoms.take(atom), shares[atom]


def _rotations(n: int, limit: int) -> tuple[Array, Array]:
    order = np.random.default_rng(0).permutation(n)
    shifts = np.arange(1, np.clip(limit // n, 1, n) + 1)
    others = order[(np.arange(n) + shifts[:, None]) % n]
    return np.tile(order, len(shifts)), others.ravel()
