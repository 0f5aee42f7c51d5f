// Rebuilds a run's record from the keepers' exit records, when its coordinator has died.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/rundir/saved_run.h"

namespace seedbed {

// The final record of a run that nobody is running any more. The ends that its keepers recorded
// count, and its other attempts are lost. Reads no file.
pb::Run SalvagedRecord(SavedRun run, std::vector<pb::AttemptReport> exit_records);
// Makes that the run's record, from the exit records in its directory, unless it has ended.
void Salvage(SavedRun* run);

// As LoadRun, and salvaged if its embedded host is dead, and its keepers too. Writes nothing.
absl::StatusOr<SavedRun> LoadCurrentRun(const std::string& run_dir);
// The text of run.json, or of that salvaged record.
absl::StatusOr<std::string> CurrentRecordText(const std::string& run_dir);

std::optional<pb::AttemptReport> ReadExitRecord(const std::string& run_dir,
                                                const pb::AttemptKey& key);

}  // namespace seedbed
