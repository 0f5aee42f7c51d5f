"""Which folder may include which. docs/architecture.md gives the reasons."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import sources

# A layer may include only those before it. One that ends in * has the folder's loose files; any
# other also has its subfolders.
ORDER = """
    proto web
    common/base common/os common/rpc common/run common/rundir common/code common/transfer
    metrics/read metrics/stats metrics/report metrics/monitor
    coordinator/compose coordinator/plan
    coordinator/core coordinator/store coordinator/engine coordinator/drivers coordinator/rpc
    coordinator/http coordinator/*
    worker/core worker/hardware worker/trainer worker/keeper worker/workspace worker/daemon
    cli/terminal cli/client cli/flags cli/follow cli/experiments cli/clean cli/commands cli/*
""".split()  # noqa: SIM905 - the lines are the groups
BEFORE_SUBMISSION = {"coordinator/compose", "coordinator/plan"}
# These may not reach the headers below, even through other headers.
WITHOUT_IO = {"metrics/stats"}
IO_LAYERS = {"common/os", "common/rpc", "common/rundir"}
IO_HEADER = re.compile(
    rb"^\s*#\s*include\s+<(cstdio|stdio\.h|[fi]o?stream|filesystem|fcntl\.h|unistd\.h|dirent\.h"
    rb"|sys/.*)>",
    re.MULTILINE,
)


def layer_of(file: Path) -> str | None:
    names = [f"{file.parent}/*", *map(str, file.parents)]
    return next((name for name in names if name in ORDER), None)


def objection(file: Path, header: Path) -> str | None:
    """Why `file`, which is in a layer, may not include `header`."""
    own, other = layer_of(file), layer_of(header)
    if own is None or other is None:
        return f"{header.parent}/ is no layer of the product"
    if header.name.startswith("private_") and header.parent != file.parent:
        return f"it is private to {header.parent}/"
    if {file.parts[0], header.parts[0]} == {"coordinator", "worker"}:
        return "coordinator/ and worker/ never include each other"
    if ORDER.index(other) > ORDER.index(own):
        return f"{other} comes after {own}"
    if other in BEFORE_SUBMISSION and own not in BEFORE_SUBMISSION and own.startswith("coord"):
        return f"{other} runs before submission, and is no part of the daemon"
    return None


def breaches(file: Path) -> Iterator[str]:
    if file.parts[0] == "tests":
        return
    if layer_of(file) is None:
        yield f"{file}: its folder has no place in the order; move it, or extend tools/layers.py"
        return
    for header in sources.includes(file):
        if reason := objection(file, header):
            yield f"{file}: may not include {header}: {reason}"
    if layer_of(file) in WITHOUT_IO:
        for reached in sources.with_headers([file]):
            if layer_of(reached) in IO_LAYERS:
                yield f"{file}: may do no I/O, but reaches {reached}"
            elif system := IO_HEADER.search(reached.read_bytes()):
                yield f"{file}: may do no I/O, but {reached} includes <{system[1].decode()}>"


def check(files: Iterable[Path]) -> bool:
    """Prints the breaches in `files`, and returns whether there were none."""
    found = [breach for file in files for breach in breaches(file)]
    for breach in found:
        print(breach, flush=True)
    return not found
