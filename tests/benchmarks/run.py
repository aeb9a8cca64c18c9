"""Verifies and times kiln's workloads beside their peers, on a GPU if there is one and on the CPU.

Each row is printed and saved as soon as it is measured. A failure is noted, and the run goes on.
"""

import argparse
import contextlib
import importlib.util
import io
import json
import math
import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import figures
from figures import Json
from latency import measure_latency
from processes import Clock, NoDeviceError, OutOfTimeError, Server, StepError, ask

HERE = Path(__file__).resolve().parent
DOCS = HERE.parents[1] / "docs"
FRAMEWORK_SERVER = [sys.executable, HERE / "frameworks.py"]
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

    def save(self) -> None:
        """The file is replaced in one step, so a run that is killed leaves a whole one."""
        draft = self.path.with_name(self.path.name + ".part")
        draft.write_text(json.dumps(self.devices, indent=1) + "\n", encoding="utf-8")
        draft.replace(self.path)

    def note_failure(self, device: Json, failure: str) -> None:
        device["failures"].append(failure)
        self.failures.append(f"{device['label']} {failure}")
        print(f"FAILED {failure}")

    @contextlib.contextmanager
    def step(self, device: Json, what: str) -> Iterator[None]:
        """Notes why the body could not measure `what`, if it could not, and saves what there is."""
        try:
            yield
        except OutOfTimeError:
            device["unmeasured"].append(what)
            self.unmeasured.append(f"{device['label']} {what}")
        except StepError as error:
            self.note_failure(device, f"{what}: {error}")
        if self.devices:
            self.save()


def find_program(build: Path, name: str) -> Path | None:
    folders = (build / "tests/benchmarks", build / "tests/benchmarks/gpu")
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


@contextlib.contextmanager
def started_frameworks(run: Run, target: str) -> Iterator[list[Server]]:
    """Those that run on the target. All have finished loading, so none disturbs a measurement."""
    options = run.options
    names = options.frameworks if options.frameworks is not None else ["jax", "torch"] if target == "cuda" else ["jax"]
    place = "cuda" if target == "cuda" else "cpu"
    wanted = names if options.libraries and options.peers else []
    servers = [Server(name, [*FRAMEWORK_SERVER, name, place, options.seconds]) for name in wanted]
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


def measure_workloads(run: Run, device: Json, command: list[object], names: list[str], servers: list[Server]) -> None:
    options = run.options
    flags = {"--no-libraries": not options.libraries, "--no-peers": not options.peers, "--describe": bool(servers)}
    command = [*command, *(flag for flag, is_set in flags.items() if is_set)]
    durations = []
    for done, name in enumerate(names, 1):
        with run.step(device, name):
            start = time.monotonic()
            described: Json = ask([*command, name], run.clock)
            durations.append(time.monotonic() - start)
            workload = {key: value for key, value in described.items() if key not in ("inputs", "outputs", "failures")}
            device["workloads"].append(workload)
            for failure in described["failures"]:
                run.note_failure(device, f"{name} in {failure}")
            run.save()
            # Frameworks are slow to compile. They get only the time that the other workloads will not need.
            clock = run.clock.sparing(statistics.mean(durations) * (len(names) - done))
            for server in servers:
                with run.step(device, f"{name} in {server.name}"):
                    workload["peers"] += server.ask(described, clock)["peers"]
            print(figures.line(workload, device))


def measure_tables(run: Run, device: Json) -> None:
    """Latency and scheduling, if the filter matches their names."""
    options, target = run.options, device["target"]
    if options.filter.search("latency") and (program := find_program(options.build, "bench-latency")):
        with run.step(device, "latency"):
            device["latency"] = measure_latency(program, target, run.clock)
            print(figures.listing(figures.latency_rows(device)))
    if options.filter.search("scheduling") and (program := find_program(options.build, "bench-scheduling")):
        with run.step(device, "scheduling"):
            device["scheduling"] = ask([program, target, "--shrink", options.shrink or 0], run.clock)
            print(figures.listing(figures.scheduling_rows(device)))


def measure_device(run: Run, target: str) -> None:
    options = run.options
    program = find_program(options.build, f"bench-{target}")
    if program is None:
        print(f"Skipping the {target} target: its peers were not built.")
        return
    emulated = target == "emulator"
    shrink = options.shrink if options.shrink is not None else EMULATOR_SHRINK if emulated else 0
    command: list[object] = [program, "--shrink", shrink, "--seconds", options.seconds]
    device: Json = {"label": target, "emulated": emulated, "failures": [], "unmeasured": []}
    with run.step(device, "target"):
        try:
            device |= ask(command, run.clock)
        except NoDeviceError:
            print(f"Skipping the {target} target: there is no such device.")
            return
        names = [name for name in device["workloads"] if options.filter.search(name)]
        if not names and (emulated or not any(map(options.filter.search, ("latency", "scheduling")))):
            sys.exit(f"No workload matches {options.filter.pattern!r}.")
        device["workloads"] = []
        run.devices.append(device)
        print(figures.heading(device))
        if names:
            with started_frameworks(run, target) as servers:
                measure_workloads(run, device, command, names, servers)
        if not emulated:
            print(figures.summary(device))
            measure_tables(run, device)


def targets_of(options: argparse.Namespace) -> list[str]:
    return [options.target] if options.target else ["cuda", "cpu"]


def make_programs(options: argparse.Namespace) -> None:
    """Builds only what this run needs, since the rest takes minutes."""
    names = {f"bench-{target}" for target in targets_of(options)}
    if options.target != "emulator":
        names |= {"bench-latency", "bench-embedded"} if options.filter.search("latency") else set()
        names |= {"bench-scheduling"} if options.filter.search("scheduling") else set()
    known = json.loads(subprocess.check_output(["meson", "introspect", "--targets", options.build]))
    files = [Path(target["filename"][0]).relative_to(options.build) for target in known if target["name"] in names]
    if files and subprocess.run(["ninja", "-C", options.build, "-j", str(os.cpu_count()), *files]).returncode != 0:
        sys.exit("The benchmarks did not build.")


def publish(path: Path) -> None:
    devices = json.loads(path.read_text(encoding="utf-8"))
    if any(device.get("emulated") for device in devices):
        sys.exit(f"{path} is from the emulator, whose times are not a GPU's.")
    for device in devices:
        figures.refresh(DOCS / "performance.md", device)
    figures.draw(devices, DOCS / "performance.svg")


def conclude(run: Run) -> int:
    if run.unmeasured:
        print(f"The budget left no time for: {', '.join(run.unmeasured)}.")
    for failure in run.failures:
        print(f"FAILED {failure.splitlines()[0]}")
    if not any(device["workloads"] or {"latency", "scheduling"} & device.keys() for device in run.devices):
        print("Nothing was measured.")
        return 1
    print(f"The figures are in {run.path}.")
    if run.options.peers and run.options.target != "emulator":
        if importlib.util.find_spec("matplotlib"):
            figures.draw(run.devices, run.path.with_suffix(".svg"))
            print(f"The chart is in {run.path.with_suffix('.svg')}.")
        else:
            print("Skipping the chart, which needs matplotlib.")
    return 1 if run.failures else 0


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise ValueError
    return float(text)


def framework_list(text: str) -> list[str]:
    names = [] if text == "none" else text.split(",")
    if not set(names) <= {"jax", "torch"}:
        raise argparse.ArgumentTypeError("give jax, torch, jax,torch or none")
    return names


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None


def parse_options(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", type=pattern, help="a pattern for workloads, 'latency' or 'scheduling'")
    add("--build", type=lambda text: Path(text).resolve(), required=True, help="the build folder, or a bundle")
    add("--make", action="store_true", help="first build the programs that this run needs")
    add("--target", choices=["cpu", "cuda", "emulator"], help="only this one; the emulator is for rehearsing")
    add("--budget", type=seconds, default=math.inf, help="the seconds for the whole run")
    add("--limit", type=seconds, help="the seconds for any one step; 300, or a quarter of the budget if that is less")
    add("--shrink", type=int, help="quarter the sizes this many times")
    add("--seconds", type=seconds, default=0.4, help="the time to spend on each contender")
    add("--no-peers", dest="peers", action="store_false", help="only kiln")
    add("--no-libraries", dest="libraries", action="store_false", help="only hand-written peers")
    add("--frameworks", type=framework_list, metavar="jax,torch|none", help="by default JAX, and torch on a GPU")
    add("--json", type=Path, help="where the figures go; by default bench.json in the build folder")
    add("--publish", type=Path, metavar="JSON", help="measure nothing, and put these figures in docs/")
    options = parser.parse_args(words)
    if options.json and not options.json.parent.is_dir():
        parser.error(f"there is no folder for {options.json}")
    return options


def main(words: list[str] | None = None) -> int:
    options = parse_options(words)
    if options.publish:
        publish(options.publish)
        return 0
    if options.make:
        make_programs(options)
    run = Run(options)
    for target in targets_of(options):
        measure_device(run, target)
    return conclude(run)


if __name__ == "__main__":
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(line_buffering=True)
    sys.exit(main())
