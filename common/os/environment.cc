#include "common/os/environment.h"

#include <unistd.h>

#include <climits>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/os/files.h"

namespace seedbed {
namespace {

bool IsNamed(absl::string_view entry, absl::string_view name) {
  return entry.size() > name.size() && entry[name.size()] == '=' && absl::StartsWith(entry, name);
}

}  // namespace

Environment CurrentEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) environment.emplace_back(*entry);
  return environment;
}

std::optional<std::string> GetEnv(absl::string_view name) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (IsNamed(*entry, name)) return *entry + name.size() + 1;
  }
  return std::nullopt;
}

std::optional<std::string> GetEnv(const Environment& environment, absl::string_view name) {
  for (const std::string& entry : environment) {
    if (IsNamed(entry, name)) return entry.substr(name.size() + 1);
  }
  return std::nullopt;
}

void SetEnv(Environment* environment, absl::string_view name, absl::string_view value) {
  std::erase_if(*environment, [&](const std::string& entry) { return IsNamed(entry, name); });
  environment->push_back(absl::StrCat(name, "=", value));
}

std::string SeedbedHome() {
  const auto get = [](absl::string_view name) { return GetEnv(name).value_or(""); };
  if (const std::string home = get("SEEDBED_HOME"); !home.empty()) return AbsolutePath(home);
  std::string state = get("XDG_STATE_HOME");
  if (state.empty()) state = JoinPath(get("HOME"), ".local/state");
  return AbsolutePath(JoinPath(state, "seedbed"));
}

std::string HostName() {
  char name[HOST_NAME_MAX + 1] = {};
  return gethostname(name, HOST_NAME_MAX) == 0 ? name : "localhost";
}

std::string BootId() {
  const std::string line = ReadFile("/proc/sys/kernel/random/boot_id").value_or("");
  return line.substr(0, line.find('\n'));
}

}  // namespace seedbed
