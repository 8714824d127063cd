"""The populations and learners of the simulation."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    GradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.tree import SurvivalTree
from sksurv.util import Surv

HORIZON = 1.0


@dataclass(frozen=True)
class Scenario:
    """A learner, and a population with `p` standard normal predictors."""

    name: str
    estimator: object
    n: int
    p: int
    signal: float  # the standard deviation of the true linear predictor
    kind: str = "binary"
    informative: int = 5
    intercept: float = 0.0
    curved: bool = False  # half the signal is an interaction and a square
    group_size: int = 1
    group_share: float = 0.0  # of each predictor's variance; groups shift y too
    classical: bool = False  # plain regression, 10 or more events a parameter
    n_datasets: int = 100

    def sample(self, n, rng):
        """X, y and groups (None if rows are independent) for about n rows."""
        n_groups = n // self.group_size
        groups = np.repeat(np.arange(n_groups), self.group_size)
        X = rng.normal(size=(len(groups), self.p))
        shift = 0.0
        if self.group_size > 1:
            shared = rng.normal(size=(n_groups, self.p + 1))[groups]
            shared *= np.sqrt(self.group_share)
            X = np.sqrt(1 - self.group_share) * X + shared[:, 1:]
            shift = shared[:, 0]
        y = self._outcome(self.intercept + self.signal * self._score(X) + shift, rng)
        return X, y, groups if self.group_size > 1 else None

    def _score(self, X):
        effects = np.linspace(2, 1, min(self.informative, self.p))
        linear = X[:, : len(effects)] @ effects / np.linalg.norm(effects)
        if not self.curved:
            return linear
        return linear / np.sqrt(2) + X[:, 0] * X[:, 1] / 2 + (X[:, 2] ** 2 - 1) / 8**0.5

    def _outcome(self, predictor, rng):
        if self.kind == "binary":
            return rng.binomial(1, expit(predictor))
        if self.kind == "continuous":
            return predictor + rng.normal(size=len(predictor))
        event = rng.exponential(1.5 * np.exp(-predictor))
        censoring = rng.uniform(0, 4, len(predictor))
        return Surv.from_arrays(event <= censoring, np.minimum(event, censoring))


def _lasso(C):
    return LogisticRegression(l1_ratio=1, C=C, solver="liblinear")


def _selected(k):
    return make_pipeline(SelectKBest(k=k), LogisticRegression())


_LOGISTIC = LogisticRegression(C=np.inf)
_OLS = LinearRegression()
_COX = CoxPHSurvivalAnalysis()
# Small ensembles keep 200 refits of each data set affordable.
_FOREST = RandomForestClassifier(25)
_BOOSTING = GradientBoostingClassifier(n_estimators=15, learning_rate=0.3)
_SLOW = {"n_datasets": 40}
_CONTINUOUS = {"kind": "continuous"}
_CENSORED = {"kind": "survival"}
_CENTRES = {"group_size": 40, "group_share": 0.3}
_VISITS = {"group_size": 4, "group_share": 0.8}

# The rule and the interval were settled on these.
DEVELOPMENT = [
    Scenario("logistic", _LOGISTIC, 500, 8, 1.1, classical=True),
    Scenario("logistic, noise", _LOGISTIC, 200, 10, 0, classical=True),
    Scenario("logistic, noise, few events", _LOGISTIC, 100, 15, 0),
    Scenario(
        "logistic, 8% events", _LOGISTIC, 600, 4, 0.8, intercept=-2.7, classical=True
    ),
    Scenario("logistic, very strong", _LOGISTIC, 150, 5, 5, classical=True),
    Scenario("logistic, 12 centres", _LOGISTIC, 480, 5, 1, classical=True, **_CENTRES),
    Scenario("lasso, p > n", _lasso(0.2), 120, 200, 2),
    Scenario("best 5 of 50", _selected(5), 200, 50, 0.9),
    Scenario("depth-3 tree", DecisionTreeClassifier(max_depth=3), 300, 8, 1.2),
    Scenario("full tree", DecisionTreeClassifier(), 200, 8, 1.5),
    Scenario("15-NN", KNeighborsClassifier(15), 200, 6, 1.2),
    Scenario("SVM", SVC(), 150, 8, 1.5, curved=True),
    Scenario("forest", _FOREST, 200, 8, 1.3, **_SLOW),
    Scenario("least squares", _OLS, 100, 8, 0.7, classical=True, **_CONTINUOUS),
    Scenario("least squares, noise", _OLS, 100, 10, 0, classical=True, **_CONTINUOUS),
    Scenario("least squares, p = 30", _OLS, 100, 30, 1, **_CONTINUOUS),
    Scenario(
        "regression tree",
        DecisionTreeRegressor(max_depth=4),
        200,
        6,
        1.2,
        **_CONTINUOUS,
    ),
    Scenario("Cox", _COX, 200, 6, 0.7, classical=True, **_CENSORED),
]
HELD_OUT = [
    Scenario("logistic, weak", _LOGISTIC, 300, 10, 0.5, intercept=-0.6, classical=True),
    Scenario("logistic, noise, 5 events a parameter", _LOGISTIC, 200, 20, 0),
    Scenario("logistic, 4% events", _LOGISTIC, 500, 8, 1, intercept=-3.6),
    Scenario(
        "logistic, 4 visits each", _LOGISTIC, 480, 5, 1, classical=True, **_VISITS
    ),
    Scenario("ridge, p > n", LogisticRegression(C=0.01), 100, 150, 2.5, informative=50),
    Scenario("lasso, p = 40", _lasso(0.15), 250, 40, 1.2),
    Scenario("best 10 of 500, noise", _selected(10), 100, 500, 0, **_SLOW),
    Scenario("discriminant analysis", LinearDiscriminantAnalysis(), 80, 10, 1.5),
    Scenario("naive Bayes", GaussianNB(), 200, 12, 1.2, curved=True),
    Scenario(
        "depth-5 tree", DecisionTreeClassifier(max_depth=5), 400, 6, 2, curved=True
    ),
    Scenario("5-NN, 4 visits each", KNeighborsClassifier(5), 240, 5, 1.3, **_VISITS),
    Scenario("SVM, noise", SVC(), 120, 10, 0),
    Scenario("forest, noise", _FOREST, 150, 8, 0, **_SLOW),
    Scenario("boosting", _BOOSTING, 250, 6, 1.6, curved=True, **_SLOW),
    Scenario("least squares, weak", _OLS, 150, 12, 0.3, classical=True, **_CONTINUOUS),
    Scenario("linear lasso, p > n", Lasso(0.2), 80, 120, 1.3, **_CONTINUOUS),
    Scenario("10-NN regression", KNeighborsRegressor(10), 200, 5, 1, **_CONTINUOUS),
    Scenario(
        "regression forest",
        RandomForestRegressor(10),
        120,
        5,
        1.3,
        **_CONTINUOUS,
        **_SLOW,
    ),
    Scenario(
        "Cox, 15 centres", _COX, 600, 5, 0.6, classical=True, **_CENSORED, **_CENTRES
    ),
    Scenario("Cox, few events", _COX, 100, 12, 0.4, **_CENSORED),
    Scenario(
        "survival tree",
        SurvivalTree(max_depth=3, min_samples_leaf=10),
        200,
        5,
        0.9,
        **_CENSORED,
        **_SLOW,
    ),
]
SETS = {"development": DEVELOPMENT, "held-out": HELD_OUT}
