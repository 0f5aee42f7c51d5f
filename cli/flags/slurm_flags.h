#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "cli/flags/flags.h"
#include "common/run/roster.h"

namespace seedbed {

// --slurm, and the flags that go with it.
FlagTable SlurmFlags();

// What the flags ask of Slurm, on top of what a resumed run asked before. Nothing without --slurm.
absl::StatusOr<std::optional<pb::SlurmRequest>> ReadSlurmFlags(const Args& args,
                                                               const pb::RunSpec& resumed);

}  // namespace seedbed
