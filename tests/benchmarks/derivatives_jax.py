"""The derivatives of programs/derivatives.cpp, in JAX."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from arguments import Array
from jax.scipy.special import logsumexp


@jax.grad
def llsq(x: Array, n: int) -> Array:
    t = jnp.linspace(-1.0, 1.0, n)
    fitted = (x * t[:, None] ** jnp.arange(len(x), dtype=x.dtype)).sum(1)
    return jnp.square(jnp.sign(t) - fitted).sum() / 2


@jax.grad
def lse(x: Array) -> Array:
    peak = x.max()
    return peak + jnp.log(jnp.exp(x - peak).sum())


def log_posterior(alpha: Array, mu: Array, q: Array, lower: Array, x: Array) -> Array:
    n, d = x.shape
    columns, rows = np.triu_indices(d, 1)
    factors = jax.vmap(jnp.diag)(jnp.exp(q)).at[:, rows, columns].set(lower)
    whitened = jnp.einsum("kij,knj->kni", factors, x - mu[:, None])
    scores = (alpha + q.sum(1))[:, None] - jnp.square(whitened).sum(2) / 2
    return logsumexp(scores, 0).sum() - n * logsumexp(alpha) - jnp.square(factors).sum() / 2


gmm = jax.grad(log_posterior, (0, 1, 2, 3))


@jax.grad
def ode(x: Array, steps: int) -> Array:
    h = 2 / steps

    def slope(y: Array) -> Array:
        return x * jnp.concatenate([jnp.ones(1), y[:-1]])

    def step(_: Array, y: Array) -> Array:
        k1 = slope(y)
        k2 = slope(y + h / 2 * k1)
        k3 = slope(y + h / 2 * k2)
        return y + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(y + h * k3))

    return jax.lax.fori_loop(0, steps, step, jnp.zeros_like(x)).sum()


def prediction_loss(layers: Array, extra: Array, start: Array, sequence: Array) -> Array:
    sigmoid = jax.nn.sigmoid

    def cell(p: Array, given: Array, hidden: Array, memory: Array) -> tuple[Array, Array]:
        memory = memory * sigmoid(given * p[0] + p[4]) + sigmoid(hidden * p[1] + p[5]) * jnp.tanh(hidden * p[3] + p[7])
        return sigmoid(given * p[2] + p[6]) * jnp.tanh(memory), memory

    def step(state: Any, rows: tuple[Array, Array]) -> tuple[Any, Array]:
        lower = cell(layers[0], rows[0] * extra[0], *state[0])
        upper = cell(layers[1], lower[0], *state[1])
        predicted = upper[0] * extra[1] + extra[2]
        return (lower, upper), (rows[1] * (predicted - jnp.log(jnp.exp(predicted).sum() + 2))).sum()

    first = tuple(tuple(layer) for layer in start)
    return -jax.lax.scan(step, first, (sequence[:-1], sequence[1:]))[1].sum() / sequence[1:].size


lstm = jax.grad(prediction_loss, (0, 1))


def kmeans(centres: Array, points: Array) -> Array:
    def cost(at: Array) -> Array:
        return jax.vmap(lambda point: jnp.square(at - point).sum(1).min())(points).sum()

    slope, curvature = jax.jvp(jax.grad(cost), (centres,), (jnp.ones_like(centres),))
    return slope / jnp.maximum(curvature, 2)


def cross_entropy(w1: Array, b1: Array, w2: Array, b2: Array, x: Array, y: Array) -> Array:
    scores = jnp.maximum(x @ w1 + b1, 0) @ w2 + b2
    return (y * (logsumexp(scores, 1, keepdims=True) - scores)).sum() / len(x)


network = jax.grad(cross_entropy, (0, 1, 2, 3))


@jax.grad
def heat(start: Array, wanted: Array, steps: int) -> Array:
    def spread(_: Array, u: Array) -> Array:
        padded = jnp.pad(u, 1)
        return 0.2 * (u + padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:])

    return jnp.square(jax.lax.fori_loop(0, steps, spread, start) - wanted).sum()
