"""What the parts of one run of the benchmarks share: its figures, its clock, and the programs that serve it."""

import argparse
import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from figures import Json
from processes import Clock, OutOfTimeError, Server, StepError

# The emulator takes about a second for arguments of this size.
EMULATOR_SHRINK = 7


class Run:
    """The figures so far, which are also in the JSON file, and the time that is left."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.clock = Clock(options.budget, options.limit or min(300, options.budget / 4))
        self.path: Path = options.json or options.build / "bench.json"
        self.devices: list[Json] = []
        self.failures: list[str] = []
        self.unmeasured: list[str] = []

    def shrink(self, target: str) -> int:
        given: int | None = self.options.shrink
        return given if given is not None else EMULATOR_SHRINK if target == "emulator" else 0

    def save(self) -> None:
        """The file is replaced in one step, so a run that is killed leaves a whole one."""
        draft = self.path.with_name(self.path.name + ".part")
        draft.write_text(json.dumps(self.devices, indent=1) + "\n", encoding="utf-8")
        draft.replace(self.path)

    def note_failure(self, device: Json, failure: str) -> None:
        device["failures"].append(failure)
        self.failures.append(f"{device['label']} {failure}")
        print(f"FAILED {failure}")

    def note_unmeasured(self, device: Json, what: str) -> None:
        device["unmeasured"].append(what)
        self.unmeasured.append(f"{device['label']} {what}")

    @contextlib.contextmanager
    def step(self, device: Json, what: str) -> Iterator[None]:
        """Notes why the body could not measure `what`, if it could not, and saves what there is."""
        try:
            yield
        except OutOfTimeError:
            self.note_unmeasured(device, what)
        except StepError as error:
            self.note_failure(device, f"{what}: {error}")
        if self.devices:
            self.save()


def find_program(build: Path, name: str) -> Path | None:
    folders = (build / "tests/benchmarks", build / "tests/benchmarks/gpu")
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


@contextlib.contextmanager
def started_frameworks(
    run: Run, command: Sequence[object], names: Sequence[str], target: str, seconds: float
) -> Iterator[list[Server]]:
    """Those that run on the target. All have finished loading, so none disturbs a measurement."""
    place = "cuda" if target == "cuda" else "cpu"
    wanted = names if run.options.libraries and run.options.peers else []
    servers = [Server(name, [*command, name, place, seconds]) for name in wanted]
    try:
        ready = []
        for server in servers:
            try:
                server.wait_until_ready(run.clock)
                ready.append(server)
            except StepError as error:
                print(f"Skipping {server.name}: {error}.")
        yield ready
    finally:
        for server in servers:
            server.stop()
