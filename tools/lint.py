"""Runs each linter on the files of its language. Call it as `./dev lint [PATH...]`."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import alone
import layers
import tidy

CACHE = Path(os.environ["SEEDBED_DEV_CACHE"])
NODE_TOOLS = "tools/node_modules/.bin"
# Inputs that tests read as they are.
FIXTURE_FOLDERS = {"data", "testdata"}


def project_files(paths: Sequence[str]) -> list[Path]:
    """Files under `paths` that git tracks, or would."""
    listing = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *paths]
    )
    files = {Path(os.fsdecode(name)) for name in listing.split(b"\0") if name}
    return sorted(f for f in files if f.is_file() and FIXTURE_FOLDERS.isdisjoint(f.parts))


def scripts(files: Iterable[Path], suffix: str, interpreter: bytes) -> list[Path]:
    """Files with that suffix, or with none and a #! line that names that interpreter."""
    shebang = re.compile(rb"#!.*\b" + interpreter + rb"\b")
    return [
        f for f in files if f.suffix == suffix or (not f.suffix and shebang.match(f.read_bytes()))
    ]


def by_folder(files: Iterable[Path]) -> list[list[Path]]:
    folders = defaultdict(list)
    for file in files:
        folders[file.parent].append(file)
    return list(folders.values())


def passes(command: Sequence[str], files: Sequence[Path]) -> bool:
    return not files or subprocess.call([*command, *files]) == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint")
    parser.add_argument("--format", action="store_true", help="only rewrite the formatting")
    parser.add_argument("paths", nargs="*", metavar="PATH", help="from the top of the checkout")
    args = parser.parse_args()
    for path in args.paths:
        if not Path(path).exists():
            parser.error(f"{path} does not exist; give paths from the top of the checkout")

    files = project_files(args.paths)
    cpp = [f for f in files if f.suffix in (".cc", ".h")]
    protos = [f for f in files if f.suffix == ".proto"]
    python = scripts(files, ".py", rb"python3?")
    typed = [f for f in python if f.parts[0] != "tests"]
    shell = scripts(files, ".sh", rb"(ba)?sh")
    web = [f for f in files if f.suffix in (".js", ".ts", ".css")]
    javascript = [f for f in web if f.suffix == ".js"]
    prettier = [f"{NODE_TOOLS}/prettier", "--config=tools/package.json", "--log-level=warn"]
    ruff = ["ruff", "--config=tools/ruff.toml"]

    if args.format:
        done = passes(["clang-format-19", "-i"], cpp + protos) and passes([*prettier, "-w"], web)
        return 0 if passes([*ruff, "format", "-qn"], python) and done else 1

    # A folder at a time, since scripts in different folders may share a name.
    mypy = ["mypy", "--config-file=tools/mypy.ini", f"--cache-dir={CACHE}/mypy"]
    tsc = [f"{NODE_TOOLS}/tsc", "--project", "tools"]
    results = {
        "clang-format": passes(
            ["clang-format-19", "-n", "-Werror", "--ferror-limit=1"], cpp + protos
        ),
        "ruff format": passes([*ruff, "format", "-qn", "--diff"], python),
        "ruff": passes([*ruff, "check", "-qn"], python),
        "mypy": sum(not passes(mypy, folder) for folder in by_folder(typed)) == 0,
        "shellcheck": passes(["shellcheck", "--external-sources"], shell),
        "prettier format": passes([*prettier, "--check"], web),
        "eslint": passes([f"{NODE_TOOLS}/eslint", "--config=tools/eslint.config.js"], javascript),
        "tsc": not javascript or subprocess.call(tsc) == 0,
        "the order of includes": layers.check(cpp),
        "compiling alone": alone.check(cpp if args.paths else alone.changed(cpp), CACHE / "alone"),
        "clang-tidy": tidy.check(by_folder(cpp), CACHE / "tidy"),
    }
    failed = [name for name, passed in results.items() if not passed]
    if failed:
        hint = "; ./dev format mends formatting" if "format" in "".join(failed) else ""
        print(f"lint: failed: {', '.join(failed)}{hint}", file=sys.stderr)
        return 1
    print(f"lint: {len(cpp + protos + python + shell + web)} files are clean")
    return 0


if __name__ == "__main__":
    sys.exit(main())
