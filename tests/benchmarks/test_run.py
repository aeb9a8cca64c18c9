"""Gives run.py stand-ins for the harness and for a framework, which crash, hang and disagree on demand."""

import contextlib
import io
import json
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import figures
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

    def test_the_emulators_times_are_neither_shown_nor_published(self) -> None:
        self.measure("first", "--target", "emulator", status=0)
        self.assertRegex(self.printed, r"first +agrees with JAX\n")
        self.assertNotIn("GB/s", self.printed)
        with mock.patch.object(run, "DOCS", self.build), self.assertRaisesRegex(SystemExit, "from the emulator"):
            run.main(["--build", str(self.build), "--publish", str(self.build / "bench.json")])


if __name__ == "__main__":
    unittest.main(verbosity=2)
