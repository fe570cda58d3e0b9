"""Where tasks run: in this thread, on joblib's threads or processes, or on a Dask cluster."""

import os
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, Literal

from simlab.errors import InputError, SimlabError
from simlab.models.registration import registered
from simlab.version import __version__

Task = Callable[[], Any]
# Long compiled calls share threads; users' Python needs processes; tiny cells would only fight over the GIL.
Kind = Literal["compiled", "python", "tiny"]


class LocalPool:
    def __init__(self, jobs: int | None) -> None:
        if jobs is not None and (
            isinstance(jobs, bool) or not isinstance(jobs, int) or jobs == 0 or jobs < -1
        ):
            raise InputError(f"`jobs` must be a positive whole number, or -1 for all cores, not {jobs!r}")
        self.jobs = jobs or -1

    def map(self, tasks: Iterable[Task], kind: Kind) -> Generator[Any, None, None]:
        """Each task's result, in order."""
        tasks = iter(tasks)
        first = list(islice(tasks, 2))
        if self.jobs == 1 or kind == "tiny" or len(first) < 2:
            yield from (task() for task in chain(first, tasks))
            return
        import joblib
        from joblib.externals.loky import BrokenProcessPool

        options = (
            {"backend": "loky", "initializer": _die_with, "initargs": (os.getpid(),)}
            if kind == "python"
            else {"backend": "threading"}
        )
        parallel = joblib.Parallel(self.jobs, return_as="generator", batch_size=1, **options)
        results = parallel(joblib.delayed(task)() for task in chain(first, tasks))
        try:
            for result in results:  # noqa: UP028 (`yield from` would close it before the filter below)
                yield result
        except BrokenProcessPool as error:
            raise SimlabError(
                "a worker process died, perhaps in a plugin or for lack of memory; saved work is safe"
            ) from error
        finally:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # joblib warns of the tasks that an interruption cancels
                results.close()


def _die_with(parent: int) -> None:
    """A worker would otherwise outlive a killed run."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run_packed(payload: bytes, version: str) -> Any:
    import cloudpickle

    if version != __version__:
        raise SimlabError(
            f"a Dask worker has simlab {__version__} and this run has {version}: install the same on both"
        )
    return cloudpickle.loads(payload)()


class DaskPool(LocalPool):
    """Dask's own futures raise when a task keeps killing workers; joblib's Dask backend hangs."""

    PATIENCE = 60.0  # seconds without any worker

    def __init__(self, client: Any) -> None:
        self.client = client

    def map(self, tasks: Iterable[Task], kind: Kind) -> Generator[Any, None, None]:
        import cloudpickle

        # The workers cannot import a user's module: they share no file system with this process.
        for function in (f for plugin in registered.values() for f in (plugin.sample, plugin.analyse)):
            if module := sys.modules.get(getattr(function, "__module__", "")):
                cloudpickle.register_pickle_by_value(module)
        waiting: deque[Any] = deque()
        tasks, window, counted = iter(tasks), 0, 0.0
        try:
            while True:
                if time.monotonic() > counted + 2:
                    window, counted = 4 * max(sum(self.client.nthreads().values()), 1), time.monotonic()
                for task in islice(tasks, max(window - len(waiting), 0)):
                    waiting.append(
                        self.client.submit(_run_packed, cloudpickle.dumps(task), __version__, pure=False)
                    )
                if not waiting:
                    return
                yield self._result(waiting[0])
                waiting.popleft()
        except (OSError, CancelledError) as error:
            raise SimlabError(f"the Dask scheduler was lost ({error}); saved work is safe") from error
        finally:
            for future in waiting:
                future.release()

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        staffed = time.monotonic()
        while True:
            try:
                return future.result(timeout=1)
            except KilledWorker as error:
                raise SimlabError(
                    "one task keeps killing Dask workers, perhaps in a plugin or for lack of memory; saved "
                    "work is safe"
                ) from error
            except TimeoutError:
                if self.client.nthreads():
                    staffed = time.monotonic()
                elif time.monotonic() > staffed + self.PATIENCE:
                    raise SimlabError(
                        f"the Dask cluster has had no workers for {self.PATIENCE:.0f} s; saved work is safe"
                    ) from None


@contextmanager
def open_pool(jobs: int | None, scheduler: Any) -> Iterator[LocalPool]:
    """`scheduler` is an address, or a `distributed.Client`, which is left open."""
    if scheduler is None:
        yield LocalPool(jobs)
    elif not isinstance(scheduler, str):
        yield DaskPool(scheduler)
    else:
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                'a scheduler needs Dask: in simlab\'s folder, run pip install ".[cluster]"'
            ) from None
        try:
            client = Client(scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise SimlabError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        with client:
            yield DaskPool(client)
