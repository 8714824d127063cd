"""How often `compare`'s 95% interval covers the true difference between two models.

The truth is the difference between the two full-data fits on a large fresh sample.
Run with `python benchmarks/paired_differences.py [n_simulations]`.
"""

import sys

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from skoptimism import compare

COEFFICIENTS = np.array([1.0, 0.7, 0.4, 0.3, 0, 0, 0, 0])
FULL = LogisticRegression(C=np.inf)


def first_columns(count):
    return make_pipeline(make_column_transformer(("passthrough", slice(count))), FULL)


# The size, the metric and the two models.
SCENARIOS = {
    "two useful columns dropped": (300, "roc_auc", FULL, first_columns(2)),
    "four noise columns dropped": (300, "roc_auc", FULL, first_columns(4)),
    "with and without a penalty": (
        200,
        "neg_brier_score",
        FULL,
        LogisticRegression(C=0.1),
    ),
    "logistic and a tree": (
        300,
        "roc_auc",
        FULL,
        DecisionTreeClassifier(max_depth=4, random_state=0),
    ),
    "logistic and 15 neighbours": (200, "roc_auc", FULL, KNeighborsClassifier(15)),
    "least squares and ridge": (100, "r2", LinearRegression(), Ridge(30)),
}


def sample(rng, n, metric):
    X = rng.normal(size=(n, len(COEFFICIENTS)))
    if metric == "r2":
        return X, X @ COEFFICIENTS + rng.normal(0, 1.5, n)
    return X, rng.random(n) < expit(X @ COEFFICIENTS)


def simulate(seed, n, metric, *models):
    """The error of the estimated difference, and half the width of its interval."""
    rng, candidates = np.random.default_rng(seed), dict(zip("ab", models, strict=True))
    data, fresh = sample(rng, n, metric), sample(rng, 20_000, metric)
    truth = {
        name: get_scorer(metric)(clone(model).fit(*data), *fresh)
        for name, model in candidates.items()
    }
    comparison = compare(
        candidates, *data, scoring=metric, resamples=100, random_state=seed
    )
    pair = comparison.differences.iloc[0]
    error = pair.difference - (truth[pair.candidate] - truth[pair.reference])
    return error, pair.ci_high - pair.difference


def main(n_simulations):
    print("| Models | n | Metric | Coverage | Width over 2 x 1.96 x RMSE |")
    print("|---" * 5 + "|")
    for name, scenario in SCENARIOS.items():
        runs = [simulate(seed, *scenario) for seed in range(n_simulations)]
        error, reach = np.transpose(runs)
        coverage = np.mean(np.abs(error) <= reach)
        width = reach.mean() / (1.96 * np.sqrt(np.mean(error**2)))
        n, metric = scenario[:2]
        print(f"| {name} | {n} | {metric} | {coverage:.0%} | {width:.1f} |", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
