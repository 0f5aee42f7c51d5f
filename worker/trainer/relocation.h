// Keeps a command's paths working, where a seed does not start in the submitter's directory.
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/os/environment.h"
#include "common/run/roster.h"
#include "seedbed/v1/workers.pb.h"

namespace seedbed {

// For --chdir: makes absolute each word, or value after `=`, that names a file from `working_dir`.
// A bare word such as `test` is likelier to be a setting, so one needs a `.` or a `/`, unless it is
// the script; and a folder needs a `/`.
void AnchorPaths(const std::string& working_dir, std::vector<std::string>* args);
// Likewise for PYTHONPATH, and for the module of `python -m`.
void AnchorPythonPath(const std::string& working_dir, const std::vector<std::string>& args,
                      Environment* environment);

// Makes PATH, PYTHONPATH and Python's editable installs find the snapshot's copies of the code.
absl::Status LeadIntoSnapshot(const pb::Launch& launch, Environment* environment);

}  // namespace seedbed
