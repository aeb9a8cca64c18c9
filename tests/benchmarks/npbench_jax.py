"""The programs of examples/npbench in JAX, in the same steps as tests/numpy/npbench_peers.py.

Loops are `fori_loop`s. Under `jit` a part's length cannot depend on the counter, so such a part is a whole row with
zeros in the other places.
"""

from typing import Any

import jax.numpy as jnp
from arguments import Array
from frameworks import Function
from jax.lax import dynamic_slice, fori_loop
from jax.nn import softmax as normalised

MID = slice(1, -1)


def before(k: Array, xs: Array) -> Array:
    """`xs[:k]`, filled up with zeros."""
    return jnp.where(jnp.arange(len(xs)) < k, xs, 0)


def downwards(first: int, last: int, step: Function, state: Any) -> Any:
    """A `fori_loop` whose counter falls, and takes both bounds."""
    return fori_loop(0, first - last + 1, lambda k, each: step(first - k, each), state)


def atax(a: Array, x: Array) -> Array:
    return (a @ x) @ a


def gemver(alpha: float, beta: float, a: Array, *vectors: Array) -> Any:
    u1, v1, u2, v2, w, x, y, z = vectors
    a += jnp.outer(u1, v1) + jnp.outer(u2, v2)
    x += beta * y @ a + z
    return a, w + alpha * a @ x, x


def covariance(count: float, data: Array) -> Array:
    """The whole row is computed, so its copy to the column changes nothing that came before."""
    m = data.shape[1]
    data -= data.mean(0)

    def step(i: Array, c: Array) -> Array:
        row = data[:, i] @ data / (count - 1)
        return c.at[i].set(row).at[:, i].set(row)

    return fori_loop(0, m, step, jnp.zeros((m, m)))


def compute(xs: Array, ys: Array, a: int, b: int, c: int) -> Array:
    return jnp.clip(xs, 2, 10) * a + ys * b + c


def go_fast(a: Array) -> Array:
    return a + fori_loop(0, len(a), lambda i, total: total + jnp.tanh(a[i, i]), 0.0)


def floyd_warshall(edges: Array) -> Array:
    return fori_loop(0, len(edges), lambda k, paths: jnp.minimum(paths, paths[:, k, None] + paths[k]), edges)


def cholesky(matrix: Array) -> Array:
    def row(i: Array, a: Array) -> Array:
        a = fori_loop(0, i, lambda j, a: a.at[i, j].set((a[i, j] - before(j, a[i]) @ a[j]) / a[j, j]), a)
        return a.at[i, i].set(jnp.sqrt(a[i, i] - before(i, a[i]) @ a[i]))

    return fori_loop(0, len(matrix), row, matrix)


def lu(matrix: Array) -> Array:
    def row(i: Array, a: Array) -> Array:
        a = fori_loop(0, i, lambda j, a: a.at[i, j].set((a[i, j] - before(j, a[i]) @ a[:, j]) / a[j, j]), a)
        return fori_loop(i, len(a), lambda j, a: a.at[i, j].set(a[i, j] - before(i, a[i]) @ a[:, j]), a)

    return fori_loop(0, len(matrix), row, matrix)


def trisolv(lower: Array, start: Array, b: Array) -> Array:
    return fori_loop(0, b.size, lambda i, x: x.at[i].set((b[i] - before(i, lower[i]) @ x) / lower[i, i]), start)


def durbin(r: Array) -> Array:
    def flipped(k: Array, xs: Array) -> Array:
        return before(k, jnp.roll(jnp.flip(xs), k))

    def step(k: Array, state: Any) -> Any:
        y, alpha, beta = state
        beta *= 1 - alpha * alpha
        alpha = -(r[k] + flipped(k, r) @ y) / beta
        return (y + alpha * flipped(k, y)).at[k].set(alpha), alpha, beta

    return fori_loop(0, r.size, step, (jnp.zeros_like(r), 0.0, 1.0))[0]


def back_and_forth(steps: int, grids: tuple[Array, Array], interior: Function) -> Any:
    def step(_: Array, state: Any) -> Any:
        a, b = state
        b = b.at[(MID,) * b.ndim].set(interior(a))
        return a.at[(MID,) * a.ndim].set(interior(b)), b

    return fori_loop(0, steps - 1, step, grids)


def jacobi_2d(steps: int, a: Array, b: Array) -> Any:
    return back_and_forth(
        steps, (a, b), lambda u: 0.2 * (u[MID, MID] + u[MID, :-2] + u[MID, 2:] + u[2:, MID] + u[:-2, MID])
    )


def heat_3d(steps: int, a: Array, b: Array) -> Any:
    def diffused(u: Array) -> Array:
        centre = u[MID, MID, MID]
        return (
            0.125 * (u[2:, MID, MID] - 2 * centre + u[:-2, MID, MID])
            + 0.125 * (u[MID, 2:, MID] - 2 * centre + u[MID, :-2, MID])
            + 0.125 * (u[MID, MID, 2:] - 2 * centre + u[MID, MID, :-2])
            + centre
        )

    return back_and_forth(steps, (a, b), diffused)


def seidel_2d(steps: int, n: int, grid: Array) -> Array:
    def row(i: Array, a: Array) -> Array:
        above, below = a[i - 1], a[i + 1]
        line = a[i].at[MID].add(above[:-2] + above[MID] + above[2:] + a[i, 2:] + below[:-2] + below[MID] + below[2:])
        return a.at[i].set(fori_loop(1, n - 1, lambda j, xs: xs.at[j].set((xs[j] + xs[j - 1]) / 9), line))

    return fori_loop(0, steps - 1, lambda _, a: fori_loop(1, n - 1, row, a), grid)


def fdtd_2d(steps: int, ex: Array, ey: Array, hz: Array, source: Array) -> Any:
    def step(t: Array, fields: Any) -> Any:
        ex, ey, hz = fields
        ey = ey.at[0].set(source[t]).at[1:].set(ey[1:] - 0.5 * (hz[1:] - hz[:-1]))
        ex = ex.at[:, 1:].set(ex[:, 1:] - 0.5 * (hz[:, 1:] - hz[:, :-1]))
        curl = ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1]
        return ex, ey, hz.at[:-1, :-1].set(hz[:-1, :-1] - 0.7 * curl)

    return fori_loop(0, steps, step, (ex, ey, hz))


def hdiff(field: Array, coefficients: Array) -> Array:
    laplacian = 4 * field[MID, MID] - (field[2:, MID] + field[:-2, MID] + field[MID, 2:] + field[MID, :-2])
    flux_x = jnp.diff(laplacian[:, MID], 1, 0)
    flux_x = jnp.where(flux_x * jnp.diff(field[MID, 2:-2], 1, 0) > 0, 0, flux_x)
    flux_y = jnp.diff(laplacian[MID], 1, 1)
    flux_y = jnp.where(flux_y * jnp.diff(field[2:-2, MID], 1, 1) > 0, 0, flux_y)
    return field[2:-2, 2:-2] - coefficients * (jnp.diff(flux_x, 1, 0) + jnp.diff(flux_y, 1, 1))


def adi(steps: int, n: int, start: Array) -> Array:
    rate = n * n / steps
    a, b, d = -rate, 1 + rate, -rate / 2

    def eliminate(line: Function, along: float, across: float, factors: Any) -> Any:
        def column(j: Array, state: Any) -> Any:
            (p, q), xs = state, line(j)
            pivot = along * p[MID, j - 1] + b
            known = -across * xs[:-2] + (1 + 2 * across) * xs[MID] - across * xs[2:] - along * q[MID, j - 1]
            return p.at[MID, j].set(-along / pivot), q.at[MID, j].set(known / pivot)

        return fori_loop(1, n - 1, column, factors)

    def step(_: Array, u: Array) -> Array:
        p, q = eliminate(lambda j: u[j], a, d, (jnp.zeros_like(u), jnp.ones_like(u)))
        v = downwards(n - 2, 1, lambda j, v: v.at[j, MID].set(p[MID, j] * v[j + 1, MID] + q[MID, j]), jnp.ones_like(u))
        p, q = eliminate(lambda j: v[:, j], d, a, (p, q))
        u = u.at[MID, 0].set(1).at[MID, -1].set(1)
        return downwards(n - 2, 1, lambda j, u: u.at[MID, j].set(p[MID, j] * u[MID, j + 1] + q[MID, j]), u)

    return fori_loop(0, steps, step, start)


def deriche(alpha: float, image: Array) -> Array:
    decay = jnp.exp(-alpha)
    a1 = (1 - decay) ** 2 / (1 + alpha * decay - jnp.exp(2 * alpha))
    a2, a3 = a1 * decay * (alpha - 1), a1 * decay * (alpha + 1)
    b1, b2 = 2**-alpha, -jnp.exp(-2 * alpha)
    a4 = a1 * b2

    def down_the_columns(xs: Array) -> Array:
        def forwards(i: Array, ys: Array) -> Array:
            return ys.at[i].set(a1 * xs[i] + a2 * xs[i - 1] + b1 * ys[i - 1] + b2 * ys[i - 2])

        def backwards(i: Array, ys: Array) -> Array:
            return ys.at[i].set(a3 * xs[i + 1] + a4 * xs[i + 2] + b1 * ys[i + 1] + b2 * ys[i + 2])

        ahead = jnp.zeros_like(xs).at[0].set(a1 * xs[0]).at[1].set(a1 * xs[1] + (a2 + b1 * a1) * xs[0])
        back = jnp.zeros_like(xs).at[-2].set(a3 * xs[-1])
        return fori_loop(2, len(xs), forwards, ahead) + downwards(len(xs) - 3, 0, backwards, back)

    return down_the_columns(down_the_columns(image.T).T)


def vadv(tendency: Array, stage: Array, wind: Array, position: Array, forcing: Array, rate: float) -> Array:
    top = tendency.shape[2] - 1

    def flow(k: Array) -> Array:
        return 0.125 * (wind[1:, :, k] + wind[:-1, :, k])

    def source(k: Array) -> Array:
        return rate * position[:, :, k] + forcing[:, :, k] + tendency[:, :, k]

    def rise(k: Array) -> Array:
        return stage[:, :, k + 1] - stage[:, :, k]

    def eliminate(k: Array, state: Any) -> Any:
        (c, d), below, above = state, flow(k + 1), flow(k + 2)
        pivot = rate + below - above + c[:, :, k] * below
        known = source(k + 1) - below * (rise(k) - d[:, :, k]) - above * rise(k + 1)
        return c.at[:, :, k + 1].set(above / pivot), d.at[:, :, k + 1].set(known / pivot)

    c = jnp.zeros_like(tendency).at[:, :, 0].set(flow(1) / (rate - flow(1)))
    d = jnp.zeros_like(tendency).at[:, :, 0].set((source(0) - flow(1) * rise(0)) / (rate - flow(1)))
    c, d = fori_loop(0, top - 1, eliminate, (c, d))
    known = source(top) - flow(top) * (rise(top - 1) - d[:, :, top - 1])
    d = d.at[:, :, top].set(known / (rate + flow(top) + c[:, :, top - 1] * flow(top)))
    d = downwards(top - 1, 0, lambda k, d: d.at[:, :, k].set(d[:, :, k] - c[:, :, k] * d[:, :, k + 1]), d)
    return rate * (d - position)


def softmax(x: Array) -> Array:
    return normalised(x)


def mlp(x: Array, w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, b3: Array) -> Array:
    x = jnp.maximum(x @ w1 + b1, 0)
    x = jnp.maximum(x @ w2 + b2, 0)
    return normalised(x @ w3 + b3)


def conv2d(images: Array, weights: Array, bias: Array) -> Array:
    k, (batch, height, width, channels) = len(weights), images.shape
    rows, columns = height - k + 1, width - k + 1

    def row(i: Array, out: Array) -> Array:
        def column(j: Array, out: Array) -> Array:
            window = dynamic_slice(images, (0, i, j, 0), (batch, k, k, channels))
            return out.at[:, i, j].set(jnp.sum(window[..., None] * weights, (1, 2, 3)))

        return fori_loop(0, columns, column, out)

    return fori_loop(0, rows, row, jnp.zeros((batch, rows, columns, bias.size), jnp.float32)) + bias


def mandelbrot1(
    left: float, right: float, bottom: float, top: float, columns: int, rows: int, steps: int, horizon: float
) -> Any:
    c = jnp.linspace(left, right, columns) + jnp.linspace(bottom, top, rows)[:, None] * 1j

    def step(i: Array, state: Any) -> Any:
        z, stay = state
        inside = abs(z) < horizon
        return jnp.where(inside, z * z + c, z), jnp.where(inside, i, stay)

    z, stay = fori_loop(0, steps, step, (jnp.zeros_like(c), jnp.zeros_like(c, jnp.int64)))
    return z, jnp.where(stay == steps - 1, 0, stay)


def nbody(masses: Array, x: Array, v: Array, steps: int, dt: float, g: float, softening: float) -> Array:
    def offsets(x: Array) -> list[Array]:
        return [x[:, axis] - x[:, axis, None] for axis in range(3)]

    def accelerations(x: Array) -> Array:
        squared = sum(d**2 for d in offsets(x)) + softening**2
        pull = jnp.where(squared > 0, squared**-1.5, 0)
        return g * jnp.stack([d * pull @ masses for d in offsets(x)], 1)

    def energies(x: Array, v: Array) -> Array:
        distances = jnp.sqrt(sum(d**2 for d in offsets(x)))
        pairs = jnp.where(distances > 0, jnp.outer(masses, masses) / distances, 0)
        return jnp.stack((0.5 * jnp.sum(masses[:, None] * v**2), -g * jnp.sum(jnp.triu(pairs, 1))))

    def step(i: Array, state: Any) -> Any:
        history, x, v, a = state
        v += a * dt / 2
        x += v * dt
        a = accelerations(x)
        v += a * dt / 2
        return history.at[i + 1].set(energies(x, v)), x, v, a

    v -= jnp.mean(masses[:, None] * v, 0) / jnp.mean(masses)
    return fori_loop(0, steps, step, (jnp.zeros((steps + 1, 2)).at[0].set(energies(x, v)), x, v, accelerations(x)))[0]


def cavity_flow(
    steps: int, sweeps: int, u: Array, v: Array, p: Array, dt: float, dx: float, dy: float, rho: float, nu: float
) -> Any:
    def by_x(f: Array) -> Array:
        return (f[MID, 2:] - f[MID, :-2]) / (2 * dx)

    def by_y(f: Array) -> Array:
        return (f[2:, MID] - f[:-2, MID]) / (2 * dy)

    def step(_: Array, state: Any) -> Any:
        u, v, p = state
        b = rho * ((by_x(u) + by_y(v)) / dt - by_x(u) ** 2 - 2 * by_y(u) * by_x(v) - by_y(v) ** 2)

        def sweep(_: Array, p: Array) -> Array:
            around = (p[MID, 2:] + p[MID, :-2]) * dy**2 + (p[2:, MID] + p[:-2, MID]) * dx**2
            p = p.at[MID, MID].set((around - dx**2 * dy**2 * b) / (2 * (dx**2 + dy**2)))
            p = p.at[:, -1].set(p[:, -2])
            p = p.at[0].set(p[1])
            return p.at[:, 0].set(p[:, 1]).at[-1].set(0)

        def advanced(f: Array, push: Array, lid: float) -> Array:
            centre = f[MID, MID]
            carried = u[MID, MID] * (centre - f[MID, :-2]) / dx + v[MID, MID] * (centre - f[:-2, MID]) / dy
            spread = (f[MID, 2:] - 2 * centre + f[MID, :-2]) / dx**2 + (f[2:, MID] - 2 * centre + f[:-2, MID]) / dy**2
            f = f.at[MID, MID].set(centre + dt * (nu * spread - carried - push / rho))
            return f.at[0].set(0).at[:, 0].set(0).at[:, -1].set(0).at[-1].set(lid)

        p = fori_loop(0, sweeps, sweep, p)
        return advanced(u, by_x(p), 1), advanced(v, by_y(p), 0), p

    return fori_loop(0, steps, step, (u, v, p))
