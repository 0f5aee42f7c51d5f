"""Prints, as JSON, the versions that a benchmark's report names. Importing torch would be slow."""

import contextlib
import importlib.metadata
import importlib.util
import json
import os
import platform
import runpy


def cuda_of_torch() -> str:
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        return ""
    with contextlib.suppress(OSError, ImportError):
        facts = runpy.run_path(os.path.join(os.path.dirname(torch.origin), "version.py"))
        return str(facts.get("cuda") or "")
    return ""


def version_of(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return ""


if __name__ == "__main__":
    versions = {
        "python": platform.python_version(),
        "torch": version_of("torch"),
        "cuda": cuda_of_torch(),
        "transformers": version_of("transformers"),
    }
    print(json.dumps({name: version for name, version in versions.items() if version}))
