// What the keepers' exit records say, for when no coordinator heard it.
#pragma once

#include <optional>
#include <string>

#include "common/rundir/saved_run.h"

namespace seedbed {

// Ends the record of a run that nobody is running any more. What its keepers recorded counts, and
// other attempts are lost.
void Salvage(SavedRun* run);

// As LoadRun, and salvaged if its embedded host is dead, and its keepers too. Writes nothing.
absl::StatusOr<SavedRun> LoadCurrentRun(const std::string& run_dir);
// The text of run.json, or of that salvaged record.
absl::StatusOr<std::string> CurrentRecordText(const std::string& run_dir);

std::optional<pb::AttemptReport> ReadExitRecord(const std::string& run_dir,
                                                const pb::AttemptKey& key);

}  // namespace seedbed
