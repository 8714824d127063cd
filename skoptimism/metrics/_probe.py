"""The rank metric that shows whether a learner memorises, whatever was asked for."""

import numpy as np

from skoptimism._typing import Array
from skoptimism.metrics._metric import Metric
from skoptimism.metrics._scored import Scored
from skoptimism.shortcuts import scores
from skoptimism.shortcuts.pairs import auc


def _discrimination(scored: Scored) -> Array:
    kind, y = scored.outcome.kind, scored.outcome.values
    if kind == "binary":
        return scores.roc_auc(scored)
    if kind == "survival":
        return scores.concordance(scored)
    if kind == "continuous":
        median = np.median(y)
        is_high = y > median if y.max() > median else y >= median
        return auc(scored.predictions.headline(), is_high, scored.weights)
    areas = np.array(
        [
            auc(column, y == code, scored.weights)
            for code, column in enumerate(_class_scores(scored).T)
        ]
    )
    return np.nansum(areas, axis=0) / np.isfinite(areas).sum(axis=0)


def _class_scores(scored: Scored) -> Array:
    predictions, n_classes = scored.predictions, len(scored.outcome.classes)
    for method in ("predict_proba", "decision_function"):
        if (
            predictions.has(method)
            and predictions.response(method).shape[1] == n_classes
        ):
            return predictions.response(method)
    return np.eye(n_classes)[predictions.response("predict")]


PROBE = Metric("probe", _discrimination, bounds=(0, 1), chance=0.5)
