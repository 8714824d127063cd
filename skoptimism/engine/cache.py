"""Finished replicates on disk, under a key that a stale one can never match."""

import os
import sys
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import joblib
import numpy as np
from sklearn import get_config
from sklearn.base import clone

from skoptimism._typing import Array
from skoptimism.engine.capture import captured_warnings
from skoptimism.engine.fingerprint import fingerprint
from skoptimism.engine.preparation import FullFit
from skoptimism.engine.run import Replicate
from skoptimism.engine.study import Study

_LIBRARIES = ("numpy", "pandas", "scikit-learn", "scikit-survival", "scipy")


@dataclass(frozen=True)
class ReplicateCache:
    """It travels with each batch, so that a worker stores what it finishes."""

    key: str
    memoised: Any

    def holds(self, study: Study, number: int) -> bool:
        return self.memoised.check_call_in_cache(*self._arguments(study, number))

    def replicate(self, study: Study, number: int) -> Replicate:
        """Load it; or, if it is absent or damaged, compute and store it."""
        with captured_warnings() as seen:  # a full disk, say
            replicate = self.memoised(*self._arguments(study, number))
        replicate.warnings += seen
        return replicate

    def _arguments(self, study: Study, number: int) -> tuple[Any, ...]:
        given = study.draws.given
        return self.key, number, given and given[number].tobytes(), study


def check_cache(memory: Any) -> joblib.Memory | None:
    """Interpret the `memory` argument."""
    if memory is None or isinstance(memory, joblib.Memory):
        return memory
    if not isinstance(memory, str | os.PathLike):
        raise ValueError(
            "memory must be None, the path of a folder or a joblib.Memory, got "
            f"{memory!r}."
        )
    try:
        # Workers that outlive a run keep the directory that they started in.
        return joblib.Memory(os.path.abspath(os.path.expanduser(memory)), verbose=0)
    except OSError as error:
        raise ValueError(
            f"memory={memory!r} is not a folder that can be written to: {error}"
        ) from error


def resumable_seed(random_state: Any, memory: Any) -> Any:
    """With a fresh seed, no later call would ever meet the stored draws."""
    return 0 if memory is not None and random_state is None else random_state


def replicate_cache(memory: Any, study: Study, full: FullFit) -> ReplicateCache | None:
    memory = check_cache(memory)
    if memory is None or memory.location is None:
        return None
    memoised = memory.cache(_replicate, ignore=["study"], verbose=0, mmap_mode=None)
    return ReplicateCache(_key(study, full), memoised)


def _replicate(key: str, number: int, draw: bytes | None, study: Study) -> Replicate:
    return study.replicate(number)


def _key(study: Study, full: FullFit) -> str:
    """All that decides a replicate, apart from its number."""
    data = study.data
    protocol = replace(
        study,
        estimator=clone(study.estimator),
        data=(data.X, data.outcome.y, data.scored.values, data.groups, data.landmark),  # type: ignore[arg-type]
        draws=replace(study.draws, n_resamples=None, given=None),
        shortcut=study.shortcut and study.shortcut.name,
    )
    # The full-data fit betrays changes in code and files that cannot be inspected.
    revealed = [_coarse(v) for v in (full.predictions, *full.outputs.values())]
    versions = [sys.version_info[:2], *map(version, _LIBRARIES)]
    # The globals that a metric reads are settings; an estimator's are often state.
    metrics = fingerprint(study.metrics, with_constants=True)
    return fingerprint((protocol, metrics, revealed, get_config(), versions))


def _coarse(values: Array | None) -> Array | None:
    """Without the last digits, which threads change from one fit to the next."""
    if values is None:
        return None
    mantissa, exponent = np.frexp(np.round(np.asarray(values, dtype=float), 10))
    return np.ldexp(mantissa.round(7), exponent) + 0.0  # -0.0 becomes 0.0
