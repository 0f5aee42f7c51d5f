// A fixture for runs on this machine alone, with a shell script as the trainer.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "tests/support/sandbox.h"

namespace seedbed {

class EmbeddedRun : public ::testing::Test {
 protected:
  // Writes `train.sh`. In `body`, $seed and $dir are set, and there are these functions:
  //   strays      starts children that ignore signals, leave the session and double-fork
  //   ready       marks the seed as started, for AllReady()
  //   await FILE  returns once that file exists
  //   mark FILE   makes it
  // Both take paths in the sandbox. The stop signal is noted in $dir/signalled, and exits 0.
  void Trainer(const std::string& body) const;

  // `run`, with `flags` split at spaces, of that trainer into run/, on 8 CPUs and no GPU.
  static std::vector<std::string> RunArgs(const std::string& flags);
  // The same as a shell command.
  static std::string RunCommand(const std::string& flags);
  ProcessResult Run(const std::string& flags) { return box_.Seedbed(RunArgs(flags)); }
  std::unique_ptr<Process> Start(const std::string& flags) { return box_.Start(RunArgs(flags)); }

  // Whether the first `count` seeds come to call `ready`.
  [[nodiscard]] bool AllReady(int count) const;
  // Whether run.json comes to have that state.
  [[nodiscard]] bool RunBecomes(const std::string& state) const;

  // Starts the run with --detach, and returns its id.
  std::string Detach(const std::string& flags);
  // Of the one embedded run that is live.
  pid_t HostPid() const;
  Json Record() const { return box_.ReadJson("run/run.json"); }
  Json Attempts(int index) const { return Record()["tasks"].at(index)["attempts"]; }
  // Of the seeds, joined by spaces.
  std::string States() const;

  // No stray may be alive even now; seedbed's own processes must soon be gone too.
  void ExpectNothingLeft() const;

  Sandbox box_;
};

}  // namespace seedbed
