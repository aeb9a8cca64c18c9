"""Counts the tokens of each NPBench program in kiln and in NumPy, and fails if kiln's are too many.

A program is the body of its function, with the bodies of the helpers that it calls. Comments do not count, nor do
Python's line breaks, indentation and type annotations. C++'s braces and semicolons do.
"""

import argparse
import ast
import io
import re
import statistics
import sys
import tokenize
from pathlib import Path

from npbench_cases import PROGRAMS

LIMIT = 1.3
CPP_TOKEN = re.compile(r"\d[\w.]*|\w+|::|->|\+\+|--|&&|\|\||[-+*/<>=!]=|\S")

Bodies = dict[str, list[str]]


def cpp_bodies(source: str) -> Bodies:
    """Each lambda at the top level."""
    tokens = CPP_TOKEN.findall(re.sub(r"//.*", "", source))
    bodies: Bodies = {}
    for at, token in enumerate(tokens):
        if token == "constexpr":
            start = stop = tokens.index("{", at) + 1
            depth = 1
            while depth := depth + (tokens[stop] == "{") - (tokens[stop] == "}"):
                stop += 1
            bodies[tokens[at + 2]] = tokens[start:stop]
    return bodies


def python_bodies(source: str) -> Bodies:
    """Each function at the top level, without any parentheses that it does not need."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
            node.body = node.body[1:] if ast.get_docstring(node) else node.body
    bodies: Bodies = {}
    for function in tree.body:
        if isinstance(function, ast.FunctionDef):
            text = io.StringIO("\n".join(map(ast.unparse, function.body)))
            tokens = tokenize.generate_tokens(text.readline)
            bodies[function.name] = [token.string for token in tokens if token.string.strip()]
    return bodies


def length(name: str, bodies: Bodies) -> int:
    reached = [name]
    for function in reached:
        reached += (bodies.keys() & bodies[function]) - set(reached)
    return sum(len(bodies[function]) for function in reached)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="the folder of headers")
    parser.add_argument("peers", type=Path, help="the NumPy versions")
    options = parser.parse_args()
    ours = cpp_bodies("".join(header.read_text(encoding="utf-8") for header in sorted(options.examples.glob("*.hpp"))))
    theirs = python_bodies(options.peers.read_text(encoding="utf-8"))
    ratios = []
    print(f"{'':16}{'kiln':>6}{'NumPy':>7}{'ratio':>7}")
    for name in sorted(PROGRAMS):
        ratios.append(length(name, ours) / length(name, theirs))
        print(f"{name:16}{length(name, ours):6}{length(name, theirs):7}{ratios[-1]:7.2f}")
    mean = statistics.geometric_mean(ratios)
    print(f"geometric mean of {len(ratios)}: {mean:.3f}")
    if mean > LIMIT:
        sys.exit(f"that is over the limit of {LIMIT}")


if __name__ == "__main__":
    main()
