"""The engine's side of a worker: starting it, waiting for it, and killing it."""

import atexit
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from kg.querying.errors import CrashError, TimeLimitError
from kg.querying.jobs import MEGABYTE, Done, Job
from kg.querying.worker import out_of_memory
from ontology.errors import QueryError

CHECK_SECONDS = 0.1
_KEPT_IDLE = 8


class Worker:
    """A process that runs queries. `start` is given its ends of the job socket and of its standard error."""

    def __init__(self, start: Callable[[int, int], "int | subprocess.Popen[bytes]"]) -> None:
        (jobs, their_jobs), (self._errors, their_errors) = socket.socketpair(), socket.socketpair()
        with jobs, their_jobs, their_errors:
            self._process = start(their_jobs.fileno(), their_errors.fileno())
            self._jobs = Connection(jobs.detach())
        self._errors.setblocking(False)

    @property
    def is_ready(self) -> bool:
        return not self._jobs.closed and not self._jobs.poll()

    def run(self, job: Job, write: Callable[[bytes], object], check: Callable[[], None]) -> str:
        """Write a job's answer and give its media type. `check` is called often, and may raise to stop the job."""
        reusable = False
        try:
            done = self._exchange(job, write, check)
            reusable = done.reusable
        finally:
            if not reusable:
                self.stop()
        if isinstance(done.outcome, Exception):
            raise done.outcome
        return done.outcome

    def stop(self) -> None:
        if self._jobs.closed:
            return
        if not isinstance(self._process, int):
            self._process.kill()
            self._process.wait()
        elif self._last_words() is None:  # it is not our child, so once it has ended its number may be another's
            with suppress(ProcessLookupError):
                os.kill(self._process, signal.SIGKILL)
        self._jobs.close()
        self._errors.close()

    def _exchange(self, job: Job, write: Callable[[bytes], object], check: Callable[[], None]) -> Done:
        seconds = job.limits.seconds
        started = time.monotonic()
        with suppress(ConnectionError):  # the cause is found below
            self._jobs.send(job)
        while True:
            if self._jobs.poll(CHECK_SECONDS):
                try:
                    message = self._jobs.recv()
                except (EOFError, OSError):
                    raise self._cause_of_death(job) from None
                if isinstance(message, Done):
                    return message
                write(message)
            check()
            if seconds and time.monotonic() - started > seconds:
                raise TimeLimitError(f"The query was stopped after {seconds:g} seconds, which is the limit.")

    def _cause_of_death(self, job: Job) -> QueryError:
        words = self._last_words() or b""
        if any(sign in words for sign in (b"memory allocation", b"bad_alloc", b"MemoryError", b"allocate memory")):
            return out_of_memory(job.limits.memory)
        detail = words.decode(errors="replace").strip().rpartition("\n")[2]
        return CrashError(f"The query crashed the engine. {detail or 'Very deep nesting is the usual cause.'}")

    def _last_words(self) -> bytes | None:
        """Give what it wrote on standard error, or None if it is alive and silent."""
        try:
            return self._errors.recv(65536)
        except BlockingIOError:
            return None


def start_module(name: str, descriptor: int, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """Start a new interpreter. A fork could hang on the locks of a store that this process is writing."""
    # The second folder makes this very package importable, and -P keeps the working folder's files from hiding it.
    folders = filter(None, (os.environ.get("PYTHONPATH"), str(Path(__file__).parents[2])))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"kg.querying.{name}", str(descriptor), *arguments],
        pass_fds=[descriptor],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(folders), "RUST_BACKTRACE": "0"},
        process_group=0,  # Ctrl-C goes to this process, which then stops the other
        **options,
    )


def machine_megabytes() -> int:
    """Give the memory of the machine, or of the container if that is less."""
    size = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            size = min(size, int(Path("/sys/fs/cgroup", limit).read_text()))
    return size // MEGABYTE


class IdleWorkers:
    """Workers that wait for a job. The one that ran last goes first, as its pages are warm."""

    def __init__(self) -> None:
        self._workers: list[Worker] = []

    def take(self) -> Worker | None:
        with suppress(IndexError):
            while not (worker := self._workers.pop()).is_ready:
                worker.stop()
            return worker
        return None

    def keep(self, worker: Worker, most: int = _KEPT_IDLE) -> None:
        if worker.is_ready and len(self._workers) < most:
            self._workers.append(worker)
        else:
            worker.stop()

    def stop(self) -> None:
        while worker := self.take():
            worker.stop()

    def forget(self) -> None:
        self._workers.clear()


def disk_worker() -> Worker:
    """Give a worker that opens the snapshot that each job names. Hand it back with `DISK_WORKERS.keep`."""
    return DISK_WORKERS.take() or Worker(lambda jobs, errors: start_module("worker", jobs, stderr=errors))


# Between jobs they have no store open, so all graphs in this process share them.
DISK_WORKERS = IdleWorkers()
atexit.register(DISK_WORKERS.stop)
os.register_at_fork(after_in_child=DISK_WORKERS.forget)
