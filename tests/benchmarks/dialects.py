"""What NumPy, JAX and torch each do in their own way: making arguments, a few operations, and calling a program.

Each is given the best form that it has of an operation, and memory that exists for its results.
"""

import ctypes
import functools
import math
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from arguments import Array, Maker, make_numbers
from figures import Json
from frameworks import Function, Jax, Torch, as_tuple


@dataclass
class Prepared:
    call: Callable[[], Sequence[Array]]
    reset: Callable[[], None] | None = None
    """Restores the arguments that a call changes. It is not timed."""
    compile_seconds: float | None = None


def plain_number(recipe: Json) -> float:
    return int(recipe["low"]) if recipe["type"] == "int64" else float(recipe["low"])


def make_array(maker: Maker, recipe: Json) -> Array:
    return make_numbers(maker, recipe, maker.positions(math.prod(recipe["shape"]))).reshape(recipe["shape"])


class Eager:
    """The control flow of a framework that runs each operation as Python reaches it."""

    xp: Any

    def for_loop(self, steps: int, state: Array, step: Function) -> Array:
        for _ in range(steps):
            state = step(state)
        return state

    def while_loop(self, state: Array, keep_going: Function, step: Function) -> Array:
        while keep_going(state):
            state = step(state)
        return state

    def scan_loop(self, inputs: tuple[Array, ...], state: Array, step: Function) -> tuple[Array, Array]:
        outputs = []
        for slices in zip(*inputs, strict=True):
            state, output = step(state, slices)
            outputs.append(output)
        return state, None if outputs[0] is None else self.xp.stack(outputs)

    def put(self, xs: Array, where: Any, values: Array) -> Array:
        """`xs` is the caller's own, as from `copy`."""
        xs[where] = values
        return xs


class NumPyDialect(Eager):
    name = "NumPy"
    xp = np

    def __init__(self) -> None:
        # glibc is told to keep freed memory, so that a warm call does not wait for new pages.
        trim_threshold, most_mappings = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, -1)
        libc.mallopt(most_mappings, 0)

    def word(self, number: int) -> Array:
        return np.uint32(number)

    def convert(self, xs: Array, type_name: str) -> Array:
        return xs.astype(type_name)

    def make_array(self, recipe: Json) -> Array:
        """It works on pieces that fit in the cache."""
        array, piece = np.empty(recipe["shape"], recipe["type"]), 2**15
        flat = array.reshape(-1)
        for start in range(0, flat.size, piece):
            positions = np.arange(start, min(start + piece, flat.size), dtype=np.uint32)
            flat[start : start + piece] = make_numbers(self, recipe, positions)
        return array

    def copy(self, xs: Array) -> Array:
        return xs.copy()

    def gather(self, xs: Array, positions: Array) -> Array:
        return xs.take(positions)

    def add_at(self, xs: Array, positions: Array, values: Array) -> Array:
        np.add.at(xs, positions, values)
        return xs

    def softmax(self, xs: Array, axis: int) -> Array:
        powers = np.exp(xs - xs.max(axis, keepdims=True))
        powers /= powers.sum(axis, keepdims=True)
        return powers

    def sort(self, xs: Array, axis: int) -> Array:
        # A stable sort of small integers is a radix sort.
        return np.sort(xs, axis, kind="stable" if xs.itemsize == 1 else None)

    def top_k(self, xs: Array, k: int) -> Array:
        return np.sort(np.partition(xs, -k)[:, -k:])[:, ::-1]

    def convolution(self, images: Array, weights: Array) -> Array:
        windows = np.lib.stride_tricks.sliding_window_view(images, weights.shape[:2], (1, 2))
        return np.tensordot(windows, weights, ((4, 5, 3), (0, 1, 2)))

    def bind(self, f: Function, request: Json) -> Prepared:
        given = [self.make_array(each) if each["shape"] else plain_number(each) for each in request["arguments"]]
        if not request["updated"]:
            return Prepared(lambda: as_tuple(f(*given)))
        originals = {k: np.copy(given[k]) for k in request["updated"]}

        def call() -> Sequence[Array]:
            results = f(*given)
            return [given[k] for k in originals] if results is None else as_tuple(results)

        def reset() -> None:
            for k, original in originals.items():
                np.copyto(given[k], original)

        return Prepared(call, reset)

    def wait(self, _results: Any) -> None:
        pass

    def pick(self, result: Array, positions: list[int]) -> Array:
        return result.flat[positions]

    def release(self) -> None:
        pass


class JaxDialect(Jax):
    def __init__(self, target: str) -> None:
        os.environ["JAX_ENABLE_X64"] = "1"
        os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"  # Without TF32.
        super().__init__(target)
        self.xp, self.lax = self.jax.numpy, self.jax.lax

    def for_loop(self, steps: int, state: Array, step: Function) -> Array:
        return self.lax.fori_loop(0, steps, lambda _, each: step(each), state)

    def while_loop(self, state: Array, keep_going: Function, step: Function) -> Array:
        return self.lax.while_loop(keep_going, step, state)

    def scan_loop(self, inputs: tuple[Array, ...], state: Array, step: Function) -> Any:
        return self.lax.scan(step, state, inputs)

    def put(self, xs: Array, where: Any, values: Array) -> Array:
        return xs.at[where].set(values)

    def copy(self, xs: Array) -> Array:
        return xs

    def gather(self, xs: Array, positions: Array) -> Array:
        return xs[positions]

    def add_at(self, xs: Array, positions: Array, values: Array) -> Array:
        return xs.at[positions].add(values)

    def softmax(self, xs: Array, axis: int) -> Array:
        return self.jax.nn.softmax(xs, axis)

    def sort(self, xs: Array, axis: int) -> Array:
        return self.xp.sort(xs, axis, stable=False)

    def top_k(self, xs: Array, k: int) -> Array:
        return self.lax.top_k(xs, k)[0]

    def convolution(self, images: Array, weights: Array) -> Array:
        return self.lax.conv_general_dilated(
            images, weights, (1, 1), "VALID", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )

    def bind(self, f: Function, request: Json) -> Prepared:
        """Single numbers are compiled in. Each call donates the last one's results, and so writes to their memory."""
        jax, recipes = self.jax, request["arguments"]
        arrays = jax.jit(lambda: [make_array(self, each) for each in recipes if each["shape"]])()

        def run(results: Sequence[Array], *others: Array) -> tuple[Array, ...]:
            given = iter((*results, *others) if request["in_place"] else others)
            return as_tuple(f(*(next(given) if each["shape"] else plain_number(each) for each in recipes)))

        if request["in_place"]:
            results = (arrays.pop(0),)
        else:
            results = tuple(jax.device_put(np.zeros(x.shape, x.dtype)) for x in jax.eval_shape(run, (), *arrays))
        self.wait((results, arrays))
        start = time.perf_counter()
        compiled = jax.jit(run, donate_argnums=0, keep_unused=True).lower(results, *arrays).compile()
        compile_seconds = time.perf_counter() - start

        def call() -> Sequence[Array]:
            nonlocal results
            results = compiled(results, *arrays)
            return results

        return Prepared(call, compile_seconds=compile_seconds)

    def pick(self, result: Array, positions: list[int]) -> Array:
        """The host's copy costs less than compiling a gather."""
        return np.asarray(result).flat[positions]


class TorchDialect(Eager, Torch):
    def __init__(self, target: str) -> None:
        super().__init__(target)
        self.name = "torch"
        self.xp = self.torch
        self.torch.backends.cuda.matmul.allow_tf32 = False
        self.torch.backends.cudnn.allow_tf32 = False

    def copy(self, xs: Array) -> Array:
        return xs.clone()

    def gather(self, xs: Array, positions: Array) -> Array:
        return xs.index_select(0, positions)

    def add_at(self, xs: Array, positions: Array, values: Array) -> Array:
        return xs.index_add_(0, positions, values)

    def softmax(self, xs: Array, axis: int) -> Array:
        return xs.softmax(axis)

    def sort(self, xs: Array, axis: int) -> Array:
        return xs.sort(axis).values

    def top_k(self, xs: Array, k: int) -> Array:
        return xs.topk(k).values

    def convolution(self, images: Array, weights: Array) -> Array:
        channels_first = self.torch.nn.functional.conv2d(images.permute(0, 3, 1, 2), weights.permute(3, 2, 0, 1))
        return channels_first.permute(0, 2, 3, 1)

    def bind(self, f: Function, request: Json) -> Prepared:
        given = [make_array(self, each) if each["shape"] else plain_number(each) for each in request["arguments"]]
        self.wait(given)
        return Prepared(lambda: as_tuple(f(*given)))


class CompiledTorchDialect(TorchDialect):
    """torch.compile would unroll a loop, so of a program that has one it is given only the step."""

    def __init__(self, target: str) -> None:
        super().__init__(target)
        self.name = "torch.compile"
        self.compile = functools.partial(self.torch.compile, dynamic=False)

    def for_loop(self, steps: int, state: Array, step: Function) -> Array:
        return super().for_loop(steps, state, self.compile(step))

    def while_loop(self, state: Array, keep_going: Function, step: Function) -> Array:
        return super().while_loop(state, self.compile(keep_going), self.compile(step))

    def scan_loop(self, inputs: tuple[Array, ...], state: Array, step: Function) -> tuple[Array, Array]:
        return super().scan_loop(inputs, state, self.compile(step))

    def bind(self, f: Function, request: Json) -> Prepared:
        has_loop = request["family"] == "loops" or request["program"].endswith("_in_loop")
        f = f if has_loop else self.compile(f)
        super().bind(f, request).call()  # This compiles, and may spoil its arguments.
        return super().bind(f, request)


Dialect = NumPyDialect | JaxDialect | TorchDialect
