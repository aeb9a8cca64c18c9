"""The programs of programs/families.cpp, written once for NumPy, JAX and torch."""

from typing import Any

from arguments import Array
from dialects import Dialect
from frameworks import Function


def along(dialect: Dialect, axis: int, k: int) -> dict[str, Function]:
    xp = dialect.xp

    def widened(xs: Array) -> Any:
        return xp.int64 if xs.dtype == xp.int8 else xs.dtype

    return {
        "sum": lambda xs: xs.sum(axis, dtype=widened(xs)),
        "max": lambda xs: xp.amax(xs, axis),
        "argmax": lambda xs: xs.argmax(axis),
        "cumsum": lambda xs: xs.cumsum(axis, dtype=widened(xs)),
        "softmax": lambda xs: dialect.softmax(xs, axis),
        # Flattening makes an eager framework move the elements, where it would only give a view.
        "transpose": lambda xs: xs.T.flatten().reshape(xs.T.shape),
        "sort": lambda xs: dialect.sort(xs, axis),
        "top_k": lambda xs: dialect.top_k(xs.T if axis == 0 else xs, k),
        "top_by_sort": lambda xs: dialect.sort(xs, 0)[-k:],
    }


def products(dialect: Dialect) -> dict[str, Function]:
    xp = dialect.xp

    def attention(q: Array, k: Array, v: Array) -> Array:
        scores = xp.einsum("bid,bjd->bij", q, k) / q.shape[2] ** 0.5
        return xp.einsum("bij,bjd->bid", dialect.softmax(scores, -1), v)

    def training_step(x: Array, y: Array, w1: Array, b1: Array, w2: Array, b2: Array) -> Any:
        hidden = (x @ w1 + b1).clip(min=0)
        error = (hidden @ w2 + b2 - y) / len(x)
        back = xp.where(hidden > 0, error @ w2.T, 0)
        return w1 - 0.5 * (x.T @ back), b1 - 0.5 * back.sum(0), w2 - 0.5 * (hidden.T @ error), b2 - 0.5 * error.sum(0)

    return {
        "min_plus": lambda a, b: xp.amin(a[:, :, None] + b, 1),
        "distances": lambda a, b: xp.sqrt(((a[:, None] - b) ** 2).sum(-1)),
        "convolution": dialect.convolution,
        "convolution_by_element": dialect.convolution,
        "matmul": lambda a, b: a @ b,
        "left_transposed": lambda a, b: a.T @ b,
        "right_transposed": lambda a, b: a @ b.T,
        # NumPy's `einsum` does not call BLAS for a batch.
        "einsum": lambda a, b: a @ b.swapaxes(1, 2),
        "layer": lambda x, w, bias: (x @ w + bias).clip(min=0),
        "attention": attention,
        "training_step": training_step,
    }


def indexing(dialect: Dialect) -> dict[str, Function]:
    def scatter_in_loop(table: Array, positions: Array, values: Array) -> Array:
        return dialect.scan_loop((positions, values), table, lambda xs, each: (dialect.add_at(xs, *each), None))[0]

    return {
        "gather": dialect.gather,
        "scatter": dialect.add_at,
        "searchsorted": dialect.xp.searchsorted,
        "bisect": dialect.xp.searchsorted,
        "gather_in_loop": lambda links, start, steps: dialect.for_loop(
            steps, start, lambda at: dialect.gather(links, at)
        ),
        "scatter_in_loop": scatter_in_loop,
    }


def loops(dialect: Dialect) -> dict[str, Function]:
    xp, mid = dialect.xp, slice(1, -1)

    def diffused(x: Array) -> Array:
        return dialect.put(x, mid, 0.5 * x[mid] + 0.25 * (x[:-2] + x[2:]))

    def relaxed(x: Array) -> Array:
        return dialect.put(x, (mid, mid), 0.25 * (x[:-2, mid] + x[2:, mid] + x[mid, :-2] + x[mid, 2:]))

    def power_iteration(start: Array, weights: Array, steps: int) -> Array:
        def step(x: Array) -> Array:
            x = weights * x + xp.roll(x, 1)
            return x / xp.linalg.norm(x)

        return dialect.for_loop(steps, start, step)

    def recurrence(weights: Array, signal: Array) -> Array:
        def step(state: Array, inputs: tuple[Array]) -> tuple[Array, Array]:
            state = 0.9 * state + inputs[0] * weights
            return state, state.sum()

        return dialect.scan_loop((signal,), xp.zeros_like(weights), step)[1]

    return {
        "growth": lambda start, steps: dialect.for_loop(steps, start, lambda x: x + 0.001 * x * (1 - x)),
        "diffusion": lambda start, steps: dialect.for_loop(steps, dialect.copy(start), diffused),
        "jacobi": lambda start, steps: dialect.for_loop(steps, dialect.copy(start), relaxed),
        "power_iteration": power_iteration,
        "until_small": lambda start: dialect.while_loop(start, lambda x: x.max() > 4e-5, lambda x: 0.99 * x),
        "recurrence": recurrence,
    }


def programs(dialect: Dialect, axis: int = 0, k: int = 0) -> dict[str, Function]:
    return along(dialect, axis, k) | products(dialect) | indexing(dialect) | loops(dialect)
