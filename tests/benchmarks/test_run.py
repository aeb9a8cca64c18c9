"""Gives run.py stand-ins for the harness and for a framework, which crash, hang and disagree on demand."""

import contextlib
import io
import json
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import catalogue
import families
import figures
import measure_cases
import run
from figures import Json

# A workload's name says what the harness does. "sees" tells which rows were in the file when it started.
HARNESS = """
import json, os, signal, sys, time
from pathlib import Path
names = ["first", "crash", "hang", "garbage", "wrong_peer", "server_crash", "server_hang", "server_error", "last"]
name = sys.argv[-1]
if name not in names:
    print(json.dumps({"target": "cpu", "device": "X", "elements": 4, "copy_bandwidth": 8, "workloads": names}))
    sys.exit()
if name == "crash":
    os.kill(os.getpid(), signal.SIGKILL)
if name == "hang":
    time.sleep(600)
saved = Path(sys.argv[0]).parents[2] / "bench.json"
sees = [row["name"] for row in json.loads(saved.read_text())[0]["workloads"]] if saved.exists() else []
row = {"name": name, "seconds": 1, "all_sizes_seconds": 1, "bytes": 8, "peers": [], "sees": sees, "flags": sys.argv}
print("?" if name == "garbage" else json.dumps(row | {"failures": ["CUB: differs"] * (name == "wrong_peer")}))
"""

SERVER = """
import json, os, signal, sys, time
print("{}", flush=True)
for line in sys.stdin:
    name = json.loads(line)["name"]
    if name == "server_crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if name == "server_hang":
        time.sleep(600)
    peers = [{"name": "JAX", "library": True, "seconds": 3, "process": os.getpid()}]
    print(json.dumps({"error": "differs"} if name == "server_error" else {"peers": peers}), flush=True)
"""

# A stand-in for bench-programs. It takes 1 s, but 8 s for `sort`, and finds a fault in `max`.
PROGRAMS = """
import json, os, sys
print(json.dumps({"missing": "no GPU"} if sys.argv[1] == "cuda" else {"device": "X"}), flush=True)
for line in sys.stdin:
    program = json.loads(line)["program"]
    seconds = 8 if program == "sort" else 1
    row = {"seconds": seconds, "all_sizes_seconds": 4, "outputs": [program], "process": os.getpid()}
    print(json.dumps({"error": "a fault"} if program == "max" else row), flush=True)
"""

# NumPy takes 2 s, but disagrees on `cumsum`. The others take 3 s.
PEERS = """
import json, sys
name = sys.argv[1]
print("{}", flush=True)
for line in sys.stdin:
    differs = name == "numpy" and json.loads(line)["outputs"] == ["cumsum"]
    peers = [{"name": name, "library": True, "seconds": 2 if name == "numpy" else 3}]
    print(json.dumps({"error": "differs"} if differs else {"peers": peers}), flush=True)
"""


class Runner(unittest.TestCase):
    def setUp(self) -> None:
        self.build = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.build / "tests/benchmarks").mkdir(parents=True)
        for target in ("cpu", "emulator"):
            harness = self.build / f"tests/benchmarks/bench-{target}"
            harness.write_text(f"#!{sys.executable}\n{HARNESS}", encoding="utf-8")
            harness.chmod(0o755)
        self.enterContext(mock.patch.object(run, "FRAMEWORK_SERVER", [sys.executable, "-c", SERVER]))
        self.enterContext(mock.patch.object(figures, "draw"))

    def measure(self, *words: str, status: int) -> Json:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            self.assertEqual(run.main(["--build", str(self.build), *words]), status, printed.getvalue())
        self.printed = printed.getvalue()
        device: Json
        [device] = json.loads((self.build / "bench.json").read_text(encoding="utf-8"))
        self.rows = {row["name"]: row for row in device["workloads"]}
        return device

    def test_it_goes_on_after_each_kind_of_failure(self) -> None:
        device = self.measure("--limit", "3", status=1)
        expected = [
            "crash: crashed (Killed)",
            "hang: gave no answer within 3 s",
            "garbage: printed '?\\n', which is not JSON",
            "wrong_peer in CUB: differs",
            "server_crash in jax: crashed (Killed)",
            "server_hang in jax: gave no answer within 3 s",
            "server_error in jax: differs",
        ]
        self.assertEqual(device["failures"], expected)
        self.assertEqual([name for name, row in self.rows.items() if row["peers"]], ["first", "wrong_peer", "last"])
        self.assertIn("3.00 against the best peer", self.printed)
        self.assertIn("- Failed: crash", figures.section(device))

    def test_a_framework_starts_once_and_each_row_is_saved_at_once(self) -> None:
        self.measure("first|server_error|last", status=1)
        self.assertEqual(self.rows["first"]["peers"][0]["process"], self.rows["last"]["peers"][0]["process"])
        self.assertEqual(self.rows["last"]["sees"], ["first", "server_error"])

    def test_the_budget_ends_the_run_and_keeps_its_rows(self) -> None:
        device = self.measure("first|^hang|last", "--budget", "4", "--limit", "600", "--no-peers", status=0)
        self.assertEqual((list(self.rows), device["unmeasured"]), (["first"], ["hang", "last"]))
        self.assertIn("no time for: cpu hang, cpu last", self.printed)
        self.assertEqual(self.rows["first"]["peers"], [])
        self.assertIn("--no-peers", self.rows["first"]["flags"])

    def test_aims_are_listed_but_not_published(self) -> None:
        device = self.measure("first", status=0) | {"latency": {}}
        device["scheduling"] = {"job": {"bare": 1, "kernel": 2, "staged": 3, "alone": 4}, "matmul": []}
        self.assertIn("Under 20", figures.listing(figures.scheduling_rows(device)))
        with mock.patch.object(figures, "latency_rows", return_value=[("Cold", "1 ms", "Under 5 ms")]):
            published = figures.section(device)
        self.assertIn("| Latency and growth | Measured |\n| --- | --- |\n| Cold | 1 ms |\n", published)
        self.assertIn("| A job of a `Kernel`, in a chain | 2 s, 2.0 times bare |\n", published)

    def test_the_emulators_times_are_neither_shown_nor_published(self) -> None:
        self.measure("first", "--target", "emulator", status=0)
        self.assertRegex(self.printed, r"first +agrees with JAX\n")
        self.assertNotIn("GB/s", self.printed)
        with mock.patch.object(run, "DOCS", self.build), self.assertRaisesRegex(SystemExit, "from the emulator"):
            run.main(["--build", str(self.build), "--publish", str(self.build / "bench.json")])


class Cases(unittest.TestCase):
    def setUp(self) -> None:
        self.build = Path(self.enterContext(tempfile.TemporaryDirectory()))
        program = self.build / "tests/benchmarks/bench-programs"
        program.parent.mkdir(parents=True)
        program.write_text(f"#!{sys.executable}\n{PROGRAMS}", encoding="utf-8")
        program.chmod(0o755)
        self.enterContext(mock.patch.object(measure_cases, "PEER_SERVER", [sys.executable, "-c", PEERS]))
        self.enterContext(mock.patch.object(run, "DOCS", self.build))

    def measure(self, *words: str, status: int) -> dict[str, Json]:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            self.assertEqual(run.main(["--build", str(self.build), *words]), status, printed.getvalue())
        self.printed = printed.getvalue()
        [device] = json.loads((self.build / "bench.json").read_text(encoding="utf-8"))
        return {row["name"].split("/")[1]: row for row in device["cases"]}

    def test_the_worst_of_each_family_is_printed_and_published(self) -> None:
        rows = self.measure("(sum|/max|sort)/axis0/2/|attention/128|atax/", status=1)
        self.assertIn("Skipping the cases on the cuda target: no GPU", self.printed)
        self.assertNotEqual(rows["sum"]["process"], rows["sort"]["process"], "kiln starts again after a fault")
        page = self.build / "performance.md"
        page.write_text("a\n<!-- cpu families -->\nold\n<!-- end of cpu families -->\nz", encoding="utf-8")
        run.main(["--build", str(self.build), "--publish", str(self.build / "bench.json")])
        published = page.read_text(encoding="utf-8")
        for text in (self.printed, published):
            # The ratios are 2, 3 and 1/4: NumPy's time does not count where its results differ.
            self.assertIn("| 3 of 97 | 1.14 | **0.25** | `along/sort/axis0/2/int8` |", text)
            self.assertIn("| 1 of 4 | 3.00 | **3.00** | `networks/attention/128x64` |", text)
            self.assertIn("| NPBench | 2 of 48 | 2.00 | **2.00** |", text)
            self.assertRegex(text, r"through `compile`.*\*\*0.25\*\* ")
        for last_cell, aim in (("int8` |", " 0.9 | 1 |"), ("128x64` |", " 0.9 | 0 |"), ("Worst case |", " Aim |")):
            self.assertIn(last_cell + aim, self.printed)
            self.assertIn(last_cell + "\n", published)
        self.assertRegex(self.printed, r"through `compile`.* 0.5 \| 5 \|")
        self.assertIn("- Failed: along/cumsum/axis0/2/int8 in numpy: differs", published)
        self.assertIn("| `atax` | 1 s | numpy 2 s | 2.00 | 1 s | numpy 2 s | 2.00 |", published)
        self.assertRegex(published, r"(?s)^a\n(?!.*\nold\n).*\nz$")

    def test_a_rehearsal_shows_no_times_and_takes_torch_last(self) -> None:
        self.measure("along/sum/axis0/2/", "--target", "emulator", "--frameworks", "torch,jax", status=0)
        self.assertRegex(self.printed, r"agrees with jax\n.*\n.* agrees with jax, torch\n")
        self.assertNotIn("Ratio", self.printed)

    def test_cases_are_chosen_by_part_pattern_and_whole_name(self) -> None:
        def names(*words: str) -> list[str]:
            return [
                case.name for case in measure_cases.chosen_cases(run.parse_options(["--build", ".", *words]), "cpu", 0)
            ]

        self.assertEqual(names("along/sum/axis0/2/"), ["along/sum/axis0/2/int8"])
        self.assertEqual(names("along/sum/axis0/2/float64"), ["along/sum/axis0/2/float64"])
        self.assertEqual(len(names("along/sum/axis0/2/", "--every-type")), 3)
        self.assertEqual(names("--only", "families") + names("--only", "npbench"), names())
        self.assertEqual(names("--only", "workloads"), [])

    def test_each_case_has_a_name_of_its_own_at_every_scale(self) -> None:
        names = [case.name for case in catalogue.all_cases(catalogue.Scale(False, 0))]
        self.assertEqual(len(set(names)), len(names))
        self.assertEqual({name.split("/")[0] for name in names}, families.FAMILIES.keys())
        for scale in (catalogue.Scale(True, 0), catalogue.Scale(False, 7)):
            self.assertEqual([case.name for case in catalogue.all_cases(scale)], names)


if __name__ == "__main__":
    unittest.main(verbosity=2)
