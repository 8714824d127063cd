"""The draws of a run: seeded, or given by the user."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np

from skoptimism._typing import Array
from skoptimism.inputs.rows import first_occurrences
from skoptimism.resampling.bootstrap import (
    Bootstrap,
    Units,
    as_seed,
    check_n_resamples,
    replicate_rng,
    stratum_labels,
)
from skoptimism.resampling.dataset import Dataset


@dataclass(frozen=True)
class Draws:
    """Gives the rows of any replicate from its number alone."""

    units: Units
    seed: int
    n_resamples: int | None  # None: as many as it takes
    given: list[Array] | None = None

    def rows(self, number: int) -> Array:
        if self.given is not None:
            return self.given[number]
        return self.units.draw(replicate_rng(self.seed, number))


def check_draws(resamples: Any, random_state: Any, data: Dataset) -> Draws:
    """Interpret the `resamples` argument."""
    if isinstance(resamples, Bootstrap):
        labels = stratum_labels(resamples.stratify, data.outcome.y, data.n_rows)
        if resamples.random_state is not None:
            random_state = resamples.random_state
        return Draws(
            Units(data.n_rows, data.unit_codes, labels),
            as_seed(random_state),
            check_n_resamples(resamples.n_resamples, minimum=2),
        )
    units, seed = Units(data.n_rows, data.unit_codes), as_seed(random_state)
    if isinstance(resamples, Number):
        return Draws(units, seed, check_n_resamples(resamples, minimum=2))
    if isinstance(resamples, str) and resamples == "auto":
        return Draws(units, seed, None)
    if isinstance(resamples, str) or not isinstance(resamples, Iterable):
        raise ValueError(
            'resamples must be an integer, "auto", a Bootstrap or a list of arrays of '
            f"row positions, got {resamples!r}."
        )
    given = [_check_draw(draw, number, data) for number, draw in enumerate(resamples)]
    return Draws(units, seed, check_n_resamples(len(given), minimum=1), given)


def _check_draw(draw: Any, number: int, data: Dataset) -> Array:
    is_split = isinstance(draw, tuple) and len(draw) == 2 and np.ndim(draw[0]) == 1
    rows = np.asarray([] if is_split else draw)
    if rows.ndim != 1 or rows.size == 0 or rows.dtype.kind not in "iu":
        raise ValueError(
            f"resamples[{number}] must be one non-empty array of integer row "
            "positions. From a splitter's (train, test) pairs, pass only the first."
        )
    if rows.min() < 0 or rows.max() >= data.n_rows:
        raise ValueError(
            f"resamples[{number}] has positions from {rows.min()} to {rows.max()}, and "
            f"X has rows 0 to {data.n_rows - 1}. Subtract 1 from positions made in R."
        )
    rows = rows.astype(np.intp)
    if data.unit_codes is not None:
        counts = np.bincount(rows, minlength=data.n_rows)
        if (
            counts != counts[first_occurrences(data.unit_codes)][data.unit_codes]
        ).any():
            raise ValueError(
                f"resamples[{number}] holds only part of a patient or group. Draw "
                "each with all of its rows, as Bootstrap().split(X, groups=...) does."
            )
    return rows
