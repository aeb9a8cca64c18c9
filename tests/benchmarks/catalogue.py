"""The cases of the families and of NPBench: which program is measured on which arguments.

kiln's versions of the programs are in programs/. The peers' are in family_peers.py, derivatives_jax.py,
npbench_jax.py and tests/numpy/npbench_peers.py.
"""

import itertools
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace

from figures import Json


@dataclass(frozen=True)
class Argument:
    """An array, or without a shape the number `low`.

    The element at the flat position i is `low + width * r + slope * i`, where r is a hash of i that lies between 0 and
    1. A matrix has `diagonal` added to its diagonal. So each contender can make the same array on its own device.
    """

    type: str
    shape: tuple[int, ...]
    low: float
    width: float = 0
    slope: float = 0
    diagonal: float = 0


@dataclass(frozen=True)
class Case:
    family: str
    program: str
    detail: str
    arguments: list[Argument]
    plain: dict[str, int] = field(default_factory=dict)
    """The numbers that are written into the program: `axis` and `k`."""
    in_place: bool = False
    """Whether every contender writes the one result over the first argument."""
    updated: tuple[int, ...] = ()
    """The arguments that NumPy's version changes. If it returns nothing, they are its results."""
    outliers: float = 0
    """The share of numbers that may differ by more than the tolerance, where the program magnifies rounding."""
    is_default: bool = True

    @property
    def name(self) -> str:
        return f"{self.family}/{self.program}/{self.detail}"

    def request(self) -> Json:
        """What the servers are sent. A float may be off by the tolerance times the largest of its result."""
        is_single = any(argument.type == "float32" for argument in self.arguments)
        arguments = [asdict(each) | {"seed": 0x9E3779B9 * k % 2**31} for k, each in enumerate(self.arguments, 1)]
        return asdict(self) | {"arguments": arguments, "tolerance": 1e-3 if is_single else 1e-7}


@dataclass(frozen=True)
class Scale:
    """Turns the sizes that stand in the cases' names into those that are run."""

    on_gpu: bool
    shrink: int

    def count(self, number: int) -> int:
        """A number of elements or of steps."""
        return max(number >> 2 * self.shrink, min(number, 7))

    def side(self, number: int) -> int:
        return max(number >> self.shrink, min(number, 7))

    def batch(self, number: int) -> int:
        """A number of rows or queries, which is in no name. A GPU gets more, and an odd number divides nothing."""
        return self.count(number * 16 if self.on_gpu else number) | 1


def singles(*shape: int, low: float = -1, width: float = 2) -> Argument:
    return Argument("float32", shape, low, width)


def doubles(*shape: int, low: float = 0, width: float = 1) -> Argument:
    return Argument("float64", shape, low, width)


def below(limit: int, *shape: int, type_name: str = "int32") -> Argument:
    return Argument(type_name, shape, 0, limit)


def number(x: float) -> Argument:
    return Argument("int64" if isinstance(x, int) else "float64", (), x)


def label(*sizes: int) -> str:
    return "x".join(map(str, sizes))


def along(scale: Scale) -> Iterator[Case]:
    """By default each program, axis and length has only one of the element types, and the types take turns."""
    programs = ("sum", "max", "argmax", "cumsum", "softmax", "transpose", "sort", "top_k")
    lengths = (2, 5, 30, 250, 5000, 10**6)
    for (first, program), axis, (second, named) in itertools.product(enumerate(programs), (0, 1), enumerate(lengths)):
        length = min(named, scale.count(2**22))
        shape = (length, scale.batch(2**22) // length | 1)[:: 1 if axis == 0 else -1]
        plain = {"axis": axis} | ({"k": min(max(1, length // 3), 100)} if program == "top_k" else {})
        types = ("float32", "float64") if program == "softmax" else ("int8", "float32", "float64")
        for type_name in types:
            xs = Argument(type_name, shape, *((-127, 254) if type_name == "int8" else (-1, 2)))
            is_default = type_name == types[(first + axis + second) % len(types)]
            yield Case("along", program, f"axis{axis}/{named}/{type_name}", [xs], plain, is_default=is_default)
    yield Case("along", "top_by_sort", "100", [singles(scale.batch(2**22))], {"k": min(100, scale.count(2**22))})


def products(scale: Scale) -> Iterator[Case]:
    """Those that no library has. On a GPU the peers' temporaries leave room for 16 times the rows."""
    for m, k, n in ((400, 400, 400), (1500, 17, 1499), (32, 20001, 47)):
        a, b = singles(scale.batch(m), scale.side(k)), singles(scale.side(k), scale.side(n))
        yield Case("products", "min_plus", label(k, n), [a, b])
    for m, n, dimensions in ((2000, 2003, 3), (800, 799, 64), (20000, 100, 16)):
        a, b = singles(scale.batch(m), dimensions), singles(scale.side(n), dimensions)
        yield Case("products", "distances", label(n, dimensions), [a, b])
    for program in ("convolution", "convolution_by_element"):
        for batch, side, k, given, made in ((8, 64, 5, 3, 16), (8, 30, 3, 64, 64), (1, 255, 3, 8, 8)):
            images = singles(scale.batch(batch), scale.side(side), scale.side(side), scale.side(given))
            weights = singles(k, k, scale.side(given), scale.side(made))
            yield Case("products", program, label(side, k, given, made), [images, weights], {"k": k})


def matmul(scale: Scale) -> Iterator[Case]:
    def case(program: str, detail: str, *shapes: tuple[int, ...], batch: tuple[int, ...] = ()) -> Case:
        return Case("matmul", program, detail, [singles(*batch, *map(scale.side, shape)) for shape in shapes])

    for n in (8, 30, 128, 500, 1024, 4096):
        yield case("matmul", f"{n}/float32", (n, n), (n, n))
    for n in (100, 1000):
        yield Case("matmul", "matmul", f"{n}/float64", [doubles(scale.side(n), scale.side(n))] * 2)
    for count, n in ((20000, 8), (5000, 12), (200, 64), (8, 256)):
        yield case("matmul", f"batch/{n}", (n, n), (n, n), batch=(scale.batch(count),))
    for n in (64, 4096):
        yield case("matmul", f"matrix_vector/{n}", (n, n), (n,))
        yield case("matmul", f"vector_matrix/{n}", (n,), (n, n))
    for program, n in itertools.product(("left_transposed", "right_transposed"), (50, 700)):
        yield case(program, str(n), (n, n), (n, n))
    for count, n, depth in ((2000, 16, 8), (32, 128, 64)):
        yield case("einsum", label(n, depth), (n, depth), (n, depth), batch=(scale.batch(count),))
    for m, k, n in ((8, 1024, 1024), (4096, 64, 64), (512, 512, 512)):
        yield case("layer", label(m, k, n), (m, k), (k, n), (n,))


def networks(scale: Scale) -> Iterator[Case]:
    for heads, length, depth in ((32, 128, 64), (4, 1024, 32)):
        each = singles(scale.batch(heads), scale.side(length), scale.side(depth))
        yield Case("networks", "attention", label(length, depth), [each] * 3)
    for batch, *widths in ((128, 784, 256, 10), (4096, 32, 64, 4)):
        rows, (given, hidden, made) = scale.batch(batch), map(scale.side, widths)
        weights = [singles(*shape, low=-0.125, width=0.25) for shape in ((given, hidden), (hidden,), (hidden, made))]
        arguments = [singles(rows, given), singles(rows, made), *weights, singles(made)]
        yield Case("networks", "training_step", label(*widths), arguments)


def indexing(scale: Scale) -> Iterator[Case]:
    queries, steps = scale.batch(2**19), scale.count(64)
    for size, entries in (("1KiB", 2**8), ("256KiB", 2**16), ("32MiB", 2**23), ("1GiB", 2**28)):
        n = min(entries, scale.count(2**28))
        table, rising = singles(n), Argument("int32", (n,), 0, width=4, slope=4)
        each_step = (steps, queries // 16 | 1)
        yield Case("indexing", "gather", size, [table, below(n, queries)])
        yield Case("indexing", "scatter", size, [table, below(n, queries), singles(queries)], in_place=True)
        yield Case("indexing", "searchsorted", size, [rising, below(4 * n, queries)])
        yield Case("indexing", "bisect", size, [rising, below(4 * n, queries)])
        yield Case("indexing", "gather_in_loop", size, [below(n, n), below(n, each_step[1]), number(steps)])
        yield Case(
            "indexing", "scatter_in_loop", size, [table, below(n, *each_step), singles(*each_step)], in_place=True
        )


def loops(scale: Scale) -> Iterator[Case]:
    steps = scale.count(1000)
    for elements in (10**3, 3 * 10**4, 10**6):
        x, side = singles(scale.count(elements), low=0, width=1), scale.side(round(elements**0.5))
        for program, arguments in {
            "growth": [x, number(steps)],
            "diffusion": [x, number(steps)],
            "jacobi": [replace(x, shape=(side, side)), number(steps)],
            "power_iteration": [x, x, number(steps)],
            # Each step takes off a hundredth, until all are below 4e-5.
            "until_small": [replace(x, width=4e-5 / 0.99**steps)],
            "recurrence": [x, singles(steps)],
        }.items():
            yield Case("loops", program, str(elements), arguments)


def derivatives(scale: Scale) -> Iterator[Case]:
    """Each program is a gradient, or for `kmeans` a step of Newton's method. The first six are GradBench's."""

    def case(program: str, sizes: tuple[int, ...], *arguments: Argument) -> Case:
        return Case("derivatives", program, label(*sizes), list(arguments))

    def centred(*shape: int, width: float = 2) -> Argument:
        return doubles(*shape, low=-width / 2, width=width)

    yield case("llsq", (16392, 128), centred(scale.side(128)), number(scale.batch(16392)))
    yield case("lse", (1280000,), centred(scale.batch(1280000)))
    n, k, d = scale.batch(1000), scale.side(25), scale.side(20)
    components = centred(k), centred(k, d), centred(k, d), centred(k, d * (d - 1) // 2)
    yield case("gmm", (1000, 25, 20), *components, centred(n, d))
    yield case("ode", (10000, 100), doubles(scale.batch(10000), low=0.5), number(scale.count(100)))
    weights = centred(2, 8, 14), centred(3, 14), centred(2, 2, 14)
    yield case("lstm", (2, 1024), *weights, doubles(scale.count(1024), 14))
    d = scale.side(16)
    yield case("kmeans", (10000, 100, 16), doubles(scale.side(100), d), doubles(scale.batch(10000), d))
    rows, (given, hidden, made) = scale.batch(256), map(scale.side, (784, 256, 10))
    layers = [
        singles(*shape, low=-0.125, width=0.25) for shape in ((given, hidden), (hidden,), (hidden, made), (made,))
    ]
    yield case("network", (256, 784, 256, 10), *layers, singles(rows, given), singles(rows, made, low=0, width=0.2))
    plate = singles(*[scale.side(2048 if scale.on_gpu else 512)] * 2)
    yield case("heat", (200,), plate, plate, number(scale.count(200)))


def npbench_preset(preset: str, scale: Scale) -> Iterator[Case]:
    def size(small: int, medium: int) -> int:
        return scale.side(small if preset == "S" else medium)

    def case(program: str, *given: Argument | float, updated: tuple[int, ...] = (), outliers: float = 0) -> Case:
        arguments = [each if isinstance(each, Argument) else number(each) for each in given]
        return Case("npbench", program, preset, arguments, updated=updated, outliers=outliers)

    def dominant(n: int) -> Argument:
        """A matrix that can be factored without pivoting."""
        return replace(doubles(n, n), diagonal=n)

    n = size(100, 200)
    yield case("adi", size(5, 20), n, doubles(n, n), updated=(2,))
    n = size(5000, 12500)
    yield case("atax", doubles(size(4000, 10000), n), doubles(n))
    n = size(61, 121)
    still, dx = doubles(n, n, width=0), 2 / (n - 1)
    constants = 0.1 / (n - 1) ** 2, dx, dx, 1.0, 0.1
    yield case("cavity_flow", size(25, 50), size(5, 10), still, still, still, *constants, updated=(2, 3, 4))
    yield case("cholesky", dominant(size(100, 300)), updated=(0,))
    n = size(2000, 5000)
    yield case("compute", *[below(1000, n, n, type_name="int64")] * 2, 4, 3, 9)
    n, k, made = size(32, 64), size(2, 5), size(16, 8)
    yield case("conv2d", singles(8, n, n, 3), singles(k, k, 3, made), singles(made))
    n = size(600, 1800)
    yield case("covariance", float(n), doubles(n, size(500, 1400)), updated=(1,))
    yield case("deriche", 0.25, doubles(size(400, 1500), size(200, 1000)))
    n = size(1000, 6000)
    yield case("durbin", doubles(n, width=0.5 / n))
    steps, grid = size(20, 60), doubles(size(200, 400), size(220, 450))
    yield case("fdtd_2d", steps, grid, grid, grid, doubles(steps), updated=(1, 2, 3))
    n = size(200, 400)
    yield case("floyd_warshall", replace(below(999, n, n), low=1), updated=(0,))
    n = size(1000, 3000)
    yield case("gemver", 1.5, 1.2, doubles(n, n), *[doubles(n)] * 8, updated=(2, 7, 8))
    n = size(2000, 6000)
    yield case("go_fast", doubles(n, n))
    n, k = size(64, 128), size(60, 160)
    yield case("hdiff", doubles(n + 4, n + 4, k), doubles(n, n, k))
    n = size(25, 40)
    yield case("heat_3d", size(25, 50), doubles(n, n, n), doubles(n, n, n), updated=(1, 2))
    n = size(150, 350)
    yield case("jacobi_2d", size(50, 80), doubles(n, n), doubles(n, n), updated=(1, 2))
    yield case("lu", dominant(size(60, 220)), updated=(0,))
    n = size(125, 250)
    yield case("mandelbrot1", -1.75, 0.25, -1.0, 1.0, n, n, size(60, 150), 2.0, outliers=0.01)
    widths = 3, size(30000, 30000), size(2000, 10000), size(2000, 10000)
    layers = [(singles(m, n, low=-(m**-0.5), width=2 * m**-0.5), singles(n)) for m, n in itertools.pairwise(widths)]
    yield case("mlp", singles(8, 3), *itertools.chain(*layers))
    n, dt = size(25, 50), 0.05 if preset == "S" else 0.02
    # Light bodies that fly apart. Close encounters would magnify rounding until no two contenders agreed.
    bodies = doubles(n, low=0.1 / n, width=0), doubles(n, 3), doubles(n, 3)
    yield case("nbody", *bodies, size(40, 250), dt, 1.0, 0.1, updated=(1, 2))
    n = size(50, 100)
    yield case("seidel_2d", size(8, 15), n, doubles(n, n), updated=(2,))
    n = size(128, 256)
    yield case("softmax", singles(size(16, 32), size(16, 8), n, n))
    n = size(2000, 5000)
    yield case("trisolv", dominant(n), doubles(n), doubles(n), updated=(1,))
    n, k = size(60, 112), size(40, 80)
    air = doubles(n, n, k)
    yield case("vadv", air, air, doubles(n + 1, n, k), air, air, 0.15)


def npbench(scale: Scale) -> Iterator[Case]:
    """At the sizes of the suite's presets S and M, on a GPU too."""
    return itertools.chain(npbench_preset("S", scale), npbench_preset("M", scale))


def all_cases(scale: Scale) -> list[Case]:
    every_family = (along, products, matmul, networks, indexing, loops, derivatives, npbench)
    return [case for family in every_family for case in family(scale)]
