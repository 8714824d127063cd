"""Whether a run shows that Harrell's estimate cannot be trusted."""

from typing import NamedTuple

import numpy as np

from skoptimism.correction.methods import Estimators
from skoptimism.engine.run import Run

MIN_SHARE = 0.6
MAX_DROP = 0.16


class Verdict(NamedTuple):
    memorises: bool
    evidence: str  # a clause, to follow "because"


def witness(run: Run) -> Estimators | None:
    """The metric to judge by: the rank probe, or else the first with a direction."""
    for scores in (run.probe, *run.scores.values()):
        if scores and scores.metric.direction and scores.metric.distance is None:
            estimators = Estimators(scores)
            if np.isfinite(estimators.apparent + estimators.oob.value):
                return estimators
    return None


def judge(run: Run) -> Verdict:
    seen = witness(run)
    if seen is None:
        return Verdict(False, "the run has no out-of-bag score to show memorising")
    sign = seen.metric.direction
    drop, gap = sign * (seen.apparent - seen.oob.value), sign * seen.gap.value
    is_probe = seen.scores is run.probe
    name = "discrimination" if is_probe else seen.metric.name
    fall = f"{name} goes from {seen.apparent:.3g} to {seen.oob.value:.3g} out of bag"
    influence = seen.gap.influence + MIN_SHARE * seen.oob.influence
    error = influence.std() / np.sqrt(len(influence))
    if drop > 0 and gap + 2 * error < MIN_SHARE * drop:
        return Verdict(
            True,
            f"the model memorises its training rows ({fall}, and Harrell's optimism "
            f"is only {gap / drop:.0%} of that change)",
        )
    if is_probe and drop > MAX_DROP:
        return Verdict(True, f"the model overfits too much for Harrell's ({fall})")
    return Verdict(False, "the run shows no sign that the model memorises its rows")
