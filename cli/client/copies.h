// Telling a run directory that was copied from one that was moved.
#pragma once

#include <string>

#include "common/rundir/run_files.h"

namespace seedbed {

// The directory that `files` is a copy of, or empty. It is one where the run was submitted, or
// where the index has it, and that still holds the run. Looking there may hang.
std::string FindOriginal(const RunFiles& files, const pb::RunSpec& spec);

}  // namespace seedbed
