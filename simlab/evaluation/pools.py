"""Where tasks run: in this thread, on other threads, on joblib's processes, or on a Dask cluster."""

import logging
import multiprocessing
import os
import pickle
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import chain, islice
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from simlab.errors import InputError, SimlabError
from simlab.models.plugin.parcel import UnsendableError
from simlab.sampling.resampling.population import Population
from simlab.source import source_digest
from simlab.version import __version__

if TYPE_CHECKING:
    from distributed import Client, Future

Result = TypeVar("Result")
Task = Callable[[], Result]
# Long compiled calls share threads; users' Python needs processes; tiny cells would only fight over the GIL.
Kind = Literal["compiled", "python", "tiny"]
TASKS_AHEAD = 3  # for each thread


class LocalPool:
    _has_warned = False

    def __init__(self, jobs: int | None) -> None:
        if jobs is not None and (
            isinstance(jobs, bool) or not isinstance(jobs, int) or jobs == 0 or jobs < -1
        ):
            raise InputError(f"`jobs` must be a positive whole number, or -1 for all cores, not {jobs!r}")
        self.jobs = jobs or -1

    def map(self, tasks: Iterable[Task[Result]], kind: Kind) -> Generator[Result, None, None]:
        """Each task's result, in order."""
        tasks = iter(tasks)
        first = list(islice(tasks, 2))
        if self.jobs == 1 or kind == "tiny" or len(first) < 2 or not self._can_send(first, kind):
            yield from (task() for task in chain(first, tasks))
        elif kind == "python":
            yield from self._on_processes(chain(first, tasks))
        else:
            yield from self._on_threads(chain(first, tasks))

    def _on_threads(self, tasks: Iterator[Task[Result]]) -> Generator[Result, None, None]:
        """Tasks are handed out only a little ahead of the results, so that these cannot pile up."""
        threads = _core_count() if self.jobs == -1 else self.jobs
        executor = ThreadPoolExecutor(threads)
        try:
            waiting = deque(executor.submit(task) for task in islice(tasks, TASKS_AHEAD * threads))
            while waiting:
                result = waiting.popleft().result()
                waiting.extend(executor.submit(task) for task in islice(tasks, 1))
                yield result
        finally:
            executor.shutdown(wait=False, cancel_futures=True)

    def _on_processes(self, tasks: Iterator[Task[Result]]) -> Generator[Result, None, None]:
        import joblib
        from joblib.externals.loky import BrokenProcessPool

        parallel = joblib.Parallel(self.jobs, return_as="generator", batch_size=1, **_process_options())
        results = parallel(joblib.delayed(task)() for task in tasks)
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

    def _can_send(self, tasks: list[Task[Result]], kind: Kind) -> bool:
        """Whether workers can be given tasks like these. A plugin may hold something that has no copy."""
        if kind != "python":
            return True
        import cloudpickle

        try:
            cloudpickle.dumps(tasks[:1])
        except UnsendableError as error:
            if not self._has_warned:
                logging.getLogger("simlab").warning(
                    "The model runs on one core, as it cannot be copied to workers (%s). To use them all, "
                    "register it in a file of its own and load that with simlab.load_plugin.",
                    error,
                )
            self._has_warned = True
            return False
        return True


def _core_count() -> int:
    """The cores that this process may use, within its container's quota."""
    import joblib

    return int(joblib.cpu_count())


def _process_options() -> dict[str, object]:
    """joblib keeps its workers for as long as these stay the same."""
    lifeline, _ = _lifeline()
    return {"backend": "loky", "initializer": _start_worker, "initargs": (lifeline, os.getcwd(), sys.path[:])}


def _start_worker(lifeline: Connection, folder: str, import_path: list[str]) -> None:
    """A plugin must find the files and modules that it would find in the run's own process."""
    os.chdir(folder)
    sys.path[:] = import_path
    _die_with(lifeline)


@cache
def _lifeline() -> tuple[Connection, Connection]:
    """The two ends of a pipe. Only this process holds the writing end, which closes when it dies."""
    return multiprocessing.Pipe(duplex=False)


def _die_with(lifeline: Connection) -> None:
    """A worker would otherwise outlive a killed run. Its parent's id is no guide: Windows keeps it."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _running_code() -> str:
    return f"{__version__} (source {source_digest()})"


def _run_packed(payload: bytes, code: str, *populations: Population) -> object:
    from simlab.evaluation.packing import unpack

    if code != _running_code():
        raise SimlabError(
            f"a Dask worker has simlab {_running_code()} and this run has {code}: install the same on both, "
            "and restart the workers"
        )
    return unpack(payload, populations)()


class DaskPool(LocalPool):
    """Dask's own futures raise when a task keeps killing workers; joblib's Dask backend hangs."""

    PATIENCE = 60.0  # seconds without any worker

    def __init__(self, client: "Client") -> None:
        super().__init__(jobs=None)
        self.client = client
        self._sent: dict[Population, Future] = {}

    def map(self, tasks: Iterable[Task[Result]], kind: Kind) -> Generator[Result, None, None]:
        tasks = iter(tasks)
        first = list(islice(tasks, 1))
        tasks = chain(first, tasks)
        if not self._can_send(first, kind):
            yield from (task() for task in tasks)
            return
        waiting: deque[Future] = deque()
        window, counted = 0, 0.0
        try:
            while True:
                if time.monotonic() > counted + 2:
                    window, counted = 4 * max(sum(self.client.nthreads().values()), 1), time.monotonic()
                for task in islice(tasks, max(window - len(waiting), 0)):
                    waiting.append(self._submit(task))
                if not waiting:
                    return
                yield self._result(waiting[0])
                waiting.popleft()
        except (OSError, CancelledError) as error:
            raise SimlabError(f"the Dask scheduler was lost ({error}); saved work is safe") from error
        finally:
            for future in waiting:
                future.release()

    def _submit(self, task: Task[Result]) -> "Future":
        """A population is the result of a task of its own, so that it outlives the worker that holds it."""
        from simlab.evaluation.packing import pack

        payload, populations = pack(task)
        for population in populations:
            if population not in self._sent:
                load = pickle.dumps(partial(pickle.loads, pickle.dumps(population)))
                self._sent[population] = self.client.submit(_run_packed, load, _running_code(), pure=False)
        sent = (self._sent[population] for population in populations)
        future: Future = self.client.submit(_run_packed, payload, _running_code(), *sent, pure=False)
        return future

    def _result(self, future: "Future") -> Any:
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
def open_pool(jobs: int | None, scheduler: "str | Client | None") -> Iterator[LocalPool]:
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
