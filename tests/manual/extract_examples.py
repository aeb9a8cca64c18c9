"""Turns every ```cpp block of README.md and docs/*.md into C++ that the tests compile.

No block is exempt, and none needs a mark. What a block holds decides which of three kinds it is:

Program       It has `int main()` or `KILN_GENERATOR(...)` at the start of a line. It stands alone, with its own
              `#include`s. test_programs.py runs it in an empty folder, with `assert` on, and it must succeed. If it
              has comments of the form `// Prints TEXT`, its output must be exactly those lines.
              - One that includes <kiln/mpi.hpp> runs on three ranks. Only a program may include it.
              - One that includes "kernels.kiln.hpp" gets what the block `// kernels.cpp` of embedding.md generates.
Values        It has statements of the form `expression;  // → value`. It is the body of a staged function, which the
              suite `manual_values` runs on every target. Each such expression must print as its value.
Declarations  Any other block: includes, types, constants and whole functions, but no loose statements. It is
              compiled, and the page's later declarations and values can use it.

A compiler spends most of its time on kiln's headers, so the blocks share three sources. Their `#include`s move to the
top, and each page and each program gets a namespace. So a block cannot open `namespace std` or specialise a template
of another namespace, and an `#include` that it lacks goes unnoticed if another block has it. Errors name the page and
its line.
"""

import argparse
import json
import re
from pathlib import Path

from markdown import CHECKOUT, Example, examples, pages

INCLUDE = re.compile(r"^#include .*", re.MULTILINE)
MAIN = re.compile(r"^(int main\(\) \{(?s:.*?))^\}", re.MULTILINE)
# A statement goes on over the lines that are indented, close a bracket or are a comment.
STATEMENT = re.compile(r".*\n(?:[ })/].*\n)*")
SHOWN = re.compile(r"// → (.*)")


def includes_of(blocks: list[Example]) -> str:
    return "".join(dict.fromkeys(f"{line}\n" for block in blocks for line in INCLUDE.findall(block.text)))


def located(block: Example, text: str) -> str:
    return f"#line {block.line} {json.dumps(str(block.page))}\n{INCLUDE.sub('', text)}"


def test_case(block: Example) -> str:
    body = ""
    names: list[str] = []
    values: list[str] = []
    for statement in STATEMENT.findall(block.text):
        if shown := SHOWN.search(statement):
            names.append(f"shown{len(names)}")
            values.append(json.dumps(shown[1]))
            body += f"const auto {names[-1]} = "
        body += statement
    return (
        f"BOOST_AUTO_TEST_CASE(line_{block.line}) {{ const auto example = [] {{\n{located(block, body)}"
        f"return std::make_tuple({', '.join(names)}); }};\n"
        f"kiln::test::check_printed(example, {{{', '.join(values)}}}); }}\n"
    )


def values_source(blocks: list[Example]) -> str:
    """A Boost.Test suite is a namespace, so a page's test cases see its declarations."""
    source = f'{includes_of(blocks)}#include "tests/language/printed.hpp"\n'
    for block in blocks:
        page = re.sub(r"\W", "_", block.page.name)
        if SHOWN.search(block.text):
            source += f"BOOST_AUTO_TEST_SUITE({page})\n{test_case(block)}BOOST_AUTO_TEST_SUITE_END()\n"
        else:
            source += f"namespace {page} {{\n{located(block, block.text)}}}\n"
    return source


def programs_source(blocks: list[Example]) -> str:
    source = f'{includes_of(blocks)}#include "tests/manual/programs.hpp"\n'
    entries = ""
    for k, block in enumerate(blocks):
        # Only the real `main` may end without a `return`.
        text = MAIN.sub(r"\1return 0; }", block.text)
        source += f"namespace program{k} {{\n{located(block, text)}}}\n"
        entries += f"{{{json.dumps(block.name)}, kiln::manual::program(program{k}::main)}}, "
    return f"{source}int main(int count, char** words) {{ return kiln::manual::run({{{entries}}}, count, words); }}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for output in ("values", "programs", "embedded", "depfile"):
        parser.add_argument(output, type=Path)
    parser.add_argument("--without-mpi", action="store_true")
    options = parser.parse_args()
    blocks = [block for block in examples() if not (options.without_mpi and block.uses_mpi)]
    programs = [block for block in blocks if block.is_program]
    names = [program.name for program in programs]
    if repeated := {name for name in names if names.count(name) > 1}:
        parser.error(f"programs of one page need different file names: {', '.join(sorted(repeated))}")
    # With the folder among the inputs, a new page makes the build run this again.
    inputs = " ".join(str(path).replace(" ", r"\ ") for path in [CHECKOUT / "docs", *pages()])
    for path, text in (
        (options.values, values_source([block for block in blocks if not block.is_program])),
        (options.programs, programs_source([block for block in programs if not block.uses_generated_header])),
        (options.embedded, programs_source([block for block in programs if block.uses_generated_header])),
        (options.depfile, f"{options.values}: {inputs}\n"),
    ):
        # A source that has not changed keeps its date, and is not compiled again.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
