// Which files of a folder may be uploaded.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace seedbed::hub {

struct File {
  std::string path_in_repo;
  // Empty for a file that is given as `text`.
  std::string source;
  std::string text;
};

// The regular files under `root` whose relative paths are `wanted`, in order, with those as their
// paths in the repository. Nothing comes from .seedbed/, .git/ or .cache/, nor through a link that
// leads into those or out of `root`: a wanted link of that kind gets a warning.
absl::StatusOr<std::vector<File>> FindFiles(
    const std::string& root, absl::FunctionRef<bool(const std::string& path)> wanted);

}  // namespace seedbed::hub
