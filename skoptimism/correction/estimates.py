"""From the replicates of a run to its corrected values."""

from dataclasses import dataclass

import numpy as np

from skoptimism._typing import Array
from skoptimism.correction.curves import CurveEstimate, correct_curve
from skoptimism.correction.intervals import interval, standard_error
from skoptimism.correction.memorising import Verdict, judge, witness
from skoptimism.correction.methods import IN_BAG, Estimators, oob_weight
from skoptimism.engine.run import Run

_TITLES = {
    "harrell": "Harrell's correction",
    ".632": "The .632 estimate",
    ".632+": "The .632+ estimate",
    "oob": "The out-of-bag estimate",
    "blend": "A blend of the out-of-bag and .632+ estimates",
}
METHODS = ("auto", *_TITLES)


@dataclass(frozen=True)
class Estimate:
    """One row of the result's table."""

    apparent: float
    train: float
    test: float
    oob: float
    optimism: float
    corrected: float
    ci_low: float
    ci_high: float
    mc_error: float
    method: str
    n_valid: int
    harrell: float
    contributions: Array  # (B,), NaN where lacking; their mean is `corrected`
    error_basis: str


@dataclass(frozen=True)
class Correction:
    """The corrected values of a run, and which method gave them and why."""

    method: str
    reason: str
    requested: str
    confidence_level: float
    memorises: bool
    estimates: dict[str, Estimate]
    curves: dict[str, CurveEstimate]


def correct(run: Run, method: str, confidence_level: float) -> Correction:
    """Correct every metric and curve of a run by one of `METHODS`."""
    with np.errstate(all="ignore"):  # undefined values travel as NaN
        verdict = judge(run)
        used = method
        if method == "auto":
            used = "blend" if verdict.memorises else "harrell"
        estimates = {}
        for name, scores in run.scores.items():
            estimators = Estimators(scores)
            own = _supported(estimators, used) if method in ("auto", "blend") else used
            estimates[name] = _estimate(run, estimators, own, confidence_level)
        weight = _curve_weight(run, used)
        curves = {name: correct_curve(one, weight) for name, one in run.curves.items()}
    reason = _reason(method, used, verdict, estimates)
    return Correction(
        used, reason, method, confidence_level, verdict.memorises, estimates, curves
    )


def _supported(estimators: Estimators, method: str) -> str:
    """The method that "auto" chose, or out-of-bag for a metric that it cannot serve."""
    if method == "blend":
        return "blend" if _can_blend(estimators) else "oob"
    harrell, oob = estimators.by("harrell"), estimators.oob
    is_lacking = not np.isfinite(harrell.value) or 2 * harrell.n_valid < oob.n_valid
    return "oob" if is_lacking and oob.n_valid else "harrell"


def _can_blend(estimators: Estimators) -> bool:
    # A memoriser's calibration on its own rows is wild, so it gets no weight.
    if estimators.metric.direction == 0 or estimators.metric.distance is not None:
        return False
    try:
        return bool(np.isfinite(estimators.by("blend").value))
    except Exception:  # a user's scorer may refuse rows paired with other outcomes
        return False


def _estimate(run: Run, estimators: Estimators, method: str, level: float) -> Estimate:
    corrected = estimators.by(method)
    error = standard_error(run, estimators, method)
    low, high = interval(run, estimators.metric, corrected, error, level)
    sign = estimators.metric.direction or 1
    return Estimate(
        apparent=estimators.apparent,
        train=estimators.train.value,
        test=estimators.test.value,
        oob=estimators.oob.value,
        optimism=sign * (estimators.apparent - corrected.value),
        corrected=corrected.value,
        ci_low=low,
        ci_high=high,
        mc_error=corrected.mc_error,
        method=method,
        n_valid=corrected.n_valid,
        harrell=estimators.by("harrell").value,
        contributions=corrected.contributions,
        error_basis=error.basis,
    )


def _curve_weight(run: Run, method: str) -> float | None:
    if method != ".632+":
        return {"harrell": None, ".632": IN_BAG, "oob": 1.0, "blend": 1.0}[method]
    # A curve has no overfitting rate of its own, so it takes the model's.
    seen = witness(run)
    return oob_weight(seen.overfitting_rate if seen else 0)


def _reason(
    requested: str, used: str, verdict: Verdict, estimates: dict[str, Estimate]
) -> str:
    opening = f"{_TITLES[used]} was used"
    if requested != "auto":
        doubted = verdict.memorises and used in ("harrell", ".632")
        doubt = f", but it is likely to flatter: {verdict.evidence}" if doubted else ""
        return f"{opening}, as requested{doubt}."
    others = [name for name, one in estimates.items() if one.method != used]
    aside = ""
    if others and used == "harrell":
        aside = f"; out-of-bag values stand in for {', '.join(others)}"
    return f"{opening} because {verdict.evidence}{aside}."
