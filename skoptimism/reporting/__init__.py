"""Results, their summaries, plots and reports."""

from skoptimism.diagnostics import Finding
from skoptimism.diagnostics.causes import remedy_for
from skoptimism.reporting.assembly import build_result
from skoptimism.reporting.comparison import Comparison
from skoptimism.reporting.protocol import Protocol
from skoptimism.reporting.ranking import build_comparison
from skoptimism.reporting.result import OptimismResult
from skoptimism.reporting.warning import warn_of_candidates, warn_once

__all__ = [
    "Comparison",
    "Finding",
    "OptimismResult",
    "Protocol",
    "build_comparison",
    "build_result",
    "remedy_for",
    "warn_of_candidates",
    "warn_once",
]
