"""Runs programs side by side, each within a time limit. A crash or a hang in one does not touch the others."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Outcome = Literal["passed", "failed", "skipped", "not run"]
# The status with which a test program says that it was skipped.
SKIPPED = 77


@dataclass(frozen=True)
class Job:
    program: str
    """The row of the table in which it counts."""
    part: str
    """Which part of the program it runs, such as a test case; empty for the whole."""
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.program}: {self.part}" if self.part else self.program


@dataclass(frozen=True)
class Result:
    job: Job
    outcome: Outcome
    cause: str = ""
    output: str = ""
    seconds: float = 0


class Process:
    """A job that has started. It leads a process group, so that whatever it starts can be ended with it."""

    def __init__(self, job: Job, folder: Path) -> None:
        self.job = job
        self.start = time.monotonic()
        # A pipe would stay open for as long as any stray child of the job lives.
        self.output = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115 (`finish` closes it)
        self.process = subprocess.Popen(
            job.command,
            cwd=folder,
            env=job.environment | os.environ,
            stdin=subprocess.DEVNULL,
            stdout=self.output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def finish(self, outcome: Outcome, cause: str = "") -> Result:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        # A process that is stuck in a driver may outlive even that signal.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(2)
        with self.output:
            self.output.seek(0)
            return Result(self.job, outcome, cause, self.output.read(), time.monotonic() - self.start)

    def poll(self, limit: float) -> Result | None:
        """None while it is running within the limit."""
        status = self.process.poll()
        if status is None:
            hangs = time.monotonic() - self.start > limit
            return self.finish("failed", f"took over {limit:g} s") if hangs else None
        if status in (0, SKIPPED):
            return self.finish("passed" if status == 0 else "skipped")
        return self.finish("failed", f"crashed ({signal.strsignal(-status)})" if status < 0 else f"status {status}")


class Pool:
    def __init__(self, folder: Path, size: int, limit: float, budget: float) -> None:
        """`limit` is the seconds for each job, and `budget` those for all."""
        self.folder, self.size, self.limit = folder, size, limit
        self.deadline = time.monotonic() + budget

    def stop(self) -> None:
        """Ends the budget now."""
        self.deadline = 0

    def run(self, jobs: Iterable[Job]) -> Iterator[Result]:
        """Gives one result for each job, as soon as it has one."""
        waiting = deque(jobs)
        running: list[Process] = []
        try:
            while (waiting or running) and time.monotonic() < self.deadline:
                while waiting and len(running) < self.size:
                    job = waiting.popleft()
                    try:
                        running.append(Process(job, self.folder))
                    except OSError as error:
                        yield Result(job, "failed", f"cannot start: {error.strerror}")
                time.sleep(0.01)
                for process in list(running):
                    if result := process.poll(self.limit):
                        running.remove(process)
                        yield result
        finally:
            cut_short = [process.finish("not run", "was still running") for process in running]
        yield from cut_short
        yield from (Result(job, "not run") for job in waiting)
