"""The programs of examples/npbench in NumPy, step for step.

As is NumPy's custom, a function that gives nothing has updated its arguments.
"""

from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]


def atax(a: Array, x: Array) -> Array:
    return (a @ x) @ a


def gemver(
    alpha: float,
    beta: float,
    a: Array,
    u1: Array,
    v1: Array,
    u2: Array,
    v2: Array,
    w: Array,
    x: Array,
    y: Array,
    z: Array,
) -> None:
    a += np.outer(u1, v1) + np.outer(u2, v2)
    x += beta * y @ a + z
    w += alpha * a @ x


def covariance(count: float, data: Array) -> Array:
    m = data.shape[1]
    data -= data.mean(0)
    c = np.zeros((m, m))
    for i in range(m):
        c[i, i:] = c[i:, i] = data[:, i] @ data[:, i:] / (count - 1)
    return c


def compute(xs: Array, ys: Array, a: int, b: int, c: int) -> Array:
    return np.clip(xs, 2, 10) * a + ys * b + c


def go_fast(a: Array) -> Array:
    total = 0.0
    for i in range(len(a)):
        total += np.tanh(a[i, i])
    return a + total


def floyd_warshall(paths: Array) -> None:
    for k in range(len(paths)):
        paths[:] = np.minimum(paths, paths[:, k, None] + paths[k])


def cholesky(a: Array) -> None:
    for i in range(len(a)):
        for j in range(i):
            a[i, j] = (a[i, j] - a[i, :j] @ a[j, :j]) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - a[i, :i] @ a[i, :i])


def lu(a: Array) -> None:
    n = len(a)
    for i in range(n):
        for j in range(i):
            a[i, j] = (a[i, j] - a[i, :j] @ a[:j, j]) / a[j, j]
        for j in range(i, n):
            a[i, j] -= a[i, :i] @ a[:i, j]


def trisolv(lower: Array, x: Array, b: Array) -> None:
    for i in range(b.size):
        x[i] = (b[i] - lower[i, :i] @ x[:i]) / lower[i, i]


def durbin(r: Array) -> Array:
    y, alpha, beta = np.zeros_like(r), 0.0, 1.0
    for k in range(r.size):
        beta *= 1 - alpha * alpha
        alpha = -(r[k] + np.flip(r[:k]) @ y[:k]) / beta
        y[:k] += alpha * np.flip(y[:k])
        y[k] = alpha
    return y


def jacobi_2d(steps: int, a: Array, b: Array) -> None:
    for _ in range(steps - 1):
        b[1:-1, 1:-1] = 0.2 * (a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[2:, 1:-1] + a[:-2, 1:-1])
        a[1:-1, 1:-1] = 0.2 * (b[1:-1, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:] + b[2:, 1:-1] + b[:-2, 1:-1])


def heat_3d(steps: int, a: Array, b: Array) -> None:
    def diffused(u: Array) -> Array:
        centre = u[1:-1, 1:-1, 1:-1]
        return (
            0.125 * (u[2:, 1:-1, 1:-1] - 2 * centre + u[:-2, 1:-1, 1:-1])
            + 0.125 * (u[1:-1, 2:, 1:-1] - 2 * centre + u[1:-1, :-2, 1:-1])
            + 0.125 * (u[1:-1, 1:-1, 2:] - 2 * centre + u[1:-1, 1:-1, :-2])
            + centre
        )

    for _ in range(steps - 1):
        b[1:-1, 1:-1, 1:-1] = diffused(a)
        a[1:-1, 1:-1, 1:-1] = diffused(b)


def seidel_2d(steps: int, n: int, a: Array) -> None:
    for _ in range(steps - 1):
        for i in range(1, n - 1):
            a[i, 1:-1] += (
                a[i - 1, :-2] + a[i - 1, 1:-1] + a[i - 1, 2:] + a[i, 2:] + a[i + 1, :-2] + a[i + 1, 1:-1] + a[i + 1, 2:]
            )
            for j in range(1, n - 1):
                a[i, j] = (a[i, j] + a[i, j - 1]) / 9


def fdtd_2d(steps: int, ex: Array, ey: Array, hz: Array, source: Array) -> None:
    for t in range(steps):
        ey[0] = source[t]
        ey[1:] -= 0.5 * (hz[1:] - hz[:-1])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])


def hdiff(field: Array, coefficients: Array) -> Array:
    laplacian = 4 * field[1:-1, 1:-1] - (field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2])
    flux_x = np.diff(laplacian[:, 1:-1], 1, 0)
    flux_x = np.where(flux_x * np.diff(field[1:-1, 2:-2], 1, 0) > 0, 0, flux_x)
    flux_y = np.diff(laplacian[1:-1], 1, 1)
    flux_y = np.where(flux_y * np.diff(field[2:-2, 1:-1], 1, 1) > 0, 0, flux_y)
    return field[2:-2, 2:-2] - coefficients * (np.diff(flux_x, 1, 0) + np.diff(flux_y, 1, 1))


def adi(steps: int, n: int, u: Array) -> None:
    rate = n * n / steps
    a, b, d = -rate, 1 + rate, -rate / 2
    for _ in range(steps):
        v, p, q = np.ones_like(u), np.zeros_like(u), np.ones_like(u)
        for j in range(1, n - 1):
            pivot = a * p[1:-1, j - 1] + b
            p[1:-1, j] = -a / pivot
            q[1:-1, j] = (-d * u[j, :-2] + (1 + 2 * d) * u[j, 1:-1] - d * u[j, 2:] - a * q[1:-1, j - 1]) / pivot
        for j in range(n - 2, 0, -1):
            v[j, 1:-1] = p[1:-1, j] * v[j + 1, 1:-1] + q[1:-1, j]
        for j in range(1, n - 1):
            pivot = d * p[1:-1, j - 1] + b
            p[1:-1, j] = -d / pivot
            q[1:-1, j] = (-a * v[:-2, j] + (1 + 2 * a) * v[1:-1, j] - a * v[2:, j] - d * q[1:-1, j - 1]) / pivot
        u[1:-1, 0] = u[1:-1, -1] = 1
        for j in range(n - 2, 0, -1):
            u[1:-1, j] = p[1:-1, j] * u[1:-1, j + 1] + q[1:-1, j]


def deriche(alpha: float, image: Array) -> Array:
    rows, columns = image.shape
    decay = np.exp(-alpha)
    a1 = (1 - decay) ** 2 / (1 + alpha * decay - np.exp(2 * alpha))
    a2, a3 = a1 * decay * (alpha - 1), a1 * decay * (alpha + 1)
    b1, b2 = 2**-alpha, -np.exp(-2 * alpha)
    a4 = a1 * b2

    ahead, back = np.zeros_like(image), np.zeros_like(image)
    ahead[:, 0] = a1 * image[:, 0]
    ahead[:, 1] = a1 * image[:, 1] + a2 * image[:, 0] + b1 * ahead[:, 0]
    for j in range(2, columns):
        ahead[:, j] = a1 * image[:, j] + a2 * image[:, j - 1] + b1 * ahead[:, j - 1] + b2 * ahead[:, j - 2]
    back[:, -2] = a3 * image[:, -1]
    for j in range(columns - 3, -1, -1):
        back[:, j] = a3 * image[:, j + 1] + a4 * image[:, j + 2] + b1 * back[:, j + 1] + b2 * back[:, j + 2]
    image = ahead + back

    ahead[0] = a1 * image[0]
    ahead[1] = a1 * image[1] + a2 * image[0] + b1 * ahead[0]
    for i in range(2, rows):
        ahead[i] = a1 * image[i] + a2 * image[i - 1] + b1 * ahead[i - 1] + b2 * ahead[i - 2]
    back[-1] = 0
    back[-2] = a3 * image[-1]
    for i in range(rows - 3, -1, -1):
        back[i] = a3 * image[i + 1] + a4 * image[i + 2] + b1 * back[i + 1] + b2 * back[i + 2]
    return ahead + back


def vadv(tendency: Array, stage: Array, wind: Array, position: Array, forcing: Array, rate: float) -> Array:
    top = tendency.shape[2] - 1

    def flow(k: int) -> Array:
        return 0.125 * (wind[1:, :, k] + wind[:-1, :, k])

    def source(k: int) -> Array:
        return rate * position[:, :, k] + forcing[:, :, k] + tendency[:, :, k]

    def rise(k: int) -> Array:
        return stage[:, :, k + 1] - stage[:, :, k]

    c, d = np.zeros_like(tendency), np.zeros_like(tendency)
    c[:, :, 0] = flow(1) / (rate - flow(1))
    d[:, :, 0] = (source(0) - flow(1) * rise(0)) / (rate - flow(1))
    for k in range(top - 1):
        below, above = flow(k + 1), flow(k + 2)
        pivot = rate + below - above + c[:, :, k] * below
        c[:, :, k + 1] = above / pivot
        d[:, :, k + 1] = (source(k + 1) - below * (rise(k) - d[:, :, k]) - above * rise(k + 1)) / pivot
    d[:, :, top] = (source(top) - flow(top) * (rise(top - 1) - d[:, :, top - 1])) / (
        rate + flow(top) + c[:, :, top - 1] * flow(top)
    )
    for k in range(top - 1, -1, -1):
        d[:, :, k] -= c[:, :, k] * d[:, :, k + 1]
    return rate * (d - position)


def normalised(x: Array) -> Array:
    e = np.exp(x - np.max(x, -1, keepdims=True))
    return e / np.sum(e, -1, keepdims=True)


def softmax(x: Array) -> Array:
    return normalised(x)


def mlp(x: Array, w1: Array, b1: Array, w2: Array, b2: Array, w3: Array, b3: Array) -> Array:
    x = np.maximum(x @ w1 + b1, 0)
    x = np.maximum(x @ w2 + b2, 0)
    return normalised(x @ w3 + b3)


def conv2d(images: Array, weights: Array, bias: Array) -> Array:
    k = len(weights)
    rows, columns = images.shape[1] - k + 1, images.shape[2] - k + 1
    out = np.empty((len(images), rows, columns, bias.size), np.float32)
    for i in range(rows):
        for j in range(columns):
            out[:, i, j] = np.sum(images[:, i : i + k, j : j + k, :, None] * weights, (1, 2, 3))
    return out + bias


def mandelbrot1(
    left: float, right: float, bottom: float, top: float, columns: int, rows: int, steps: int, horizon: float
) -> tuple[Array, Array]:
    c = np.linspace(left, right, columns) + np.linspace(bottom, top, rows)[:, None] * 1j
    z, stay = np.zeros_like(c), np.zeros_like(c, np.int64)
    for i in range(steps):
        inside = abs(z) < horizon
        stay[inside] = i
        z[inside] = z[inside] ** 2 + c[inside]
    stay[stay == steps - 1] = 0
    return z, stay


def offsets(positions: Array, axis: int) -> Array:
    return positions[:, axis] - positions[:, axis, None]


def accelerations(positions: Array, masses: Array, g: float, softening: float) -> Array:
    dx, dy, dz = offsets(positions, 0), offsets(positions, 1), offsets(positions, 2)
    squared = dx**2 + dy**2 + dz**2 + softening**2
    pull = np.where(squared > 0, squared**-1.5, 0)
    return g * np.stack((dx * pull @ masses, dy * pull @ masses, dz * pull @ masses), 1)


def energies(positions: Array, velocities: Array, masses: Array, g: float) -> tuple[float, float]:
    dx, dy, dz = offsets(positions, 0), offsets(positions, 1), offsets(positions, 2)
    distances = np.sqrt(dx**2 + dy**2 + dz**2)
    pairs = np.where(distances > 0, np.outer(masses, masses) / distances, 0)
    return 0.5 * np.sum(masses[:, None] * velocities**2), -g * np.sum(np.triu(pairs, 1))


def nbody(masses: Array, x: Array, v: Array, steps: int, dt: float, g: float, softening: float) -> Array:
    v -= np.mean(masses[:, None] * v, 0) / np.mean(masses)
    history = np.zeros((steps + 1, 2))
    history[0] = energies(x, v, masses, g)
    a = accelerations(x, masses, g, softening)
    for i in range(steps):
        v += a * dt / 2
        x += v * dt
        a = accelerations(x, masses, g, softening)
        v += a * dt / 2
        history[i + 1] = energies(x, v, masses, g)
    return history


def cavity_flow(
    steps: int, sweeps: int, u: Array, v: Array, p: Array, dt: float, dx: float, dy: float, rho: float, nu: float
) -> None:
    def by_x(f: Array) -> Array:
        return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * dx)

    def by_y(f: Array) -> Array:
        return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * dy)

    def advanced(f: Array, push: Array, lid: float) -> Array:
        f = f.copy()
        centre = f[1:-1, 1:-1]
        carried = u[1:-1, 1:-1] * (centre - f[1:-1, :-2]) / dx + v[1:-1, 1:-1] * (centre - f[:-2, 1:-1]) / dy
        spread = (f[1:-1, 2:] - 2 * centre + f[1:-1, :-2]) / dx**2 + (f[2:, 1:-1] - 2 * centre + f[:-2, 1:-1]) / dy**2
        f[1:-1, 1:-1] += dt * (nu * spread - carried - push / rho)
        f[0] = f[:, 0] = f[:, -1] = 0
        f[-1] = lid
        return f

    for _ in range(steps):
        b = rho * ((by_x(u) + by_y(v)) / dt - by_x(u) ** 2 - 2 * by_y(u) * by_x(v) - by_y(v) ** 2)
        for _ in range(sweeps):
            p[1:-1, 1:-1] = (
                (p[1:-1, 2:] + p[1:-1, :-2]) * dy**2 + (p[2:, 1:-1] + p[:-2, 1:-1]) * dx**2 - dx**2 * dy**2 * b
            ) / (2 * (dx**2 + dy**2))
            p[:, -1] = p[:, -2]
            p[0] = p[1]
            p[:, 0] = p[:, 1]
            p[-1] = 0
        u[:], v[:] = advanced(u, by_x(p), 1), advanced(v, by_y(p), 0)
