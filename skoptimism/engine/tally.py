"""Gathering replicates as they arrive, in memory that does not grow with B x n."""

from functools import cache, partial

import numpy as np
import pandas as pd

from skoptimism._typing import Array
from skoptimism.engine.capture import captured_warnings
from skoptimism.engine.preparation import FullFit
from skoptimism.engine.run import SAMPLES, Replicate, Run, Scores
from skoptimism.engine.study import UNASKED, Study
from skoptimism.inputs.estimators import count_least_squares_coefficients
from skoptimism.metrics import Metric
from skoptimism.metrics._no_information import no_information
from skoptimism.metrics._scored import Scored
from skoptimism.resampling.dataset import VisitDataset

# Replicates are handled in blocks of about this many patients in all.
_BLOCK_SIZE = 25_000
# The step of the finite difference; the control's mean is zero up to this factor.
_NUDGE = 1e-3


class Tally:
    def __init__(self, study: Study, full: FullFit) -> None:
        self.study, self.full = study, full
        self.replicates: list[Replicate] = []
        self._block: list[Replicate] = []
        self._draws: list[dict[str, Array]] = []
        self._stability = (
            None if full.predictions is None else _Stability(full.predictions)
        )
        self._controlled = [m for m in study.metrics if self._has_control(m)]
        self._controls: dict[str, list[Array]] = {m.name: [] for m in self._controlled}

    def add(self, replicate: Replicate) -> None:
        self.replicates.append(replicate)
        self._block.append(replicate)
        if len(self._block) * self.study.data.n_rows >= _BLOCK_SIZE:
            self._finish_block()

    def run(self) -> Run:
        self._finish_block()
        unasked = {
            m.name.removeprefix(UNASKED): self._scores(m) for m in self.study.unasked
        }
        n_coefficients = count_least_squares_coefficients(self.full.estimator)
        return Run(
            {metric.name: self._scores(metric) for metric in self.study.metrics},
            unasked.pop("probe", None),
            unasked,
            list(self.replicates),
            pd.DataFrame(
                {
                    name: np.concatenate([block[name] for block in self._draws])
                    for name in self._draws[0]
                }
            ),
            self._stability and self._stability.table(self.study),
            n_coefficients and self.study.draws.units.n_units / n_coefficients,
        )

    def received(self) -> pd.DataFrame:
        """The scores so far, for a run that cannot go on."""
        rows = [
            (one.number, metric.name, *metric.value(one.outputs[metric.name]))
            for one in self.replicates
            for metric in self.study.metrics
            if metric.name in one.outputs
        ]
        return pd.DataFrame(rows, columns=["replicate", "metric", *SAMPLES])

    def _has_control(self, metric: Metric) -> bool:
        apparent = self.full.outputs[metric.name]
        is_plain = (
            metric.distance is None and apparent.ndim == 0 and np.isfinite(apparent)
        )
        return bool(self.study.draws.given is None and metric.smooth and is_plain)

    def _finish_block(self) -> None:
        if not self._block:
            return
        block, self._block = self._block, []
        draws = [self.study.draws.rows(replicate.number) for replicate in block]
        counts = np.array([self.study.data.counts(rows) for rows in draws])
        self._draws.append(self._describe(draws, counts))
        self._add_controls(counts)
        for replicate, drawn in zip(block, counts, strict=True):
            if self._stability and replicate.predictions is not None:
                self._stability.add(replicate.predictions, drawn == 0)
            replicate.predictions = None

    def _add_controls(self, counts: Array) -> None:
        """The derivative of each apparent value in the direction of each draw."""
        weights = 1 + _NUDGE * (counts - 1)
        if self.study.sample_weight is not None:
            weights *= self.study.sample_weight
        apparent = self.full.scored
        nudged = Scored(
            apparent.predictions, apparent.outcome, np.ones_like(counts), weights
        )
        for metric in self._controlled:
            with np.errstate(all="ignore"), captured_warnings():
                change = metric.fastest(nudged) - self.full.outputs[metric.name]
            self._controls[metric.name].append(change / _NUDGE)

    def _describe(self, draws: list[Array], counts: Array) -> dict[str, Array]:
        data, outcome = self.study.data, self.study.data.scored
        if data.unit_codes is None:
            units = np.count_nonzero(counts, axis=1)
        else:
            units = np.array(
                [np.count_nonzero(np.bincount(data.unit_codes[rows])) for rows in draws]
            )
        if outcome.kind == "survival":
            is_event = outcome.event & (
                outcome.values <= (self.study.settings.horizon or np.inf)
            )
        elif outcome.kind in ("binary", "multiclass"):
            is_event = outcome.values == np.bincount(outcome.values).argmin()
        else:
            return {"distinct_units": units}
        events = counts[:, is_event]
        return {
            "distinct_units": units,
            "events": events.sum(axis=1),
            "distinct_events": np.count_nonzero(events, axis=1),
        }

    def _scores(self, metric: Metric) -> Scores:
        apparent = self.full.outputs[metric.name]
        missing = np.full((3, *apparent.shape), np.nan)
        outputs = [one.outputs.get(metric.name, missing) for one in self.replicates]
        train, test, oob = np.array(outputs).swapaxes(0, 1)
        control = (
            np.concatenate(self._controls[metric.name])
            if metric.name in self._controls
            else None
        )
        if control is not None and not np.isfinite(control).all():
            control = None
        chance = partial(
            no_information,
            metric,
            self.full.scored.predictions,
            self.study.sample_weight,
        )
        return Scores(metric, apparent, train, test, oob, control, cache(chance))


class _Stability:
    """Running sums of how far each patient's prediction moves."""

    def __init__(self, predictions: Array) -> None:
        self._predictions, self._n = predictions, 0
        self._sum, self._squares, self._absolute = np.zeros((3, len(predictions)))
        self._n_oob, self._oob_sum, self._oob_squares = np.zeros((3, len(predictions)))

    def add(self, predictions: Array, left_out: Array) -> None:
        change = predictions - self._predictions
        self._n += 1
        self._sum += change
        self._squares += change * change
        self._absolute += np.abs(change)
        change *= left_out
        self._n_oob += left_out
        self._oob_sum += change
        self._oob_squares += change * change

    def table(self, study: Study) -> pd.DataFrame:
        with np.errstate(all="ignore"):
            columns = {
                "prediction": self._predictions,
                "mean": self._predictions + self._sum / self._n,
                "std": _std(self._sum, self._squares, self._n),
                "mean_absolute_change": self._absolute / self._n,
                "oob_mean": self._predictions + self._oob_sum / self._n_oob,
                "oob_std": _std(self._oob_sum, self._oob_squares, self._n_oob),
                "n_oob": self._n_oob.astype(int),
            }
        data = study.data
        if isinstance(data, VisitDataset):
            ids = pd.Index(
                data.visits.subject[data.scored_rows], name=data.landmark.subject
            )
            return pd.DataFrame(columns, index=ids).sort_index()
        return pd.DataFrame(columns).rename_axis("row")


def _std(total: Array, squares: Array, n: Array | int) -> Array:
    return np.sqrt(np.maximum(squares - total**2 / n, 0) / (n - 1))
