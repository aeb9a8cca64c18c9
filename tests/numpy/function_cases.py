"""Calls of each function of kiln::np, with NumPy's answers: several types and ranks, empty axes, ties and NaNs."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from cases import FLOATS, REALS, SCALARS, SHAPES, Array, Case, arrays, case, data, rng, write

Axes = tuple[int, ...] | None
NUMBERS = ["i4", *FLOATS, "c16"]
MOVED = ["i1", "f4", "c16"]  # For functions that only move elements
AXES: dict[int, list[Axes]] = {
    1: [None, (-1,)],
    2: [None, (0,), (-1,), (1, 0)],
    3: [None, (1,), (-3,), (2, 0), (-2, 2)],
}


def index(number: int) -> np.int64:
    """A staged integer."""
    return np.int64(number)


def each_axis(xs: Array) -> list[int]:
    """Each axis once, and every other one by its negative number."""
    return [axis - xs.ndim * (axis % 2 == 0) for axis in range(xs.ndim)]


# ---- What Debian's NumPy lacks, from its definition ----


def logsumexp(xs: Array, axis: Axes, keepdims: bool) -> Array:
    peak = np.max(xs, axis, keepdims=True, initial=-np.inf)
    shift = np.where(np.isfinite(peak), peak, 0)
    kept = np.log(np.sum(np.exp(xs - shift), axis, keepdims=True)) + shift
    return kept if keepdims else kept.squeeze(axis)


def softmax(xs: Array, axis: Axes) -> Array:
    powers = np.exp(xs - np.max(xs, axis, keepdims=True, initial=-np.inf))
    return powers / powers.sum(axis, keepdims=True)


def top_k(xs: Array, k: int) -> tuple[Array, Array]:
    if not 0 <= k <= xs.shape[-1]:
        raise ValueError
    # Sorting the reverse and reversing the result gives a descending order that keeps ties as they were.
    positions = (xs.shape[-1] - 1 - np.argsort(xs[..., ::-1], kind="stable"))[..., ::-1][..., :k]
    return np.take_along_axis(xs, positions, -1), positions


def merged(reduce: Callable[..., Array], xs: Array, axis: Axes, keepdims: bool) -> Array:
    """A reduction that takes one axis, over several."""
    folded = sorted(k % xs.ndim for k in axis or range(xs.ndim))
    kept = [n for k, n in enumerate(xs.shape) if k not in folded]
    lines = np.moveaxis(xs, folded, range(-len(folded), 0)).reshape([*kept, np.prod([xs.shape[k] for k in folded])])
    return np.expand_dims(reduce(lines, axis=-1), folded) if keepdims else reduce(lines, axis=-1)


# ---- Where kiln's rules differ ----


def take(xs: Array, positions: Array, axis: int | None) -> Array:
    if np.any(positions < 0):
        raise IndexError
    return np.take(xs, positions, axis)


def quantile(xs: Array, q: Array, axis: Axes, keepdims: bool) -> Array:
    return np.quantile(xs, q, axis, keepdims=keepdims).astype(xs.dtype)


# ---- The families ----


def making() -> Iterator[Case]:
    for shape, dtype in itertools.product([(3,), (2, 0), (2, 3, 1), (2, -1)], MOVED):
        yield case("full", lambda x, *shape: np.full(shape, x), data((), dtype), *map(index, shape))
    for bounds in itertools.product([-7, 0, 3], [-8, 0, 10], [-3, -1, 0, 1, 4]):
        yield case("arange", np.arange, *bounds, type="i64")
        yield case("arange", np.arange, *map(index, bounds), type="i64")
        yield case("arange", np.arange, *(np.float64(0.3 * bound) for bound in bounds), type="f64")
    # NumPy overflows on the distance between these bounds, and Python does not.
    yield case(
        "arange",
        lambda *bounds: np.array(range(*bounds)),
        index(-(2**63) + 1),
        index(2**63 - 1),
        index(2**62),
        type="i64",
    )
    for count, endpoint in itertools.product([-1, 0, 1, 2, 7], [False, True]):
        for dtype, name in zip(FLOATS, ["f32", "f64"], strict=True):
            answer = partial(np.linspace, endpoint=endpoint, dtype=dtype)
            yield case("linspace", answer, np.float64(-1.3), np.int32(4), index(count), endpoint=endpoint, type=name)
    for offset in map(index, [-5, -1, 0, 2]):
        for rows, columns in [*SHAPES[2], (-1, 2)]:
            yield case(
                "eye",
                lambda m, n, k, one: np.eye(m, n, k, one.dtype),
                index(rows),
                index(columns),
                offset,
                np.float32(1),
            )
        for xs in arrays(MOVED, [2, 3]):
            yield case("tril", np.tril, xs, offset)
            yield case("triu", np.triu, xs, offset)
        for xs in arrays(MOVED, [1, 2]):
            yield case("diag", np.diag, xs, offset)
    for lengths, indexing in itertools.product([(3,), (2, 3), (0, 2), (2, 3, 4)], ["xy", "ij"]):
        vectors = [data((n,), dtype) for n, dtype in zip(lengths, MOVED, strict=False)]
        yield case("meshgrid", partial(np.meshgrid, indexing=indexing), *vectors, mode=indexing)


def rearranging() -> Iterator[Case]:
    for xs in arrays(MOVED):
        yield case("ravel", np.ravel, xs)
        for shape in [(-1,), (2, -1), (-1, 1, 3), (0, -1), (-1, -1), (index(xs.size), 1), (index(4), index(3))]:
            yield case("reshape", lambda xs, *shape: xs.reshape(shape), xs, *shape)
        for order in [None, *itertools.permutations(each_axis(xs))]:
            yield case("transpose", partial(np.transpose, axes=order), xs, axes=order)
        for axes in [*AXES[xs.ndim], (xs.ndim,), (0, -xs.ndim)]:
            yield case("flip", partial(np.flip, axis=axes), xs, axes=axes)
            if axes:
                yield case("expand_dims", partial(np.expand_dims, axis=axes), xs, axes=axes)
                yield case("squeeze", partial(np.squeeze, axis=axes), xs, axes=axes)
                places = [-1, 0][: len(axes)]
                yield case("moveaxis", partial(np.moveaxis, source=axes, destination=places), xs, axes=axes, to=places)
        for first, second in itertools.combinations(each_axis(xs), 2):
            yield case("swapaxes", partial(np.swapaxes, axis1=first, axis2=second), xs, axes=(first, second))
            for name, offset in itertools.product(["diagonal", "trace"], [-2, 0, 1, 9]):
                answer = partial(getattr(np, name), axis1=second, axis2=first)
                yield case(name, answer, xs, index(offset), axes=(second, first))
        for shape in [(2, *xs.shape), (3, *(4 if n == 1 else n for n in xs.shape)), (2,) * (xs.ndim + 1)]:
            yield case("broadcast_to", lambda xs, *shape: np.broadcast_to(xs, shape), xs, *map(index, shape))
        for axis in [None, *each_axis(xs)]:
            for shift in [-9, 0, 2]:
                yield case("roll", partial(np.roll, axis=axis), xs, index(shift), axis=axis)
            if not xs.size:
                continue
            extent = xs.size if axis is None else xs.shape[axis]
            for positions in [*(rng.integers(0, extent, shape) for shape in [(), (0,), (5,), (2, 3)]), [extent], [-1]]:
                yield case("take", partial(take, axis=axis), xs, np.asarray(positions, np.int32), axis=axis)
            if axis is not None:
                along = partial(np.take_along_axis, axis=axis)
                positions = np.repeat(np.argsort(xs, axis), 2, axis)
                yield case("take_along_axis", along, xs, positions, axis=axis)
                yield case("take_along_axis", along, xs, positions + 1, axis=axis)


def joining() -> Iterator[Case]:
    yield case("stack", lambda *parts: np.stack(parts), *data((3,), "f4"), axis=0)
    for xs in arrays(MOVED):
        dtype = xs.dtype.str
        for axis in range(-1, xs.ndim + 1):
            for second in [xs.shape, (2,) * xs.ndim]:
                parts = [xs, data(second, dtype), data(xs.shape, dtype)]
                yield case("stack", lambda *parts, axis=axis: np.stack(parts, axis), *parts, axis=axis)
        for axis in each_axis(xs):
            for extent in [0, 2]:
                shape = list(xs.shape)
                shape[axis] = extent
                parts = [xs, data(tuple(shape), dtype), data(xs.shape if extent else (2,) * xs.ndim, dtype)]
                yield case("concatenate", lambda *parts, axis=axis: np.concatenate(parts, axis), *parts, axis=axis)
            for sections in [1, 2, 3]:
                answer = partial(np.split, indices_or_sections=sections, axis=axis)
                yield case("split", answer, xs, sections=sections, axis=axis)
        for counts in [(index(2),), (index(0), 1), (2, 1, 3), (index(-1),)][: 4 if xs.size else 3]:
            yield case("tile", lambda xs, *counts: np.tile(xs, counts), xs, *counts)
        for axis in [None, *each_axis(xs)]:
            extent = xs.size if axis is None else xs.shape[axis]
            uneven = rng.integers(0, 4, extent, np.int32)
            wrong = [index(-1), uneven - 4, np.ones(extent + 2, np.int32)] if xs.size else []
            for counts in [index(0), index(3), uneven, *wrong]:
                yield case("repeat", partial(np.repeat, axis=axis), xs, counts, axis=axis)
        for mode in ["constant", "edge", "reflect", "symmetric", "wrap"]:
            for widths in [(0, 0), (5, 5), (-1, 1), rng.integers(0, 3, 2 * xs.ndim)]:
                yield case("pad", partial(pad, mode), xs, data((), dtype), *map(index, widths), mode=mode)


def pad(mode: str, xs: Array, constant: Array, *widths: int) -> Array:
    return np.pad(
        xs, np.reshape(widths, (-1, 2)), mode, **({"constant_values": constant} if mode == "constant" else {})
    )


def elementwise() -> Iterator[Case]:
    for xs in arrays(SCALARS):
        dtype = xs.dtype.str
        for ys in [data(xs.shape, dtype, True), data(xs.shape[-1:], dtype, True), data((), dtype), data((9,), dtype)]:
            if xs.shape[-1] == 1 and ys.shape == (9,):
                continue  # An argument's extent does not stretch.
            yield case("where", np.where, data(xs.shape, "?"), ys, xs)
            yield case("maximum", np.maximum, xs, ys)
            yield case("minimum", np.minimum, ys, xs)
            yield case("clip", np.clip, xs, ys, data((), dtype))
            if xs.dtype.kind == "b":
                continue
            divisors = np.where(ys == 0, ys.dtype.type(3), ys)
            yield case("remainder", np.remainder, xs, divisors)
            yield case("floor_divide", np.floor_divide, xs, divisors)
            yield case("power", np.power, xs, np.abs(ys))
            if xs.size:
                yield case("power", np.power, xs, ys)
            if xs.dtype.kind == "f":
                yield case("logaddexp", np.logaddexp, xs * xs.dtype.type(1000), ys)
    for xs in arrays(NUMBERS):
        yield case("square", np.square, xs)
        near = xs + (data(xs.shape, xs.dtype.str) * rng.choice([0, 1e-9, 1e-3, 1], xs.shape)).astype(xs.dtype)
        for name, ys, equal_nan in itertools.product(["isclose", "allclose"], [xs, near], [False, True]):
            for rtol, atol in [(1e-5, 1e-8), (0.01, 0), (0, 0.3)]:
                answer = partial(getattr(np, name), rtol=rtol, atol=atol, equal_nan=equal_nan)
                yield case(name, answer, xs, ys, rtol=rtol, atol=atol, equal_nan=equal_nan)
    for xs, decimals in itertools.product(arrays(FLOATS), [-1, 0, 1]):
        yield case("round", partial(np.round, decimals=decimals), xs * 7, decimals=decimals)


def reducing() -> Iterator[Case]:
    wide = ["?", "i1", "u2", "f4", "f8", "c16"]
    reductions: list[tuple[str, Callable[..., Array], list[str]]] = [
        *((name, getattr(np, name), wide) for name in ["sum", "prod", "any", "all", "count_nonzero"]),
        *((name, getattr(np, name), wide[:-1]) for name in ["min", "max"]),
        *((name, partial(merged, getattr(np, name)), wide[:-1]) for name in ["argmin", "argmax"]),
        ("mean", np.mean, [*FLOATS, "c8", "c16"]),
        ("norm", partial(merged, np.linalg.norm), [*FLOATS, "c16"]),
        ("median", partial(merged, np.median), FLOATS),
        ("logsumexp", logsumexp, FLOATS),
    ]
    for name, reduce, dtypes in reductions:
        for xs in arrays(dtypes):
            for k, axes in enumerate(AXES[xs.ndim]):
                keepdims = (k + xs.itemsize // 4) % 2 == 1
                yield case(name, partial(reduce, axis=axes, keepdims=keepdims), xs, axes=axes, keepdims=keepdims)
    for xs in arrays([*FLOATS, "c16"]):
        for axes, name, ddof in itertools.product(AXES[xs.ndim], ["var", "std"], [0, 1]):
            answer = partial(getattr(np, name), axis=axes, keepdims=ddof == 1)
            yield case(
                name, lambda xs, ddof, f=answer: f(xs, ddof=int(ddof)), xs, index(ddof), axes=axes, keepdims=ddof == 1
            )
    for xs in [*arrays(FLOATS), rng.normal(size=(3, 300)), rng.normal(size=1000).astype("f4")]:
        # Beside an infinity NumPy's interpolation gives NaN, even where it needs none.
        xs = np.where(np.isinf(xs), xs.dtype.type(9), xs)
        for axes in AXES[xs.ndim] if xs.size else []:
            for q, keepdims in [
                (0.0, False),
                (0.3, True),
                (1.0, True),
                (1.5, False),
                ([0.9, 0, 0.5], True),
                ([0.2], False),
            ]:
                answer = partial(quantile, axis=axes, keepdims=keepdims)
                name = "quantile" if np.ndim(q) == 0 else "quantile/several"
                yield case(name, answer, xs, np.asarray(q), axes=axes, keepdims=keepdims)


def along() -> Iterator[Case]:
    for xs in arrays(["?", "i1", "u2", "f4", "c16"]):
        for axis in [None, *each_axis(xs)]:
            yield case("cumsum", partial(np.cumsum, axis=axis), xs, axis=axis)
            yield case("cumprod", partial(np.cumprod, axis=axis), xs, axis=axis)
        for axis, order in itertools.product(each_axis(xs), [-1, 0, 1, 3]):
            yield case("diff", partial(np.diff, n=order, axis=axis), xs, order=order, axis=axis)
    for xs in arrays(FLOATS):
        for axes in AXES[xs.ndim]:
            yield case("softmax", partial(softmax, axis=axes), xs * 100, axes=axes)
    for xs in arrays(SCALARS):
        for name, axis in itertools.product(["sort", "argsort"], each_axis(xs)):
            yield case(name, partial(getattr(np, name), axis=axis, kind="stable"), xs, axis=axis)
        for k in [-1, 0, 1, 2, 4]:
            yield case("top_k", top_k, xs, index(k))
    for shape, k in itertools.product([(1001,), (3, 333)], [1, 3, 20, 333]):
        for xs in [
            data(shape, "i1"),
            data(shape, "f4", True),
            rng.normal(size=shape).astype("f4"),
            np.zeros(shape, "u2"),
        ]:
            yield case("top_k", top_k, xs, index(k))
    for name, mode, dtype in itertools.product(["convolve", "correlate"], ["full", "same", "valid"], NUMBERS):
        for m, n in itertools.product([0, 1, 4, 7], [1, 2, 3, 4, 9]):
            xs, ys = data((m,), dtype, True), data((n,), dtype, True)
            yield case(name, partial(getattr(np, name), mode=mode), xs, ys, mode=mode)


def sets() -> Iterator[Case]:
    for xs in arrays(SCALARS):
        yield case("unique", np.unique, xs)
        yield case("unique_counts", partial(np.unique, return_counts=True, equal_nan=False), xs)
        yield case("nonzero", np.nonzero, xs)
        for length in [0, 1, 8, 21]:
            table = np.sort(data((length,), xs.dtype.str, True))
            yield case("isin", np.isin, xs, table[::-1])
            for side in ["left", "right"]:
                yield case("searchsorted", partial(np.searchsorted, side=side), table, xs, mode=side)
    for xs, least in itertools.product(arrays(["?", "u2", "i4"], [1]), map(index, [-1, 0, 9])):
        yield case("bincount", lambda xs, least: np.bincount(xs, minlength=least), xs, least)
        for weights in [data(xs.shape, "f8"), data((3,), "f8")] if xs.size else []:
            yield case("bincount", lambda xs, least, weights: np.bincount(xs, weights, least), xs, least, weights)
    for xs in [*arrays(REALS), np.arange(101) / 100, np.arange(-50, 50) * 0.1]:
        for bins in map(index, [0, 1, 4, 10]):
            yield case("histogram", np.histogram, xs, bins)
            for low, high in [(-1, 1), (0.5, 0.5), (1, 0)]:
                yield case("histogram", lambda xs, bins, *ends: np.histogram(xs, bins, ends), xs, bins, low, high)
        for edges in [[0, 1], [0, 1, 1, 3, 5], [2, 1]]:
            yield case("histogram/edges", np.histogram, xs, np.array(edges, xs.dtype))
    for xs, length in itertools.product(arrays(["f8"]), [1, 2, 6]):
        places, heights = np.sort(data((length,), "f8")), data((length,), "f8", True)
        # With a single point, NumPy takes a NaN to be that point.
        xs = np.nan_to_num(xs) if length == 1 else xs
        yield case("interp", np.interp, xs, places, heights)
        yield case("interp", np.interp, xs, places, heights, *data((2,), "f8"))
    yield case("interp", np.interp, *(data((n,), "f8") for n in (3, 0, 0)))
    yield case("interp", np.interp, *(data((n,), "f8") for n in (3, 2, 3)))


def products() -> Iterator[Case]:
    shapes: list[tuple[int, ...]] = [(), (3,), (0,), (2, 3), (3, 4), (2, 0), (0, 3), (2, 4, 3), (2, 3, 9), (5, 2, 3, 2)]
    for first, second, dtype in itertools.product(shapes, shapes, ["i4", "f4", "c16"]):
        xs, ys = data(first, dtype), data(second, dtype)
        yield case("dot", np.dot, xs, ys)
        yield case("outer", np.outer, xs, ys)
        if first and second:
            yield case("matmul", np.matmul, xs, ys)
    equations: dict[str, list[tuple[int, ...]]] = {
        "bij,bjk": [(2, 3, 4), (2, 4, 5)],
        "bid,bjd->bij": [(2, 3, 9), (2, 4, 9)],
        "ijb,kjb->ikb": [(3, 9, 2), (4, 9, 2)],
        "ijk,kjl->li": [(2, 3, 4), (4, 3, 5)],
        "...ij,...jk": [(5, 2, 3, 4), (2, 4, 3)],
        "i...i,Aj": [(3, 2, 3), (4, 2)],
        "iij,jk->ki": [(3, 3, 4), (4, 2)],
        "ij,kj->": [(3, 4), (2, 4)],
        "i,->i": [(3,), ()],
        "ij,jk": [(2, 3), (4, 2)],
        "ik,kj": [(2, 0), (0, 3)],
    }
    for (text, pair), dtype in itertools.product(equations.items(), NUMBERS):
        yield case("einsum", partial(np.einsum, text), *(data(shape, dtype) for shape in pair), text=text)


if __name__ == "__main__":
    write(itertools.chain(making(), rearranging(), joining(), elementwise(), reducing(), along(), sets(), products()))
