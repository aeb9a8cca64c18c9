"""Small inputs for the NPBench programs, with the results of their NumPy versions."""

from collections.abc import Callable, Iterator

import npbench_peers
import numpy as np
from cases import Array, Case, case, rng, write


def real(*shape: int) -> Array:
    return rng.random(shape)


def single(*shape: int) -> Array:
    return (rng.random(shape) - 0.5).astype(np.float32)


def definite(n: int) -> Array:
    a = real(n, n)
    return a @ a.T + n * np.eye(n)


# For each program: its arguments at a size, and the places of those that are its results, if it gives none.
PROGRAMS: dict[str, tuple[Callable[[int], list[object]], list[int]]] = {
    "adi": (lambda n: [3, n, real(n, n)], [2]),
    "atax": (lambda n: [real(n, n + 3), real(n + 3)], []),
    "cavity_flow": (lambda n: [3, 4, *real(3, n, n + 1), 0.001, 0.2, 0.25, 1.5, 0.1], [2, 3, 4]),
    "cholesky": (lambda n: [definite(n)], [0]),
    "compute": (lambda n: [*rng.integers(0, 20, (2, n, n + 1)), 4, 3, 9], []),
    "conv2d": (lambda n: [single(2, n, n + 1, 3), single(3, 3, 3, 4), single(4)], []),
    "covariance": (lambda n: [n + 2.0, real(n + 2, n)], []),
    "deriche": (lambda n: [0.25, real(n, n + 2)], []),
    "durbin": (lambda n: [real(n) / (2 * n)], []),
    "fdtd_2d": (lambda n: [4, *real(3, n, n + 2), real(4)], [1, 2, 3]),
    "floyd_warshall": (lambda n: [rng.integers(1, 50, (n, n), np.int32)], [0]),
    "gemver": (lambda n: [1.5, 1.2, real(n, n), *real(8, n)], [2, 7, 8]),
    "go_fast": (lambda n: [real(n, n)], []),
    "hdiff": (lambda n: [real(n + 4, n + 5, 3), real(n, n + 1, 3)], []),
    "heat_3d": (lambda n: [3, *real(2, n, n, n)], [1, 2]),
    "jacobi_2d": (lambda n: [4, *real(2, n, n)], [1, 2]),
    "lu": (lambda n: [definite(n) + real(n, n)], [0]),
    "mandelbrot1": (lambda n: [-1.75, 0.3, -1.0, 1.1, n + 3, n, 9, 2.0], []),
    "mlp": (lambda n: [single(3, n), single(n, 9), single(9), single(9, 6), single(6), single(6, 4), single(4)], []),
    "nbody": (lambda n: [real(n) + 1, *real(2, n, 3), 3, 0.01, 1.5, 0.1], []),
    "seidel_2d": (lambda n: [3, n, real(n, n)], [2]),
    "softmax": (lambda n: [single(2, 3, 4, n)], []),
    "trisolv": (lambda n: [np.tril(definite(n)), *real(2, n)], [1]),
    "vadv": (lambda n: [*real(2, 3, 4, n), real(4, 4, n), *real(2, 3, 4, n), 1.5], []),
}


def run(name: str, arguments: tuple[object, ...]) -> object:
    given = getattr(npbench_peers, name)(*arguments)
    return [arguments[place] for place in PROGRAMS[name][1]] if given is None else given


def npbench_cases() -> Iterator[Case]:
    for name, (make, _) in PROGRAMS.items():
        for size in (5, 12):
            yield case(name, lambda *arguments, name=name: run(name, arguments), *(np.asarray(x) for x in make(size)))


if __name__ == "__main__":
    write(npbench_cases())
