"""clang-tidy, made affordable.

Nearly all of its time goes to library headers, so each folder is read as one translation unit,
and results are cached.
"""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import sources

TIDY = "clang-tidy-19"
COMPILE_ERROR = re.compile(r"^.*\[clang-diagnostic-error\]$", re.MULTILINE)


def run_tidy(files: Sequence[Path]) -> str:
    """What clang-tidy finds in the folder of `files`; empty if nothing."""
    with tempfile.NamedTemporaryFile("w", suffix=".cc") as unit:
        unit.writelines(f'#include "{file}"  // NOLINT\n' for file in files)
        unit.flush()
        own = f"--header-filter=^(\\./)?{files[0].parent}/[^/]+$"
        command = [TIDY, "--quiet", "--config-file=.clang-tidy", own, unit.name, "--"]
        command += sources.compile_flags()
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode == 0:
        return ""
    if result.returncode < 0 or not result.stdout:
        raise RuntimeError(f"{TIDY} broke on {files[0].parent}:\n{result.stderr}")
    return result.stdout.replace(f"{Path.cwd()}/", "")


def findings_in_folder(files: list[Path], cache: sources.Findings) -> str:
    def findings_in(unit: list[Path]) -> str:
        return cache.of(unit, lambda: run_tidy(unit))

    findings = findings_in(files)
    clash = COMPILE_ERROR.search(findings)
    compiled = [file for file in files if file.suffix == ".cc"]
    if not clash or len(compiled) < 2:
        return findings
    print(f"lint: reading {files[0].parent}/ file by file, which is slow: {clash[0]}", flush=True)
    units = [[file] for file in compiled]
    if unread := sorted(set(files) - set(sources.with_headers(compiled))):
        units.append(unread)
    return "".join(dict.fromkeys(map(findings_in, units)))


def check(folders: Sequence[list[Path]], cache_dir: Path) -> bool:
    """Prints the findings in each folder's files, and returns whether there were none."""
    version = subprocess.check_output([TIDY, "--version"]).split(b"Host CPU")[0]
    cache = sources.Findings(cache_dir, version, [Path(".clang-tidy"), Path(__file__)])
    largest_first = sorted(folders, key=len, reverse=True)
    return sources.all_clean(lambda files: findings_in_folder(files, cache), largest_first)
