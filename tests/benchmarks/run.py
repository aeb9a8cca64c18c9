"""Verifies and times the workloads, the families and NPBench beside their peers, on a GPU if there is one and the CPU.

Each row is printed and saved as soon as it is measured. A failure is noted, and the run goes on.
"""

import argparse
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
from pathlib import Path

import families
import figures
from figures import Json
from latency import measure_latency
from measure_cases import chosen_cases, measure_cases
from processes import NoDeviceError, Server, ask
from session import Run, find_program, started_frameworks

HERE = Path(__file__).resolve().parent
DOCS = HERE.parents[1] / "docs"
FRAMEWORK_SERVER = [sys.executable, HERE / "frameworks.py"]
TABLES = ("latency", "scheduling")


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
    command: list[object] = [program, "--shrink", run.shrink(target), "--seconds", options.seconds]
    device: Json = {"label": target, "emulated": emulated, "failures": [], "unmeasured": []}
    with run.step(device, "target"):
        try:
            device |= ask(command, run.clock)
        except NoDeviceError:
            print(f"Skipping the {target} target: there is no such device.")
            return
        names = [name for name in device["workloads"] if options.filter.search(name)]
        if not names and (emulated or not any(map(options.filter.search, TABLES))):
            return
        device["workloads"] = []
        run.devices.append(device)
        print(figures.heading(device))
        if names:
            usual = ["jax", "torch"] if target == "cuda" else ["jax"]
            chosen = usual if options.frameworks is None else [x for x in options.frameworks if x in ("jax", "torch")]
            with started_frameworks(run, FRAMEWORK_SERVER, chosen, target, options.seconds) as servers:
                measure_workloads(run, device, command, names, servers)
        if not emulated:
            print(figures.summary(device))
            measure_tables(run, device)


def targets_of(options: argparse.Namespace) -> list[str]:
    return [options.target] if options.target else ["cuda", "cpu"]


def wants_workloads(options: argparse.Namespace) -> bool:
    """Only the name of a case has a slash, so a filter with one spares the building of the workloads."""
    return options.only in (None, "workloads") and "/" not in options.filter.pattern


def make_programs(options: argparse.Namespace) -> None:
    """Builds only what this run needs, since the rest takes minutes."""
    names = {f"bench-{target}" for target in targets_of(options) if wants_workloads(options)}
    names |= {"bench-programs"} if chosen_cases(options, "cpu", 0) else set()
    if options.target != "emulator" and wants_workloads(options):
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
        parts = families.sections(device) if "cases" in device else {"figures": figures.section(device)}
        for part, text in parts.items():
            figures.refresh(DOCS / "performance.md", f"{device['target']} {part}", text)
    if charted := [device for device in devices if device.get("workloads")]:
        figures.draw(charted, DOCS / "performance.svg")


def conclude(run: Run) -> int:
    if run.unmeasured:
        print(f"The budget left no time for: {', '.join(run.unmeasured)}.")
    for failure in run.failures:
        print(f"FAILED {failure.splitlines()[0]}")
    if not any(device.get(part) for device in run.devices for part in ("workloads", "cases", *TABLES)):
        print(f"Nothing that matches {run.options.filter.pattern!r} was measured.")
        return 1
    print(f"The figures are in {run.path}.")
    charted = [device for device in run.devices if device.get("workloads")]
    if charted and run.options.peers and run.options.target != "emulator":
        if importlib.util.find_spec("matplotlib"):
            figures.draw(charted, run.path.with_suffix(".svg"))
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
    if not set(names) <= {"numpy", "jax", "torch", "torch-eager"}:
        raise argparse.ArgumentTypeError("give none, or some of numpy, jax, torch and torch-eager, with commas between")
    return names


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"{text!r} is not a regular expression: {error}") from None


def parse_options(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", type=pattern, help="a pattern for the names of workloads, tables and cases")
    add("--only", choices=["workloads", "families", "npbench"], help="only this part of the benchmarks")
    add("--every-type", action="store_true", help="each case along an axis with all its element types, and not one")
    add("--build", type=lambda text: Path(text).resolve(), required=True, help="the build folder, or a bundle")
    add("--make", action="store_true", help="first build the programs that this run needs")
    add("--target", choices=["cpu", "cuda", "emulator"], help="only this one; the emulator is for rehearsing")
    add("--budget", type=seconds, default=math.inf, help="the seconds for the whole run")
    add("--limit", type=seconds, help="the seconds for any one step; 300, or a quarter of the budget if that is less")
    add("--shrink", type=int, help="quarter the sizes this many times")
    add("--seconds", type=seconds, default=0.4, help="the time for each contender; in a case, a quarter of it")
    add("--no-peers", dest="peers", action="store_false", help="only kiln")
    add("--no-libraries", dest="libraries", action="store_false", help="only hand-written peers")
    add("--frameworks", type=framework_list, metavar="NAME,...", help="of numpy, jax, torch and torch-eager; or none")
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
        if wants_workloads(options):
            measure_device(run, target)
        measure_cases(run, target)
    return conclude(run)


if __name__ == "__main__":
    assert isinstance(sys.stdout, io.TextIOWrapper)
    sys.stdout.reconfigure(line_buffering=True)
    sys.exit(main())
