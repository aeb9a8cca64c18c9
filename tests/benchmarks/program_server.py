"""The peers' side of the families and of NPBench: verifies a framework's results against kiln's, and times it.

It serves run.py as frameworks.py does. Each line of input is a case of catalogue.py, with a sample of kiln's results.
"""

import importlib
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import family_peers
from dialects import CompiledTorchDialect, Dialect, JaxDialect, NumPyDialect, Prepared, TorchDialect
from figures import Json
from frameworks import Function, serve, verify

# NPBench's programs for NumPy are those that the tests compare with.
sys.path.append(str(Path(__file__).resolve().parents[1] / "numpy"))
NPBENCH_MODULES = {"NumPy": "npbench_peers", "JAX": "npbench_jax"}


def find_program(dialect: Dialect, request: Json) -> Function:
    if request["family"] not in ("npbench", "derivatives"):
        return family_peers.programs(dialect, **request["plain"])[request["program"]]
    module = NPBENCH_MODULES[dialect.name] if request["family"] == "npbench" else "derivatives_jax"
    found: Function = getattr(importlib.import_module(module), request["program"])
    return found


def time_calls(dialect: Dialect, prepared: Prepared, calls: int) -> tuple[float, Any]:
    """The seconds for each call, and the last one's results."""
    if prepared.reset:
        prepared.reset()
    start = time.perf_counter()
    for _ in range(calls):
        results = prepared.call()
    dialect.wait(results)
    return (time.perf_counter() - start) / calls, results


def median_seconds(dialect: Dialect, prepared: Prepared, first: float, budget: float) -> float:
    """Of 3 to 31 samples, as many as fit in the budget. A sample is a batch of calls that takes about 1 ms, or one.

    A slow program is run only once more, and of a very slow one the first call is the only sample.
    """
    if first > 10 * budget:
        return first
    warm = time_calls(dialect, prepared, 1)[0]
    if warm > 2 * budget:
        return warm
    batch = 1 if prepared.reset else max(1, int(1e-3 / warm))
    samples = [warm if batch == 1 else time_calls(dialect, prepared, batch)[0]]
    count = min(31, max(3, int(budget / samples[0] / batch)))
    return statistics.median(samples + [time_calls(dialect, prepared, batch)[0] for _ in range(count - 1)])


def let_threads_rest() -> None:
    """OpenBLAS's threads spin for a while after their work, and would take cores from the next contender."""
    pause = 0.01
    for _ in range(30):
        before = time.process_time()
        time.sleep(pause)
        if time.process_time() - before < pause / 10:
            return


def measure(dialect: Dialect, request: Json, budget: float) -> list[Json]:
    prepared = dialect.bind(find_program(dialect, request), request)
    first, results = time_calls(dialect, prepared, 1)
    verify(dialect.pick, results, request)
    del results  # Later calls can then have their memory.
    seconds = median_seconds(dialect, prepared, first, budget)
    let_threads_rest()
    return [{"name": dialect.name, "library": True, "seconds": seconds, "compile_seconds": prepared.compile_seconds}]


if __name__ == "__main__":
    starters = {
        "numpy": lambda _target: NumPyDialect(),
        "jax": JaxDialect,
        "torch-eager": TorchDialect,
        "torch": CompiledTorchDialect,
    }
    serve(starters, measure)
