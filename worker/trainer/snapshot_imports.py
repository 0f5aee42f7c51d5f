"""Makes Python import from a run's snapshot what it would have found in the live checkout.

seedbed puts this on a seed's PYTHONPATH as `sitecustomize`, which Python runs once the .pth files
of editable installs have had their effect.
"""

from __future__ import annotations

import _thread
import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec

HERE = os.path.dirname(os.path.abspath(__file__))
SNAPSHOT = os.path.realpath(os.path.join(HERE, os.pardir, "snapshot")) + os.sep
SOURCE = os.path.realpath(os.environ.get("SEEDBED_SNAPSHOT_SOURCE", SNAPSHOT)) + os.sep
# The interpreter's own files stay where they are, even if the checkout holds them.
INSTALLED = tuple(
    prefix
    for prefix in (os.path.realpath(p) + os.sep for p in (sys.prefix, sys.base_prefix))
    if not SOURCE.startswith(prefix)
)


def copy_of(path: str) -> str:
    """The snapshot's copy of a file or folder; `path` itself if it has none, or only a link."""
    real = os.path.realpath(path) + os.sep
    if not real.startswith(SOURCE) or real.startswith((SNAPSHOT, *INSTALLED)):
        return path
    copy = os.path.realpath(SNAPSHOT + real[len(SOURCE) :])
    return copy if (copy + os.sep).startswith(SNAPSHOT) and os.path.exists(copy) else path


class SnapshotFinder:
    """Asks the other finders, and swaps what they find for its copy."""

    def __init__(self) -> None:
        # Another finder may ask all the others in turn too.
        self.searching: set[tuple[int, str]] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        search = (_thread.get_ident(), name)
        if search in self.searching:
            return None
        self.searching.add(search)
        try:
            finders = (getattr(finder, "find_spec", None) for finder in list(sys.meta_path))
            spec: ModuleSpec | None = next(
                filter(None, (find(name, path, target) for find in finders if find)), None
            )
        finally:
            self.searching.remove(search)
        if spec is None or not spec.has_location or spec.origin is None:
            return spec
        # Following links costs file calls, and a package's modules lie where the package does.
        if "." in name and not spec.origin.startswith(SOURCE):
            return spec
        copy = copy_of(spec.origin)
        return spec if copy == spec.origin else importlib.util.spec_from_file_location(name, copy)


def redirect_setuptools_finders() -> None:
    """They also give namespace packages their folders, and fail once the live files have moved."""
    for name, module in list(sys.modules.items()):
        if not name.startswith("__editable__"):
            continue
        mapping = getattr(module, "MAPPING", {})
        for package, path in mapping.items():
            # A lone module's path lacks its ending.
            copy = copy_of(path)
            mapping[package] = copy if copy != path else copy_of(path + ".py")[: -len(".py")]
        for folders in getattr(module, "NAMESPACES", {}).values():
            folders[:] = map(copy_of, folders)


def run_hidden_sitecustomize() -> None:
    """Runs the one that Python would have found without this, if there is one."""
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


sys.path[:] = [copy_of(entry) for entry in sys.path if os.path.abspath(entry) != HERE]
sys.meta_path.insert(0, SnapshotFinder())  # type: ignore[arg-type, unused-ignore]
redirect_setuptools_finders()
run_hidden_sitecustomize()
