"""What a run is made of: plain records that hold no estimator and no X."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from skoptimism._typing import Array, Estimator
from skoptimism.metrics import Metric

SAMPLES = ("train", "test", "oob")


class Failure(NamedTuple):
    stage: str  # "fit", "predict", or the sample that could not be scored
    metric: str | None  # None: every metric
    error: str  # "ValueError: ..."


@dataclass(frozen=True)
class Choices:
    """What one fit decided."""

    hyperparameters: dict[str, Any] = field(default_factory=dict)
    at_edge: tuple[str, ...] = ()  # tuned to an end of a grid that could be widened
    features: tuple[str, ...] | None = None  # None: the procedure selects none


@dataclass
class Replicate:
    """All that is kept of one refit."""

    number: int
    # By metric name, the formula's output on the three samples; absent if it failed.
    outputs: dict[str, Array] = field(default_factory=dict)
    predictions: Array | None = None  # one for each scored patient
    failures: list[Failure] = field(default_factory=list)
    warnings: list[tuple[str, str]] = field(default_factory=list)  # category, message
    choices: Choices = Choices()
    fit_time: float = 0.0
    score_time: float = 0.0
    estimator: Estimator = None  # only if asked for


@dataclass(frozen=True)
class Scores:
    """One metric over a run, as outputs of its formula.

    `train`, `test` and `oob` are (B,), or (B, m) for curves and for losses that are
    a distance from a curve, with NaN for failures. `metric.value` turns outputs into
    reported values.
    """

    metric: Metric
    apparent: Array
    train: Array
    test: Array
    oob: Array
    # The luck of each draw: the first-order change in the full-data model's value
    # under that draw's counts. It is linear in the counts, so its mean over draws is
    # zero whatever the metric, groups or strata. None where plain means are used.
    control: Array | None
    no_information: Callable[[], Array]  # computed on demand


@dataclass(frozen=True)
class Run:
    """The replicates of one procedure, before any correction.

    Attributes
    ----------
    scores : dict
        The metrics asked for, in order.
    probe : Scores or None
        A rank metric on the AUC scale, which shows memorising.
    curves : dict
        "calibration" (over `Settings.risk_grid`: the observed risk, then the share
        of patients) and "decision" (net benefit over `Settings.thresholds`).
    replicates : list
        In order, without their predictions.
    draws : DataFrame
        A row a replicate: `distinct_units`, and `events` and `distinct_events` (the
        rarest class, or events by the horizon; absent for other outcomes).
    stability : DataFrame or None
        A row a scored patient: `prediction` (full-data), `mean`, `std` and
        `mean_absolute_change` over all replicates; `oob_mean`, `oob_std` and `n_oob`
        over those that left the patient out.
    units_per_coefficient : float or None
        For ordinary least squares on predictors that were not chosen by the outcome.
    """

    scores: dict[str, Scores]
    probe: Scores | None
    curves: dict[str, Scores]
    replicates: list[Replicate]
    draws: pd.DataFrame
    stability: pd.DataFrame | None
    units_per_coefficient: float | None = None
