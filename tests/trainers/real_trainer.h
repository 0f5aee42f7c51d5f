// A fixture for runs of real PyTorch programs. Its tests are skipped unless SEEDBED_TRAINERS_ENV
// names a Python environment that has them, as under `./dev test --trainers`.
#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "common/base/json.h"
#include "tests/support/sandbox.h"

namespace seedbed {

class RealTrainer : public ::testing::Test {
 protected:
  void SetUp() override;

  // Copies that folder of the checkout into the working directory.
  void Use(const std::string& folder);
  // Starts `seedbed run`, of seed 0 into run/ unless `arguments` say otherwise. They are split as a
  // shell would. With no cluster it is embedded, on 4 CPUs.
  void Start(const std::string& arguments);
  // A coordinator and the workers `a` and `b`, on loopback, with one CPU and that many declared
  // GPUs each.
  void StartCluster(int gpus = 0);

  // Waits for `condition` for as long as the run lasts, since Python may be slow to start.
  [[nodiscard]] testing::AssertionResult RunReaches(const std::function<bool()>& condition) const;
  [[nodiscard]] testing::AssertionResult RunWrites(const std::string& path) const;
  [[nodiscard]] testing::AssertionResult RunExitsWith(int status);

  // Of the run's task with that position, as run.json has them now.
  Json Task(int position) const;
  Json::Array Attempts(int position) const { return Task(position)["attempts"].as_array(); }
  // Waits for that task's first process, which leads its group. 0 if there never is one.
  pid_t AwaitPid(int position) const;

  Sandbox box_;
  std::unique_ptr<Process> run_;

 private:
  std::vector<std::unique_ptr<Process>> daemons_;
};

}  // namespace seedbed
