"""Runs shipped.cpp without a compiler, and checks what it prints, what it links and its trace."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PROGRAM = sys.argv.pop(1)


class Shipped(unittest.TestCase):
    def test_it_links_the_runtime_alone(self) -> None:
        libraries = subprocess.run(["ldd", PROGRAM], capture_output=True, text=True, check=True).stdout
        names = {line.split()[0].split(".")[0] for line in libraries.splitlines() if "libkiln" in line.split()[0]}
        self.assertEqual(names, {"libkiln-core", "libkiln-runtime"})

    def test_its_jobs_run_and_are_in_the_trace(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder) / "trace.json"
            environment = os.environ | {"KILN_PROFILE": str(trace), "KILN_TARGET": ""}
            done = subprocess.run([PROGRAM], stdout=subprocess.PIPE, text=True, env=environment, check=True)
            events = json.loads(trace.read_text(encoding="utf-8"))["traceEvents"]
        self.assertEqual(
            done.stdout.splitlines(), ["the CPU", "GPU 0 (new)", "GPU 0 (new)", "[180, 360, 540]", "[6, 12, 36, 180]"]
        )

        tracks = {event["tid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
        jobs = {event["name"].split(" (")[0]: event for event in events if event.get("cat") == "job"}
        self.assertIn("the host", tracks[jobs["job 1"]["tid"]])
        self.assertIn("GPU 1", tracks[jobs["job 2 failed"]["tid"]])
        self.assertIn("GPU 0", tracks[jobs["job 2"]["tid"]])
        self.assertIn("shipped.cpp:", jobs["job 2"]["args"]["source"])
        self.assertEqual(jobs["job 2 upload"]["args"]["bytes"], 12)
        self.assertEqual(jobs["job 3 download"]["args"]["bytes"], 12)
        self.assertNotIn("job 2 download", jobs)
        self.assertNotIn("job 3 upload", jobs)
        self.assertLessEqual(jobs["job 2"]["ts"] + jobs["job 2"]["dur"], jobs["job 3"]["ts"])


if __name__ == "__main__":
    unittest.main()
