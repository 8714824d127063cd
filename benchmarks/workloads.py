"""The simulated data and the models that the speed benchmark times."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

YEAR = 365
LANDMARK_DAY = YEAR
HORIZON_DAY = 5 * YEAR


def simulate(kind, n):
    """Normal predictors, 8 up to n=500 and 20 beyond, and an outcome of this kind."""
    rng = np.random.default_rng(0)
    p = 8 if n <= 500 else 20
    X = rng.normal(size=(n, p))
    signal = X @ rng.normal(size=p) / np.sqrt(p)
    match kind:
        case "binary":
            return X, rng.binomial(1, expit(signal - 1))
        case "multiclass":
            return X, np.digitize(signal + rng.logistic(size=n), [-1, 1])
        case "continuous":
            return X, signal + rng.normal(size=n)
        case "survival":
            return X, _follow_up(signal, rng)
    raise ValueError(f"Unknown kind of outcome {kind!r}.")


def _follow_up(signal, rng):
    """Whole days, so that times tie; the study closes after ten years."""
    event_day = np.ceil(rng.exponential(8 * YEAR * np.exp(-signal)))
    last_day = np.ceil(rng.uniform(0, 20 * YEAR, len(signal))).clip(max=10 * YEAR)
    return Surv.from_arrays(event_day < last_day, np.minimum(event_day, last_day))


def as_frame(X):
    return pd.DataFrame(X).add_prefix("x")


def simulate_mixed_table(n):
    """Sixteen numeric columns with gaps and four categorical ones; a binary outcome."""
    X, y = simulate("binary", n)
    table = as_frame(X)
    numeric, categorical = table.columns[:-4], table.columns[-4:]
    missing = np.random.default_rng(1).random((n, len(numeric))) < 0.05
    table[numeric] = table[numeric].mask(missing)
    for name in categorical:
        table[name] = pd.qcut(table[name], 4, labels=list("abcd")).astype(str)
    return table, y


def simulate_visits(n):
    """Up to three visits for each of n patients, the last one after the landmark."""
    X, y = simulate("survival", n)
    patient = np.repeat(np.arange(n), 3)
    day = np.tile([0, LANDMARK_DAY // 2, 2 * LANDMARK_DAY], n)
    noise = np.random.default_rng(1).normal(scale=0.3, size=X[patient].shape)
    visits = as_frame(X[patient] + noise)
    visits.insert(0, "id", patient)
    visits.insert(1, "day", day)
    attended = day < y["time"][patient]
    return visits[attended].reset_index(drop=True), y[patient][attended]


def logistic_model():
    return LogisticRegression(C=np.inf)


def cox_pipeline():
    return make_pipeline(SimpleImputer(), StandardScaler(), CoxPHSurvivalAnalysis())


def tuned_pipeline(table):
    numeric = list(table.select_dtypes("number"))
    categorical = list(table.columns.difference(numeric))
    preprocess = ColumnTransformer(
        [
            ("numeric", make_pipeline(SimpleImputer(), StandardScaler()), numeric),
            ("categorical", OneHotEncoder(handle_unknown="ignore"), categorical),
        ]
    )
    return GridSearchCV(
        make_pipeline(preprocess, LogisticRegression()),
        {"logisticregression__C": np.logspace(-3, 2, 10)},
        scoring="roc_auc",
    )
