"""Compiles C++ files one by one, since in a batch a file can lean on its neighbour's includes."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

import sources

# A file takes seconds, so the whole tree is too much for every run of CI.
RECENT_FILES = 60


def git_names(*args: str) -> list[Path]:
    """The files that a git command lists; none if it fails, as it does for a missing branch."""
    listing = subprocess.run(["git", args[0], "-z", *args[1:]], capture_output=True).stdout
    return [Path(os.fsdecode(name)) for name in listing.split(b"\0") if name]


def changed(files: Sequence[Path]) -> list[Path]:
    """Those of `files` that are uncommitted, or changed since this branch left main.

    Where there are none, as in a fresh clone of main, it is those that were committed last.
    """
    names = git_names("ls-files", "--others", "--exclude-standard")
    for base in ("HEAD", "main", "origin/main"):
        names += git_names("diff", "--name-only", "--merge-base", base, "--")
    candidates = set(files)
    if own := candidates.intersection(names):
        return sorted(own)
    newest_first = dict.fromkeys(git_names("log", "--name-only", "--format="))
    return [file for file in newest_first if file in candidates][:RECENT_FILES]


def errors_in(file: Path, compiler: str) -> str:
    command = [compiler, "-fsyntax-only", "-w", *sources.compile_flags(), "-xc++", str(file)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode == 0:
        return ""
    # Not a finding, which would be cached: the compiler was killed, as for want of memory.
    if " error: " not in result.stderr or "Killed signal" in result.stderr:
        raise RuntimeError(f"{compiler} broke on {file}:\n{result.stderr}")
    return f"{file} does not compile alone; include what it uses:\n{result.stderr}"


def check(files: Sequence[Path], cache_dir: Path) -> bool:
    """Prints the errors in each file, and returns whether there were none."""
    compiler = sources.compile_commands()[0][0]
    version = subprocess.check_output([compiler, "--version"])
    findings = sources.Findings(cache_dir, version, [Path(__file__)])
    return sources.all_clean(lambda f: findings.of([f], lambda: errors_in(f, compiler)), files)
