// The flags that describe a run. `run` takes them all; other commands take those of their Scope.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/options.h"
#include "cli/flags/flags.h"
#include "coordinator/plan/request.h"

namespace seedbed {

struct RunOptions {
  // What a variant can have of its own goes to `request.shared`.
  plan::Request request;
  PoolOptions pool;
  NamedSources sources;
  bool detach = false;
  bool quiet = false;
  bool json = false;
  // A flag that was given although only a Hydra project has a use for it, or "".
  std::string hydra_flag;
};

// The rows point into `options->request.settings`, so assign to that only before calling these.
FlagTable RunFlags(RunOptions* options);
// The parts of RunFlags, besides PoolFlags.
FlagTable RequestFlags(RunOptions* options);
FlagTable DryRunFlag(RunOptions* options);
FlagTable OutputFlags(RunOptions* options);
// --after and --each, which are among RequestFlags.
FlagTable SourceFlags(NamedSources* sources);

// --minimize and --maximize, with their help.
FlagTable DirectionFlags(Topic topic, const char* minimize, const char* maximize,
                         const std::function<void(bool minimize)>& set);

absl::StatusOr<std::vector<int64_t>> ReadSeeds(const Given& given);
inline constexpr FlagType<std::vector<int64_t>> kSeedList = {Form::kList, ReadSeeds};

// Adds an axis, or replaces the one of that name.
void SetAxis(plan::Axis axis, plan::Request* request);

}  // namespace seedbed
