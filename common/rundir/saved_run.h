// A run as its directory tells it, with no coordinator.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "common/rundir/run_view.h"

namespace seedbed {

struct SavedRun {
  pb::RunSpec spec;
  pb::Run record;
};

// Reads spec.pb and run.json. The record of a run that has not ended may lag behind. If the
// directory has been moved, the record's paths follow it, and the spec's do not.
absl::StatusOr<SavedRun> LoadRun(const std::string& run_dir);

// The record without its tasks, from the start of run.json alone.
absl::StatusOr<pb::Run> LoadHeader(const std::string& run_dir);

absl::Status SaveSpec(const pb::RunSpec& spec);
absl::Status SaveRecord(const RunView& view);

// The text of run.json, with a final newline.
std::string RecordText(const pb::Run& run);

}  // namespace seedbed
