import unittest

import skips


def junit(output, mark="<skipped/>"):
    case = f'<testcase name="A.B">{mark}<system-out>{output}</system-out></testcase>'
    return f"<testsuite>{case}</testsuite>"


def google(reason):
    return junit(f"/root/a_test.cc:3: Skipped\n{reason}\n[  SKIPPED ] A.B (0 ms)\n")


class Skips(unittest.TestCase):
    def test_a_missing_tool_fails_with_its_reason(self):
        for results in [google("no tmux"), junit("ok 1 - table # SKIP no tmux\n")]:
            self.assertEqual(skips.unexcused(results, False), ["A.B may not skip here: no tmux"])

    def test_a_skip_with_no_reason_fails(self):
        for results in [google(""), junit("")]:
            self.assertEqual(len(skips.unexcused(results, False)), 1)

    def test_root_is_an_excuse_only_without_it(self):
        self.assertEqual(skips.unexcused(google("chroot needs root"), False), [])
        self.assertEqual(len(skips.unexcused(google("chroot needs root"), True)), 1)

    def test_what_is_not_installed_is_an_excuse(self):
        for reason in ["name one in HYDRA_PYTHON", "needs PyTorch: ./dev test --trainers"]:
            self.assertEqual(skips.unexcused(google(reason), True), [])

    def test_a_test_that_ran_is_left_alone(self):
        self.assertEqual(skips.unexcused(junit("", mark=""), True), [])


if __name__ == "__main__":
    unittest.main()
