// What a run's record and archive say that it ran, and how that differs between two runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/client/options.h"
#include "common/base/json.h"
#include "common/rundir/saved_run.h"

namespace seedbed {

inline constexpr char kNotRecorded[] = "not recorded";

// RUN, as its directory tells it.
absl::StatusOr<SavedRun> LoadNamedRun(const ClientOptions& client, const std::string& run);

// The seed's latest attempt that started; null if none has.
const pb::Attempt* LatestStarted(const pb::Task& seed);

struct Difference {
  // config, command, env, variant, code, file, package, packages or machine.
  std::string topic;
  // Within the topic: a key, a path or a package. With variants, it may start with "VARIANT: ".
  std::string name;
  // Absent where that run has no such thing.
  std::optional<std::string> a;
  std::optional<std::string> b;
};

// Variants are matched by name, unless each run has only one.
std::vector<Difference> CompareRuns(const SavedRun& a, const SavedRun& b);
// Only the code, the packages and the machines, of two seeds.
std::vector<Difference> CompareSoftware(const SavedRun& a, const pb::Task& a_seed,
                                        const SavedRun& b, const pb::Task& b_seed);

// "package torch: 2.3.0 -> 2.4.1".
std::string DescribeDifference(const Difference& difference);

}  // namespace seedbed
