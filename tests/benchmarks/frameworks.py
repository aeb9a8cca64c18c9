"""The workloads in JAX, and on a GPU also in torch.compile: verifies them against kiln's results, and times them.

It starts its framework once, and then serves run.py. Each line of its input is the JSON of a harness that was run with
--describe, and each line of its output has the peers or an error. The first line of output says that it is ready.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from arguments import Array, make_argument
from figures import Json

Function = Callable[..., Any]


def shared_workloads(xp: Any, pad: Function, rsqrt: Function) -> dict[str, Function]:
    """Those that read the same in both frameworks."""

    def normal_below(d: Array) -> Array:
        q = 1 / (1 + 0.2316419 * xp.abs(d))
        series = 0.0
        for coefficient in (1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153):
            series = q * (coefficient + series)
        tail = 0.3989422804 * xp.exp(-0.5 * d * d) * series
        return xp.where(d > 0, 1 - tail, tail)

    def black_scholes(spot: Array, strike: Array, years: Array) -> Any:
        spread = 0.3 * xp.sqrt(years)
        d = (xp.log(spot / strike) + 0.065 * years) / spread
        a, b = normal_below(d), normal_below(d - spread)
        discounted = strike * xp.exp(-0.02 * years)
        return spot * a - discounted * b, discounted * (1 - b) - spot * (1 - a)

    def windows(xs: Array, reach: int, clamp: bool) -> Function:
        padded = pad(xs, reach, clamp)
        return lambda *at: padded[tuple(slice(reach + k, reach + k + n) for k, n in zip(at, xs.shape, strict=True))]

    def blur(xs: Array) -> Array:
        w = windows(xs, 2, True)
        return sum((1 + k) / 325 * w(k // 5 - 2, k % 5 - 2) for k in range(25))

    def heat(xs: Array) -> Array:
        w = windows(xs, 1, True)
        return 0.4 * xs + 0.1 * sum(w(k, 0, 0) + w(0, k, 0) + w(0, 0, k) for k in (-1, 1))

    def nbody(bodies: Array) -> Array:
        offsets = [bodies[None, :, k] - bodies[:, None, k] for k in range(3)]
        strength = bodies[None, :, 3] * rsqrt(0.01 + sum(d * d for d in offsets)) ** 3
        return xp.stack([(strength * d).sum(1) for d in offsets], 1)

    def cg_step(x: Array, r: Array, p: Array, rr: Array) -> Any:
        w = windows(p, 1, False)
        ap = 4 * p - w(-1, 0) - w(1, 0) - w(0, -1) - w(0, 1)
        alpha = rr / (p * ap).sum()
        next_r = r - alpha * ap
        next_rr = (next_r * next_r).sum()
        return x + alpha * p, next_r, next_r + next_rr / rr * p, next_rr

    return {
        "saxpy": lambda a, xs, ys: a * xs + ys,
        "dot": lambda xs, ys: (xs * ys).sum(),
        "black_scholes": black_scholes,
        "scan": lambda xs: xp.cumsum(xs, 0, dtype=xp.int32),
        "column_sums": lambda xs: xs.sum(0),
        "blur": blur,
        "heat": heat,
        "nbody": nbody,
        "moments": lambda xs: (xs.sum(), (xs * xs).sum(), xs.min(), xs.max()),
        "cg_step": cg_step,
    }


def nearest_centres(points: Array, centres: Array) -> Array:
    return ((points[:, None, :] - centres[None, :, :]) ** 2).sum(2).argmin(1)


def escape_step(xp: Any, a: Array, b: Array, state: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
    x, y, steps = state
    inside = x * x + y * y <= 4
    return xp.where(inside, x * x - y * y + a, x), xp.where(inside, 2 * x * y + b, y), steps + inside


def as_tuple(results: Any) -> tuple[Array, ...]:
    return results if isinstance(results, tuple) else (results,)


class Jax:
    name = "JAX"

    def __init__(self, target: str) -> None:
        os.environ["JAX_PLATFORMS"] = target
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        import jax

        self.jax = jax
        jax.devices()

    def positions(self, count: int) -> Array:
        return self.jax.numpy.arange(count, dtype="uint32")

    def word(self, number: int) -> Array:
        return np.uint32(number)

    def convert(self, xs: Array, type_name: str) -> Array:
        return xs.astype(type_name)

    def full(self, shape: list[int], number: float, type_name: str) -> Array:
        return self.jax.numpy.full(shape, number, type_name)

    def make(self, recipes: list[Json]) -> list[Array]:
        return list(self.jax.jit(lambda: [make_argument(self, recipe) for recipe in recipes])())

    def row_numbers(self, lengths: Array, total: int) -> Array:
        return self.jax.numpy.repeat(self.jax.numpy.arange(len(lengths)), lengths, total_repeat_length=total)

    def workloads(self, shape: Sequence[int]) -> dict[str, Function]:
        """`shape` is that of the first result, which JAX must know beforehand."""
        jax, jnp = self.jax, self.jax.numpy

        def mandelbrot() -> Array:
            line = jnp.arange(shape[0], dtype=jnp.float32) * (3 / shape[0])
            start = jnp.zeros(shape), jnp.zeros(shape), jnp.zeros(shape, jnp.int32)
            a, b = line[None, :] - 2, line[:, None] - 1.5
            return jax.lax.fori_loop(0, 256, lambda _, state: escape_step(jnp, a, b, state), start, unroll=4)[2]

        def max_segment_sum(xs: Array) -> Array:
            sums = jnp.cumsum(xs)
            return (sums - jnp.minimum(jax.lax.cummin(sums), 0)).max()

        def kmeans_step(points: Array, centres: Array) -> Array:
            nearest = nearest_centres(points, centres)
            counts = jnp.bincount(nearest, length=len(centres))
            return jax.ops.segment_sum(points, nearest, len(centres)) / jnp.maximum(counts, 1)[:, None]

        def pad(xs: Array, reach: int, clamp: bool) -> Array:
            return jnp.pad(xs, reach, mode="edge" if clamp else "constant")

        return shared_workloads(jnp, pad, jax.lax.rsqrt) | {
            "filter": lambda xs: jnp.compress(xs & 1 == 0, xs, size=shape[0]),
            "histogram": lambda xs: jnp.bincount(xs, length=256),
            "sort": lambda xs: jnp.sort(xs, stable=False),
            "spmv": lambda entries, columns, rows, xs: jax.ops.segment_sum(
                entries * xs[columns], rows, shape[0], indices_are_sorted=True
            ),
            "transpose": lambda xs: xs.T,
            "softmax": jax.nn.softmax,
            "mandelbrot": mandelbrot,
            "max_segment_sum": max_segment_sum,
            "kmeans_step": kmeans_step,
        }

    def prepare(self, f: Function, arguments: list[Array], outputs: list[Json]) -> Callable[[], Any]:
        """Each call donates the last one's results, which is JAX's way to write to memory that exists."""
        results = tuple(self.jax.numpy.zeros(x["shape"], x["type"]) for x in outputs)
        self.wait((arguments, results))
        compiled = self.jax.jit(lambda _, *rest: as_tuple(f(*rest)), donate_argnums=0, keep_unused=True)

        def call() -> Any:
            nonlocal results
            results = compiled(results, *arguments)
            return results

        return call

    def wait(self, results: Any) -> None:
        self.jax.block_until_ready(results)

    def pick(self, result: Array, positions: list[int]) -> Array:
        return np.array(result.reshape(-1)[np.array(positions)])

    def release(self) -> None:
        self.jax.clear_caches()
        self.wait(self.jax.device_put(np.zeros(1, np.float32)))


class Torch:
    name = "torch.compile"

    def __init__(self, target: str) -> None:
        import torch

        self.torch = torch
        self.device = target
        torch.zeros(1, device=target)

    def positions(self, count: int) -> Array:
        return self.torch.arange(count, dtype=self.torch.int64, device=self.device)

    def word(self, number: int) -> Array:
        return number

    def convert(self, xs: Array, type_name: str) -> Array:
        return xs.to(getattr(self.torch, type_name))

    def full(self, shape: list[int], number: float, type_name: str) -> Array:
        return self.torch.full(shape, number, dtype=getattr(self.torch, type_name), device=self.device)

    def make(self, recipes: list[Json]) -> list[Array]:
        return [make_argument(self, recipe) for recipe in recipes]

    def row_numbers(self, lengths: Array, total: int) -> Array:
        return self.torch.repeat_interleave(lengths, output_size=total)

    def workloads(self, shape: Sequence[int]) -> dict[str, Function]:
        torch = self.torch

        def mandelbrot() -> Array:
            line = torch.arange(shape[0], device=self.device) * (3 / shape[0])
            zeros = torch.zeros(*shape, device=self.device)
            state = zeros, zeros, zeros.int()
            for _ in range(256):
                state = escape_step(torch, line[None, :] - 2, line[:, None] - 1.5, state)
            return state[2]

        def max_segment_sum(xs: Array) -> Array:
            sums = xs.cumsum(0)
            return (sums - sums.cummin(0).values.clamp(max=0)).max()

        def kmeans_step(points: Array, centres: Array) -> Array:
            nearest = nearest_centres(points, centres)
            counts = torch.zeros_like(centres[:, 0]).index_add(0, nearest, torch.ones_like(points[:, 0]))
            return torch.zeros_like(centres).index_add(0, nearest, points) / counts.clamp(min=1)[:, None]

        def pad(xs: Array, reach: int, clamp: bool) -> Array:
            return torch.nn.functional.pad(xs[None], (reach,) * 2 * xs.dim(), "replicate" if clamp else "constant")[0]

        # `sort` is left out, as torch does not sort unsigned 32-bit keys.
        return shared_workloads(torch, pad, torch.rsqrt) | {
            "filter": lambda xs: xs[xs & 1 == 0],
            "histogram": lambda xs: torch.bincount(xs, minlength=256),
            "spmv": lambda entries, columns, rows, xs: torch.zeros_like(xs).index_add(0, rows, entries * xs[columns]),
            "transpose": lambda xs: xs.T.contiguous(),
            "softmax": lambda xs: xs.softmax(1),
            "mandelbrot": mandelbrot,
            "max_segment_sum": max_segment_sum,
            "kmeans_step": kmeans_step,
        }

    def prepare(self, f: Function, arguments: list[Array], _outputs: list[Json]) -> Callable[[], Any]:
        """torch keeps freed memory, so a warm call allocates nothing from the driver."""
        self.wait(arguments)
        compiled = self.torch.compile(f, dynamic=False)
        return lambda: as_tuple(compiled(*arguments))

    def wait(self, _results: Any) -> None:
        if self.device == "cuda":
            self.torch.cuda.synchronize()

    def pick(self, result: Array, positions: list[int]) -> Array:
        return result.reshape(-1)[self.torch.tensor(positions, device=self.device)].cpu().numpy()

    def release(self) -> None:
        self.torch.compiler.reset()
        self.torch.cuda.empty_cache()
        self.wait(self.full([1], 0, "float32"))


Framework = Jax | Torch


def verify(pick: Function, results: Sequence[Array], figures: Json) -> None:
    """Compares each result with the sample that was taken of kiln's, in which a complex element is two numbers."""
    for k, (result, expected) in enumerate(zip(results, figures["outputs"], strict=True)):
        if list(result.shape) != expected["shape"]:
            raise ValueError(f"result {k} has the shape {list(result.shape)}, and kiln's {expected['shape']}")
        picked = pick(result, expected["positions"])
        numbers = picked.view(picked.real.dtype)
        errors = np.abs(numbers - np.array(expected["values"], np.float64))
        wrong = errors.size - np.count_nonzero(errors <= expected["allowed_error"])
        if wrong > figures["outliers"] * errors.size:
            raise ValueError(f"{wrong} of {errors.size} sampled numbers of result {k} are not kiln's")


def measure(framework: Framework, figures: Json, budget: float) -> list[Json]:
    # Copying from and to the host is not what the frameworks are for.
    workloads = {} if figures["name"] == "saxpy_host" else framework.workloads(figures["outputs"][0]["shape"])
    name = next((start for start in workloads if figures["name"].startswith(start)), None)
    if name is None:
        return []
    arguments = framework.make(figures["inputs"])
    if name == "spmv":
        # Both frameworks take a sparse matrix as coordinates, which its user would keep.
        arguments[2] = framework.row_numbers(arguments[2], len(arguments[0]))
    call = framework.prepare(workloads[name], arguments, figures["outputs"])

    def batch(count: int) -> tuple[float, Any]:
        start = time.perf_counter()
        for _ in range(count):
            results = call()
        framework.wait(results)
        return (time.perf_counter() - start) / count, results

    first, results = batch(1)
    verify(framework.pick, results, figures)
    seconds = batch(1)[0]
    if seconds < 2 * budget:
        count = max(1, int(2e-3 / seconds))
        seconds = statistics.median(batch(count)[0] for _ in range(min(31, max(3, int(budget / seconds / count)))))
    return [{"name": framework.name, "library": True, "seconds": seconds, "first_call": first}]


def serve(
    starters: Mapping[str, Callable[[str], Any]], measure_peers: Callable[[Any, Json, float], list[Json]]
) -> None:
    """Starts the framework that the command line names, and answers each line of input."""
    parser = argparse.ArgumentParser(description="Verifies and times a framework's programs for run.py.")
    parser.add_argument("framework", choices=starters)
    parser.add_argument("target", choices=["cpu", "cuda"])
    parser.add_argument("seconds", type=float)
    options = parser.parse_args()
    # Whatever the framework itself prints must not get between the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def answer(**fields: Any) -> None:
        print(json.dumps(fields), file=answers, flush=True)

    try:
        framework = starters[options.framework](options.target)
    except Exception as error:
        answer(error=f"{sys.executable} has none that runs on the {options.target} target ({error!r:.100})")
        return
    answer(ready=True)
    for line in sys.stdin:
        try:
            outcome: Json = {"peers": measure_peers(framework, json.loads(line), options.seconds)}
        except Exception as error:
            outcome = {"error": f"{type(error).__name__}: {error!s:.500}"}
        # The answer lets the next contender start, so the memory is given back first. After a fault that has left the
        # device unusable, this ends the process, and run.py starts another.
        framework.release()
        answer(**outcome)


if __name__ == "__main__":
    serve({"jax": Jax, "torch": Torch}, measure)
