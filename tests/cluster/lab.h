// A fixture with a real coordinator and real workers on loopback.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/rpc/access.h"
#include "tests/support/sandbox.h"

namespace seedbed {

class Lab : public ::testing::Test {
 protected:
  using Words = std::vector<std::string>;

  // Writes train.sh, which adds its pid to starts.INDEX and waits for the file go.
  Lab();

  // `seedbed ARGS...`.
  std::unique_ptr<Process> Start(const Words& args);
  // Both return once it serves. `prefix` is a program to run it under, with its arguments.
  void StartCoordinator(const Words& flags = {}, Words prefix = {});
  void StartWorker(const std::string& name, const Words& flags = {"--cpus", "1"},
                   Words prefix = {});
  // Returns at once.
  std::unique_ptr<Process> SpawnWorker(const std::string& name, const Words& flags,
                                       Words prefix = {});
  static void Kill(std::unique_ptr<Process>& process);

  // `seedbed run` of train.sh into run/.
  static Words RunArgs(const Words& flags);
  // Returns once the first `running` seeds have started.
  std::unique_ptr<Process> StartRun(const Words& flags, int running);
  void LetSeedsFinish() const { box_.Write("go", ""); }

  // The pid of each start of that seed.
  std::vector<pid_t> Starts(int index) const;
  // Expects that the seed's first trainer is alive, lets the run end, and expects it to succeed
  // with each of those seeds started once.
  void ExpectUndisturbed(Process& run, int seeds);

  Json Record() const { return box_.ReadJson("run/run.json"); }
  std::string WorkerState(const std::string& name);
  std::string Home(const std::string& name) const;
  Access ReadOwnAccess() const { return ReadAccess(Home("access.json")).value(); }

  // The seedbed that the functions above start.
  std::string program_ = SeedbedPath();
  Sandbox box_;
  std::unique_ptr<Process> coordinator_;
  std::map<std::string, std::unique_ptr<Process>> workers_;
};

}  // namespace seedbed
