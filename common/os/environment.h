// Environment variables. seedbed never changes its own, so any thread may read them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace seedbed {

// NAME=VALUE entries.
using Environment = std::vector<std::string>;

Environment CurrentEnvironment();
std::optional<std::string> GetEnv(absl::string_view name);
std::optional<std::string> GetEnv(const Environment& environment, absl::string_view name);
void SetEnv(Environment* environment, absl::string_view name, absl::string_view value);

// SEEDBED_HOME or its default; absolute, and perhaps not yet made.
std::string SeedbedHome();
std::string HostName();
// Changes when the machine restarts. Empty without /proc.
std::string BootId();

}  // namespace seedbed
