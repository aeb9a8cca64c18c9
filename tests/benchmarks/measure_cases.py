"""Measures the cases of catalogue.py, each first in kiln and then in its peers."""

import argparse
import contextlib
import sys
import tempfile
from collections import Counter
from pathlib import Path

import families
from catalogue import Case, Scale, all_cases
from figures import Json, ratio
from processes import Server, StepError
from session import Run, find_program, started_frameworks

PEER_SERVER = [sys.executable, Path(__file__).resolve().with_name("program_server.py")]
# There are ten times as many cases as workloads, so each gets only this share of a workload's time.
SHARE_OF_SECONDS = 0.25


def chosen_cases(options: argparse.Namespace, target: str, shrink: int) -> list[Case]:
    """A case that is not among the default ones runs with --every-type, or if its whole name is given."""
    return [
        case
        for case in all_cases(Scale(target == "cuda", shrink))
        if options.only in (None, "npbench" if case.family == "npbench" else "families")
        and options.filter.search(case.name)
        and (case.is_default or options.every_type or case.name in options.filter.pattern)
    ]


def peers_of(case: Case, target: str) -> list[str]:
    if case.family in ("networks", "derivatives"):
        return ["jax"]
    return ["numpy", "jax"] if case.family == "npbench" or target != "cuda" else ["jax", "torch-eager", "torch"]


def rivals(run: Run, case: Case, target: str) -> list[str]:
    """The case's peers that the options leave in. A rehearsal takes torch, on the CPU, if that is asked for."""
    asked: list[str] | None = run.options.frameworks
    if asked is None:
        return peers_of(case, target)
    possible = peers_of(case, target) + (peers_of(case, "cuda") if target == "emulator" else [])
    return [name for name in asked if name in possible]


def measure_in_kiln(run: Run, kiln: Server, case: Case) -> tuple[Json, Json]:
    """The case's row, as yet without peers, and what to send to those."""
    try:
        answer = kiln.ask(case.request(), run.clock)
        if case.family == "derivatives":
            function = case.request() | {"program": f"{case.program}_function"}
            answer["function_seconds"] = kiln.ask(function, run.clock)["seconds"]
    except StepError:
        kiln.stop()  # A fault may have spoilt the GPU for that process.
        raise
    question = case.request() | {"outputs": answer.pop("outputs")}
    return {"name": case.name, "family": case.family, **answer, "peers": []}, question


def measure_all(run: Run, device: Json, kiln: Server, cases: list[Case], servers: list[Server]) -> None:
    """torch.compile takes seconds for each case. So it comes last, and starts with those in which kiln is worst."""
    postponed: list[tuple[Server, Json, Json]] = []

    def measure_peer(server: Server, row: Json, question: Json) -> None:
        with run.step(device, f"{row['name']} in {server.name}"):
            row["peers"] += server.ask(question, run.clock)["peers"]

    for case in cases:
        with run.step(device, case.name):
            row, question = measure_in_kiln(run, kiln, case)
            device["cases"].append(row)
            for server in (each for each in servers if each.name in rivals(run, case, device["label"])):
                if server.name == "torch":
                    postponed.append((server, row, question))
                else:
                    measure_peer(server, row, question)
            print(families.line(row, device))
    if postponed:
        print("Again, with torch.compile among the peers:")
    for server, row, question in sorted(postponed, key=lambda each: ratio(each[1], False) or 0):
        if run.clock.left() > 0:
            measure_peer(server, row, question)
            print(families.line(row, device))
        else:
            run.note_unmeasured(device, f"{row['name']} in {server.name}")


def measure_cases(run: Run, target: str) -> None:
    cases = chosen_cases(run.options, target, run.shrink(target))
    if not cases:
        return
    program = find_program(run.options.build, "bench-programs")
    if program is None:
        print("Skipping the families and NPBench: their programs were not built.")
        return
    seconds = run.options.seconds * SHARE_OF_SECONDS
    counts = Counter(case.family for case in all_cases(Scale(False, 0)) if case.is_default)
    device: Json = {"label": target, "target": target, "emulated": target == "emulator", "counts": counts}
    device |= {"cases": [], "failures": [], "unmeasured": []}
    with run.step(device, "cases"), contextlib.ExitStack() as cleanup:
        # An empty cache makes the time of each `specialise` that of a first call.
        cache = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kiln-bench-"))
        kiln = Server("kiln", ["env", f"KILN_CACHE_DIR={cache}", program, target, seconds])
        cleanup.callback(kiln.stop)
        greeting = kiln.wait_until_ready(run.clock)
        if "missing" in greeting:
            print(f"Skipping the cases on the {target} target: {greeting['missing']}")
            return
        device |= greeting
        run.devices.append(device)
        names = sorted({name for case in cases for name in rivals(run, case, target)})
        with started_frameworks(run, PEER_SERVER, names, target, seconds) as servers:
            print(families.heading(device))
            measure_all(run, device, kiln, cases, servers)
        if device["cases"] and not device["emulated"]:
            print(families.summary(device))
            if table := families.sections(device).get("derivatives"):
                print(f"\n{table}")
