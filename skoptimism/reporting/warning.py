"""The few warnings that stand for all that went wrong in a run."""

import warnings

from skoptimism.diagnostics.causes import Warned, first_few
from skoptimism.exceptions import (
    FailedReplicateWarning,
    OptimismWarning,
    ReplicateWarning,
)
from skoptimism.reporting.result import OptimismResult

_MAX_LINES = 5


def warn_once(result: OptimismResult, failures: bool = True, prefix: str = "") -> None:
    """Warn at the user's call: once of failures and fits, and once of flattery."""
    failed = _failures(result) if failures and result.n_failed else []
    warned = _fit_warnings(result) if len(result.warnings) else []
    if failed or warned:
        category = FailedReplicateWarning if failed else ReplicateWarning
        warnings.warn(prefix + "\n".join(failed + warned), category, stacklevel=3)
    if result.memorises and result.protocol.requested_method == "harrell":
        message = f'{prefix}{result.reason} Use method="auto".'
        warnings.warn(message, OptimismWarning, stacklevel=3)


def _failures(result: OptimismResult) -> list[str]:
    causes = [
        f"  {cause.n_replicates} x {cause.error} {cause.remedy}".rstrip()
        for cause in result.failure_causes.itertuples()
    ]
    return [
        f"{result.n_failed} of {result.n_resamples} replicates lack a value, and are "
        "not redrawn:",
        first_few(causes, "\n", _MAX_LINES),
    ]


def _fit_warnings(result: OptimismResult) -> list[str]:
    lines = [
        f"  {Warned(*row).describe(result.n_resamples)}"
        for row in result.warnings.itertuples(index=False)
    ]
    return ["The fits gave warnings:", first_few(lines, "\n", _MAX_LINES)]
