"""Measuring time and memory."""

import multiprocessing
import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter

from joblib.externals.loky import get_reusable_executor
from threadpoolctl import threadpool_limits

SHORT_JOB_SECONDS = 3


def use_one_thread():
    """Limit this process, and R and the workers that it starts."""
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    threadpool_limits(1)


def stop_workers():
    """Make the next parallel job pay for starting its workers, as a script does."""
    get_reusable_executor().shutdown(wait=True)


def time_once(job, setup=None):
    if setup is not None:
        setup()
    start = perf_counter()
    job()
    return perf_counter() - start


def best_time(job, setup=None):
    """Seconds that `job()` takes; a short job is noisy, so it gets the best of 3."""
    seconds = time_once(job, setup)
    if seconds < SHORT_JOB_SECONDS:
        return min(seconds, time_once(job, setup), time_once(job, setup))
    return seconds


def peak_megabytes(job):
    """Peak resident memory of a fresh process that runs `job()`."""
    # On Linux a spawned process would inherit this one's peak.
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, mp_context=context) as pool:
        return pool.submit(_own_peak_bytes_after, job).result() / 1e6


def _own_peak_bytes_after(job):
    job()
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
