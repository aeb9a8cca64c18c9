"""Turns the measured cases of the families and of NPBench into lines, and into tables of their worst ratios."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from figures import REHEARSAL, Json, agreement, aligned, best_peer, duration, markdown, ratio, shortfalls


class Family(NamedTuple):
    title: str
    aim: float
    """For the worst ratio."""


FAMILIES = {
    "along": Family("Folds, scans, softmax, transposition and sorts along an axis", 0.9),
    "products": Family("Products that no library has", 2),
    "matmul": Family("`matmul` and `einsum`", 0.9),
    "networks": Family("Attention, and a step of training", 0.9),
    "indexing": Family("Searches, gathers and scatters", 0.9),
    "loops": Family("Loops of small steps", 1),
    "derivatives": Family("Derivatives", 0.9),
    "npbench": Family("NPBench", 0.9),
}
ALL_SIZES_AIM = 0.5

HEADINGS = ("Case", "Time", "Best peer", "Ratio", "compile")
WIDTHS = (46, 9, 24, 6, 7)


def all_sizes_ratio(case: Json) -> float:
    """The speed of `compile` over that of `specialise`."""
    return float(case["seconds"] / case["all_sizes_seconds"])


def cells(case: Json) -> list[str]:
    peer = best_peer(case, False)
    against = [f"{peer['name']} {duration(peer['seconds'])}", f"{ratio(case, False):.2f}"] if peer else ["", ""]
    return [case["name"], duration(case["seconds"]), *against, f"{all_sizes_ratio(case):.2f}"]


def heading(device: Json) -> str:
    return REHEARSAL if device["emulated"] else f"{device['device']}.\n{aligned(HEADINGS, WIDTHS)}"


def line(case: Json, device: Json) -> str:
    return f"{case['name']:{WIDTHS[0]}}  {agreement(case)}" if device["emulated"] else aligned(cells(case), WIDTHS)


def ratios_of(cases: Sequence[Json]) -> dict[str, float]:
    return {case["name"]: found for case in cases if (found := ratio(case, False))}


def summary_row(title: str, ratios: dict[str, float], count: int, aim: float) -> list[str]:
    """`count` is how many cases a whole run has, so that the worst of only some is not taken for the worst of all."""
    worst = min(ratios, key=ratios.__getitem__)
    return [
        title,
        str(len(ratios)) if len(ratios) >= count else f"{len(ratios)} of {count}",
        f"{statistics.geometric_mean(ratios.values()):.2f}",
        f"**{ratios[worst]:.2f}**",
        f"`{worst}`",
        f"{aim:g}",
        str(sum(each < aim for each in ratios.values())),
    ]


def compile_times(cases: Sequence[Json]) -> str:
    """A sentence on the cases that both kiln and JAX have compiled, if there are any."""
    pairs = [
        (case["compile_seconds"], peer["compile_seconds"])
        for case in cases
        for peer in case["peers"]
        if peer.get("compile_seconds")
    ]
    if not pairs:
        return ""
    own, ratios = [mine for mine, _ in pairs], [mine / theirs for mine, theirs in pairs]
    return (
        f"With an empty cache, `specialise` takes {duration(statistics.median(own))} in the median, and at most "
        f"{duration(max(own))}. The median of its time over that of JAX's compiler is {statistics.median(ratios):.2f}."
    )


def summary(device: Json, aims: bool = True) -> str:
    """A row for each family that has ratios, and one for all the cases through `compile`."""
    rows, counts = [], device["counts"]
    for name, family in FAMILIES.items():
        if ratios := ratios_of([case for case in device["cases"] if case["family"] == name]):
            rows.append(summary_row(family.title, ratios, counts[name], family.aim))
    if general := {case["name"]: all_sizes_ratio(case) for case in device["cases"]}:
        title = "The same programs through `compile`, over `specialise`"
        rows.append(summary_row(title, general, sum(counts.values()), ALL_SIZES_AIM))
    headings = ["Family", "Cases", "Geometric mean", "Worst ratio", "Worst case"]
    headings += ["Aim", "Below the aim"] if aims else []
    table = markdown(headings, (row[: len(headings)] for row in rows))
    return "\n\n".join(filter(None, [table, compile_times(device["cases"])]))


def npbench_table(cases: Sequence[Json]) -> str:
    by_name = {case["name"]: case for case in cases if case["family"] == "npbench"}
    rows = []
    for program in sorted({name.split("/")[1] for name in by_name}):
        found = [by_name.get(f"npbench/{program}/{preset}") for preset in "SM"]
        rows.append([f"`{program}`", *(cell for case in found for cell in (cells(case)[1:4] if case else [""] * 3))])
    return (
        markdown(("NPBench", "Time at S", "Best peer", "Ratio", "Time at M", "Best peer", "Ratio"), rows)
        if rows
        else ""
    )


def derivatives_section(device: Json, cases: Sequence[Json]) -> str:
    """A derivative's time is also shown as a multiple of that of its function."""
    headings = ("Objective", "Function", "Derivative", "Multiple", "JAX", "Ratio", "`compile`")
    rows = []
    for case in cases:
        name, seconds, *rest = cells(case)
        multiple = f"{case['seconds'] / case['function_seconds']:.1f}"
        rows.append([f"`{name.partition('/')[2]}`", duration(case["function_seconds"]), seconds, multiple, *rest])
    ratios = ratios_of(cases).values()
    mean = f"Geometric mean of the ratios: {statistics.geometric_mean(ratios):.2f}." if ratios else ""
    return "\n\n".join(filter(None, [f"{device['device']}.", markdown(headings, rows), mean]))


def sections(device: Json) -> dict[str, str]:
    """The parts of the page that these cases replace."""
    own = [case for case in device["cases"] if case["family"] == "derivatives"]
    others = [case for case in device["cases"] if case not in own]
    found = {"derivatives": derivatives_section(device, own)} if own else {}
    return found | ({"families": section(device | {"cases": others})} if others else {})


def section(device: Json) -> str:
    parts = [f"{device['device']}.", summary(device, aims=False), *shortfalls(device), npbench_table(device["cases"])]
    return "\n\n".join(filter(None, parts))
