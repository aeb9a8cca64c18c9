"""Talks to the benchmarks' programs, none of which may hang the run or end it."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Sequence
from typing import Any

from figures import Json

# The status with which a program says that its device is missing.
NO_DEVICE = 77


class StepError(Exception):
    """One measurement failed. The others can go on."""


class OutOfTimeError(StepError):
    """The budget, and not a fault, has ended a measurement or kept it from starting."""

    def __init__(self) -> None:
        super().__init__("out of time")


class NoDeviceError(StepError):
    pass


class Clock:
    """The time that is left of the whole run's budget, and the limit for any one step."""

    def __init__(self, budget: float, limit: float) -> None:
        self.end = time.monotonic() + budget
        self.limit = limit

    def left(self) -> float:
        return self.end - time.monotonic()

    def sparing(self, seconds: float) -> "Clock":
        """A clock whose budget ends so much earlier."""
        return Clock(self.left() - seconds, self.limit)

    def allowance(self) -> float:
        """The seconds that a step may take if it starts now."""
        if (left := self.left()) <= 0:
            raise OutOfTimeError
        return min(left, self.limit)

    def overrun(self) -> StepError:
        """The error for a step that has used up its allowance."""
        return OutOfTimeError() if self.left() <= 0 else StepError(f"gave no answer within {self.limit:g} s")


def ending(status: int) -> str:
    return f"crashed ({signal.strsignal(-status)})" if status < 0 else f"ended with status {status}"


def output_of(command: Sequence[object], clock: Clock, given: str = "", cache: str | None = None) -> str:
    environment = os.environ | ({"KILN_CACHE_DIR": cache} if cache else {})
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, input=given, capture_output=True, errors="replace", env=environment, timeout=clock.allowance()
        )
    except subprocess.TimeoutExpired:
        raise clock.overrun() from None
    except OSError as error:
        raise StepError(str(error)) from None
    if done.returncode == NO_DEVICE:
        raise NoDeviceError(done.stderr.strip())
    if done.returncode != 0:
        raise StepError(f"{ending(done.returncode)}: {done.stderr.strip()[:1000]}".removesuffix(": "))
    return done.stdout


def parse(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise StepError(f"printed {text[:100]!r}, which is not JSON") from None


def ask(command: Sequence[object], clock: Clock, cache: str | None = None) -> Any:
    """What a program prints, as JSON."""
    return parse(output_of(command, clock, cache=cache))


class Server:
    """A program that answers each line of JSON with another, after a first line that says that it is ready.

    It starts at once, so that several can load side by side. It is started again only after a crash or a hang.
    """

    def __init__(self, name: str, command: Sequence[object]) -> None:
        self.name = name
        self.command = [str(word) for word in command]
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.greeting: Json | None = None

    def stop(self) -> None:
        self.process.kill()
        # Leaving this block closes the pipes, and waits for the process.
        with contextlib.suppress(BrokenPipeError), self.process:
            pass

    def wait_until_ready(self, clock: Clock) -> Json:
        """Gives the first line."""
        if self.greeting is None:
            self.greeting = self.receive(clock)
        return self.greeting

    def ask(self, question: Json, clock: Clock) -> Json:
        clock.allowance()
        if self.process.poll() is not None:
            self.stop()
            self.start()
        self.wait_until_ready(clock)
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):  # `receive` will tell how it ended.
            self.process.stdin.write(json.dumps(question).encode() + b"\n")
            self.process.stdin.flush()
        return self.receive(clock)

    def receive(self, clock: Clock) -> Json:
        assert self.process.stdout
        seconds = max(0, min(clock.left(), clock.limit))
        if not select.select([self.process.stdout], [], [], seconds)[0]:
            self.stop()
            raise clock.overrun()
        line = self.process.stdout.readline()
        if not line:
            self.stop()
            raise StepError(ending(self.process.returncode))
        answer: Json = parse(line)
        if "error" in answer:
            raise StepError(answer["error"])
        return answer
