"""Failures and warnings, grouped by cause so that each is told once."""

import re
from collections import Counter, defaultdict
from textwrap import shorten
from typing import NamedTuple

from skoptimism.correction import Correction
from skoptimism.engine.run import Failure, Run
from skoptimism.resampling.copies import UntracedRowsWarning

_NUMBER = re.compile(r"[-+]?\d+\.?\d*(e[-+]?\d+)?")
_LIST = re.compile(r"\[.*?\]")
_MAX_LENGTH = 400
# The first pattern that an error matches gives its remedy.
_REMEDIES = {
    "unknown categor": (
        "A draw can miss a rare category: set the encoder's handle_unknown, such as "
        'OneHotEncoder(handle_unknown="ignore"), or merge rare levels.'
    ),
    "separate the outcomes": (
        "Penalise or calibrate the model, or leave this metric out. With rare events, "
        "use stratified draws: resamples=Bootstrap(stratify=True)."
    ),
    "one class|lacks a class|least 2 classes|least populated class|no event|"
    "members in each class|all samples are censored": (
        "Stratified draws keep every class and the events in each draw: "
        "resamples=Bootstrap(stratify=True)."
    ),
    "inconsistent numbers of samples|duplicate labels|uniquely valued": (
        "The copies of a row share its pandas label, so a join on the index multiplies "
        "them: call reset_index(drop=True) before it, or use pandas.concat."
    ),
    "outside the risk range": (
        "Widen it with get_metric(name, risk_range=...), or leave this metric out."
    ),
    "singular|search direction contains": (
        "A column is constant or collinear in some draws: drop it, merge rare levels, "
        "or add a small penalty."
    ),
}


def remedy_for(cause: str) -> str:
    """What to do about an error; empty if nothing is known."""
    for pattern, remedy in _REMEDIES.items():
        if re.search(pattern, cause, re.IGNORECASE):
            return remedy
    return ""


class Cause(NamedTuple):
    """Errors that differ only in their numbers and lists; `error` is the first."""

    error: str
    n_replicates: int
    metrics: tuple[str, ...]  # those that were lost to it
    remedy: str

    def describe(self, n_metrics: int) -> str:
        is_partial = len(self.metrics) < n_metrics
        lost = f" (for {', '.join(self.metrics)})" * is_partial
        error = f"{self.n_replicates} x {self.error.rstrip('.')}"
        return f"{error}{lost}. {self.remedy}".strip()


def needed_failures(run: Run, correction: Correction) -> list[tuple[int, Failure]]:
    """The failures that cost a value that the method needs, with their replicates."""
    return [
        (replicate.number, failure)
        for replicate in run.replicates
        for failure in replicate.failures
        if _is_needed(failure, correction)
    ]


def group_failures(
    failures: list[tuple[int, Failure]], metrics: list[str]
) -> list[Cause]:
    """Their causes, commonest first."""
    gists = {error: gist(error) for error in {one.error for _, one in failures}}
    alike = defaultdict(list)
    for number, failure in failures:
        kind = _LIST.sub("", _NUMBER.sub("", gists[failure.error]))
        alike[kind].append((number, failure))
    causes = []
    for group in alike.values():
        error, lost = group[0][1].error, {failure.metric for _, failure in group}
        names = tuple(name for name in metrics if name in lost or None in lost)
        causes.append(Cause(gists[error], len(dict(group)), names, remedy_for(error)))
    return sorted(causes, key=lambda cause: -cause.n_replicates)


def _is_needed(failure: Failure, correction: Correction) -> bool:
    if failure.metric is None:
        return True
    is_harrell = correction.estimates[failure.metric].method == "harrell"
    return failure.stage not in (("oob",) if is_harrell else ("train", "test"))


def gist(error: str) -> str:
    """One line; a search quotes a traceback, which ends with the real cause."""
    lines = error.splitlines()
    kept = [lines[0], lines[-1]] if "Traceback" in error else lines
    return shorten(" ".join(kept), _MAX_LENGTH, placeholder=" ...")


class Warned(NamedTuple):
    """Warnings that differ only in their numbers; `message` is the first."""

    category: str
    message: str
    n_replicates: int
    full_fit: bool

    @property
    def is_about_copies(self) -> bool:
        return self.category == UntracedRowsWarning.__name__

    def describe(self, n_resamples: int) -> str:
        where = ["the full-data fit"] if self.full_fit else []
        if self.n_replicates:
            where.insert(0, f"{self.n_replicates} of {n_resamples} replicates")
        message = self.message.rstrip(".: ")
        return f"{self.category} in {' and '.join(where)}: {message}."


def group_warnings(run: Run, of_full_fit: list[tuple[str, str]]) -> list[Warned]:
    """Each kind of warning with the fits that gave it, commonest first."""
    examples: dict[tuple[str, str], str] = {}

    def kinds(seen: list[tuple[str, str]]) -> set[tuple[str, str]]:
        found = set()
        for category, message in dict.fromkeys(seen):
            kind = category, _NUMBER.sub("", message)
            examples.setdefault(kind, message)
            found.add(kind)
        return found

    in_full_fit = kinds(of_full_fit)
    counts = Counter(kind for one in run.replicates for kind in kinds(one.warnings))
    grouped = [
        Warned(kind[0], message, counts[kind], kind in in_full_fit)
        for kind, message in examples.items()
    ]
    return sorted(grouped, key=lambda warned: -warned.n_replicates)


def first_few(items: list[str], separator: str = " ", limit: int = 3) -> str:
    rest = [f"({len(items) - limit} more)"] * (len(items) > limit)
    return separator.join(items[:limit] + rest)


def with_details(details: dict[str, str]) -> str:
    """Names with a detail each, as "a, b (x); c (y)", so that none is said twice."""
    names = defaultdict(list)
    for name, detail in details.items():
        names[detail].append(name)
    return "; ".join(f"{', '.join(names[detail])} ({detail})" for detail in names)
