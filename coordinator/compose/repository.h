#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "coordinator/compose/compose.h"
#include "coordinator/compose/config_file.h"
#include "coordinator/compose/limits.h"
#include "coordinator/compose/override.h"

namespace seedbed::compose {

// A config that Hydra or one of its common plugins brings. All fill the `hydra` node.
struct HydraConfig {
  enum class Source : uint8_t {
    kPackage,  // Found before the project's files.
    kStore,    // Found after them.
    kPlugin,   // Likewise, and only a stand-in, whose keys are unknown.
  };
  absl::string_view path;  // Without `.yaml`.
  Source source;
  absl::string_view yaml;
};
std::span<const HydraConfig> HydraConfigs();

// Finds configs along Hydra's search path: its own, the config directory, then
// `hydra.searchpath`. Paths have `/` between groups, and `.yaml` is optional.
class Repository {
 public:
  static absl::StatusOr<Repository> Open(const Request& request,
                                         const std::vector<Override>& overrides);

  // Null if there is no such config. Reads each file once; the result lives as long as this.
  absl::StatusOr<const ConfigFile*> Load(const std::string& path);
  bool HasGroup(const std::string& group) const;
  // The sorted names of the configs, or of the groups, in `group`.
  std::vector<std::string> Options(const std::string& group) const;
  std::vector<std::string> Subgroups(const std::string& group) const;

  // Says that the config is nowhere, and what comes nearest.
  absl::Status NotFound(const std::string& path) const;

  // Whether a plugin's stand-in was loaded, so that the `hydra` node may lack keys.
  bool uses_plugin() const { return uses_plugin_; }

 private:
  Repository() = default;

  absl::Status ExtendSearchPath(const Value& entries, const std::string& cwd);
  absl::StatusOr<std::optional<ConfigFile>> Read(absl::string_view path);
  // The names in `group` that end in `suffix`, without it. A group's ends in `/`.
  std::vector<std::string> Names(const std::string& group, absl::string_view suffix) const;

  std::vector<std::string> directories_;
  std::vector<std::string> python_packages_;  // On the search path, but out of reach.
  std::map<std::string, std::optional<ConfigFile>> loaded_;
  Budget budget_;
  bool uses_plugin_ = false;
};

}  // namespace seedbed::compose
