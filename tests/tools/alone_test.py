import json
import os
import unittest
from pathlib import Path
from unittest import mock

import alone
from checkout import Checkout


class Compiling(Checkout):
    def setUp(self):
        super().setUp()
        command = f"{os.environ.get('CXX', 'c++')} -I{Path.cwd()} -c batch.cc"
        self.write("build/compile_commands.json", json.dumps([{"command": command}]))

    def errors(self, *files):
        return self.printed_by(alone.check, files, Path("cache"))

    def test_a_file_that_leans_on_its_batch_fails(self):
        self.write("lib/one.h", "#pragma once\nint One();\n")
        first = self.write("lib/a.cc", '#include "lib/one.h"\n')
        second = self.write("lib/b.cc", "int Two() { return One() + 1; }\n")
        header = self.write("lib/c.h", "#pragma once\ninline int Three() { return One() + 2; }\n")
        batch = self.write("batch.cc", '#include "lib/a.cc"\n#include "lib/b.cc"\n')
        self.assertEqual(self.errors(batch, first, Path("lib/one.h")), "")
        self.assertIn("lib/b.cc does not compile alone", self.errors(first, second))
        self.assertIn("lib/c.h does not compile alone", self.errors(header))

    def test_a_result_stands_until_a_header_changes(self):
        self.write("lib/one.h", "int One();\n")
        file = self.write("lib/a.cc", '#include "lib/one.h"\nint two = One() + 1;\n')
        self.assertEqual(self.errors(file), "")
        with mock.patch.object(alone, "errors_in", return_value="compiled again"):
            self.assertEqual(self.errors(file), "")
        self.write("lib/one.h")
        self.assertIn("does not compile alone", self.errors(file))


class Changed(Checkout):
    def setUp(self):
        super().setUp()
        for name in ["c.cc", "a.cc", "b.cc", "notes.md"]:
            self.commit(name)

    def commit(self, name, text=""):
        self.write(name, text)
        self.git("add", name)
        self.git("commit", "-m", name)

    def changed(self):
        return [str(file) for file in alone.changed(sorted(Path().glob("*.cc")))]

    def test_on_a_branch_it_is_the_work_of_that_branch(self):
        self.git("branch", "work")
        self.commit("c.cc", "// on main")
        self.git("switch", "work")
        self.commit("a.cc", "// committed")
        self.write("b.cc", "// edited")
        self.write("new.cc")
        self.assertEqual(self.changed(), ["a.cc", "b.cc", "new.cc"])

    def test_in_a_clean_main_it_is_the_latest_files(self):
        with mock.patch.object(alone, "RECENT_FILES", 2):
            self.assertEqual(self.changed(), ["b.cc", "a.cc"])


if __name__ == "__main__":
    unittest.main()
