"""Counts the test cases of the last `meson test`, names those that did not pass, and ends with the totals."""

import argparse
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

REPORT_OPTION = "--report_sink="
MESON_OUTCOMES = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}
BOOST_OUTCOMES = {"passed": "passed", "skipped": "skipped"}
UNITTEST_OUTCOMES = {"ok": "passed", "skipped": "skipped"}
UNITTEST_LINE = re.compile(r"^(test_\w+) \(.*\) \.\.\. (\w+)", re.MULTILINE)

Case = tuple[str, str]


def boost_cases(program: str, report: Path) -> list[Case]:
    """The cases in a Boost.Test report, which a program that crashed has not written."""
    try:
        root = ElementTree.parse(report)
    except (OSError, ElementTree.ParseError):
        return []
    return [
        (f"{program}: {case.attrib['name']}", BOOST_OUTCOMES.get(case.attrib["result"], "failed"))
        for case in root.iter("TestCase")
    ]


def all_cases(log: Path) -> Iterator[Case]:
    for line in log.read_text(encoding="utf-8").splitlines():
        test = json.loads(line)
        outcome = MESON_OUTCOMES.get(test["result"], "failed")
        reports = [word.removeprefix(REPORT_OPTION) for word in test["command"] if word.startswith(REPORT_OPTION)]
        cases = [case for report in reports for case in boost_cases(test["name"], Path(report))]
        for name, result in UNITTEST_LINE.findall(test.get("stdout", "") + test.get("stderr", "")):
            cases.append((f"{test['name']}: {name}", UNITTEST_OUTCOMES.get(result, "failed")))
        yield from cases
        failed_outside_cases = outcome == "failed" and all(result != "failed" for _, result in cases)
        if not cases or failed_outside_cases:
            yield test["name"], outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--failed", action="append", default=[], help="another check that has failed")
    options = parser.parse_args()
    cases = [*all_cases(options.build / "meson-logs" / "testlog.json"), *((name, "failed") for name in options.failed)]
    for name, outcome in cases:
        if outcome != "passed":
            print(f"{outcome}: {name}")
    totals = Counter(outcome for _, outcome in cases)
    print(f"{totals['skipped']} skipped")
    print(f"{totals['passed']} passed, {totals['failed']} failed")
    return 1 if totals["failed"] or not totals["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
