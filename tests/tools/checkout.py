"""A test case that runs in a small git checkout of its own."""

import contextlib
import io
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import sources


class Checkout(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)
        self.git("init", "--initial-branch=main")

    def git(self, *args):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        environment = {"PATH": os.environ["PATH"]}
        subprocess.run(["git", *settings, *args], check=True, capture_output=True, env=environment)

    def write(self, name, text=""):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        sources.includes.cache_clear()
        return Path(name)

    def printed_by(self, check, *args):
        """What a check prints, which must be nothing exactly when it passes."""
        with contextlib.redirect_stdout(io.StringIO()) as out:
            passed = check(*args)
        self.assertEqual(passed, not out.getvalue())
        return out.getvalue()
