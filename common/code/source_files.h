// Tells, among the files that git does not track, what a person wrote from what a trainer did.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "common/code/repository.h"
#include "common/run/roster.h"

namespace seedbed {

// By its name, a program's source or a config.
bool NamesSource(absl::string_view path);
// `.env`, `.env.local` or `prod.env`, which may hold secrets.
bool NamesEnvFile(absl::string_view path);

// Whether a folder of this name, at the top, is taken to hold what trainers wrote.
bool NamesOutputFolder(absl::string_view name);

// Where the code of a command lies: `working_dir`, unless its script is outside that project. Then
// it is the script's folder.
std::string ProjectOf(const pb::Command& command, const std::string& working_dir);

// Both give paths from the top, and an error if there are too many to be one project's.

// Untracked source files that git does not ignore. `tracked` has the names at the top under which
// something is tracked.
absl::StatusOr<std::vector<std::string>> NewSourceFiles(const GitRepository& repository,
                                                        std::set<std::string> tracked);
// The source files under a folder that is in no repository.
absl::StatusOr<std::vector<std::string>> SourceFilesIn(const std::string& root);

}  // namespace seedbed
