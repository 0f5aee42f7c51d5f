// From a launch's templates to the command line, environment and files of one attempt.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/os/environment.h"
#include "common/run/lifetime.h"
#include "common/run/roster.h"
#include "common/rundir/part_files.h"
#include "seedbed/v1/keeper.pb.h"

namespace seedbed {

struct Invocation {
  std::vector<std::string> args;
  Environment environment;
  std::string start_dir;
  // The checkpoint that `args` resume from, if any.
  std::string checkpoint;
};

// Also makes the task's directory and the one that it starts in, and writes `{config}`.
absl::StatusOr<Invocation> PrepareInvocation(const pb::Assignment& assignment,
                                             const PartFiles& part, int port, Lifetime lifetime);

// The command that runs `args` after the launch's --activate, if it has one.
std::vector<std::string> Activated(const pb::Launch& launch, std::vector<std::string> args);

// The file to run, which --setup may only just have installed.
absl::StatusOr<std::string> FindTaskProgram(const pb::Launch& launch, const Invocation& invocation);

// The NAME=VALUE by which an attempt's processes can be found when no parent of theirs is left.
std::string AttemptVariable(const pb::AttemptKey& key);

}  // namespace seedbed
