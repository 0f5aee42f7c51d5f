"""Follows docs/tutorial.md in an empty folder, and checks the output that it and the README show.

A `python` block is saved as the file that its first line names. In a `console` block, a command
follows "$ ", and "..." stands for output that is left out.
"""

import doctest
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(__file__).parents[2]
PYTHON = "/usr/bin/python3"  # Debian's, for which its package of matplotlib is.
# What differs from one run to the next: ids, times, memory, the machine and the run directory.
VARYING = re.compile(
    r"(?<=Run )\w{8}|(?<=seedbed logs )\w{8}|(?<=seedbed resume )\w{8}"
    r"|(?<= after )[\d.]+s|(?<=peak  )[\d.]+ .iB|(?<=\(on )[^)]+|\S*runs/[^/\s]+"
)


def blocks(page, language):
    text = (SOURCE / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def steps(page):
    """Each command, with the output that is shown for it."""
    step = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
    return step.findall("".join(blocks(page, "console")))


class Tutorial(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        programs = self.folder / "bin"
        programs.mkdir()
        (programs / "seedbed").symlink_to(os.environ["SEEDBED_TEST_PROGRAM"])
        (programs / "python").symlink_to(PYTHON)
        self.environment = {
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
            "PATH": f"{programs}:/usr/bin:/bin",
            "SEEDBED_HOME": str(self.folder / "state"),
        }

    def shell(self, script):
        return subprocess.run(
            ["bash", "-c", f"exec 2>&1; {script}"],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )

    def assert_shows(self, command, shown, output):
        want, got = (VARYING.sub("_", text) for text in (shown, output))
        if not doctest.OutputChecker().check_output(want, got, doctest.ELLIPSIS):
            self.fail(f"for `{command}` the page shows\n{shown}\nbut it prints\n{output}")

    def test_the_pages_show_what_their_commands_print(self):
        if self.shell("python -c 'import matplotlib'").returncode != 0:
            print("# SKIP needs matplotlib")
            return
        for script in blocks("docs/tutorial.md", "python"):
            (self.folder / re.match(r"# (\w+\.py)", script)[1]).write_text(script, encoding="utf-8")

        outputs, status = {}, 0
        for command, shown in steps("docs/tutorial.md"):
            self.assertTrue(status == 0 or command == "echo $?", "the page hides a failure")
            result = self.shell(f"(exit {status}); {command}")
            self.assert_shows(command, shown, result.stdout)
            outputs[command], status = result.stdout, result.returncode
        self.assertEqual(status, 0)
        self.assertTrue((self.folder / "curves.png").read_bytes().startswith(b"\x89PNG"))

        self.assertTrue(steps("README.md"))
        for command, shown in steps("README.md"):
            self.assertIn(command, outputs, "the README shows only the tutorial's commands")
            self.assert_shows(command, shown, outputs[command])


if __name__ == "__main__":
    unittest.main()
