"""The one censoring rule.

A censoring tied with an event counts as just after it, and a patient censored
exactly at a time of interest is event-free at that time.
"""

import numpy as np

from skoptimism._typing import Array
from skoptimism.inputs.outcome import Outcome


class Censoring:
    """Kaplan-Meier estimates of staying uncensored, one for each sample."""

    def __init__(self, outcome: Outcome, weights: Array, sources: list[int]) -> None:
        self._outcome = outcome
        order = outcome.latest_first
        ordered = weights.take(order, axis=1)
        at_risk = ordered.cumsum(axis=1)
        censored = ordered * ~outcome.event[order]
        # Removing tied censorings one at a time gives the same product as all at once.
        stays = 1 - np.divide(censored, at_risk, where=at_risk > 0, out=censored)
        self._times = outcome.values[order[::-1]]
        self._uncensored = np.ones((len(sources), len(order) + 1))
        np.cumprod(stays[sources, ::-1], axis=1, out=self._uncensored[:, 1:])
        position = np.empty(len(order), dtype=np.intp)
        position[order[::-1]] = np.arange(len(order))
        self.event_weights = _inverse(self._uncensored.take(position, axis=1))
        self.event_weights *= outcome.event

    def survivor_weights(self, times: Array | float) -> Array:
        """1 / G(t-): the weight of a patient who is still followed at t."""
        return _inverse(self._uncensored[:, self._times.searchsorted(times)])

    def inverse_weights(self, time: float) -> Array:
        """Each patient's weight when the outcome is the status at `time`."""
        died, survived = self.status_at(time)
        return self.event_weights * died + np.outer(
            self.survivor_weights(time), survived
        )

    def status_at(self, time: Array | float) -> tuple[Array, Array]:
        """Who is known to have had the event by then, and who is known not to have."""
        died = self._outcome.event & (self._outcome.values <= time)
        return died, ~died & (self._outcome.values >= time)


def _inverse(probability: Array) -> Array:
    return np.divide(
        1, probability, where=probability > 0, out=np.zeros_like(probability)
    )


def prepare(outcome: Outcome, times: Array) -> tuple[Array, Array]:
    """Restate the rule in a form on which scikit-survival's metrics follow it.

    Times become ranks, with a gap for censorings after each, and all follow-up
    beyond the last of `times` is censored at one rank past it.
    """
    knots = np.unique(np.concatenate([outcome.values, times]))
    ranks = 2.0 * knots.searchsorted(outcome.values) + 2 + ~outcome.event
    time_ranks = 2.0 * knots.searchsorted(times) + 2
    prepared = np.empty(len(ranks), dtype=[("event", bool), ("time", float)])
    prepared["event"] = outcome.event & (ranks <= time_ranks[-1])
    prepared["time"] = np.minimum(ranks, time_ranks[-1] + 1)
    return prepared, time_ranks
