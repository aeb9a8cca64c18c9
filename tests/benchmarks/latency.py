"""Measures what a user waits for besides kernels: compilers, caches and planning."""

import os
import re
import statistics
import tempfile
import time
from pathlib import Path

from figures import Json
from processes import Clock, StepError, ask, output_of

ROOT = Path(__file__).resolve().parents[2]
COMMON_HEADERS = ("vector", "tuple", "iostream", "ranges", "boost/hana/define_struct.hpp")


def compile_seconds(source: str, clock: Clock) -> float:
    compiler = os.environ.get("CXX", "g++")
    command = [compiler, "-std=c++20", "-O2", "-I", str(ROOT / "include"), "-c", "-x", "c++", "-", "-o", os.devnull]
    samples = []
    for _ in range(3):
        start = time.perf_counter()
        output_of(command, clock, given=source)
        samples.append(time.perf_counter() - start)
    return statistics.median(samples)


def measure_latency(program: Path, target: str, clock: Clock) -> Json:
    cold, warm = [], []
    for _ in range(5):
        with tempfile.TemporaryDirectory(prefix="kiln-bench-") as cache:
            cold.append(ask([program, target, "first"], clock, cache=cache))
            warm.append(ask([program, target, "first"], clock, cache=cache))
    if any(run["from_cache"] for run in cold) or not all(run["from_cache"] for run in warm):
        raise StepError("the disk cache hit when it was empty, or missed when it was not")
    latency: Json = ask([program, target, "growth"], clock)
    for key, runs, field in (("cold", cold, "first"), ("disk", warm, "first"), ("again", warm, "again")):
        latency[key] = statistics.median(run[field] for run in runs)
    with tempfile.TemporaryDirectory(prefix="kiln-bench-") as cache:
        latency["embedded"] = ask([program.with_name("bench-embedded"), target], clock, cache=cache)
    readme = ROOT / "README.md"
    if first := readme.exists() and re.search(
        r"(?s)## One function.*?```cpp\n(.*?)```", readme.read_text(encoding="utf-8")
    ):
        latency["readme"] = compile_seconds(first[1], clock)
        latency["headers"] = compile_seconds("".join(f"#include <{name}>\n" for name in COMMON_HEADERS), clock)
    else:
        print("Skipping the time to compile the README's program, which needs the checkout.")
    return latency
