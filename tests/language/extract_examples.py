"""Turns the C++ blocks of a Markdown page into Boost.Test cases.

A block with statements of the form `expression;  // → value` is the body of a staged function, whose results must print
as those values. Any other block holds declarations.
"""

import argparse
import json
import re
from pathlib import Path

BLOCK = re.compile(r"^```cpp\n(.*?)^```", re.DOTALL | re.MULTILINE)
# A statement goes on over the lines that are indented, close a bracket or are a comment.
STATEMENT = re.compile(r".*\n(?:[ })/].*\n)*")
SHOWN = re.compile(r"// → (.*)")


def test_case(block: str, line: int, directive: str) -> str:
    body = ""
    names: list[str] = []
    values: list[str] = []
    for statement in STATEMENT.findall(block):
        if shown := SHOWN.search(statement):
            names.append(f"shown{len(names)}")
            values.append(json.dumps(shown[1]))
            body += f"const auto {names[-1]} = "
        body += statement
    return (
        f"BOOST_AUTO_TEST_CASE(line_{line}) {{ const auto example = [] {{\n{directive}{body}"
        f"return std::make_tuple({', '.join(names)}); }};\n"
        f"kiln::test::check_printed(example, {{{', '.join(values)}}}); }}\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("source", type=Path)
    options = parser.parse_args()
    page = options.page.read_text(encoding="utf-8")
    declarations = cases = ""
    for block in BLOCK.finditer(page):
        line = page.count("\n", 0, block.start(1)) + 1
        directive = f"#line {line} {json.dumps(str(options.page))}\n"
        if SHOWN.search(block[1]):
            cases += test_case(block[1], line, directive)
        else:
            declarations += directive + block[1]
    options.source.write_text(
        f'{declarations}#include "tests/language/printed.hpp"\n'
        f"BOOST_AUTO_TEST_SUITE({options.page.stem})\n{cases}BOOST_AUTO_TEST_SUITE_END()\n",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
