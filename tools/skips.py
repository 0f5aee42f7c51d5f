"""Fails if a test skipped for want of what ./dev installs. Its argument is CTest's JUnit file."""

from __future__ import annotations

import re
import subprocess
import sys
from xml.etree import ElementTree

# As GoogleTest and Node.js give it.
REASON = re.compile(r"(?:: Skipped\n|# SKIP ?)(.*)")
# A test that needs more than ./dev installs names the variable or the command that provides it.
OPTIONAL = re.compile(r"HYDRA_PYTHON|SEEDBED_TEST_\w+|\./dev test --\w+")
PRIVILEGED = re.compile(r"\broot\b")


def has_root() -> bool:
    """A container's root often may not make namespaces, and so does not count."""
    probe = ["unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "true"]
    return subprocess.call(probe, stderr=subprocess.DEVNULL) == 0


def unexcused(junit: str, root: bool) -> list[str]:
    """A line for each skip that should not have happened."""
    lines = []
    for test in ElementTree.fromstring(junit).iter("testcase"):
        if test.find("skipped") is None:
            continue
        for reason in REASON.findall(test.findtext("system-out", "")) or ["it gives no reason"]:
            if not (OPTIONAL.search(reason) or (not root and PRIVILEGED.search(reason))):
                lines.append(f"{test.get('name')} may not skip here: {reason}")
    return lines


def main() -> int:
    with open(sys.argv[1], encoding="utf-8") as file:
        lines = unexcused(file.read(), has_root())
    for line in lines:
        print(f"dev: {line}", file=sys.stderr)
    return 1 if lines else 0


if __name__ == "__main__":
    sys.exit(main())
