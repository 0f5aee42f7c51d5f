#include "coordinator/plan/paths.h"

#include <filesystem>
#include <optional>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "common/base/waiting.h"
#include "common/os/environment.h"
#include "common/os/files.h"

namespace seedbed::plan {

std::string RealPath(const std::string& path) {
  const Waiting waiting(kFileSystemAt, path);
  std::error_code error;
  const std::string real = std::filesystem::weakly_canonical(AbsolutePath(path), error);
  return AbsolutePath(error ? path : real);
}

bool IsWithin(absl::string_view path, absl::string_view folder) {
  return absl::ConsumePrefix(&path, absl::StripSuffix(folder, "/")) &&
         (path.empty() || path[0] == '/');
}

std::string RelativePath(const std::string& path, const std::string& folder) {
  return std::filesystem::path(path).lexically_relative(folder);
}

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
