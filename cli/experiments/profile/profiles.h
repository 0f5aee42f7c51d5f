// Reading and running the policies that `seedbed profile` is asked for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "cli/experiments/measured_runs.h"
#include "cli/experiments/profile/row.h"

namespace seedbed::profile {

// An entry of the spec file.
struct Policy {
  // What follows the trainer's command, as templates for a RunSpec.
  Words Arguments(const std::string& dir, const std::string& mode) const;

  // Safe as a folder's name.
  std::string name;
  int64_t steps = 0;
  Words train_args;
  // With {dir}, {steps} and {profile_mode}.
  Words fixed_args;
};

// The policies that `names` ask for, or all if there are none.
absl::StatusOr<std::vector<Policy>> LoadPolicies(const std::string& path, const Words& names);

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
