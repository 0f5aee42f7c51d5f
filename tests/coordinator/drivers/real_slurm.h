// A fixture with a real Slurm cluster of its own, and a shell script as the trainer.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "tests/support/sandbox.h"

namespace seedbed {

// Moves this process into new network and host name namespaces, and starts cluster.sh there for
// what runs in `box`; or skips the test.
void StartSlurmCluster(Sandbox* box, std::unique_ptr<Process>* cluster);

class RealSlurm : public ::testing::Test {
 protected:
  void SetUp() override { StartSlurmCluster(&box_, &cluster_); }

  // Writes `train.sh`. In `body`, $seed and $dir are set and "$@" holds any --resume-args.
  // `ready` marks the attempt as started, and `await FILE` returns once the sandbox has that file.
  void Trainer(const std::string& body) const;
  [[nodiscard]] bool Ready(int index, int attempt = 1) const;

  // `run` of that trainer into run/. `flags` is split as by a shell.
  static std::vector<std::string> RunArgs(const std::string& flags);
  std::unique_ptr<Process> Start(const std::string& flags) { return box_.Start(RunArgs(flags)); }
  ProcessResult Run(const std::string& flags) { return Start(flags)->Wait(); }
  std::unique_ptr<Process> StartCoordinator();

  // One line for each job in the queue; or, with `all`, for each that there has been.
  std::vector<std::string> Jobs(const std::string& format = "%i", bool all = false);
  [[nodiscard]] bool WaitsFor(const std::string& text) const;

  Json Record() const { return box_.ReadJson("run/run.json"); }
  Json Attempts(int index) const { return Record()["tasks"].at(index)["attempts"]; }
  // Of one seed's attempts, joined by spaces.
  std::string Outcomes(int index) const;

  Sandbox box_;
  std::unique_ptr<Process> cluster_;
};

}  // namespace seedbed
