// For the tests of what a run's seeds run, in a project whose code changes.
#pragma once

#include <memory>
#include <string>

#include "common/base/text.h"
#include "tests/support/checkout.h"

namespace seedbed {

class CodeTest : public ::testing::Test {
 protected:
  std::unique_ptr<Process> Start(const std::string& line) {
    return box_.Start(ShellSplit(line).value());
  }
  ProcessResult Seedbed(const std::string& line) { return Start(line)->Wait(); }
  // What `seedbed LINE` prints, which must succeed.
  std::string Out(const std::string& line) {
    const ProcessResult result = Seedbed(line);
    EXPECT_THAT(result, ExitsWith(0)) << line;
    return result.out;
  }

  // train.sh, which prints a loss at two steps. It must be given the seed.
  void WriteTrainer(int offset) {
    box_.Write("train.sh", "echo \"step=1 loss=1$1\"; echo \"step=2 loss=$(($1 + " +
                               std::to_string(offset) + "))\"\n");
  }
  ProcessResult Train(const std::string& flags) {
    return Seedbed("run -ng 0 " + flags + " -- sh train.sh {seed}");
  }
  // The latest attempt of that seed of the run.
  Json AttemptOf(const std::string& run, int index) const {
    return box_.ReadJson(run + "/run.json")["tasks"].at(index)["attempts"].as_array().back();
  }

  Checkout box_;
};

}  // namespace seedbed
