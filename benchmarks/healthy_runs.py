"""How often a well-specified logistic or Cox model gets any finding.

Run with `python benchmarks/healthy_runs.py [n_simulations]`. The target is under 5%.
"""

import sys
import warnings
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from skoptimism import OptimismCorrectedScorer


class Scenario(NamedTuple):
    """Each has ten or more events a coefficient, on average."""

    model: str
    n: int
    p: int
    signal: float  # the standard deviation of the linear predictor
    intercept: float = 0.0
    horizon: float | None = None
    n_groups: int | None = None


SCENARIOS = [
    Scenario("logistic", 200, 4, 1.0),
    Scenario("logistic", 300, 6, 1.0, intercept=-1.4),
    Scenario("logistic", 500, 8, 0.6),
    Scenario("logistic", 500, 8, 2.0),
    Scenario("logistic", 1000, 5, 1.0, intercept=-3.0),
    Scenario("logistic", 600, 6, 1.0, n_groups=60),
    Scenario("cox", 150, 4, 0.8),
    Scenario("cox", 200, 5, 0.8, horizon=1.0),
    Scenario("cox", 500, 8, 0.5, horizon=1.0),
    Scenario("cox", 500, 6, 1.0, intercept=-2.0, horizon=2.0),
]


def finding_codes(scenario: Scenario, seed: int) -> list[str]:
    """The findings of one simulated study, with default settings."""
    rng, n, p = np.random.default_rng(seed), scenario.n, scenario.p
    X = rng.normal(size=(n, p))
    X[:, -1] = rng.choice([-1, 1], n)
    predictor = scenario.intercept + X.sum(axis=1) * scenario.signal / np.sqrt(p)
    if scenario.model == "logistic":
        model, y = LogisticRegression(C=np.inf), rng.random(n) < expit(predictor)
    else:
        time, censoring = rng.exponential(np.exp(-predictor)), rng.uniform(0, 4, n)
        y = Surv.from_arrays(time <= censoring, np.minimum(time, censoring))
        model = CoxPHSurvivalAnalysis()
    groups = scenario.n_groups and rng.integers(scenario.n_groups, size=n)
    scorer = OptimismCorrectedScorer(model, horizon=scenario.horizon, random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # they are findings too
        scorer.fit(X, y, groups=groups)
    return [finding.code for finding in scorer.result_.findings]


def main(n_simulations: int) -> None:
    print("| Model | n | p | Signal | Horizon | Groups | With a finding | Codes |")
    print("|---" * 8 + "|")
    total = 0
    for number, scenario in enumerate(SCENARIOS):
        seeds = range(number * n_simulations, (number + 1) * n_simulations)
        runs = [finding_codes(scenario, seed) for seed in seeds]
        codes = Counter(code for run in runs for code in run)
        flagged = sum(map(bool, runs))
        total += flagged
        cells = [
            *scenario[:4],
            scenario.horizon or "",
            scenario.n_groups or "",
            f"{flagged} of {n_simulations}",
            ", ".join(f"{code} ({count})" for code, count in codes.most_common()),
        ]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
    print(f"\nOverall: {total / (n_simulations * len(SCENARIOS)):.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 30)
