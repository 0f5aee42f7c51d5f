"""Packs what stage.sh installed as a wheel, and prints the wheel's path.

It uses only the standard library, so that pip needs no index to build seedbed.
"""

from __future__ import annotations

import argparse
import base64
import csv
import hashlib
import io
import platform
import stat
import time
import zipfile
from pathlib import Path


def metadata(version: str) -> str:
    return (
        "Metadata-Version: 2.2\n"
        "Name: seedbed\n"
        f"Version: {version}\n"
        "Summary: Run one training under many seeds, and say what they show\n"
        "Classifier: Operating System :: POSIX :: Linux\n"
        "Classifier: Programming Language :: C++\n"
    )


def platform_tags(static: bool) -> list[str]:
    """A static program runs beside any C library, so it claims an old release of each."""
    systems = ["manylinux2014", "manylinux_2_17", "musllinux_1_1"] if static else ["linux"]
    return [f"{system}_{platform.machine()}" for system in systems]


class Archive:
    """Adds files to a wheel, and remembers them for its RECORD."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._rows: list[tuple[str, str, str]] = []

    def add(self, name: str, content: bytes, mode: int = 0o644) -> None:
        entry = zipfile.ZipInfo(name, time.localtime()[:6])
        entry.external_attr = (stat.S_IFREG | mode) << 16
        self._archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=")
        self._rows.append((name, f"sha256={digest.decode()}", str(len(content))))

    def add_record(self, name: str) -> None:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([*self._rows, (name, "", "")])
        self.add(name, text.getvalue().encode())


def pack(prefix: Path, version: str, platforms: list[str], folder: Path) -> Path:
    """The program becomes a script, which pip puts on PATH; the rest keeps its place in PREFIX."""
    name = f"seedbed-{version}"
    path = folder / f"{name}-py3-none-{'.'.join(platforms)}.whl"
    header = "Wheel-Version: 1.0\nGenerator: seedbed\nRoot-Is-Purelib: false\n"
    header += "".join(f"Tag: py3-none-{tag}\n" for tag in platforms)
    with zipfile.ZipFile(path, "w") as file:
        wheel = Archive(file)
        for staged in sorted(filter(Path.is_file, prefix.rglob("*"))):
            relative = staged.relative_to(prefix)
            place = f"scripts/{staged.name}" if relative.parts[0] == "bin" else f"data/{relative}"
            mode = stat.S_IMODE(staged.stat().st_mode)
            wheel.add(f"{name}.data/{place}", staged.read_bytes(), mode)
        wheel.add(f"{name}.dist-info/METADATA", metadata(version).encode())
        wheel.add(f"{name}.dist-info/WHEEL", header.encode())
        wheel.add_record(f"{name}.dist-info/RECORD")
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("version")
    parser.add_argument("linkage", choices=["static", "shared"])
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()
    print(pack(args.prefix, args.version, platform_tags(args.linkage == "static"), args.folder))


if __name__ == "__main__":
    main()
