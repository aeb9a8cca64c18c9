"""Makes arguments on a framework's device, from the recipes that inputs.hpp and catalogue.py describe."""

import math
from typing import Any, Protocol

from figures import Json

Array = Any


class Converter(Protocol):
    """What a framework must offer beyond its operators."""

    def word(self, number: int) -> Array:
        """A number below 2^32, in a form that combines with positions."""

    def convert(self, xs: Array, type_name: str) -> Array: ...


class Maker(Converter, Protocol):
    def positions(self, count: int) -> Array:
        """The numbers from 0, in a type whose products are right in their lowest 32 bits."""

    def full(self, shape: list[int], number: float, type_name: str) -> Array: ...


def scramble(x: Array, mask: Array, shift: int) -> Array:
    x = x & mask
    for factor in (0x21F0AAAD, 0x735A2D97):
        x = ((x ^ (x >> shift)) * factor) & mask
    return x ^ (x >> shift)


def make_argument(maker: Maker, recipe: Json) -> Array:
    if recipe["kind"] == "constant":
        return maker.full(recipe["shape"], recipe["number"], recipe["type"])
    count = math.prod(recipe["shape"])
    positions = maker.positions(count) + recipe["seed"]
    if recipe["kind"] == "zipf":
        rank = scramble(positions, count - 1, 5) + 1
        numbers = recipe["number"] // rank + (rank <= recipe["rounded_up"])
    else:
        bits = scramble(positions, maker.word(2**32 - 1), 16)
        if recipe["kind"] == "below":
            numbers = bits & maker.word(recipe["number"] - 1)
        else:
            numbers = recipe["low"] + (recipe["high"] - recipe["low"]) * 2**-24 * maker.convert(bits >> 8, "float32")
    return maker.convert(numbers, recipe["type"]).reshape(recipe["shape"])


def make_numbers(maker: Converter, recipe: Json, positions: Array) -> Array:
    """The elements at these flat positions of an `Argument` of catalogue.py."""
    bits = scramble(positions + recipe["seed"], maker.word(2**32 - 1), 16)
    numbers = recipe["low"] + recipe["width"] * 2**-32 * maker.convert(bits, "float64")
    if recipe["slope"]:
        numbers += recipe["slope"] * maker.convert(positions, "float64")
    if recipe["diagonal"]:
        numbers += recipe["diagonal"] * maker.convert(positions % (recipe["shape"][-1] + 1) == 0, "float64")
    return maker.convert(numbers, recipe["type"])
