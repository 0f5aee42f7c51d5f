// What git knows about the user's code. Outside a repository no process is started.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "common/os/fd.h"
#include "seedbed/v1/spec.pb.h"

namespace seedbed::plan {

// What git ignores under `dir`, relative to it. A folder stands for all that is in it. Nothing
// counts as ignored where `dir` itself is.
absl::StatusOr<std::set<std::string>> GitIgnoredPaths(const std::string& dir);

// Asks for the commit in the background, without a thread, while the run is planned.
class GitProbe {
 public:
  explicit GitProbe(std::string dir);
  GitProbe(const GitProbe&) = delete;
  GitProbe& operator=(const GitProbe&) = delete;
  ~GitProbe();

  // Call once. Sets `spec->git`, unless there is no repository or no git. Only tracked files make a
  // tree dirty; one that git takes more than two seconds to check counts as dirty.
  void Record(v1::RunSpec* spec);

 private:
  void Dismiss();

  const std::string dir_;
  const int64_t started_at_ms_;
  Fd output_;
  pid_t pid_ = 0;
};

}  // namespace seedbed::plan
