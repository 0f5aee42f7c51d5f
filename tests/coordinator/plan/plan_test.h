// For the tests of planning that go through the real program.
#pragma once

#include <string>
#include <vector>

#include "common/base/json.h"
#include "tests/support/sandbox.h"

namespace seedbed {

using Words = std::vector<std::string>;
Words operator+(Words first, const Words& second);

class PlanTest : public testing::Test, public Sandbox {
 protected:
  using Sandbox::Run;

  // The record that `seedbed run ARGS` would start, on a machine with 4 CPUs and no GPU unless ARGS
  // say otherwise. `notes` gets its standard error.
  Json DryRun(const Words& args, std::string* notes = nullptr);
  // The same, really run; it must succeed.
  Json RunWell(const Words& args);
  // The message with which `seedbed run ARGS` is refused: it must exit 2, and create nothing.
  std::string Refusal(const Words& args);

  // Every path under that folder, sorted. Links are not followed.
  Words Tree(const std::string& folder = "") const;
  // Commits all that is not ignored.
  void CommitAll();
  // A project with Diffusion Policy's keys, and a train.py for `--python sh`. That writes its
  // arguments to $SEEDBED_DIR/args.
  void WriteDiffusionPolicyProject();
};

// One string field of each seed's task, or of each monitor's.
Words OfTasks(const Json& record, const std::string& field, const std::string& kind = "train");
Words CommandOf(const Json& task);

}  // namespace seedbed
