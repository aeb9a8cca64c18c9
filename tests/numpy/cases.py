"""Calls NumPy, and writes down each call with its answer as a line of JSON, for cases.hpp to read."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
Case = dict[str, object]
Shape = tuple[int, ...]

rng = np.random.default_rng(0)

FLOATS = ["f4", "f8"]
REALS = ["i1", "u2", "i4", "i8", *FLOATS]
SCALARS = ["?", *REALS]
SHAPES: dict[int, list[Shape]] = {
    1: [(0,), (1,), (7,), (38,)],
    2: [(3, 4), (0, 3), (4, 0), (1, 5), (6, 6)],
    3: [(2, 3, 4), (3, 0, 2), (4, 1, 5)],
}


def data(shape: Shape, dtype: str, special: bool = False) -> Array:
    """Small numbers with many ties and zeros. A special floating array has NaNs and infinities among them."""
    kind = np.dtype(dtype).kind
    if kind == "c":
        return np.asarray(data(shape, "f8") + 1j * data(shape, "f8"), dtype)
    values = np.asarray(rng.integers(0 if kind in "bu" else -6, 2 if kind == "b" else 7, shape))
    if kind != "f":
        return values.astype(dtype)
    odd = rng.choice([np.nan, np.inf, -np.inf, -0.0], shape)
    return np.where(special & (rng.random(shape) < 0.15), odd, values / 4).astype(dtype)


def arrays(dtypes: Iterable[str], ranks: Iterable[int] = SHAPES) -> Iterator[Array]:
    for dtype in dtypes:
        for rank in ranks:
            for shape in SHAPES[rank]:
                yield data(shape, dtype)
                if dtype in FLOATS and all(shape):
                    yield data(shape, dtype, special=True)


def encoded(value: object) -> dict[str, object]:
    """A Python number stands for a plain one in C++. NumPy's arrays and scalars become the program's arguments."""
    array = np.asarray(value)
    part = array.real.dtype
    return {
        "type": "bool" if part.kind == "b" else f"{part.kind}{8 * part.itemsize}",
        "fields": array.itemsize // part.itemsize,
        "shape": array.shape,
        "bytes": array.tobytes().hex(),
        "plain": not isinstance(value, np.ndarray | np.generic),
    }


def case(function: str, answer: Callable[..., object], *arguments: object, **options: object) -> Case:
    """`answer` takes the arguments. Where it raises an error, kiln must too. `options` tell the C++ side the rest."""
    written: Case = {"function": function, "arguments": [encoded(x) for x in arguments], "options": options}
    try:
        with warnings.catch_warnings(action="ignore"):
            results = answer(*arguments)
    except (ValueError, IndexError, ZeroDivisionError):
        return written
    return written | {"results": [encoded(x) for x in (results if isinstance(results, tuple | list) else [results])]}


def write(cases: Iterable[Case]) -> None:
    for one in cases:
        print(json.dumps(one, separators=(",", ":")))
