// Running the policies that `seedbed profile` is asked for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/experiments/measured_runs.h"
#include "cli/experiments/profile/row.h"

namespace seedbed::profile {

inline constexpr char kDefaultRepo[] = "lerobot/model-profiling-history";

struct Options : TrialOptions {
  std::string spec_file;
  Words policies;
  std::string output_dir;
  std::string trainer;
  std::string mode;
  std::string git_commit;
  std::string git_ref;
  std::optional<int> pr_number;
  std::optional<std::string> compare;
  bool publish = false;
  std::optional<std::string> hub_org;
  std::optional<std::string> results_repo;
};

struct Profiles {
  // Saves the row of a task that has ended. Trouble is a warning, and spoils the exit status.
  void AddRowOf(const std::string& output_dir, const pb::Task& task);

  std::vector<Row> rows;
  int exit_status = 0;
};

// What the flags leave out of ORG/NAME comes from `usual`.
absl::StatusOr<std::string> ReadResultsRepo(const Options& options, const std::string& usual);

absl::StatusOr<Profiles> RunProfiles(const Options& given, const Args& args);

}  // namespace seedbed::profile
