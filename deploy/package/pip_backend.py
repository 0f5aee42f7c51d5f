"""The hooks by which pip builds seedbed from source (PEP 517). They run at the top of the tree."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path

import make_wheel


def prepare_metadata_for_build_wheel(
    metadata_directory: str, config_settings: object = None
) -> str:
    """Lets pip learn the version without a build."""
    folder = Path(metadata_directory, f"seedbed-{_version()}.dist-info")
    folder.mkdir()
    (folder / "METADATA").write_text(make_wheel.metadata(_version()), encoding="utf-8")
    return folder.name


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: str | None = None
) -> str:
    _run("./dev", "build")
    with tempfile.TemporaryDirectory(dir=wheel_directory) as folder:
        _run("deploy/package/package.sh", "build/seedbed", folder, "local-wheel")
        (wheel,) = Path(folder).iterdir()
        return wheel.replace(Path(wheel_directory, wheel.name)).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Archives the last commit."""
    name = f"seedbed-{_version()}"
    archive = Path(sdist_directory, f"{name}.tar.gz")
    with tempfile.TemporaryDirectory() as folder:
        info = Path(folder, "PKG-INFO")
        info.write_text(make_wheel.metadata(_version()), encoding="utf-8")
        _run("git", "archive", f"--prefix={name}/", f"--add-file={info}", f"-o{archive}", "HEAD")
    return archive.name


def _version() -> str:
    cmake = Path("CMakeLists.txt").read_text(encoding="utf-8")
    return str(re.findall(r"project\(seedbed VERSION (\S+)", cmake)[0])


def _run(*command: str) -> None:
    """A command that fails has said why, so a traceback would only bury that."""
    status = subprocess.call(command, env={**os.environ, "SEEDBED_DEV_NO_APT": "1"})
    if status != 0:
        raise SystemExit(status)
