// The spec file of `seedbed profile`: which policies there are, and how each is trained.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace seedbed::profile {

struct Policy {
  // What follows the trainer's command, as templates for a RunSpec.
  std::vector<std::string> Arguments(const std::string& dir, const std::string& mode) const;

  // Safe as a folder's name.
  std::string name;
  int64_t steps = 0;
  std::vector<std::string> train_args;
  // With {dir}, {steps} and {profile_mode}.
  std::vector<std::string> fixed_args;
};

// The policies that `names` ask for, or all if there are none.
absl::StatusOr<std::vector<Policy>> LoadPolicies(const std::string& path,
                                                 const std::vector<std::string>& names);

}  // namespace seedbed::profile
