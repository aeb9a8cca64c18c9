"""Random expressions `xs(entries...)` and `xs.at(entries...) = v`, with NumPy's answers.

kiln differs from NumPy in three ways, which `places` spells out: a position never wraps round, `end - k` stops at 0,
and the axes of an array of positions stay where it stands.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from cases import Array, Case, Shape, case, data, rng, write

COUNT = 1500
UPDATES = {"+=": np.add, "-=": np.subtract, "*=": np.multiply, "/=": np.divide}


def between(low: int, high: int) -> int:
    return int(rng.integers(low, high + 1))


@dataclass
class Expression:
    """The same entries for kiln, which refer to `arguments` by their places, and for NumPy."""

    arguments: list[object]
    entries: list[dict[str, object]] = field(default_factory=list)
    basic: list[int | slice | None] = field(default_factory=list)  # With whole axes in place of the array
    array: Array | None = None
    axes_before_array: int = 0
    negative: bool = False

    def bound(self, origin: str, offset: int) -> dict[str, object]:
        self.arguments.append([offset, np.int64(offset), np.int8(offset)][between(0, 2)])
        return {"from": origin, "offset": len(self.arguments) - 1}

    def add_position(self, extent: int) -> None:
        position = between(0, extent - 1) if extent and rng.random() < 0.97 else int(rng.choice([-1, extent]))
        first = self.bound("start", position) if rng.random() < 0.6 else self.bound("end", extent - position)
        self.entries.append({"kind": "position", "first": first})
        self.basic.append(position)
        self.negative |= position < 0

    def add_range(self, extent: int) -> None:
        def end(is_stop: bool) -> tuple[dict[str, object], int | None]:
            origin = rng.choice(["start", "end", "omitted"], p=[0.6, 0.2, 0.2])
            if origin == "omitted":
                return {"from": origin}, None if is_stop else extent
            offset = between(0 if origin == "end" else -extent - 2, extent + 2)
            return self.bound(origin, offset), max(extent - offset, 0) if origin == "end" else offset

        step = int(rng.choice([1, 1, 1, 2, 3, -1, -1, -2, -4]))
        # Most pairs of random bounds hold nothing, so those are given a few more tries.
        for _ in range(3):
            (first, start), (last, stop) = end(False), end(True)
            if range(extent)[start:stop:step]:
                break
        self.entries.append({"kind": "range", "first": first, "stop": last, "step": step})
        self.basic.append(slice(start, stop, step))

    def add_array(self, array: Array, axes: int) -> None:
        self.arguments.append(array)
        self.entries.append({"kind": "array", "first": {"from": "start", "offset": len(self.arguments) - 1}})
        self.array = array
        self.axes_before_array = sum(not isinstance(entry, int) for entry in self.basic)
        self.basic += [slice(None)] * axes

    def add_word(self, kind: str) -> None:
        self.entries.append({"kind": kind})
        self.basic.append(slice(None) if kind == "all" else None)

    def places(self, shape: Shape) -> Array:
        """The row-major position of each element of the part."""
        if self.negative:
            raise IndexError
        part = np.arange(np.prod(shape)).reshape(shape)[tuple(self.basic)]
        return np.asarray(part if self.array is None else part[(slice(None),) * self.axes_before_array + (self.array,)])


def random_expression(xs: Array, repeats: bool) -> Expression:
    expression = Expression([xs])
    axis = 0
    while axis < xs.ndim and (not expression.entries or rng.random() < 0.85):
        extent = xs.shape[axis]
        kind = rng.choice(
            ["position", "range", "all", "new_axis", "positions", "mask"], p=[0.2, 0.4, 0.1, 0.1, 0.12, 0.08]
        )
        if kind == "position" and xs.size:
            expression.add_position(extent)
        elif kind == "range":
            expression.add_range(extent)
        elif kind == "positions" and expression.array is None and extent:
            shape = [(0,), (4,), (2, 3)][between(0, 2)]
            chosen = rng.integers(0, extent, shape) if repeats else rng.permutation(extent)[: between(1, extent)]
            expression.add_array(chosen.astype(rng.choice(["i8", "u2"])), 1)
        elif kind == "mask" and expression.array is None:
            covered = between(1, xs.ndim - axis)
            expression.add_array(data(xs.shape[axis : axis + covered], "?"), covered)
            axis += covered - 1
        elif kind == "new_axis" and expression.basic.count(None) < 2:
            expression.add_word(kind)
            continue
        else:
            expression.add_word("all")
        axis += 1
    return expression


def random_case() -> Case | None:
    operation = str(rng.choice(["subscript", "=", *UPDATES], p=[0.4, 0.25, 0.15, 0.1, 0.05, 0.05]))
    shape = tuple(int(rng.choice([0, 1, 3, 5, 8], p=[0.04, 0.1, 0.3, 0.3, 0.26])) for _ in range(between(1, 3)))
    xs = data(shape, "f8" if operation == "/=" else rng.choice(["i4", "f4", "c16"]))
    # Which of several values for one place is kept is not specified.
    expression = random_expression(xs, repeats=operation != "=")
    try:
        part = expression.places(shape).shape
    except IndexError:
        # A bad position is sure to be a fault only if the part has elements.
        if expression.array is not None or any(entry["kind"] == "range" for entry in expression.entries):
            return None
        part = ()
    # The sample that is compiled has one case of each name, so each operation gets several names.
    name = f"subscript/{between(1, 12)}" if operation == "subscript" else f"update/{operation} {between(1, 3)}"
    if operation == "subscript":
        return case(
            name, lambda xs, *_: xs.ravel()[expression.places(shape)], *expression.arguments, entries=expression.entries
        )

    def updated(xs: Array, *rest: Array) -> Array:
        flat = xs.flatten()
        if operation == "=":
            flat[expression.places(shape)] = rest[-1]
        else:
            UPDATES[operation].at(flat, expression.places(shape), rest[-1])
        return flat.reshape(shape)

    value = data(part[between(0, len(part)) :], xs.dtype.str)
    value = np.where(value == 0, value.dtype.type(2), value)
    return case(name, updated, *expression.arguments, value, entries=expression.entries, operation=operation)


def index_cases() -> Iterator[Case]:
    return filter(None, (random_case() for _ in range(COUNT)))


if __name__ == "__main__":
    write(index_cases())
