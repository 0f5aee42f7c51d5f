#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/os/environment.h"
#include "common/run/roster.h"
#include "common/rundir/anchor.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// Keeps work that is asked for again and again to a hundredth of the time, once it has had
// `free_us`.
class Allowance {
 public:
  Allowance(int64_t free_us, int64_t longest_pause_ms)
      : free_us_(free_us), longest_pause_ms_(longest_pause_ms) {}

  void Spend(int64_t cost_us);
  // The SteadyMs before which the work is not to be done again.
  int64_t paused_until_ms() const { return paused_until_ms_; }

 private:
  int64_t free_us_;
  const int64_t longest_pause_ms_;
  int64_t paused_until_ms_ = 0;
};

// Tells cheaply whether any of some files or folders has changed.
class PathStamps {
 public:
  PathStamps() = default;
  PathStamps(std::string root, const std::vector<std::string>& paths);

  bool Changed() const { return Sum() != sum_; }

 private:
  uint64_t Sum() const;

  std::string root_;
  std::string paths_;  // Each ends in a null.
  uint64_t sum_ = 0;
};

// Finds what one run's seeds run on this machine, and stores it in the run's CodeArchive. It reads
// again only what has changed. Any call may hang. Not thread-safe.
class SoftwareProbe {
 public:
  explicit SoftwareProbe(const pb::Launch& launch)
      : anchor_(launch.run_dir(), launch.key().run_id(), launch.key().generation()) {}

  // An attempt with only its software and warnings, for a seed that started at that NowMs.
  pb::Attempt Look(const pb::Launch& launch, const Environment& environment, int64_t started_at_ms);
  // The SteadyMs until which the latest result is to stand for later seeds of the same command.
  int64_t stands_until_ms() const { return checks_.paused_until_ms(); }

 private:
  struct Python {
    std::optional<std::string> packages;
    PathStamps folders;
  };

  bool CodeMayHaveChanged();
  // Returns a file that changed after `started_at_ms`, if one did.
  std::optional<std::string> ReadCode(const pb::Launch& launch, int64_t started_at_ms);
  std::optional<std::string> Packages(const pb::Launch& launch, const Environment& environment);

  RunAnchor anchor_;
  // Its code, or a warning that says why it has none. Absent until the first look.
  std::optional<pb::Attempt> code_notes_;
  PathStamps files_;
  PathStamps folders_;
  Allowance checks_{50'000, 1000};
  // A folder changes when it gains a source file, but far more often when it gains an output.
  Allowance needless_reads_{250'000, 60'000};
  std::map<std::string, Python> pythons_;  // By program.
  std::optional<std::string> gpu_driver_;
};

}  // namespace seedbed
