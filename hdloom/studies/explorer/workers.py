"""Where the points of a sweep run, and the record that lets it resume."""

import importlib.util
import logging
import os
import pickle
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any

import loky

from hdloom.cache import cache_root, digest, source_digest
from hdloom.errors import InputError
from hdloom.files import write_files

_log = logging.getLogger(__name__)

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class LocalProcesses(ThreadPoolExecutor):
    """Each call gets a process of its own, so that one that crashes takes no other with it."""

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        def alone() -> Any:
            with loky.ProcessPoolExecutor(1, env=_ONE_THREAD) as process:
                return process.submit(fn, *args, **kwargs).result()

        return super().submit(alone)


@contextmanager
def workers(scheduler: str | None = None, jobs: int | None = None) -> Iterator[Executor]:
    """Local processes, or the Dask cluster whose `scheduler` is at this address."""
    if scheduler is None:
        local = LocalProcesses(jobs or os.cpu_count())
        try:
            yield local
        finally:
            local.shutdown(cancel_futures=True)
        return
    if not importlib.util.find_spec("distributed"):
        raise InputError("--scheduler needs Dask: install hdloom's `dask` extra")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}") from error
    with client:
        yield client.get_executor(pure=False)


def run_each[T, K](
    executor: Executor,
    function: Callable[..., T],
    calls: Mapping[K, tuple[Any, ...]],
    *,
    key: object,
    what: str,
) -> dict[K, T | Exception]:
    """The result of each call, or what it raised.

    Results are kept in the cache as they arrive, under `key` and the call's name, and are not
    worked out again. A call that failed is tried again in the next run.
    """
    folder, results = cache_root() / "explore", dict[K, T | Exception]()
    paths = {name: folder / digest(source_digest(), what, key, name) for name in calls}
    running = {}
    for name, arguments in calls.items():
        if paths[name].exists():
            results[name] = pickle.loads(paths[name].read_bytes())
        else:
            running[executor.submit(function, *arguments)] = name
    try:
        _log.info(f"{what}: %d of %d points are done", len(results), len(calls))
        for future in as_completed(running):
            name = running[future]
            try:
                results[name] = future.result()
            except Exception as error:  # One point must not end the sweep.
                results[name] = error
            else:
                write_files({paths[name]: pickle.dumps(results[name])})
            _log.info(f"{what}: %d of %d points are done", len(results), len(calls))
    finally:
        for future in running:
            future.cancel()
    return {name: results[name] for name in calls}
