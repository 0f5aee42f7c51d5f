#include "coordinator/plan/paths.h"

#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/os/environment.h"

namespace seedbed::plan {

std::string ExpandHome(const std::string& path) {
  const std::optional<std::string> home = GetEnv("HOME");
  return home && (path == "~" || absl::StartsWith(path, "~/")) ? *home + path.substr(1) : path;
}

std::string SafeFolderName(absl::string_view name) {
  constexpr size_t kMaxBytes = 80;
  std::string safe;
  for (const char c : name) {
    if (safe.size() == kMaxBytes) break;
    if (absl::ascii_isalnum(c)) {
      safe += c;
    } else if (safe.empty()) {
      continue;
    } else if (c == '.' || c == '-' || c == '=') {
      safe += c == '=' ? '-' : c;
    } else if (safe.back() != '_') {
      safe += '_';
    }
  }
  safe.erase(safe.find_last_not_of("._-") + 1);
  return safe.empty() ? "unnamed" : safe;
}

}  // namespace seedbed::plan
