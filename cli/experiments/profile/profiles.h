// Running the policies that `seedbed profile` is asked for.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/experiments/profile/row.h"
#include "cli/flags/flags.h"

namespace seedbed::profile {

inline constexpr char kDefaultRepo[] = "lerobot/model-profiling-history";

struct Profiles {
  // Saves the row of a task that has ended. Trouble is a warning, and spoils the exit status.
  void AddRowOf(const std::string& output_dir, const pb::Task& task);

  std::vector<Row> rows;
  int exit_status = 0;
};

// What the flags leave out of ORG/NAME comes from `usual`.
absl::StatusOr<std::string> ReadResultsRepo(const Args& args, const std::string& usual);

absl::StatusOr<Profiles> RunProfiles(const Args& args);

}  // namespace seedbed::profile
