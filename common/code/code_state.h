// What the code in a working directory is at one moment.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "common/run/roster.h"

namespace seedbed {

// Each file's digest, by its path from the top of the project.
using Manifest = std::map<std::string, std::string>;

std::string SerializeManifest(const Manifest& files);
Manifest ParseManifest(absl::string_view bytes);
// The paths that only one has, or that differ.
std::vector<std::string> DifferingFiles(const Manifest& a, const Manifest& b);

// The code is what git tracks in the whole repository, but for prose, and the new files of
// source_files.h. Outside a repository it is those files under the working directory.
struct CodeState {
  pb::Code code;
  // The top of the project, and its `.git` folder if it has one.
  std::string root;
  std::string git_dir;
  // `code.id` is made of these.
  Manifest files;
  // The paths that differ from the commit's, and those of them that git does not track.
  std::vector<std::string> uncommitted;
  std::vector<std::string> untracked;
};

// Gets the paths, from `root`, before their contents are read.
using OnListed =
    absl::FunctionRef<void(const std::string& root, const std::vector<std::string>& paths)>;

// `dir` is absolute. It may hang, and runs git if there is a repository.
absl::StatusOr<CodeState> ReadCodeState(const std::string& dir, OnListed on_listed);
absl::StatusOr<CodeState> ReadCodeState(const std::string& dir);

// What `git apply` needs on top of the commit. It has no `.env` file, and nothing of a submodule.
absl::StatusOr<std::string> ReadPatch(const CodeState& state);

}  // namespace seedbed
