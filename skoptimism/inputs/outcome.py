"""The outcome: its kind is decided here, once, and its values are checked."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.utils import get_tags
from sklearn.utils.multiclass import check_classification_targets

from skoptimism._typing import Array, Estimator, Rows
from skoptimism.inputs.estimators import comes_from, final_estimator
from skoptimism.inputs.rows import as_frame, check_labels, n_rows, take

Kind = Literal["binary", "multiclass", "continuous", "survival", "other"]
_SUPERVISED = ("classifier", "regressor")


@dataclass(frozen=True, eq=False)
class Outcome:
    """One outcome a row, as the estimator gets it and as metrics read it.

    `values` holds class codes (1 is the positive class), numbers, or follow-up
    times. An outcome of kind "other" (several targets, or none) is only handed on.
    """

    kind: Kind
    y: Rows
    values: Array
    event: Array = field(default_factory=lambda: np.empty(0, dtype=bool))
    classes: Array = field(default_factory=lambda: np.empty(0))

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Array) -> "Outcome":
        event = self.event[rows] if self.kind == "survival" else self.event
        return replace(
            self, y=take(self.y, rows), values=self.values[rows], event=event
        )

    @cached_property
    def latest_first(self) -> Array:
        """Order by falling time, in which every risk set is a prefix.

        A censoring tied with an event counts as just after it.
        """
        return np.lexsort((self.event, -self.values))


def check_outcome(
    y: Rows, n_expected: int, estimator: Estimator, pos_label: Any = None
) -> Outcome:
    """Decide the kind of outcome from `y` and the estimator, and check its values."""
    tags = get_tags(estimator)
    if y is None:
        if tags.target_tags.required or tags.estimator_type in _SUPERVISED:
            raise ValueError(
                f"{type(estimator).__name__} requires y to be passed, but the target "
                "y is None."
            )
        return Outcome("other", None, np.zeros(n_expected))
    if not hasattr(y, "shape"):
        y = _as_array(y)
    if len(y.shape) == 0 or n_rows(y) != n_expected:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: X has {n_expected} rows "
            f"and y has shape {y.shape}. Give one outcome for each row."
        )
    if _is_censored(y, estimator):
        if tags.estimator_type == "classifier":
            raise ValueError(
                "y is a structured (censored) outcome, and the estimator is a "
                "classifier. Use a survival model, or give one class a row."
            )
        return check_survival(y)
    if len(y.shape) > 1 and y.shape[1] > 1:
        return Outcome("other", y, np.zeros(n_expected))
    labels = check_labels(y, "y", n_expected)
    if labels.dtype == object or len(y.shape) > 1:
        # Nullable and categorical columns arrive as objects, whatever they hold.
        y = labels = pd.Series(labels).infer_objects().to_numpy()
    if tags.estimator_type == "classifier" or hasattr(estimator, "predict_proba"):
        return _check_classes(y, labels, pos_label)
    if tags.estimator_type == "clusterer":
        return Outcome("other", y, np.zeros(n_expected))
    return Outcome("continuous", y, _check_numbers(labels, "y"))


def _as_array(y: Any) -> Array:
    values = np.asarray(y)
    # Among strings, NumPy would turn a missing label into the class "nan".
    return np.asarray(y, dtype=object) if values.dtype.kind == "U" else values


def _is_censored(y: Rows, estimator: Estimator) -> bool:
    if _field_names(y):
        return True
    final = final_estimator(estimator)
    return comes_from(final, "sksurv") or hasattr(final, "predict_survival_function")


def _field_names(y: Rows) -> tuple[str, ...] | None:
    return y.dtype.names if isinstance(y, np.ndarray) else None


def _check_classes(y: Rows, labels: Array, pos_label: Any) -> Outcome:
    check_classification_targets(labels)
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}; a classifier needs two."
        )
    if pos_label is not None:
        if len(classes) > 2 or pos_label not in classes.tolist():
            raise ValueError(
                f"pos_label={pos_label!r} must be one of the two classes of a binary "
                f"y, and y has {classes.tolist()}."
            )
        if pos_label == classes[0]:
            classes, codes = classes[::-1], 1 - codes
    kind: Kind = "binary" if len(classes) == 2 else "multiclass"
    return Outcome(kind, y, codes, classes=classes)


def _check_numbers(values: Array, name: str) -> Array:
    if values.dtype.kind in "mMc":
        raise ValueError(
            f"{name} holds dates, durations or complex data ({values.dtype}). Complex "
            "data not supported: convert it to plain numbers, such as days."
        )
    try:
        numbers = values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be numeric: {error}.") from error
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} contains infinity. Drop or correct those rows.")
    return numbers


def check_survival(y: Rows) -> Outcome:
    """Read a right-censored outcome from two fields or columns, in either order."""
    columns = _survival_columns(y)
    event_name, time_name = _event_and_time_names(columns)
    event = columns[event_name].astype(bool)
    time = columns[time_name]
    if (time < 0).any():
        raise ValueError(
            f"The follow-up time {time_name!r} is negative at position "
            f"{np.argmax(time < 0)}. Count time from the start of follow-up."
        )
    if not event.any():
        raise ValueError(f"y has no events: {event_name!r} is false in every row.")
    records = np.empty(len(time), dtype=[(event_name, bool), (time_name, float)])
    records[event_name], records[time_name] = event, time
    return Outcome("survival", records, time, event)


def _survival_columns(y: Rows) -> dict[str, Array]:
    if names := _field_names(y):
        columns = {name: y[name] for name in names}
    else:
        columns = {str(name): column for name, column in as_frame(y).items()}
    if len(columns) > 2:
        raise ValueError(
            f"y has {len(columns)} fields, {list(columns)}. Start/stop (counting "
            "process) outcomes are not supported: give one event indicator and one "
            "time a patient, and use landmark= for repeated visits."
        )
    if len(columns) < 2:
        raise ValueError(
            "A survival model needs y with two fields or columns, an event indicator "
            "and a time. Build it with sksurv.util.Surv.from_arrays(event, time)."
        )
    return {
        name: _check_numbers(
            check_labels(column, f"y[{name!r}]", len(column)),
            f"y[{name!r}] (a time, or an event indicator as 0/1 or False/True)",
        )
        for name, column in columns.items()
    }


def _event_and_time_names(columns: dict[str, Array]) -> tuple[str, str]:
    by_levels = sorted(columns, key=lambda name: len(np.unique(columns[name])))
    indicators = [name for name in by_levels if np.isin(columns[name], (0, 1)).all()]
    if len(indicators) == 2:
        raise ValueError(
            f"Both fields of y, {list(columns)}, hold only 0 and 1, so neither can be "
            "told to be the time. Give the follow-up time in finer units."
        )
    if not indicators:
        name = by_levels[0]
        raise ValueError(
            f"y has no event indicator coded 0/1 or False/True: {name!r} has the "
            f"values {np.unique(columns[name])[:6].tolist()}. A status coded 1/2 or "
            "0/1/2 is ambiguous, and neither competing risks nor start/stop times are "
            "supported. Recode it to say which value is the event, as in "
            f"`y[{name!r}] == 2`."
        )
    (time_name,) = set(columns) - set(indicators)
    return indicators[0], time_name
