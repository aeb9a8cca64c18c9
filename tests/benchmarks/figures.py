"""Turns the benchmarks' JSON into tables and a chart."""

import re
import statistics
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# These two time a call and the way to the device, not a kernel.
OVERHEADS = ("saxpy_4096", "saxpy_host")

REHEARSAL = "A rehearsal in the emulator. It checks results, and shows no times, as they are not a GPU's."

HEADINGS = ("Workload", "Time", "GB/s", "Of floor", "Best peer", "Ratio", "Best library", "Ratio", "Sizes gain")
WIDTHS = (15, 9, 6, 8, 22, 6, 22, 6, 10)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}" if seconds < 999.5 * size else f"{seconds / size:.0f} {unit}"
    return f"{seconds * 1e9:.0f} ns"


def best_peer(workload: Json, libraries_only: bool) -> Json | None:
    peers = [peer for peer in workload["peers"] if peer["library"] or not libraries_only]
    return min(peers, key=lambda peer: peer["seconds"], default=None)


def ratio(workload: Json, libraries_only: bool) -> float | None:
    """kiln's speed over the best peer's."""
    peer = best_peer(workload, libraries_only)
    return float(peer["seconds"] / workload["seconds"]) if peer else None


def cells(workload: Json, copy_bandwidth: float) -> list[str]:
    bandwidth = workload["bytes"] / workload["seconds"]
    row = [
        workload["name"],
        duration(workload["seconds"]),
        f"{bandwidth / 1e9:.1f}",
        f"{bandwidth / copy_bandwidth:.2f}",
    ]
    for libraries_only in (False, True):
        peer = best_peer(workload, libraries_only)
        row += (
            [f"{peer['name']} {duration(peer['seconds'])}", f"{ratio(workload, libraries_only):.2f}"]
            if peer
            else ["", ""]
        )
    return [*row, f"{workload['all_sizes_seconds'] / workload['seconds']:.2f}"]


def aligned(row: Sequence[str], widths: Sequence[int] = WIDTHS) -> str:
    return "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def markdown(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join("| " + " | ".join(row) + " |" for row in (headings, ["---"] * len(headings), *rows))


def summary(device: Json) -> str:
    kernels = [workload for workload in device["workloads"] if workload["name"] not in OVERHEADS]
    means = []
    for against, libraries_only in (("the best peer", False), ("the best library", True)):
        if ratios := [found for workload in kernels if (found := ratio(workload, libraries_only))]:
            means.append(f"{statistics.geometric_mean(ratios):.2f} against {against}")
    frameworks = [
        min(times) / workload["seconds"]
        for workload in kernels
        if (times := [peer["seconds"] for peer in workload["peers"] if "first_call" in peer])
    ]
    if frameworks and device["target"] == "cuda":
        means.append(f"{statistics.geometric_mean(frameworks):.2f} against the faster of JAX and torch.compile")
    return f"Geometric mean of the ratios: {', '.join(means)}." if means else ""


def machine(device: Json) -> str:
    exponent = device["elements"].bit_length() - 1
    return f"{device['device']}; n = 2^{exponent}; a copy moves {device['copy_bandwidth'] / 1e9:.0f} GB/s."


def heading(device: Json) -> str:
    if device["emulated"]:
        return REHEARSAL
    return f"{machine(device)}\n{aligned(HEADINGS)}"


def agreement(row: Json) -> str:
    peers = ", ".join(peer["name"] for peer in row["peers"])
    return f"agrees with {peers}" if peers else "ran, without a peer"


def line(workload: Json, device: Json) -> str:
    if device["emulated"]:
        return f"{workload['name']:{WIDTHS[0]}}  {agreement(workload)}"
    return aligned(cells(workload, device["copy_bandwidth"]))


def listing(rows: Iterable[tuple[str, str, str]]) -> str:
    return "\n".join(f"{what:50}{value:45}{aim}" for what, value, aim in rows)


def latency_rows(device: Json) -> list[tuple[str, str, str]]:
    """What was measured, its value, and the aim, which only the terminal shows."""
    figures = device["latency"]
    workloads = {workload["name"]: workload for workload in device["workloads"]}
    cold = figures["cold"]
    rows = [
        ("Cold `specialise` of `dot`: kiln's own work", duration(figures["own_work"]), "Under 5 ms"),
        ("The same with the compiler", duration(cold), "On a GPU, half of JAX's first call"),
    ]
    for peer in workloads.get("dot", {}).get("peers", []):
        if "first_call" in peer:
            rows.append((f"The first call of `dot` in {peer['name']}", duration(peer["first_call"]), ""))
    for what, key, target in (("From the disk cache", "disk", "1/20"), ("Again in one process", "again", "1/100")):
        rows.append((what, f"{duration(figures[key])}, 1/{cold / figures[key]:.0f} of cold", f"Under {target}"))
    large, small = figures["planning_1e5"], figures["planning_1e4"]
    rows.append(
        ("Tracing and planning 10^5 operations", f"{duration(large)}, {large / small:.1f} times 10^4", "At most 15")
    )
    if "readme" in figures:
        times = f"{duration(figures['readme'])}, {figures['readme'] / figures['headers']:.1f} times five common headers"
        rows.append(("Compiling the README's program", times, "At most 3"))
    for name in ("dot", "scan", "softmax"):
        if name in workloads:
            rows.append(
                (f"Scratch memory of `{name}`", f"{workloads[name]['scratch_bytes']} bytes", "Under 1% of the input")
            )
    rows.append(("Memory gained over 10^5 calls", f"{figures['grown_bytes']} bytes", "None"))
    large, small = figures["updates_1e7"], figures["updates_1e3"]
    rows.append(("10^5 updates of one element of 10^7", f"{duration(large)}, {large / small:.2f} times of 10^3", "1"))
    for length in (3, 32):
        rows.append((f"Sizes gain for sums of rows of {length}", f"{figures[f'rows_of_{length}']:.2f}", "At least 1.3"))
    embedded = figures["embedded"]
    calls = f"{duration(embedded['first'])}, then {duration(embedded['second'])}"
    compiler = "a compiler ran" if embedded["compiled"] else "no compiler"
    rows.append(("The first call of an embedded `dot`", f"{calls}; {compiler}", "No compiler"))
    for name, ratio in embedded["ratios"].items():
        rows.append((f"Embedded `{name}` at -O0, to specialised", f"{ratio:.2f}", "1"))
    return rows


def scheduling_rows(device: Json) -> list[tuple[str, str, str]]:
    """Like `latency_rows`, for jobs and `matmul`."""
    figures = device["scheduling"]
    on_gpu = device["target"] == "cuda"
    bare = figures["job"]["bare"]
    rows = [("A bare launch" if on_gpu else "A bare call of `saxpy_4096`", duration(bare), "")]
    for what, key, target in (
        ("A job of a `Kernel`, in a chain", "kernel", "Under 20"),
        ("A job of a staged function, in a chain", "staged", ""),
        ("A job of a `Kernel`, and its `wait`", "alone", ""),
    ):
        rows.append((what, f"{duration(figures['job'][key])}, {figures['job'][key] / bare:.1f} times bare", target))
    if stream := figures.get("stream"):
        gain = f"{duration(stream['scheduled'])}, {stream['one_by_one'] / stream['scheduled']:.2f} times as fast"
        rows.append(("Host-to-host jobs, against one by one", gain, "At least 1.5"))
    for product in figures["matmul"]:
        speed = f"{product['direct'] / product['seconds']:.2f} of {'cuBLAS' if on_gpu else 'OpenBLAS'}'s speed"
        rows.append((f"`matmul` of {product['side']}²", f"{duration(product['seconds'])}, {speed}", "At least 0.95"))
    return rows


def shortfalls(device: Json) -> list[str]:
    """Paragraphs on what failed, and on what the budget left out."""
    parts = []
    if failures := device.get("failures"):
        parts.append("\n".join(f"- Failed: {failure.splitlines()[0]}" for failure in failures))
    if unmeasured := device.get("unmeasured"):
        parts.append(f"Not measured, for lack of time: {', '.join(unmeasured)}.")
    return parts


def section(device: Json) -> str:
    rows = [cells(workload, device["copy_bandwidth"]) for workload in device["workloads"]]
    parts = [machine(device), markdown(HEADINGS, [[f"`{row[0]}`", *row[1:]] for row in rows]), summary(device)]
    parts += shortfalls(device)
    if "latency" in device:
        parts.append(markdown(("Latency and growth", "Measured"), (row[:2] for row in latency_rows(device))))
    if "scheduling" in device:
        parts.append(markdown(("Jobs and libraries", "Measured"), (row[:2] for row in scheduling_rows(device))))
    return "\n\n".join(parts)


def refresh(page: Path, marker: str, figures: str) -> None:
    """Replaces what stands between a pair of markers."""
    start, end = f"<!-- {marker} -->", f"<!-- end of {marker} -->"
    pattern = re.compile(f"{start}.*?{end}", re.DOTALL)
    text, count = pattern.subn(lambda _: f"{start}\n{figures}\n{end}", page.read_text(encoding="utf-8"))
    if count != 1:
        raise ValueError(f"{page} should have one pair of the markers {start} and {end}")
    page.write_text(text, encoding="utf-8")


def draw(devices: Sequence[Json], path: Path) -> None:
    import matplotlib

    matplotlib.use("svg")
    matplotlib.rcParams.update({"svg.hashsalt": "kiln", "svg.fonttype": "none", "font.size": 9})
    from matplotlib import pyplot

    figure, panels = pyplot.subplots(
        len(devices), figsize=(10, 3.6 * len(devices)), squeeze=False, layout="constrained"
    )
    for device, (panel,) in zip(devices, panels, strict=True):
        workloads = [workload for workload in device["workloads"] if workload["name"] not in OVERHEADS]
        series = (("Against the best peer", False, -0.2, "#c4501b"), ("Against the best library", True, 0.2, "#8a9bab"))
        for label, libraries_only, shift, colour in series:
            bars = [(k + shift, found) for k, each in enumerate(workloads) if (found := ratio(each, libraries_only))]
            panel.bar([x for x, _ in bars], [y - 1 for _, y in bars], 0.4, bottom=1, label=label, color=colour)
        panel.set_yscale("log", base=2)
        panel.yaxis.set_major_formatter("{x:g}")
        panel.axhline(1, color="black", linewidth=0.8)
        panel.set_xticks(range(len(workloads)), [each["name"] for each in workloads], rotation=40, ha="right")
        panel.set(ylabel="kiln's speed over the peer's", title=device["device"])
        panel.spines[["top", "right"]].set_visible(False)
        panel.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})
