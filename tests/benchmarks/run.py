"""Verifies and times kiln's workloads beside their peers, on the CPU and on a GPU if there is one."""

import argparse
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import figures
from figures import Json

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
NO_DEVICE = 77
COMMON_HEADERS = ("vector", "tuple", "iostream", "ranges", "boost/hana/define_struct.hpp")


def ask(command: Sequence[object], given: Json | None = None, cache: str | None = None) -> Any:
    """What a program prints, as JSON."""
    environment = os.environ | ({"KILN_CACHE_DIR": cache} if cache else {})
    words = [str(word) for word in command]
    done = subprocess.run(
        words, input=json.dumps(given), stdout=subprocess.PIPE, text=True, env=environment, check=True
    )
    return json.loads(done.stdout)


def find_program(build: Path, name: str) -> Path | None:
    return next((path for path in sorted(build.rglob(name)) if path.is_file()), None)


def usable_frameworks(target: str) -> list[str]:
    usable = []
    for module, probe in (("jax", f"jax.devices('{target}')"), ("torch", f"torch.zeros(1, device='{target}')")):
        if module == "torch" and target == "cpu":
            continue
        command = [sys.executable, "-c", f"import {module}; {probe}"]
        if subprocess.run(command, capture_output=True, check=False).returncode == 0:
            usable.append(module)
        else:
            print(f"Skipping {module}: {sys.executable} has none that runs on the {target} target.")
    return usable


def measure_workload(command: list[object], target: str, frameworks: list[str], seconds: float) -> Json:
    with tempfile.TemporaryDirectory(prefix="kiln-bench-") as folder:
        workload: Json = ask([*command, "--save", folder] if frameworks else command)
        for framework in frameworks:
            workload["peers"] += ask([sys.executable, HERE / "frameworks.py", framework, target, seconds], workload)
    return {key: value for key, value in workload.items() if key not in ("inputs", "outputs")}


def compile_seconds(source: str) -> float:
    compiler = os.environ.get("CXX", "g++")
    command = [compiler, "-std=c++20", "-O2", "-I", str(ROOT / "include"), "-c", "-x", "c++", "-", "-o", os.devnull]
    samples = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run(command, input=source, text=True, check=True)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def measure_latency(program: Path, target: str) -> Json:
    cold, warm = [], []
    for _ in range(5):
        with tempfile.TemporaryDirectory(prefix="kiln-bench-") as cache:
            cold.append(ask([program, target, "first"], cache=cache))
            warm.append(ask([program, target, "first"], cache=cache))
    if any(run["from_cache"] for run in cold) or not all(run["from_cache"] for run in warm):
        sys.exit("The disk cache hit when it was empty, or missed when it was not.")
    latency: Json = ask([program, target, "growth"])
    for key, runs, field in (("cold", cold, "first"), ("disk", warm, "first"), ("again", warm, "again")):
        latency[key] = statistics.median(run[field] for run in runs)
    with tempfile.TemporaryDirectory(prefix="kiln-bench-") as cache:
        latency["embedded"] = ask([program.with_name("bench-embedded"), target], cache=cache)
    readme = ROOT / "README.md"
    if first := readme.exists() and re.search(r"```cpp\n(.*?)```", readme.read_text(encoding="utf-8"), re.DOTALL):
        latency["readme"] = compile_seconds(first[1])
        latency["headers"] = compile_seconds("".join(f"#include <{name}>\n" for name in COMMON_HEADERS))
    else:
        print("Skipping the time to compile the README's program, which needs the checkout.")
    return latency


def measure_device(target: str, options: argparse.Namespace) -> Json | None:
    program = find_program(options.build, f"bench-{target}")
    if program is None:
        print(f"Skipping the {target} target: its peers were not built.")
        return None
    command: list[object] = [program, "--shrink", options.shrink, "--seconds", options.seconds]
    try:
        device: Json = ask(command)
    except subprocess.CalledProcessError as error:
        if error.returncode != NO_DEVICE:
            raise
        print(f"Skipping the {target} target: there is no such device.")
        return None
    names = [name for name in device["workloads"] if re.search(options.filter, name)]
    device["workloads"] = []
    frameworks = usable_frameworks(target) if names and options.libraries else []
    print(figures.machine(device), figures.aligned(figures.HEADINGS), sep="\n")
    for name in names:
        arguments = [*command, name] if options.libraries else [*command, name, "--no-libraries"]
        device["workloads"].append(measure_workload(arguments, target, frameworks, options.seconds))
        print(figures.aligned(figures.cells(device["workloads"][-1], device["copy_bandwidth"])), flush=True)
    print(figures.summary(device))
    if re.search(options.filter, "latency") and (latency := find_program(options.build, "bench-latency")):
        device["latency"] = measure_latency(latency, target)
        for what, value, aim in figures.latency_rows(device):
            print(f"{what:50}{value:45}{aim}")
    if re.search(options.filter, "scheduling") and (scheduling := find_program(options.build, "bench-scheduling")):
        device["scheduling"] = ask([scheduling, target, "--shrink", options.shrink])
        for what, value, aim in figures.scheduling_rows(device):
            print(f"{what:50}{value:45}{aim}")
    if not names and not {"latency", "scheduling"} & device.keys():
        sys.exit(f"No workload matches {options.filter!r}.")
    return device


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", type=re.compile, help="workloads, 'latency' or 'scheduling'")
    parser.add_argument("--build", type=Path, required=True, help="the folder with the benchmark programs")
    parser.add_argument("--target", choices=["cpu", "cuda"], help="measure only this one")
    parser.add_argument("--shrink", type=int, default=0, help="quarter the sizes this many times")
    parser.add_argument("--seconds", type=float, default=0.4, help="the time to spend on each contender")
    parser.add_argument("--no-libraries", dest="libraries", action="store_false", help="only hand-written peers")
    parser.add_argument("--json", type=Path, help="where the figures go; by default bench.json in the build folder")
    parser.add_argument("--publish", type=Path, metavar="JSON", help="measure nothing, and put these figures in docs/")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    if options.publish:
        devices = json.loads(options.publish.read_text(encoding="utf-8"))
        for device in devices:
            figures.refresh(ROOT / "docs" / "performance.md", device)
        figures.draw(devices, ROOT / "docs" / "performance.svg")
        return
    try:
        targets = [options.target] if options.target else ["cuda", "cpu"]
        devices = [device for target in targets if (device := measure_device(target, options))]
    except subprocess.CalledProcessError as error:
        sys.exit(str(error))
    if not devices:
        sys.exit("Nothing was measured.")
    path = options.json or options.build / "bench.json"
    path.write_text(json.dumps(devices, indent=1) + "\n", encoding="utf-8")
    print(f"The figures are in {path}.")
    if importlib.util.find_spec("matplotlib"):
        figures.draw(devices, path.with_suffix(".svg"))
        print(f"The chart is in {path.with_suffix('.svg')}.")
    else:
        print("Skipping the chart, which needs matplotlib.")


if __name__ == "__main__":
    main()
