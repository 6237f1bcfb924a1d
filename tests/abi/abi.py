"""Holds the library to the ABI of the last release: `abi.py check|record HEADER LIBRARY BASELINE`.

An ABI is a set of facts, one a line, as `subject: value`. Each fact in the baseline must still hold. There
may be new ones, and a struct that begins with its size may grow at its end.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

type Facts = dict[str, str]

CLANG = os.environ.get("CLANG", "clang-22")


def output(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def type_of(node: dict[str, Any]) -> str:
    return str(node["type"]["qualType"]).replace("struct ", "")


def evaluate(header: Path, expressions: Facts) -> Facts:
    prints = "".join(f'printf("%lld\\n", (long long)({text}));' for text in expressions.values())
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "values")
        source = f"#include <stdio.h>\nint main(void) {{ {prints} }}"
        output(CLANG, "-include", header, "-x", "c", "-", "-o", program, given=source)
        return dict(zip(expressions, output(program).split(), strict=True))


def header_facts(header: Path) -> Facts:
    facts: Facts = {}
    numbers: Facts = {}
    for node in json.loads(output(CLANG, "-fsyntax-only", "-Xclang", "-ast-dump=json", header))["inner"]:
        name, kind = node.get("name", ""), node["kind"]
        if not name.startswith("weft_"):
            continue
        if kind == "FunctionDecl":
            facts[f"function {name}"] = type_of(node)
        elif kind == "TypedefDecl" and type_of(node) != name:
            facts[f"typedef {name}"] = type_of(node)
        elif node.get("completeDefinition"):
            numbers[f"size {name}"] = f"sizeof({name})"
            numbers[f"alignment {name}"] = f"_Alignof({name})"
            for field in (part for part in node["inner"] if part["kind"] == "FieldDecl"):
                facts[f"type {name}.{field['name']}"] = type_of(field)
                numbers[f"offset {name}.{field['name']}"] = f"offsetof({name}, {field['name']})"
    for name in re.findall(r"^#define (WEFT_\w+) \S", output(CLANG, "-E", "-dM", header), re.MULTILINE):
        if not name.startswith("WEFT_VERSION"):
            numbers[f"constant {name}"] = name
    return facts | evaluate(header, numbers)


def library_facts(library: Path) -> Facts:
    """The JNI entries are left out: they are private to the jar, which checks their version itself."""
    symbols = map(str.split, output("nm", "--dynamic", "--defined-only", library).splitlines())
    facts = {
        f"symbol {name}": "code" if kind == "T" else "data"
        for _, kind, name in symbols
        if not name.startswith(("Java_dev_weft_", "JNI_"))
    }
    return facts | {"soname": re.findall(r"SONAME +(\S+)", output("objdump", "-p", library))[0]}


def faults(old: Facts, new: Facts) -> list[str]:
    found = []
    for subject, value in old.items():
        kind, _, name = subject.partition(" ")
        may_grow = kind == "size" and old.get(f"offset {name}.size") == "0"
        if subject not in new:
            found.append(f"{subject} is gone")
        elif new[subject] != value and not (may_grow and int(new[subject]) > int(value)):
            found.append(f"{subject} was {value}, and is {new[subject]}")
    for subject, value in new.items():
        kind, _, name = subject.partition(" ")
        old_size = int(old.get(f"size {name.partition('.')[0]}", 0))
        if kind == "symbol" and not name.startswith("weft_"):
            found.append(f"{name} is exported, but is not weft's")
        elif kind == "function" and f"symbol {name}" not in new:
            found.append(f"{name} is declared, but not exported")
        elif kind == "offset" and subject not in old and int(value) < old_size:
            found.append(f"{name} is new, in bytes that older programs may leave unset")
    return found


def main(action: str, header: Path, library: Path, baseline: Path) -> int:
    facts = header_facts(header) | library_facts(library)
    if action == "record":
        baseline.write_text("".join(f"{subject}: {value}\n" for subject, value in sorted(facts.items())))
    old = dict(line.split(": ", 1) for line in baseline.read_text().splitlines())
    found = faults(old, facts)
    for fault in found:
        print(f"FAILED abi: {fault}")
    print(f"abi: {len(old)} facts checked, {len(facts.keys() - old.keys())} new, {len(found)} faults")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], *map(Path, sys.argv[2:])))
