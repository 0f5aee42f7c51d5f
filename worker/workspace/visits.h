// What --ssh leaves in a host's workspace: a copy of the program, and a folder for each run until
// that has ended. Any call may hang.
#pragma once

#include <string>

namespace seedbed {

// Names one run's worker on this machine, however long the worker's own name is.
std::string VisitName(const std::string& run_id, const std::string& worker);
// Holds that worker's state, log and mirrors.
std::string VisitDir(const std::string& workspace, const std::string& visit);

// For a worker that is leaving. Unless it is `settled`, its folder stays for a successor.
void EndVisit(const std::string& visit_dir, bool settled);

// Removes all but the latest copies of the program, and the folders of runs that have long been
// without a worker.
void TidyWorkspace(const std::string& workspace);

}  // namespace seedbed
