"""Drawing units with replacement."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.multiclass import type_of_target

from skoptimism._typing import Array, Rows
from skoptimism.inputs.outcome import check_survival
from skoptimism.inputs.rows import check_labels, n_rows


class Bootstrap(BaseCrossValidator):
    """Splitter that draws rows, or whole groups, with replacement.

    Each split is a draw, with its copies, and the rows that were not drawn.

    Parameters
    ----------
    n_resamples : int, default=200
        Number of draws. Raising it leaves the earlier draws unchanged.
    stratify : bool or array-like of shape (n_samples,), default=None
        Draw within strata, keeping the number of units in each. `True` uses the
        class, or the event indicator. A group's stratum is the set of labels that
        its rows have.
    random_state : int, RandomState, Generator or None, default=None
        Seed of the draws.

    Examples
    --------
    >>> from skoptimism import Bootstrap
    >>> patients = ["a", "a", "b", "b", "c", "c"]
    >>> splits = Bootstrap(random_state=1).split(patients, groups=patients)
    >>> draw, left_out = next(splits)
    >>> len(draw), len(set(draw)) + len(left_out)
    (6, 6)
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self, n_resamples: int = 200, *, stratify: Any = None, random_state: Any = None
    ) -> None:
        self.n_resamples = n_resamples
        self.stratify = stratify
        self.random_state = random_state

    def get_n_splits(self, X: Rows = None, y: Rows = None, groups: Rows = None) -> int:
        """Return the number of draws."""
        return check_n_resamples(self.n_resamples, minimum=1)

    def split(
        self, X: Rows, y: Rows = None, groups: Rows = None
    ) -> Iterator[tuple[Array, Array]]:
        """Generate the draws.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The data; only its length is used.
        y : array-like of shape (n_samples,), default=None
            The outcome, needed for `stratify=True`.
        groups : array-like of shape (n_samples,), default=None
            The unit of each row. Units are drawn whole.

        Yields
        ------
        draw : ndarray
            Positions of the drawn rows, with repeats.
        left_out : ndarray
            Positions of the rows that were not drawn.
        """
        n = n_rows(X)
        codes = None if groups is None else pd.factorize(check_groups(groups, n))[0]
        units = Units(n, codes, stratum_labels(self.stratify, y, n))
        seed = as_seed(self.random_state)
        for number in range(self.get_n_splits()):
            rows = units.draw(replicate_rng(seed, number))
            yield rows, np.flatnonzero(np.bincount(rows, minlength=n) == 0)


class Units:
    """What is drawn: single rows, or the rows that share a code in 0, 1, 2, ..."""

    def __init__(self, n: int, codes: Array | None, labels: Array | None = None):
        self.codes = codes
        self.n_units = n if codes is None else int(codes.max()) + 1
        self.strata = None if labels is None else self._strata(labels)
        if codes is not None:
            self._members = np.argsort(codes, kind="stable")
            self._sizes = np.bincount(codes)
            self._starts = self._sizes.cumsum() - self._sizes

    def draw(self, rng: np.random.Generator) -> Array:
        """The rows of one draw, in the order drawn."""
        if self.strata is None:
            return self.rows_of(rng.integers(self.n_units, size=self.n_units))
        drawn = [rng.choice(stratum, len(stratum)) for stratum in self.strata]
        return self.rows_of(rng.permutation(np.concatenate(drawn)))

    def rows_of(self, units: Array) -> Array:
        if self.codes is None:
            return units
        sizes = self._sizes[units]
        shift = self._starts[units] - (sizes.cumsum() - sizes)
        return self._members[np.repeat(shift, sizes) + np.arange(sizes.sum())]

    def _strata(self, labels: Array) -> list[Array]:
        stratum = pd.factorize(labels)[0]
        if self.codes is not None:
            present = np.zeros((self.n_units, stratum.max() + 1), dtype=bool)
            present[self.codes, stratum] = True
            patterns = np.unique(present, axis=0, return_inverse=True)[1]
            stratum = pd.factorize(patterns.ravel())[0]
        sizes = np.bincount(stratum)
        if sizes.max() < 2:
            raise ValueError(
                "Every stratum holds a single unit, so every draw would be the data "
                "itself. Stratify by something coarser."
            )
        return np.split(np.argsort(stratum, kind="stable"), sizes.cumsum()[:-1])


def stratum_labels(stratify: Any, y: Rows, n: int) -> Array | None:
    if stratify is None or stratify is False:
        return None
    if stratify is not True:
        return check_labels(stratify, "stratify", n)
    if y is None:
        raise ValueError("stratify=True needs y. Pass it, or an array of strata.")
    values = np.asarray(y)
    if values.dtype.names or values.shape[1:] == (2,):
        return check_survival(y).event
    labels = check_labels(y, "y", n)
    if labels.dtype != object and type_of_target(labels) == "continuous":
        raise ValueError(
            "stratify=True needs classes or events, and y is continuous. Pass an "
            "array of strata instead, such as its quartiles."
        )
    return labels


def check_groups(groups: Rows, n: int) -> Array:
    labels = check_labels(groups, "groups", n)
    if len(pd.unique(labels)) < 2:
        raise ValueError(
            "groups has only one group, so every draw would be the data itself. Give "
            "each patient or centre its own label, or leave groups out."
        )
    return labels


def check_n_resamples(value: Any, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < minimum:
        raise ValueError(
            f"The number of resamples must be an integer of at least {minimum}, got "
            f"{value!r}."
        )
    return int(value)


def as_seed(random_state: Any) -> int:
    """Turn every form of `random_state` into an integer that can be reported."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    raise ValueError(
        "random_state must be None, a non-negative integer, a RandomState or a "
        f"Generator, got {random_state!r}."
    )


def replicate_rng(seed: int, number: int) -> np.random.Generator:
    """A stream that depends on nothing but the run's seed and the replicate."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(number,)))
