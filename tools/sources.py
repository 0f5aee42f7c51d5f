"""What the checks of C++ share: a file's headers and flags, and a cache of findings."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

BUILD = Path("build")
GENERATED = BUILD / "generated"
INCLUDE = re.compile(rb'^\s*#\s*include\s+["<]([^">]+)[">]', re.MULTILINE)
# Definitions whose values change with every commit, and would defeat the cache.
STAMP = re.compile(r'^(-DSEEDBED_COMMIT=)".*"$')
KEEP_SECONDS = 30 * 24 * 3600

Unit = TypeVar("Unit")


@cache
def compile_commands() -> list[list[str]]:
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    return [shlex.split(entry["command"].replace("-isystem ", "-isystem")) for entry in entries]


@cache
def compile_flags() -> list[str]:
    """Every flag that decides what a source file means, free of the checkout's location."""
    root = os.getcwd()
    flags = {
        STAMP.sub(r'\1""', word.replace(root, "."))
        for command in compile_commands()
        for word in command
        if word.startswith(("-D", "-I", "-isystem"))
    }
    return sorted({"-std=c++20", *flags})


@cache
def includes(file: Path, generated: bool = False) -> list[Path]:
    """The checkout's headers that `file` names, and if asked, those made from proto/ too."""
    bases = [file.parent, Path(), *([GENERATED] if generated else [])]
    names = [name.decode() for name in INCLUDE.findall(file.read_bytes())]
    places = (Path(os.path.normpath(base / name)) for name in names for base in bases)
    return [place for place in places if place.is_file()]


def with_headers(files: Iterable[Path], generated: bool = False) -> list[Path]:
    found = set(files)
    unread = list(found)
    while unread:
        new = set(includes(unread.pop(), generated)) - found
        found |= new
        unread += new
    return sorted(found)


class Findings:
    """What a tool printed, kept under a digest of all in the checkout that it depends on."""

    def __init__(self, folder: Path, tool_version: bytes, settings: Iterable[Path]) -> None:
        self.folder = folder
        self.tool = tool_version + b"".join(file.read_bytes() for file in settings)
        folder.mkdir(parents=True, exist_ok=True)
        for entry in folder.glob("?" * 64):
            if entry.stat().st_mtime < time.time() - KEEP_SECONDS:
                entry.unlink(missing_ok=True)

    def of(self, files: list[Path], find: Callable[[], str]) -> str:
        digest = hashlib.sha256(self.tool + repr((compile_flags(), [*map(str, files)])).encode())
        for file in with_headers(files, generated=True):
            digest.update(hashlib.sha256(file.read_bytes()).digest())
        entry = self.folder / digest.hexdigest()
        if not entry.exists():
            draft = entry.with_suffix(f".{os.getpid()}")
            draft.write_text(find())
            draft.replace(entry)
        entry.touch()
        return entry.read_text()


def all_clean(find: Callable[[Unit], str], units: Iterable[Unit]) -> bool:
    """Prints what `find` says of each unit, on every core, and returns whether that was nothing."""
    clean = True
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for findings in pool.map(find, units):
            print(findings, end="", flush=True)
            clean = clean and not findings
    return clean
