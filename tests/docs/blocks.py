"""Takes the code blocks out of the manual: `blocks.py FOLDER`, from the top of the tree.

Each becomes a file in FOLDER, named for its page, heading and language: `c.threads.c`, then `c.threads-2.c`.
A block of C or C++ with a `main` is built and run here. Any other, and each of Java, is a fragment. It must
be included by a file in this folder, which gives it its surroundings and checks what it does.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
COMPILERS = frozendict(c="cc", cpp="g++")
STANDARDS = frozendict(c="c23", cpp="c++23")
LINK = "-Ltarget/release -Wl,-rpath,target/release -lweft"
INCLUDE = re.compile(r'^ *(?:// )?#include "(\S+\.\S+\.(?:c|cpp|java))"$', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Block:
    name: str
    language: str
    text: str


def blocks_of(page: Path) -> Iterator[Block]:
    heading = "top"
    seen: Counter[tuple[str, str]] = Counter()
    pattern = r"^##+ ([^\n]*)|^ *```(\w*)\n(.*?)^ *```$"
    for title, language, text in re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL):
        if title:
            heading = "-".join(re.findall(r"\w+", title.lower()))
            continue
        seen[heading, language] += 1
        number = f"-{seen[heading, language]}" if seen[heading, language] > 1 else ""
        yield Block(f"{page.stem.lower()}.{heading}{number}.{language}", language, text)


def runs(program: Block, following: list[Block]) -> bool:
    """Builds it with the next command that its page shows for the build folder, or else with a plain one."""
    compiler = COMPILERS[program.language]
    shown = (line for block in following if block.language == "sh" for line in block.text.splitlines())
    plain = f"{compiler} -std={STANDARDS[program.language]} -Iinclude hello.{program.language} {LINK}"
    command = next((line for line in shown if line.startswith(f"{compiler} ") and "-Iinclude" in line), plain)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, re.findall(r"\w+\.(?:cpp|c)\b", command)[0]).write_text(program.text)
        for name in ("include", "target"):
            Path(folder, name).symlink_to(Path(name).resolve())
        script = f"{command.replace(compiler, f'{compiler} -Wall -Wextra -Werror', 1)} && ./a.out"
        ran = subprocess.run(script, shell=True, cwd=folder, stdout=subprocess.PIPE, timeout=600, check=False)
    return ran.returncode == 0


def main(folder: Path) -> int:
    folder.mkdir(parents=True)
    surroundings = {
        path: path.read_text() for path in HERE.iterdir() if path.suffix in (".c", ".cpp", ".java")
    }
    included = {name for text in surroundings.values() for name in INCLUDE.findall(text)}
    faults, programs = [], 0
    for page in [Path("README.md"), *sorted(Path("docs").glob("*.md"))]:
        blocks = list(blocks_of(page))
        for place, block in enumerate(blocks):
            (folder / block.name).write_text(block.text)
            if block.language in COMPILERS and "int main(" in block.text:
                programs += 1
                if not runs(block, blocks[place:]):
                    faults.append(f"{block.name} does not build and run")
            elif block.language in (*COMPILERS, "java") and block.name not in included:
                faults.append(f"no file in tests/docs includes {block.name}")
    # Java has no preprocessor.
    for path, text in surroundings.items():
        if path.suffix == ".java":
            (folder / path.name).write_text(INCLUDE.sub(lambda found: (folder / found[1]).read_text(), text))
    for fault in faults:
        print(f"FAILED docs: {fault}")
    print(f"docs: {programs} programs, {len(included)} fragments, {len(faults)} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
