"""notices.py PROGRAM: prints the copyright notices of the libraries in that static program.

The build tree around PROGRAM says which files went into it, dpkg says which package each came
from, and Debian keeps every package's notice. A file that has no notice is an error.
"""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

DOCS = Path("/usr/share/doc")
# Debian's notices refer to the usual licences, and do not quote them.
COMMON_LICENCE = re.compile(r"/usr/share/common-licenses/[\w.+-]*\w")


def lines_of(*command: str | Path) -> list[str]:
    return subprocess.check_output(command, text=True).splitlines()


def inputs(program: Path) -> set[Path]:
    """The archives that the linker read, the headers that were compiled, and embedded files."""
    tree = program.parent
    link_record = program.with_suffix(".link.d")
    if not (link_record.exists() and (tree / "build.ninja").exists()):
        sys.exit(f"{program} has no record of what it links; package what ./dev build leaves")
    # After its first rule, the linker's record has a line "FILE:" for each file.
    names = re.findall(r"^(.+):$", link_record.read_text(encoding="utf-8"), re.MULTILINE)

    ninja: list[str | Path] = ["ninja", "-n", "-C", tree, "-t"]  # With -n it writes no log.
    sources = shlex.split(" ".join(lines_of(*ninja, "inputs", program.name)))
    objects = [name for name in sources if name.endswith(".o")]
    names += [line.strip() for line in lines_of(*ninja, "deps", *objects) if line.startswith(" ")]
    return {(tree / name).resolve() for name in {*names, *sources}}


def foreign(files: Iterable[Path], tree: Path) -> list[Path]:
    """Those of `files` that are not seedbed's own."""
    cache = (tree / "CMakeCache.txt").read_text(encoding="utf-8")
    source = Path(re.findall(r"CMAKE_HOME_DIRECTORY:INTERNAL=(.*)", cache)[0]).resolve()
    return sorted(
        file
        for file in files
        if "node_modules" in file.parts or {source, tree}.isdisjoint(file.parents)
    )


def owners(files: list[Path]) -> set[str]:
    """The Debian packages that installed `files`."""
    search = subprocess.run(["dpkg-query", "--search", *files], capture_output=True, text=True)
    owner = {}
    for package, file in re.findall(r"^([^ ,]+)(?:, \S+)*: (/.*)$", search.stdout, re.MULTILINE):
        owner[Path(file)] = package
    for file in files:
        if file not in owner:
            sys.exit(
                f"{file} is built into the program, but no Debian package owns it, so it has no "
                "notice; build with Debian's copy of that library"
            )
    return set(owner.values())


def notices(packages: Iterable[str]) -> dict[str, str]:
    """Each text by its title, which for a library names the source that Debian built it from."""
    fields = "--showformat=${Package} ${source:Package} ${source:Version}\n"
    texts = {}
    for line in lines_of("dpkg-query", "--show", fields, *packages):
        package, title = line.split(" ", 1)
        notice = DOCS / package / "copyright"
        if not notice.is_file():
            sys.exit(f"{package} is built into the program, but {notice} is missing; reinstall it")
        texts[title] = notice.read_text(encoding="utf-8")
    texts = dict(sorted(texts.items()))
    for licence in sorted(set(COMMON_LICENCE.findall("".join(texts.values())))):
        texts[licence] = Path(licence).read_text(encoding="utf-8")
    return texts


def main() -> None:
    program = Path(sys.argv[1]).resolve()
    texts = notices(owners(foreign(inputs(program), program.parent)))
    parts = ["seedbed is built with these Debian source packages, under these licences.\n\n"]
    parts += [f"  {title}\n" for title in texts]
    parts += [f"\n\n======== {title} ========\n\n{text}" for title, text in texts.items()]
    sys.stdout.buffer.write("".join(parts).encode())


if __name__ == "__main__":
    main()
