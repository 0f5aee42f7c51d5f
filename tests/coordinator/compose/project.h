#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "coordinator/compose/compose.h"
#include "coordinator/compose/writer.h"
#include "tests/support/sandbox.h"

namespace seedbed::compose {

// A Hydra project in a sandbox's `conf/`, whose primary config is `config`.
class Project {
 public:
  Project(std::initializer_list<std::pair<std::string, std::string>> files) {
    for (const auto& [name, text] : files) sandbox.Write("conf/" + name, text);
    request.config_dir = sandbox.Path("conf");
    request.config_name = "config";
    request.job.cwd = sandbox.Path();
    request.environment = [](const std::string& name) {
      return name == "CASE_SET" ? std::optional<std::string>("set") : std::nullopt;
    };
  }

  absl::StatusOr<Composition> Compose(std::vector<std::string> overrides = {}) {
    request.overrides = std::move(overrides);
    return compose::Compose(request);
  }

  // The config as JSON, or "error: " and the message.
  std::string Show(std::vector<std::string> overrides = {}) {
    const absl::StatusOr<Composition> result = Compose(std::move(overrides));
    return result.ok() ? ToJson(result->config)
                       : "error: " + std::string(result.status().message());
  }

  Sandbox sandbox;
  Request request;
};

inline std::string ShowConfig(const std::string& yaml, std::vector<std::string> overrides = {}) {
  return Project{{"config.yaml", yaml}}.Show(std::move(overrides));
}

}  // namespace seedbed::compose
