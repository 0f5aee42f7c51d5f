import unittest

import layers
from checkout import Checkout


class Layers(Checkout):
    def verdict(self, file, header, spelling=None):
        self.write(header)
        source = self.write(file, "#include " + (spelling or f'"{header}"'))
        return self.printed_by(layers.check, [source])

    def test_a_folder_may_include_itself_and_those_before_it(self):
        for file, header in [
            ("common/os/a.cc", "common/base/b.h"),
            ("metrics/read/a.cc", "metrics/read/formats/b.h"),
            ("metrics/report/render/a.cc", "web/b.h"),
            ("coordinator/plan/a.cc", "coordinator/compose/b.h"),
            ("coordinator/a.cc", "coordinator/http/b.h"),
            ("cli/client/a.cc", "coordinator/plan/b.h"),
            ("cli/client/a.cc", "worker/daemon/b.h"),
            ("cli/main.cc", "cli/commands/b.h"),
            ("common/rundir/a.cc", "common/rundir/private_b.h"),
            ("tests/common/a.cc", "common/rundir/private_b.h"),
        ]:
            with self.subTest(file=file, header=header):
                self.assertEqual(self.verdict(file, header), "")

    def test_each_rule_refuses_with_its_reason(self):
        for file, header, reason in [
            ("common/base/a.h", "common/os/b.h", "common/os comes after common/base"),
            ("common/rundir/a.cc", "metrics/read/formats/b.h", "comes after"),
            ("cli/client/a.cc", "cli/flags/b.h", "comes after"),
            ("coordinator/rpc/a.cc", "coordinator/b.h", "comes after"),
            ("worker/daemon/a.cc", "coordinator/core/b.h", "never include each other"),
            ("coordinator/a.cc", "worker/core/b.h", "never include each other"),
            ("coordinator/drivers/slurm/a.h", "coordinator/plan/b.h", "before submission"),
            ("coordinator/a.cc", "coordinator/compose/b.h", "before submission"),
            ("cli/commands/a.cc", "common/rundir/private_b.h", "private to common/rundir/"),
            ("metrics/read/formats/a.cc", "metrics/read/private_b.h", "private to"),
            ("cli/main.cc", "tests/support/b.h", "no layer"),
            ("common/misc/a.cc", "common/base/b.h", "no place in the order"),
            ("worker/a.cc", "common/base/b.h", "no place in the order"),
        ]:
            with self.subTest(file=file, header=header):
                self.assertIn(reason, self.verdict(file, header))

    def test_another_spelling_is_no_way_round(self):
        for spelling in ["<common/os/b.h>", '"../os/b.h"']:
            self.assertIn("comes after", self.verdict("common/base/a.h", "common/os/b.h", spelling))

    def test_statistics_reach_no_io_even_through_another_header(self):
        self.write("common/os/files.h")
        stats = self.write("metrics/stats/a.cc", '#include "metrics/read/series.h"')
        for series, expected in [
            ("#include <vector>", "^$"),
            ("#include <fstream>", "series.h includes <fstream>"),
            ("#include <iostream>", "series.h includes <iostream>"),
            ('#include "common/os/files.h"', "no I/O, but reaches common/os/files.h"),
        ]:
            self.write("metrics/read/series.h", series)
            self.assertRegex(self.printed_by(layers.check, [stats]), expected)


if __name__ == "__main__":
    unittest.main()
