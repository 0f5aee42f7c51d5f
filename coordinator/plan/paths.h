// Paths and names that the planner works out.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace seedbed::plan {

// `path` with HOME for a leading "~", which no shell expands in a file or after "=".
std::string ExpandHome(const std::string& path);

// A folder name that needs no quotes in a shell or a Hydra override: "lr=0.1,net=a/b" gives
// "lr-0.1_net-a_b". Never empty, hidden, or longer than 80 bytes.
std::string SafeFolderName(absl::string_view name);

}  // namespace seedbed::plan
