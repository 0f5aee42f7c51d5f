// What stays in a workspace, and for how long. docs/ssh.md states the bounds. Any call may hang.
#pragma once

#include <string>

#include "absl/status/status.h"

namespace seedbed {

// A visit is the stay of one run's worker on a host of --ssh. This names it, however long the
// worker's own name is.
std::string VisitName(const std::string& run_id, const std::string& worker);
// Holds that worker's state, log and mirrors.
std::string VisitDir(const std::string& workspace, const std::string& visit);
// For a worker that is leaving. Unless it is `settled`, its folder stays for a successor.
void EndVisit(const std::string& visit_dir, bool settled);

// Holds the folders of finished seeds that home has refused.
std::string RefusedDir(const std::string& workspace);

// As RemoveTree, also where a trainer has made a folder read-only.
absl::Status RemoveSeedsFiles(const std::string& path);

// Removes all but the latest copies of the program, and the files that have long been unclaimed.
void TidyWorkspace(const std::string& workspace);

}  // namespace seedbed
